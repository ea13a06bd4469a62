//! A host pushes tuples in, and learns what became of them.

use std::thread;

use eyewall::prelude::*;
use eyewall::{Inlet, Refused, Running};

use crate::support::*;

fn echo(ring_slots: usize) -> Topology {
    let mut topology = fed();
    topology.ring_slots(ring_slots).batch_bytes(256);
    topology.outlet("out").shuffle("in");
    topology
}

#[test]
fn blocking_pushes_and_batches_arrive_in_order() {
    let running = echo(2).start().unwrap();
    let (mut inlet, mut outlet) = (running.inlet("in").unwrap(), running.outlet("out").unwrap());
    let host = thread::spawn(move || {
        (0..500).for_each(|n| inlet.push((n,)).unwrap());
        inlet.push_batch((500..10_000).map(|n| (n,))).unwrap();
    });
    let read = std::iter::from_fn(|| Some(outlet.recv_timeout(PATIENCE)?.get::<i64>(0).unwrap()));
    assert!(read.eq(0..10_000));
    host.join().unwrap();
    running.wait().unwrap();
}

#[test]
fn a_full_ring_hands_the_tuple_back() {
    let mut stepper = echo(2).stepper().unwrap();
    let mut inlet = stepper.inlet("in").unwrap();
    inlet.try_push(("a",)).unwrap();
    inlet.try_push(("b",)).unwrap();
    assert!(matches!(inlet.try_push(("c",)), Err(Refused::Full(("c",)))));
    assert!(matches!(inlet.push_tracked(1, ("c",)), Err(Refused::Full(("c",)))));
    while stepper.step() {}
    inlet.try_push(("c",)).unwrap();
    assert_eq!(inlet.try_completion(), None, "a refused push has no completion");
}

#[test]
fn a_refused_batch_hands_back_exactly_the_rest() {
    let mut stepper = echo(2).stepper().unwrap();
    let (mut inlet, mut outlet) = (stepper.inlet("in").unwrap(), stepper.outlet("out").unwrap());
    let Err(Refused::Full(mut rest)) = inlet.try_push_batch((0..1000_i64).map(|n| (n,))) else {
        panic!("the batch fitted");
    };
    let mut read = Vec::new();
    while stepper.step() {
        read.extend(std::iter::from_fn(|| Some(outlet.try_recv()?.get::<i64>(0).unwrap())));
    }
    assert!(!read.is_empty());
    read.extend(rest.by_ref().map(|(n,)| n));
    assert!(read.into_iter().eq(0..1000));
}

#[test]
fn an_invalid_row_is_refused_and_does_no_harm() {
    let mut test = simulate(echo(8));
    assert_says(test.feed_tracked("in", 1, (1, 2)).unwrap_err(), "`in`");
    test.feed_tracked("in", 2, (3,)).unwrap();
    assert_eq!((taken(&mut test, "out"), test.completions()), (vec![3], acks([2])));
    test.finish().unwrap();
}

#[test]
fn completions_can_be_read_after_the_inlet_is_closed() {
    let mut topology = fed();
    sink(&mut topology, "sink").parallelism(2).shuffle("in");
    let running = topology.start().unwrap();
    let mut inlet = running.inlet("in").unwrap();
    let ids = [0, 1, 1 << 40, u64::MAX];
    ids.into_iter().for_each(|id| inlet.push_tracked(id, (1,)).unwrap());
    inlet.close();
    assert!(matches!(inlet.push((2,)), Err(Refused::Closed((2,)))));
    let completions = std::iter::from_fn(|| inlet.wait_completion(PATIENCE)).collect();
    assert_eq!(by_id(completions), acks(ids));
    running.wait().unwrap();
}

#[test]
fn unread_completions_are_bounded() {
    let mut stepper = fed().stepper().unwrap();
    let mut inlet = stepper.inlet("in").unwrap();
    for id in 0..Inlet::MOST_UNCOLLECTED as u64 {
        inlet.try_push_tracked(id, (1,)).unwrap();
        while stepper.step() {}
    }
    assert!(matches!(inlet.try_push_tracked(0, (2,)), Err(Refused::Uncollected((2,)))));
    assert_eq!(inlet.try_completion(), Some(Completion::Acked(0)));
    inlet.try_push_tracked(0, (2,)).unwrap();
}

