//! A host reads results out.

use eyewall::prelude::*;

use crate::support::*;

#[test]
fn results_can_be_read_after_the_run() {
    let (mut topology, outcomes) = numbers(100);
    topology.outlet("out").shuffle("numbers");
    let running = topology.start().unwrap();
    let mut outlet = running.outlet("out").unwrap();
    running.wait().unwrap();
    assert_eq!(outcomes.take(), acks(0..100));
    assert!(!outlet.has_ended());
    assert!(std::iter::from_fn(|| Some(outlet.recv()?.get::<u64>("n").unwrap())).eq(0..100));
    assert!(outlet.has_ended());
}

#[test]
fn an_outlet_that_is_not_read_holds_the_topology_back() {
    let (mut topology, _) = numbers(10_000);
    topology.ring_slots(2).batch_bytes(256);
    topology.outlet("out").shuffle("numbers");
    let mut stepper = topology.stepper().unwrap();
    let mut outlet = stepper.outlet("out").unwrap();
    while stepper.step() {}
    assert!(stepper.metrics().counts("numbers").emitted < 200);
    let mut read = 0;
    while !outlet.has_ended() {
        read += std::iter::from_fn(|| outlet.try_recv().map(drop)).count();
        stepper.step();
    }
    assert_eq!(read, 10_000);
    stepper.finish().unwrap();
}

#[test]
fn tuples_for_an_outlet_that_nobody_took_are_abandoned() {
    let (mut topology, _) = numbers(10_000);
    topology.ring_slots(2).batch_bytes(256);
    topology.outlet("out").shuffle("numbers");
    assert_eq!(incomplete(topology.run()).abandoned, 10_000);
}

#[test]
fn an_empty_outlet_times_out_and_a_kill_wakes_its_reader() {
    let mut topology = fed();
    topology.outlet("out").shuffle("in");
    let running = topology.start().unwrap();
    let mut outlet = running.outlet("out").unwrap();
    assert!(outlet.recv_timeout(ms(5)).is_none());
    assert!(!outlet.has_ended());
    let reader = std::thread::spawn(move || outlet.recv().is_none() && outlet.has_ended());
    std::thread::sleep(ms(20));
    running.kill();
    eventually(|| reader.is_finished());
    assert!(reader.join().unwrap());
}
