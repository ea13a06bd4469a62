//! Tracking keeps memory bounded, and loses nothing quietly.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use eyewall::Refused;
use eyewall::prelude::*;

use crate::support::*;

#[test]
fn copies_for_replay_are_bounded_in_bytes() {
    let mut topology = Topology::new("heavy");
    let rows = || IterSpout::new((0..200).map(|_| (vec![0_u8; 1 << 20],)));
    topology.spout("heavy", rows).outputs(["payload"]);
    let measure = |tuple: Tuple<'_>, out: &mut Emitter| {
        out.emit((tuple.get::<&[u8]>(0)?.len(),));
        Ok(())
    };
    topology.bolt_fn("measure", measure).outputs(["len"]).shuffle("heavy");
    sink(&mut topology, "slow").shuffle("measure");
    let mut test = simulate(topology);
    test.stall("slow", ms(100));
    test.settle();
    assert_eq!(test.metrics().counts("heavy").pending, 64);
    assert_eq!(test.finish().unwrap().metrics.counts("heavy").acked, 200);
}

#[test]
fn one_long_call_of_a_spout_lets_go_of_finished_trees() {
    let acked_within_call = Arc::new(AtomicU64::new(0));
    let (to_spout, handle) = std::sync::mpsc::channel::<eyewall::Handle>();
    let (seen, handle) = (Arc::clone(&acked_within_call), Arc::new(std::sync::Mutex::new(handle)));
    let mut topology = Topology::new("long-call");
    let emit_all = move |out: &mut SpoutEmitter| {
        (0..1_000_000).for_each(|n| out.reliable().emit((n,)));
        let handle = handle.lock().unwrap().recv()?;
        seen.store(handle.metrics().counts("all").acked, Ordering::Relaxed);
        Ok(Next::Done)
    };
    topology.spout_fn("all", emit_all).outputs(["n"]);
    sink(&mut topology, "sink").shuffle("all");
    let running = topology.start().unwrap();
    to_spout.send(running.handle()).unwrap();
    assert_eq!(running.wait().unwrap().metrics.counts("all").acked, 1_000_000);
    assert!(acked_within_call.load(Ordering::Relaxed) > 500_000);
}

#[test]
fn a_dropped_anchor_of_an_untracked_tuple_is_set_aside() {
    let mut topology = Topology::new("careless");
    topology.inlet("in").outputs(["n"]);
    let forget = |_: Tuple<'_>, out: &mut Emitter| {
        drop(out.hold());
        Ok(())
    };
    topology.bolt_fn("careless", forget).shuffle("in");
    let mut test = simulate(topology);
    test.feed("in", (1,)).unwrap();
    assert_eq!(incomplete(test.finish()).metrics.total().unread, 1);
}

#[test]
fn a_batch_with_an_invalid_row_hands_back_the_rest() {
    let mut topology = Topology::new("typed");
    topology.inlet("in").outputs([("n", Kind::Int)]);
    let stepper = topology.stepper().unwrap();
    let mut inlet = stepper.inlet("in").unwrap();
    let refused = inlet.push_batch([values![1], values!["two"], values![3]]).unwrap_err();
    assert!(matches!(refused, Refused::Invalid(..)));
    assert_eq!(refused.into_inner().unwrap().collect::<Vec<_>>(), [values![3]]);
}
