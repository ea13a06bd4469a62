//! Timeouts watch a task's progress, not a tuple's age.

use std::thread::sleep;

use eyewall::prelude::*;

use crate::support::*;

#[test]
fn a_stuck_task_times_its_roots_out_once() {
    let (mut topology, outcomes) = numbers(3);
    topology.message_timeout(ms(1000));
    relay(&mut topology, "relay").shuffle("numbers");
    sink(&mut topology, "stuck").shuffle("relay");
    let mut test = simulate(topology);
    test.stall("stuck", ms(10_000));
    test.advance(ms(999));
    assert_eq!(outcomes.len(), 0);
    test.advance(ms(1001));
    assert_eq!(outcomes.take(), [0, 1, 2].map(Completion::Failed));
    let metrics = incomplete(test.finish()).metrics;
    assert_eq!((metrics.total().timed_out, metrics.counts("stuck").executed), (3, 3));
    assert_eq!(outcomes.len(), 0, "a late ack is not a second outcome");
}

#[test]
fn with_timeouts_off_a_very_late_ack_arrives() {
    let (mut topology, outcomes) = numbers(1);
    topology.message_timeout(None);
    sink(&mut topology, "slow").shuffle("numbers");
    let mut test = simulate(topology);
    test.stall("slow", Duration::from_secs(7 * 86_400));
    test.finish().unwrap();
    assert_eq!(outcomes.take(), acks([0]));
}

/// The queue takes ten timeouts to clear.
#[test]
fn a_long_queue_before_a_slow_bolt_causes_no_replays() {
    let (mut topology, outcomes) = numbers(1000);
    topology.message_timeout(ms(1000));
    sink(&mut topology, "slow").blocking().shuffle("numbers");
    let mut test = simulate(topology);
    while !test.is_finished() {
        let before = test.metrics().counts("slow").executed;
        while test.metrics().counts("slow").executed == before && test.step() {}
        // One call takes 10 ms. The stall outlasts the advance, so that it makes no second one.
        test.stall("slow", ms(11));
        test.advance(ms(10));
        test.stall("slow", Duration::ZERO);
    }
    assert!(test.metrics().elapsed >= ms(10_000));
    assert_eq!(test.finish().unwrap().metrics.total().timed_out, 0);
    assert!(outcomes.take() == acks(0..1000));
}

#[test]
fn a_long_queue_causes_no_replays_on_real_threads() {
    let (mut topology, outcomes) = numbers(200);
    topology.message_timeout(ms(1000));
    let slow = topology.bolt_fn("slow", |_, _| {
        sleep(ms(10));
        Ok(())
    });
    slow.shuffle("numbers");
    topology.run().unwrap();
    assert_eq!(outcomes.take(), acks(0..200));
}

#[test]
fn a_call_that_hangs_times_out_on_real_threads() {
    let (mut topology, outcomes) = numbers(1);
    topology.message_timeout(ms(50));
    let heard = outcomes.clone();
    let hanging = topology.bolt_fn("hanging", move |_, _| {
        eventually(|| heard.len() > 0);
        Ok(())
    });
    hanging.shuffle("numbers");
    let total = incomplete(topology.run()).metrics.total();
    assert_eq!((total.timed_out, total.restarts), (1, 0));
    assert_eq!(outcomes.take(), [Completion::Failed(0)]);
}

#[test]
fn reset_timeout_keeps_a_long_call_alive() {
    let (mut topology, outcomes) = numbers(1);
    topology.message_timeout(ms(800));
    let long = topology.bolt_fn("long", |_, out| {
        for _ in 0..200 {
            sleep(ms(10));
            out.reset_timeout();
        }
        Ok(())
    });
    long.blocking().shuffle("numbers");
    topology.run().unwrap();
    assert_eq!(outcomes.take(), acks([0]));
}
