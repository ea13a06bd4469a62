use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use eyewall::multilang::{Program, ShellBolt};
use eyewall::prelude::*;

use crate::support::*;

/// Long enough for an interpreter to start on a busy machine.
pub const TIMEOUT: Duration = Duration::from_secs(3);

#[test]
fn a_child_that_cannot_start_is_an_error_that_says_why() {
    let start = |program| {
        let mut topology = Topology::new("test");
        topology.inlet("source").outputs(["n"]);
        topology.operator("child", ShellBolt::new(program)).shuffle("source");
        failure(topology.run())
    };
    let missing = Program::new(["no-such-program"]);
    assert_has(&start(missing), &["`child`", "`no-such-program`", "No such file"]);
    assert_has(&start(Program::new([""; 0])), &["the command is empty"]);
    assert_has(&start(bolt("Echo").dir("no-such-dir")), &["no directory `no-such-dir`"]);
    assert_has(&start(bolt("Typo")), &["exit status: 1", "handshake", "KeyError: 'Typo'"]);
    let mute = Program::new(["sleep", "600"]).timeout(Duration::from_millis(50));
    assert_has(&start(mute), &["no message for 50ms", "handshake"]);
}

#[test]
fn a_child_that_dies_or_hangs_is_restarted_and_its_tuples_replay() {
    for class in ["DieOnce", "HangOnce"] {
        let Chain { mut topology, seen, dir: _dir } = Chain::new(12, bolt(class).timeout(TIMEOUT));
        // Shorter than the hang, by the end of which the spout must still be able to replay.
        topology.message_timeout(Duration::from_secs(2));
        let total = incomplete(topology.run()).metrics.total();
        assert_eq!(seen.numbers(), upto(12));
        assert_eq!((total.restarts, total.replayed, total.set_aside), (1, 1, 0));
    }
}

#[test]
fn a_restarted_child_may_use_every_core() {
    let Chain { topology, seen, dir: _dir } = Chain::new(10, bolt("Cores"));
    incomplete(topology.run());
    let cores = core_affinity::get_core_ids().unwrap().len() as i64;
    assert_eq!(seen.numbers(), [cores; 10]);
}

#[test]
fn a_tuple_that_kills_each_child_takes_no_other_with_it() {
    for (class, cause) in [("Poisoned", "seven is poison"), ("Crashing", "exit status: 3")] {
        for tracking in [true, false] {
            let Chain { mut topology, seen, dir: _dir } = Chain::new(2_000, bolt(class));
            topology.replays(Backoff::times(2)).tracking(tracking);
            let report = incomplete(topology.run());
            assert_eq!(seen.numbers(), Vec::from_iter((0..2_000).filter(|&n| n != 7)));
            assert_eq!(report.unread.len(), 1);
            assert_has(&report.unread[0], &[cause, "source[0]:", "{\"n\": 7}"]);
        }
    }
}

#[test]
fn too_many_restarts_fail_the_run() {
    let Chain { mut topology, dir: _dir, .. } = Chain::new(10, bolt("Crashing"));
    topology.restarts(Backoff::times(2));
    assert_has(&failure(topology.run()), &["exit status: 3", "after 2 restart(s)"]);
}

#[test]
fn a_busy_child_that_answers_heartbeats_late_is_left_alone() {
    // It says nothing of its own, and its input lasts longer than the timeout.
    let Chain { mut topology, seen, dir: _dir } =
        Chain::new(45, bolt("SlowBatch").timeout(TIMEOUT));
    topology.tick_every(Duration::from_secs(600)).tracking(false);
    topology.run().unwrap();
    assert_eq!(seen.numbers(), [45]);
}

#[test]
fn a_tuple_that_the_child_forgets_is_replayed() {
    let Chain { mut topology, seen, dir: _dir } = Chain::new(20, bolt("ForgetOnce"));
    topology.accept_replays().message_timeout(Duration::from_secs(1));
    topology.run().unwrap();
    assert_eq!(seen.numbers(), upto(20));
}

/// Waits until `count` has stood still for a while, and returns it.
fn settled(count: impl Fn() -> u64) -> u64 {
    let mut last = 0;
    eventually(|| {
        std::thread::sleep(Duration::from_millis(300));
        std::mem::replace(&mut last, count()) == last && last > 0
    });
    last
}

#[test]
fn a_slow_child_holds_its_spout_back() {
    let (mut topology, emitted) = (Topology::new("test"), Arc::new(AtomicU64::new(0)));
    let count = Arc::clone(&emitted);
    let endless = move |out: &mut SpoutEmitter| {
        out.emit((count.fetch_add(1, Ordering::Relaxed),));
        Ok(Next::Ready)
    };
    topology.spout_fn("source", endless).outputs(["n"]);
    topology.operator("child", ShellBolt::new(bolt("Stuck"))).shuffle("source");
    let _running = topology.start().unwrap();
    assert!(settled(|| emitted.load(Ordering::Relaxed)) < 200_000);
}

#[test]
fn a_child_that_floods_is_held_back() {
    let Chain { mut topology, seen, dir: _dir } = Chain::new(1, bolt("Flood"));
    topology.outlet("unread").shuffle("child");
    let running = topology.start().unwrap();
    assert!(settled(|| running.metrics().counts("child").emitted) < 20_000);
    assert!(!seen.rows().is_empty());
}
