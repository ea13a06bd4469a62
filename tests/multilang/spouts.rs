use eyewall::multilang::{Program, ShellSpout};
use eyewall::prelude::*;
use tempfile::TempDir;

use crate::faults::TIMEOUT;
use crate::support::*;

fn from_spout(program: Program) -> Chain {
    let (mut topology, dir) = (Topology::new("test"), TempDir::new().unwrap());
    let program = program.dir(dir.path());
    topology.spout("child", move || ShellSpout::new(program.clone())).outputs(["n"]);
    Chain { seen: Seen::of(&mut topology, "sink", "child"), topology, dir }
}

#[test]
fn a_child_that_exits_with_zero_ends_the_input() {
    let Chain { topology, seen, dir: _dir } = from_spout(python("spouts.py", "Numbers"));
    let report = topology.run().unwrap();
    assert_eq!(seen.numbers(), upto(100));
    assert_eq!(report.metrics.counts("child").acked, 100);
}

#[test]
fn a_failed_tuple_is_replayed_by_the_child_or_else_by_the_engine() {
    for class in ["Numbers", "Hasty"] {
        let Chain { mut topology, seen, dir: _dir } = from_spout(python("spouts.py", class));
        let mut failed = KeyMap::<bool>::default();
        let fail_each_once = move |tuple: Tuple<'_>, out: &mut Emitter| {
            if !std::mem::replace(failed.entry(tuple.get("n")?), true) {
                out.fail("not yet");
            }
            Ok(())
        };
        topology.accept_replays().bolt_fn("picky", fail_each_once).shuffle("child");
        topology.run().unwrap();
        assert_eq!(seen.numbers(), Vec::from_iter((0..200).map(|n| n / 2)));
    }
}

#[test]
fn a_child_that_dies_or_hangs_starts_again() {
    for class in ["DieOnce", "HangOnce"] {
        let program = python("spouts.py", class).timeout(TIMEOUT);
        let Chain { topology, seen, dir: _dir } = from_spout(program);
        assert_eq!(incomplete(topology.run()).metrics.total().restarts, 1);
        let emitted = Vec::from_iter(seen.rows().iter().map(|row| int(&row[0])));
        assert_eq!(emitted, [upto(50), upto(100)].concat());
    }
}

#[test]
fn the_child_hears_of_pauses_and_gets_its_ids_back_as_they_were() {
    let Chain { topology, dir, .. } = from_spout(python("spouts.py", "Diary"));
    let diary = || std::fs::read_to_string(dir.path().join("diary")).unwrap_or_default();
    let once = "activate\nack {'offset': [1, 1180591620717411303424]}\n";
    let running = topology.start().unwrap();
    eventually(|| diary() == once);
    running.deactivate();
    eventually(|| diary() == format!("{once}deactivate\n"));
    running.activate();
    eventually(|| diary() == format!("{once}deactivate\n{once}"));
    running.drain();
    assert!(running.wait().unwrap().drained);
    assert_eq!(diary(), format!("{once}deactivate\n").repeat(2));
}