#[test]
fn a_port_is_taken_once_and_a_wrong_name_gets_a_hint() {
    let stepper = echo(8).stepper().unwrap();
    assert_says(stepper.outlet("outt").err().unwrap(), "`out`");
    let _inlet = stepper.inlet("in").unwrap();
    assert_says(stepper.inlet("in").err().unwrap(), "has been taken");
}

/// Stops a topology while a host waits to push into its full ring. The push must hand its tuple
/// back, and each push before it must complete. `stop` is given the switch that fails the run.
fn stop_under_a_waiting_push(
    stop: impl FnOnce(&Running, &Log<()>),
) -> (Result<eyewall::Report, RunError>, Vec<Completion>) {
    let (mut topology, switch) = (echo(2), Log::new());
    let flipped = switch.clone();
    let fuse = topology.spout_fn("fuse", move |_| {
        ensure!(flipped.len() == 0, "the fuse blew");
        Ok(Next::Sleep(ms(1)))
    });
    fuse.outputs(["n"]);
    let running = topology.start().unwrap();
    let (mut inlet, mut outlet) = (running.inlet("in").unwrap(), running.outlet("out").unwrap());
    let host = thread::spawn(move || {
        let mut pushes = (0..).map(|n: u64| (n, inlet.push_tracked(n, (n,))));
        let (pushed, refusal) = pushes.find(|(_, result)| result.is_err()).unwrap();
        assert!(matches!(refusal, Err(Refused::Closed((back,))) if back == pushed));
        let completions: Vec<_> = std::iter::from_fn(|| inlet.wait_completion(PATIENCE)).collect();
        assert_eq!(completions.len() as u64, pushed);
        completions
    });
    eventually(|| {
        let metrics = running.metrics();
        metrics.rings.iter().all(|ring| ring.fill == 1.0)
            && metrics.tasks_of("in").all(|task| task.held_back > ms(20))
    });
    stop(&running, &switch);
    while outlet.recv_timeout(PATIENCE).is_some() {}
    let completions = host.join().unwrap();
    (running.wait(), completions)
}

#[test]
fn a_waiting_push_is_refused_when_the_topology_drains() {
    let (result, completions) = stop_under_a_waiting_push(|running, _| running.drain());
    assert_eq!(completions, acks(0..result.unwrap().metrics.counts("out").executed));
}

#[test]
fn a_waiting_push_is_refused_when_the_topology_is_killed() {
    let (result, completions) = stop_under_a_waiting_push(|running, _| running.kill());
    assert!(incomplete(result).killed);
    assert!(matches!(completions.last(), Some(Completion::Failed(_))));
}

#[test]
fn a_waiting_push_is_refused_when_the_topology_fails() {
    let (result, completions) = stop_under_a_waiting_push(|running, switch| {
        switch.push(());
        assert!(running.wait_for(PATIENCE));
    });
    assert_says(result.unwrap_err(), "the fuse blew");
    assert!(matches!(completions.last(), Some(Completion::Failed(_))));
}

#[test]
fn a_drain_refuses_a_waiting_push_even_while_the_topology_is_held_back() {
    let running = echo(2).start().unwrap();
    let (mut inlet, mut outlet) = (running.inlet("in").unwrap(), running.outlet("out").unwrap());
    let host = thread::spawn(move || (0_u64..).find(|&n| inlet.push((n,)).is_err()).unwrap());
    eventually(|| running.metrics().tasks_of("in").all(|task| task.held_back > ms(20)));
    running.drain();
    eventually(|| host.is_finished());
    let read = std::iter::from_fn(|| outlet.recv_timeout(PATIENCE).map(drop)).count();
    assert_eq!(read as u64, host.join().unwrap());
    running.wait().unwrap();
}
