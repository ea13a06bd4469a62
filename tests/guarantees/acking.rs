//! Automatic anchoring and acking, and the bound on pending roots.

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

#[test]
fn a_diamond_gives_one_ack_after_every_branch() {
    for seed in 0..20 {
        let (mut topology, outcomes) = numbers(1);
        relay(&mut topology, "left").shuffle("numbers");
        relay(&mut topology, "right").shuffle("numbers");
        sink(&mut topology, "join").parallelism(2).all("left").all("right");
        let mut test = Simulation::new(topology, seed).unwrap();
        test.stall("right", ms(100));
        test.advance(ms(99));
        assert_eq!((test.metrics().counts("join").executed, outcomes.len()), (2, 0));
        assert_eq!(test.finish().unwrap().metrics.counts("join").executed, 4);
        assert_eq!(outcomes.take(), acks([0]));
    }
}

#[test]
fn each_root_is_acked_once_on_real_threads() {
    let (mut topology, outcomes) = numbers(50_000);
    relay(&mut topology, "relay").parallelism(3).shuffle("numbers");
    sink(&mut topology, "sink").parallelism(2).all("relay");
    assert_eq!(topology.run().unwrap().metrics.counts("sink").executed, 100_000);
    assert!(by_id(outcomes.take()) == acks(0..50_000));
}

#[test]
fn several_failures_in_one_tree_give_one_fail() {
    let (mut topology, outcomes) = numbers(3);
    let picky = topology.bolt_fn("picky", |tuple, out| {
        if tuple.get::<u64>("n")? == 1 {
            out.fail("not this one");
        }
        Ok(())
    });
    picky.parallelism(3).all("numbers");
    incomplete(simulate(topology).finish());
    let expected = [Completion::Acked(0), Completion::Failed(1), Completion::Acked(2)];
    assert_eq!(by_id(outcomes.take()), expected);
}

#[test]
fn an_unanchored_tuple_neither_delays_nor_fails_its_root() {
    let (mut topology, outcomes) = numbers(1);
    let loose = topology.bolt_fn("loose", |tuple, out| {
        out.unanchored().emit(tuple);
        Ok(())
    });
    loose.outputs(["n"]).shuffle("numbers");
    let failing = topology.bolt_fn("failing", |_, out| {
        out.fail("no");
        Ok(())
    });
    failing.shuffle("loose");
    let mut test = simulate(topology);
    test.stall("failing", ms(100));
    test.settle();
    assert_eq!(outcomes.take(), acks([0]));
    let total = incomplete(test.finish()).metrics.total();
    assert_eq!((total.failed, total.set_aside, outcomes.len()), (0, 1, 0));
}

#[test]
fn a_root_that_nothing_reads_is_acked() {
    let (topology, outcomes) = numbers(3);
    simulate(topology).finish().unwrap();
    assert_eq!(outcomes.take(), acks(0..3));
}

#[test]
fn without_tracking_an_ack_follows_the_call_and_waits_for_no_bolt() {
    struct Narrator(Log<&'static str>);

    impl Spout for Narrator {
        fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
            out.id(1).emit((1,));
            self.0.push("emit has returned");
            Ok(Next::Done)
        }

        fn ack(&mut self, _: u64) {
            self.0.push("ack");
        }
    }

    let (mut topology, log) = (Topology::new("test"), Log::new());
    let events = log.clone();
    topology.spout("spout", move || Narrator(events.clone())).outputs(["n"]).tracking(false);
    sink(&mut topology, "sink").shuffle("spout");
    let mut test = simulate(topology);
    test.stall("sink", ms(100));
    test.settle();
    assert_eq!(log.take(), ["emit has returned", "ack"]);
    assert_eq!(test.finish().unwrap().metrics.counts("sink").executed, 1);
}

#[test]
fn max_pending_bounds_the_roots_on_their_way() {
    let (mut topology, outcomes) = numbers(100);
    topology.max_pending(7);
    sink(&mut topology, "sink").shuffle("numbers");
    let mut test = simulate(topology);
    test.stall("sink", ms(100));
    test.settle();
    assert_eq!(test.metrics().counts("numbers").emitted, 7);
    while !test.is_finished() {
        if !test.step() {
            test.advance(ms(100));
        }
        assert!(test.metrics().counts("numbers").pending <= 7);
    }
    assert_eq!(outcomes.take(), acks(0..100));
}

#[test]
fn a_deactivated_spout_still_gets_its_acks() {
    let (mut topology, outcomes) = numbers(100);
    topology.max_pending(5);
    sink(&mut topology, "sink").shuffle("numbers");
    let mut test = simulate(topology);
    test.stall("sink", ms(100));
    test.settle();
    test.deactivate();
    test.advance(ms(500));
    assert_eq!(outcomes.take(), acks(0..5));
    test.activate();
    test.finish().unwrap();
    assert_eq!(outcomes.take(), acks(5..100));
}
