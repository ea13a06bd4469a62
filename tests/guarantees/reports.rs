//! A run in which something went wrong cannot be mistaken for a success.

use eyewall::prelude::*;

use crate::support::*;

#[test]
fn a_clean_run_is_a_success() {
    let (mut topology, _) = numbers(5);
    sink(&mut topology, "sink").shuffle("numbers");
    let report = topology.run().unwrap();
    assert_eq!((report.drained, report.killed, report.abandoned), (false, false, 0));
    assert_says(report, "5 acked");
}

#[test]
fn unread_dead_letters_are_an_error_that_quotes_them() {
    let (mut topology, _) = numbers(150);
    topology.accept_replays();
    topology.bolt_fn("bad", |_, _| bail!("no such account")).shuffle("numbers");
    let error = topology.run().unwrap_err();
    assert_says(format!("{error:?}"), "150 record(s) set aside");
    assert_says(&error, "no such account");
    assert_eq!(error.allow_incomplete().unwrap().unread.len(), 100);
}

#[test]
fn replays_are_an_error_unless_they_are_accepted() {
    for accepted in [false, true] {
        let (mut topology, mut tried) = (fed(), false);
        if accepted {
            topology.accept_replays();
        }
        let flaky = topology.bolt_fn("flaky", move |_, out| {
            if !std::mem::replace(&mut tried, true) {
                out.fail("not at the first try");
            }
            Ok(())
        });
        flaky.shuffle("in");
        let mut test = simulate(topology);
        test.feed_tracked("in", 0, (0,)).unwrap();
        match test.finish() {
            result if accepted => assert_says(result.unwrap(), "1 replayed"),
            result => assert_says(incomplete(result), "there may be duplicates"),
        }
    }
}

#[test]
fn a_kill_counts_what_it_abandons_and_fails_pending_roots() {
    let (mut topology, outcomes) = numbers(4);
    sink(&mut topology, "sink").shuffle("numbers");
    let mut test = simulate(topology);
    test.stall("sink", ms(100));
    test.settle();
    test.kill();
    let report = incomplete(test.finish());
    assert_eq!((report.killed, report.abandoned), (true, 4));
    assert_eq!(outcomes.take(), [0, 1, 2, 3].map(Completion::Failed));
}

#[test]
fn a_drain_is_a_success_that_says_so() {
    let (mut topology, outcomes) = numbers(u64::MAX);
    sink(&mut topology, "sink").shuffle("numbers");
    let running = topology.start().unwrap();
    eventually(|| outcomes.len() > 0);
    running.drain();
    let report = running.wait().unwrap();
    assert!(outcomes.take() == acks(0..report.metrics.counts("numbers").emitted));
    assert_says(report, "drained before its input ended");
}

#[test]
fn a_failure_cannot_be_allowed_as_incomplete() {
    let mut topology = Topology::new("test");
    topology.spout_fn("spout", |_| bail!("the disk is gone")).outputs(["n"]);
    let error = topology.run().or_else(RunError::allow_incomplete).unwrap_err();
    assert!(matches!(error, RunError::Failed { .. }));
    assert_says(error, "the disk is gone");
}
