use eyewall::multilang::ShellBolt;
use eyewall::prelude::*;

use crate::support::*;

/// Checks that what the child emits adds up to the number of its tuples.
#[track_caller]
fn counts_all(class: &str, tick: Option<Duration>, tracking: bool) {
    let Chain { mut topology, seen, dir: _dir } = Chain::new(5_000, bolt(class));
    topology.tick_every(tick).tracking(tracking);
    topology.run().unwrap();
    assert_eq!(seen.numbers().iter().sum::<i64>(), 5_000);
}

const SOON: Option<Duration> = Some(Duration::from_millis(20));
const NEVER_DUE: Option<Duration> = Some(Duration::from_secs(3_600));

#[test]
fn a_batching_child_sends_its_last_batch() {
    counts_all("Batch", SOON, true);
    counts_all("Batch", NEVER_DUE, false);
}

#[test]
fn a_child_with_its_own_timer_is_waited_for() {
    counts_all("Tickless", None, true);
    counts_all("Tickless", None, false);
}

#[test]
fn a_counting_child_gets_a_last_tick() {
    counts_all("CountAtTicks", SOON, true);
    counts_all("CountAtTicks", NEVER_DUE, true);
}

#[test]
fn a_child_may_emit_when_its_input_closes() {
    counts_all("CountAtExit", None, true);
}

#[test]
fn a_child_need_not_ack_what_is_untracked() {
    let Chain { mut topology, seen, dir: _dir } = Chain::new(100, bolt("NeverAck"));
    topology.tracking(false).message_timeout(Duration::from_millis(200));
    topology.run().unwrap();
    assert_eq!(seen.numbers(), upto(100));
}

#[test]
fn a_child_with_no_input_ends() {
    let Chain { topology, seen, dir: _dir } = Chain::new(0, bolt("Echo"));
    topology.run().unwrap();
    assert!(seen.rows().is_empty());
}

#[test]
fn a_loop_stays_open_while_a_child_has_its_tuples() {
    let mut topology = Topology::new("halves");
    topology.tracking(false).spout("start", || IterSpout::new([(64,)])).outputs(["n"]);
    let halve = topology.operator("halve", ShellBolt::new(bolt("Halve")));
    halve.outputs(["n"]).shuffle("start").shuffle("halve").feedback();
    let seen = Seen::of(&mut topology, "sink", "halve");
    topology.run().unwrap();
    assert_eq!(seen.numbers(), [1, 2, 4, 8, 16, 32]);
}

#[test]
fn a_stepper_waits_for_a_child() {
    let Chain { topology, seen, dir: _dir } = Chain::new(1_000, bolt("Echo"));
    topology.stepper().unwrap().finish().unwrap();
    assert_eq!(seen.numbers(), upto(1_000));
}
