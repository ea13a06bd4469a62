//! The order of calls, the context, and the handle.

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

/// A spout of `left` tuples, or a bolt, that notes its calls. Repeats are noted once.
struct Diary {
    calls: Shared<Vec<String>>,
    left: u64,
}

impl Diary {
    fn note(&self, call: &str) -> Result<()> {
        let mut calls = self.calls.lock();
        if calls.last().is_none_or(|last| last != call) {
            calls.push(call.to_owned());
        }
        Ok(())
    }
}

impl Spout for Diary {
    fn open(&mut self, _: &Context) -> Result<()> {
        self.note("open")
    }

    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        self.note("next_tuple")?;
        out.emit((self.left,));
        self.left -= 1;
        Ok(if self.left == 0 { Next::Done } else { Next::Sleep(millis(1)) })
    }

    fn activate(&mut self) {
        self.note("activate").unwrap();
    }

    fn deactivate(&mut self) {
        self.note("deactivate").unwrap();
    }

    fn close(&mut self) {
        self.note("close").unwrap();
    }
}

impl Bolt for Diary {
    fn prepare(&mut self, _: &Context) -> Result<()> {
        self.note("prepare")
    }

    fn execute(&mut self, _: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        self.note("execute")
    }

    fn finish(&mut self, ending: Ending, _: &mut Emitter) -> Result<()> {
        self.note(&format!("finish({ending:?})"))
    }

    fn cleanup(&mut self) {
        self.note("cleanup").unwrap();
    }
}

/// A topology of two diaries, and ways to read the spout's and the bolt's.
fn diaries(left: u64) -> (Topology, impl Fn() -> String, impl Fn() -> String) {
    let diary = || {
        let calls = Shared::<Vec<String>>::default();
        let read = calls.clone();
        (move || Diary { calls: calls.clone(), left }, move || read.lock().join(" "))
    };
    let ((spout, spout_calls), (bolt, bolt_calls)) = (diary(), diary());
    let mut topology = Topology::new("diaries");
    topology.spout("spout", spout).outputs(["left"]);
    topology.bolt("bolt", bolt).shuffle("spout");
    (topology, spout_calls, bolt_calls)
}

#[test]
fn a_run_to_the_end_makes_its_calls_in_order() {
    let (topology, spout, bolt) = diaries(3);
    let report = run(topology).unwrap();
    assert_eq!(spout().replace(" deactivate", ""), "open activate next_tuple close");
    assert_eq!(bolt(), "prepare execute finish(EndOfInput) cleanup");
    assert!(!report.drained && !report.killed);
}

#[test]
fn deactivate_pauses_a_spout_and_drain_loses_nothing() {
    let (topology, spout, bolt) = diaries(u64::MAX);
    let running = topology.start().unwrap();
    eventually("tuples flow", || bolt().ends_with("execute"));
    running.deactivate();
    eventually("the spout pauses", || spout().ends_with("deactivate"));
    assert!(!running.wait_for(millis(50)));
    assert_eq!(spout(), "open activate next_tuple deactivate");
    running.activate();
    eventually("it resumes", || spout().ends_with("deactivate activate next_tuple"));
    running.drain();
    let report = end(running).unwrap();
    assert!(report.drained && spout().ends_with("close"));
    assert_eq!(report.metrics.counts("bolt").executed, report.metrics.counts("spout").emitted);
    assert_eq!(bolt(), "prepare execute finish(Stopped) cleanup");
}

#[test]
fn a_deactivated_topology_can_be_drained() {
    let (topology, spout, _) = diaries(u64::MAX);
    let running = topology.start().unwrap();
    running.deactivate();
    running.drain();
    assert!(end(running).unwrap().drained && spout().ends_with("close"));
}

#[test]
fn kill_skips_finish_and_is_not_a_success() {
    let (topology, spout, bolt) = diaries(u64::MAX);
    let running = topology.start().unwrap();
    eventually("tuples flow", || bolt().ends_with("execute"));
    let handle = running.handle();
    std::thread::spawn(move || handle.kill());
    assert!(end(running).unwrap_err().allow_incomplete().unwrap().killed);
    assert!(spout().ends_with("close"));
    assert_eq!(bolt(), "prepare execute cleanup");
}

