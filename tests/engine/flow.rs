//! Backpressure, loops, and calls that take long.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

#[test]
fn a_stalled_sink_holds_back_the_spout() {
    let mut topology = numbers(200_000);
    topology.tracking(false).ring_slots(2).batch_bytes(1_024);
    topology.bolt_fn("relay", relay).outputs(["n"]).shuffle("numbers");
    topology.bolt_fn("sink", in_order()).shuffle("relay");
    let mut simulation = Simulation::new(topology, 0).unwrap();
    simulation.stall("sink", millis(1_000));
    simulation.advance(millis(900));
    let emitted = simulation.metrics().counts("numbers").emitted;
    assert!((1..5_000).contains(&emitted), "{emitted}");
    assert_eq!(shares(&simulation.finish().unwrap(), "sink"), [200_000]);
}

#[test]
fn ten_million_emits_from_one_call_arrive_in_bounded_memory() {
    const TUPLES: i64 = 10_000_000;
    let received = Arc::new(AtomicI64::new(0));
    let seen = Arc::clone(&received);
    let mut topology = numbers(1);
    topology
        .bolt_fn("burst", move |_, out| {
            for n in 0..TUPLES {
                out.emit((n,));
                // The default `held_bytes` and a full ring have room for about 170,000.
                assert!(n % 1_024 != 0 || n - seen.load(Relaxed) < 500_000);
            }
            Ok(())
        })
        .outputs(["n"])
        .shuffle("numbers");
    topology
        .bolt_fn("slow", move |tuple, _| {
            let n: i64 = tuple.get(0)?;
            assert_eq!(n, received.load(Relaxed));
            received.store(n + 1, Relaxed);
            if n % 1_000_000 == 0 {
                std::thread::sleep(millis(20));
            }
            Ok(())
        })
        .shuffle("burst");
    topology.restarts(Backoff::times(0));
    assert_eq!(shares(&run(topology).unwrap(), "slow"), [TUPLES as u64]);
}

#[test]
fn kill_frees_a_call_that_waits_for_room() {
    let began = Arc::new(AtomicBool::new(false));
    let has_begun = Arc::clone(&began);
    let mut topology = numbers(1);
    topology
        .bolt_fn("burst", move |_, out| {
            began.store(true, Relaxed);
            while !out.context().is_killed() {
                out.emit((1,));
            }
            Ok(())
        })
        .outputs(["n"])
        .shuffle("numbers");
    topology.outlet("unread").global("burst");
    let running = topology.start().unwrap();
    eventually("the call begins", || has_begun.load(Relaxed));
    assert!(!running.wait_for(millis(200)));
    running.kill();
    assert!(matches!(end(running), Err(RunError::Incomplete(report)) if report.abandoned > 0));
}

/// Each of 200 numbers goes round a loop of tiny rings ten times, and `pong` stalls once.
fn ping_pong(feedback: bool) -> Topology {
    let mut topology = numbers(200);
    topology.ring_slots(1).batch_bytes(64);
    let ping = topology
        .bolt_fn("ping", |tuple, out| {
            let laps = if tuple.source_component() == "pong" { tuple.get("laps")? } else { 0 };
            if laps < 10 {
                out.emit((laps + 1,));
            }
            Ok(())
        })
        .outputs(["laps"])
        .shuffle("numbers")
        .shuffle("pong");
    if feedback {
        ping.feedback();
    }
    let mut stall = Some(millis(1_000));
    topology
        .bolt_fn("pong", move |tuple, out| {
            std::thread::sleep(stall.take().unwrap_or_default());
            relay(tuple, out)
        })
        .outputs(["laps"])
        .shuffle("ping");
    topology
}

#[test]
fn a_loop_of_tiny_rings_is_refused_or_with_a_feedback_edge_finishes() {
    assert_mentions(ping_pong(false).check().unwrap_err(), &["ping -> pong -> ping"]);
    for tracking in [true, false] {
        let mut topology = ping_pong(true);
        topology.tracking(tracking);
        let report = run(topology).unwrap();
        assert_eq!((shares(&report, "ping"), shares(&report, "pong")), (vec![2_200], vec![2_000]));
    }
}

#[test]
fn a_loop_that_only_grows_fails_with_its_path() {
    let mut topology = numbers(1);
    topology
        .bolt_fn("double", |tuple, out| relay(tuple, out).and(relay(tuple, out)))
        .outputs(["n"])
        .feedback_bytes(1 << 16)
        .shuffle("numbers")
        .shuffle("double")
        .feedback();
    assert_mentions(run(topology).unwrap_err(), &["double -> double", "`feedback_bytes`"]);
}

#[test]
fn a_bolt_that_sleeps_undeclared_is_named_and_stalls_only_itself() {
    capture_log();
    let (asleep, released) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
    let mut topology = numbers(1);
    topology.cores([allowed()[0]]);
    for (id, declared) in [("drowsy", false), ("honest", true)] {
        let (asleep, released) = (Arc::clone(&asleep), Arc::clone(&released));
        let bolt = topology.bolt_fn(id, move |_, out| {
            asleep.fetch_or(!declared, Relaxed);
            while !released.load(Relaxed) && !out.context().is_killed() {
                std::thread::sleep(millis(200));
            }
            Ok(())
        });
        if declared { bolt.blocking() } else { bolt }.shuffle("numbers");
    }
    topology.inlet("in").outputs(["n"]);
    topology.bolt_fn("neighbour", relay).outputs(["n"]).shuffle("in");
    topology.outlet("out").global("neighbour");

    let running = topology.start().unwrap();
    let (mut inlet, mut outlet) = (running.inlet("in").unwrap(), running.outlet("out").unwrap());
    eventually("the bolt sleeps", || asleep.load(Relaxed));
    inlet.push((7,)).unwrap();
    assert_eq!(outlet.recv_timeout(PATIENCE).unwrap().to_vec(), values![7]);
    eventually("the log names it", || !logged("`drowsy`").is_empty());
    released.store(true, Relaxed);
    inlet.close();
    end(running).unwrap();
    assert_mentions(&logged("`drowsy`")[0], &["`blocking`"]);
    assert_eq!(logged("`honest`"), [""; 0]);
}

#[test]
fn many_short_sleeps_are_named_too() {
    capture_log();
    let mut topology = numbers(i64::MAX);
    topology
        .bolt_fn("napper", |_, _| {
            std::thread::sleep(millis(1));
            Ok(())
        })
        .shuffle("numbers");
    let running = topology.start().unwrap();
    eventually("the log names it", || !logged("`napper` sleeps").is_empty());
    running.kill();
    assert!(matches!(end(running), Err(RunError::Incomplete(_))));
}
