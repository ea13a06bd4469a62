//! No wait strategy loses a wake-up.

use eyewall::prelude::*;
use eyewall::{Idle, Pause, Situation};

use crate::support::*;

/// The park outlasts the tests' patience, so only a wake-up can end it in time.
const STRATEGIES: [Wait; 5] =
    [Wait::Spin, Wait::Yield, Wait::Progressive, Wait::Park(Duration::from_secs(600)), Wait::Block];

#[test]
fn each_strategy_moves_tuples_through_full_rings_with_more_executors_than_cores() {
    for wait in STRATEGIES {
        let mut topology = numbers(5_000);
        topology.wait_strategy(wait).ring_slots(2).batch_bytes(1_024);
        topology.bolt_fn("relay", relay).outputs(["n"]).parallelism(16).shuffle("numbers");
        topology.bolt_fn("sink", ignore).blocking().shuffle("relay");
        assert_eq!(shares(&run(topology).unwrap(), "sink"), [5_000], "{wait:?}");
    }
}

#[test]
fn each_strategy_wakes_for_one_tuple_and_for_the_end() {
    for wait in STRATEGIES {
        let mut topology = Topology::new("wake");
        topology.wait_strategy(wait).inlet("in").outputs(["n"]);
        topology.bolt_fn("relay", relay).outputs(["n"]).parallelism(2).shuffle("in");
        topology.outlet("out").global("relay");
        let running = topology.start().unwrap();
        let (mut inlet, mut outlet) =
            (running.inlet("in").unwrap(), running.outlet("out").unwrap());
        for n in 0..20 {
            std::thread::sleep(Duration::from_micros(n * 50));
            inlet.push((n,)).unwrap();
            assert_eq!(outlet.recv_timeout(PATIENCE).unwrap().to_vec(), values![n], "{wait:?}");
        }
        inlet.close();
        end(running).unwrap();
    }
}

#[test]
fn an_idle_spout_is_polled_even_by_a_thread_that_blocks() {
    let mut topology = Topology::new("polled");
    let mut polls = 0;
    topology.wait_strategy(Wait::Block).spout_fn("spout", move |_| {
        polls += 1;
        Ok(if polls < 20 { Next::Idle } else { Next::Done })
    });
    assert!(!run(topology).unwrap().drained);
}

#[test]
fn each_situation_asks_its_own_strategy() {
    let situations = [Situation::SpoutIdle, Situation::NoInput, Situation::RingFull];
    let asked = Shared::<[bool; 3]>::default();
    let mut topology = numbers(i64::MAX);
    topology.ring_slots(1).batch_bytes(64);
    topology.outlet("unread").global("numbers");
    topology.spout_fn("quiet", |_| Ok(Next::Idle)).outputs(["n"]);
    topology.bolt_fn("starved", ignore).shuffle("quiet");
    for (index, situation) in situations.into_iter().enumerate() {
        let asked = asked.clone();
        topology.wait_strategy_for(situation, move |idle: Idle| {
            asked.lock()[index] |= idle.situation == situation;
            Pause::Park(millis(1))
        });
    }
    let _running = topology.start().unwrap();
    eventually("each is asked", || *asked.lock() == [true; 3]);
}

#[test]
fn a_strategy_that_panics_fails_the_run() {
    let mut topology = Topology::new("panics");
    topology.wait_strategy(|_: Idle| -> Pause { panic!("no idea") });
    topology.spout_fn("quiet", |_| Ok(Next::Idle));
    assert_mentions(run(topology).unwrap_err(), &["wait strategy", "no idea"]);
}

#[test]
fn the_longest_durations_mean_never() {
    let mut topology = numbers(10);
    topology.wait_strategy(Wait::Park(Duration::MAX));
    topology.tick_every(Duration::MAX).message_timeout(Duration::MAX);
    topology.spout_fn("asleep", |_| Ok(Next::Sleep(Duration::MAX)));
    topology.bolt_fn("sink", ignore).shuffle("numbers");
    let running = topology.start().unwrap();
    eventually("all are acked", || running.metrics().counts("numbers").acked == 10);
    assert!(!running.wait_for(millis(50)));
    running.drain();
    assert_eq!(shares(&end(running).unwrap(), "sink"), [10]);
}
