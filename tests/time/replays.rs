//! Acks, replays and anchors under event time.

use std::collections::VecDeque;

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

/// Adds `flaky`, which fails the value 3 `times` times, and the windows after it.
fn add_flaky_windows(topology: &mut Topology, mut times: u32) {
    let flaky = topology.bolt_fn("flaky", move |tuple, out| {
        if tuple.get::<i64>("value")? == 3 && times > 0 {
            times -= 1;
            out.fail("not yet");
            return Ok(());
        }
        relay(tuple, out)
    });
    flaky.outputs(["time", "value"]).from("in");
    topology.operator("tested", tens()).from("flaky");
    topology.outlet("dead").global(("in", DEAD_LETTERS));
    topology.accept_replays();
}

fn fail_three(times: u32) -> Simulation {
    let mut topology = Topology::new("replays");
    timed_inlet(&mut topology, "in");
    add_flaky_windows(&mut topology, times);
    let mut test = simulate(topology);
    for time in [1, 3, 12, 40] {
        test.feed_tracked("in", time, (time, time)).unwrap();
    }
    assert_eq!(test.take("out"), NOTHING);
    test.advance(Duration::from_secs(600));
    test
}

#[test]
fn the_watermark_waits_for_a_replay() {
    let mut test = fail_three(2);
    assert_eq!(test.take("out"), [ten(0, 2), ten(10, 1)]);
    assert_eq!(acked(&mut test), [1, 3, 12, 40]);
    assert_eq!(test.finish().unwrap().metrics.total().replayed, 2);
}

#[test]
fn time_moves_on_when_a_tuple_is_given_up() {
    let mut test = fail_three(u32::MAX);
    assert_eq!(test.take("out"), [ten(0, 1), ten(10, 1)]);
    assert_says(&set_aside(&mut test, "dead")[0].0, "not yet");
    assert_eq!(test.finish().unwrap().metrics.total().late, 0);
}

/// Emits each time with itself as the id, and again when it fails if it `replays`.
struct OwnReplays {
    times: VecDeque<u64>,
    replays: bool,
}

impl Spout for OwnReplays {
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let Some(time) = self.times.pop_front() else { return Ok(Next::Wait) };
        out.id(time).emit((time, time));
        Ok(Next::Ready)
    }

    fn fail(&mut self, id: u64) {
        self.times.extend(self.replays.then_some(id));
    }
}

#[test]
fn a_spout_that_replays_by_itself_is_waited_for_but_not_for_ever() {
    for (replays, count) in [(true, 2), (false, 1)] {
        let mut topology = Topology::new("own");
        let spout =
            topology.spout("in", move || OwnReplays { times: [1, 3, 12, 40].into(), replays });
        spout.outputs(["time", "value"]).event_time("time", Duration::ZERO);
        add_flaky_windows(&mut topology, 2);
        let mut test = simulate(topology);
        test.advance(Duration::from_secs(5));
        assert_eq!(test.take("out"), [ten(0, count), ten(10, 1)]);
        assert_eq!(test.metrics().total().set_aside, 0);
    }
}

/// Keeps each tuple until the next tick.
#[derive(Default)]
struct Delay(Vec<(OwnedTuple, Anchor)>);

impl Bolt for Delay {
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.0.push((tuple.to_owned(), out.hold()));
        Ok(())
    }

    fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
        for (tuple, anchor) in self.0.drain(..).rev() {
            out.anchored([&anchor]).emit(tuple.as_tuple());
            anchor.ack(out);
        }
        Ok(())
    }
}

#[test]
fn an_anchor_holds_event_time_back_until_it_is_acked() {
    for is_tracked in [false, true] {
        let mut topology = Topology::new("anchors");
        timed_inlet(&mut topology, "in").tracking(is_tracked);
        let delay = topology.bolt("delay", Delay::default).outputs(["time", "value"]);
        delay.parallelism(2).tick_every(ms(100)).from("in");
        topology.operator("tested", tens()).from("delay");
        let mut test = simulate(topology);
        for time in [1, 2, 12, 40] {
            test.feed_tracked("in", time, (time, time)).unwrap();
            test.advance(ms(10));
        }
        assert_eq!(test.take("out"), NOTHING);
        test.advance(ms(60));
        assert_eq!(test.take("out"), [ten(0, 2), ten(10, 1)]);
        test.finish().unwrap();
    }
}

#[test]
fn an_aggregation_acks_at_once_and_a_windowed_bolt_when_the_tuple_has_expired() {
    let mut test = simulate(one(tens()));
    test.feed_tracked("in", 0, (1, 1)).unwrap();
    assert_eq!(acked(&mut test), [0]);

    let mut test = simulate(one(listing(Window::sliding(ms(20), ms(10)))));
    test.feed_tracked("in", 0, (1, 1)).unwrap();
    feed_times(&mut test, "in", [19]);
    assert_eq!(acked(&mut test), [0; 0]);
    feed_times(&mut test, "in", [30]);
    assert_eq!(acked(&mut test), [0]);
}

#[test]
fn tuples_that_a_window_holds_do_not_delay_the_end() {
    let mut test = simulate(one(listing(Window::tumbling(ms(10)))));
    test.feed_tracked("in", 1, (1, 1)).unwrap();
    test.settle();
    let began = test.now();
    test.finish().unwrap();
    assert!(test.now().since(began) < Duration::from_secs(1));
    assert_eq!(test.take("out"), lists(&[&[1]]));
}

#[test]
fn a_failure_after_a_windowed_bolt_fails_every_tuple_of_the_window() {
    let mut topology = Topology::new("anchored");
    timed_inlet(&mut topology, "in");
    topology.operator("window", listing(Window::tumbling(ms(10)))).from("in");
    let picky = topology.bolt_fn("tested", |tuple, out| {
        if tuple.to_vec() == lists(&[&[1, 2]])[0] {
            out.fail("no luck");
        }
        Ok(())
    });
    picky.outputs(["values"]).from("window");
    topology.outlet("dead").global(("in", DEAD_LETTERS));
    let mut test = simulate(topology);
    for time in [1, 2, 12] {
        test.feed_tracked("in", time, (time, time)).unwrap();
    }
    test.settle();
    let total = finish_anyhow(&mut test).metrics.total();
    assert_eq!((total.failed, total.acked, total.late), (2, 1, 0));
    assert_eq!(set_aside(&mut test, "dead").len(), 2);
}

#[test]
fn a_window_that_panics_loses_no_tracked_tuple_quietly() {
    let fragile = Window::tumbling(ms(10)).apply_fn(|window, out| {
        assert_ne!(window.start(), Some(at(0)), "the first window is cursed");
        out.emit((window.len(),));
        Ok(())
    });
    let mut topology = Topology::new("panic");
    timed_inlet(&mut topology, "in");
    topology.operator("tested", fragile).outputs(["count"]).from("in");
    topology.outlet("dead").global(("in", DEAD_LETTERS));
    let mut test = simulate(topology);
    for time in [1, 12] {
        test.feed_tracked("in", time, (time, time)).unwrap();
    }
    test.advance(Duration::from_secs(10));
    let total = finish_anyhow(&mut test).metrics.total();

    // The tuple of the window that was still open is replayed into the new instance.
    assert_eq!(test.take("out"), [values![1]]);
    assert_eq!(set_aside(&mut test, "dead")[0].1, map([("time", 1.into()), ("value", 1.into())]));
    assert_eq!((total.restarts, total.replayed, total.late), (1, 1, 0));
}