#[test]
fn a_spouts_error_fails_the_run_and_the_rest_clean_up() {
    let (mut topology, spout, bolt) = diaries(u64::MAX);
    topology.spout_fn("broken", |_| bail!("the source is gone"));
    assert_mentions(run(topology).unwrap_err(), &["`broken`", "the source is gone"]);
    assert!(spout().ends_with("close") && bolt().ends_with("cleanup"));
    assert!(!bolt().contains("finish"));
}

#[test]
fn what_was_opened_is_closed_when_another_cannot_start() {
    let (mut topology, spout, bolt) = diaries(1);
    topology.spout("missing", || FileSpout::lines("no/such/file"));
    assert!(matches!(topology.run(), Err(RunError::Start(_))));
    assert!(["", "open close"].contains(&&*spout()), "{}", spout());
    assert!(["", "prepare cleanup"].contains(&&*bolt()), "{}", bolt());
}

#[test]
fn topologies_in_one_process_are_independent() {
    let (endless, _, bolt) = diaries(u64::MAX);
    let (doomed, ..) = diaries(u64::MAX);
    let (endless, doomed) = (endless.start().unwrap(), doomed.start().unwrap());
    doomed.kill();
    assert!(end(doomed).is_err());
    assert_eq!(shares(&run(diaries(5).0).unwrap(), "bolt"), [5]);
    eventually("tuples flow", || bolt().ends_with("execute"));
    assert!(!endless.is_finished());
    endless.drain();
    end(endless).unwrap();
}

#[test]
fn the_context_knows_ids_peers_and_settings() {
    let mut topology = numbers(1);
    topology
        .bolt_fn("peer", |tuple, out| {
            let context = out.context();
            assert_eq!((context.topology(), context.component()), ("test", "peer"));
            assert_eq!(context.tasks_of("peer")?[context.task_index()], context.task());
            assert_eq!(context.component_of(tuple.source_task()), Some("numbers"));
            assert!(context.targets().eq(["out"]));
            assert!(context.inputs().map(|input| input.component()).eq(["numbers"]));
            assert_mentions(context.tasks_of("pear").unwrap_err(), &["`pear`", "`peer`"]);
            assert_eq!(context.setting::<&str>("venue")?, "XNYS");
            assert_eq!(context.setting::<i64>("limit")?, 2);
            assert_eq!(context.setting::<Option<i64>>("absent")?, None);
            assert_mentions(context.setting::<i64>("limt").unwrap_err(), &["`limt`", "`limit`"]);
            assert_mentions(context.setting::<i64>("venue").unwrap_err(), &["`venue`", "i64"]);
            out.emit((context.task_index(), context.task_count()));
            Ok(())
        })
        .outputs(["index", "count"])
        .parallelism(2)
        .tasks(5)
        .set("limit", 2)
        .all("numbers");
    topology.outlet("out").global("peer");
    topology.set("limit", 1).set("venue", "XNYS");

    let mut simulation = Simulation::new(topology, 0).unwrap();
    simulation.finish().unwrap();
    let mut rows = simulation.take("out");
    rows.sort();
    assert_eq!(rows, (0..5).map(|index| values![index, 5]).collect::<Vec<_>>());
}

#[test]
fn debug_logs_each_emit_of_the_components_that_have_it() {
    capture_log();
    let mut topology = numbers(3);
    topology.debug(true);
    topology.bolt_fn("debug-on", relay).outputs(["n"]).shuffle("numbers");
    topology.bolt_fn("debug-off", relay).outputs(["n"]).debug(false).shuffle("numbers");
    run(topology).unwrap();
    let lines = logged("`debug-on`");
    assert_eq!(lines.len(), 3, "{lines:?}");
    lines.iter().enumerate().for_each(|(n, line)| assert_mentions(line, &[&format!("{{n: {n}}}")]));
    assert_eq!(logged("`debug-off`"), [""; 0]);
}
