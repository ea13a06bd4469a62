//! What moves event time on, and what holds it back.

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

fn two_inlets(operator: impl Bolt + Clone) -> Topology {
    let mut topology = Topology::new("two");
    timed_inlet(&mut topology, "fast");
    timed_inlet(&mut topology, "slow");
    topology.operator("tested", operator).from("fast").from("slow");
    topology
}

#[test]
fn a_window_fires_when_the_lag_has_passed_its_end() {
    let mut topology = Topology::new("lag");
    topology.inlet("in").outputs(["time", "value"]).event_time("time", ms(5));
    topology.operator("tested", tens()).from("in");
    let mut test = simulate(topology);
    feed_times(&mut test, "in", [0, 14, 9]);
    assert_eq!(test.take("out"), NOTHING);
    feed_times(&mut test, "in", [15]);
    assert_eq!(test.take("out"), [ten(0, 2)]);
}

#[test]
fn by_default_windows_wait_for_a_silent_input() {
    let mut test = simulate(two_inlets(tens()));
    feed_times(&mut test, "fast", [1, 50]);
    test.advance(Duration::from_secs(3_600));
    assert_eq!(test.take("out"), NOTHING);
    feed_times(&mut test, "slow", [2, 10]);
    assert_eq!(test.take("out"), [ten(0, 2)]);
}

#[test]
fn an_input_that_wakes_behind_the_watermark_is_late_at_the_operator() {
    fn check(operator: impl Bolt + Clone, cause: &str) {
        let mut topology = two_inlets(operator);
        topology.idle_after(Duration::from_secs(1));
        topology.outlet("late").global(("tested", LATE));
        let mut test = simulate(topology);
        for time in [1, 50, 51] {
            feed_times(&mut test, "fast", [time]);
            test.advance(ms(600));
        }
        test.feed_tracked("slow", 7, (3, 3)).unwrap();
        assert_eq!(acked(&mut test), [7]);
        feed_times(&mut test, "slow", [55]);
        assert_eq!(test.finish().unwrap().metrics.total().late, 1);

        let late = set_aside(&mut test, "late");
        assert_says(&late[0].0, cause);
        assert_eq!(late[0].1, map([("time", 3.into()), ("value", 3.into())]));
    }
    check(tens(), "that ends at 1970-01-01T00:00:00.01Z has fired");
    check(listing(Window::session(ms(5))), "is before the watermark");
    check(listing(Window::tumbling(2)), "is before the watermark");
    check(InTimeOrder::new(), "is before the watermark");
}

#[test]
fn a_silent_partition_stops_counting() {
    let mut records = [(0, 1), (1, 2), (0, 25)].into_iter();
    let mut topology = Topology::new("partitions");
    let spout = topology.spout_fn("in", move |out| {
        let Some((partition, time)) = records.next() else { return Ok(Next::Wait) };
        out.open_partition(1);
        out.origin(partition, 1).emit((time,));
        Ok(Next::Sleep(ms(60)))
    });
    spout.outputs(["time"]).event_time("time", Duration::ZERO).idle_after(ms(100));
    topology.operator("tested", tens()).from("in");
    let mut test = simulate(topology);
    test.advance(ms(159));
    assert_eq!(test.take("out"), NOTHING);
    test.advance(ms(1));
    assert_eq!(test.take("out"), [ten(0, 2)]);
}

#[test]
fn a_late_tuple_that_nobody_reads_spoils_the_run() {
    let mut test = simulate(one(tens()));
    feed_times(&mut test, "in", [20, 1]);
    assert_says(&test.finish().unwrap_err().to_string(), "it is late");
}

#[test]
fn a_time_that_is_no_time_is_a_dead_letter() {
    let mut topology = one(tens());
    topology.outlet("dead").global(("in", DEAD_LETTERS));
    let mut test = simulate(topology);
    let bad = values![Value::Null, "noon", 1.5, i64::MAX, i64::MIN];
    for time in [&bad[..], &values![at(3), 4]].concat() {
        test.feed("in", (time, 0)).unwrap();
    }
    test.finish().unwrap();
    let dead = set_aside(&mut test, "dead");
    assert_eq!(dead.len(), bad.len());
    dead.iter().for_each(|(cause, _)| assert_says(cause, "its event time `time` is"));
    assert_eq!(test.take("out"), [ten(0, 2)]);
}

#[test]
fn times_at_both_ends_of_the_range_are_in_a_window() {
    let year = Duration::from_secs(365 * 86_400);
    let windows = [
        Window::tumbling(year),
        Window::tumbling(year).includes_end(),
        Window::session(year),
        Window::sliding(year, 1),
        Window::sliding(1, year),
    ];
    for window in windows {
        let mut test = simulate(one(listing(window.clone())));
        for (value, nanos) in [(1, i64::MIN + 1), (2, i64::MAX - 1)] {
            test.feed("in", (Timestamp::from_nanos(nanos), value)).unwrap();
            test.settle();
        }
        test.finish().unwrap();
        assert_eq!(test.take("out"), lists(&[&[1], &[2]]), "{window:?}");
    }
}

#[test]
fn a_stray_time_does_not_make_the_rest_late() {
    const FAR: i64 = 4_000_000_000_000;
    for times in [[FAR, 1, 2, 11], [1, FAR, 2, 11]] {
        let mut topology = one(tens());
        topology.max_ahead(Duration::from_secs(60));
        let mut test = simulate(topology);
        feed_times(&mut test, "in", times);
        assert_eq!(test.take("out"), [ten(0, 2)]);
        assert_eq!(test.finish().unwrap().metrics.total().strays, 1);
        assert_eq!(test.take("out"), [ten(10, 1), ten(FAR, 1)]);
    }
}

#[test]
fn a_run_of_strays_is_believed_once_it_is_long_and_has_lasted() {
    let mut topology = one(tens());
    topology.max_ahead(Duration::from_secs(60));
    let mut test = simulate(topology);
    feed_times(&mut test, "in", [1].into_iter().chain([900_000; 998]));
    test.advance(Duration::from_secs(60));
    feed_times(&mut test, "in", [900_000]);
    assert_eq!(test.take("out"), NOTHING);
    feed_times(&mut test, "in", [900_000]);
    assert_eq!(test.take("out"), [ten(0, 1)]);
}

#[test]
fn a_burst_of_strays_leaves_the_stream_on_time() {
    let mut topology = one(tens());
    topology.max_ahead(Duration::from_secs(60));
    let mut test = simulate(topology);
    feed_times(&mut test, "in", [900_000; 2].into_iter().chain([1]).chain([900_000; 2_000]));
    feed_times(&mut test, "in", [2, 11]);
    assert_eq!(test.take("out"), [ten(0, 2)]);
}

#[test]
fn a_spout_waits_for_one_that_is_far_behind() {
    let mut topology = Topology::new("lead");
    topology.max_lead(1_000);
    let fast = topology.spout("fast", || IterSpout::new((0..20_000).map(|time| (time, 0))));
    fast.outputs(["time", "value"]).event_time("time", Duration::ZERO);
    timed_inlet(&mut topology, "slow");
    topology.operator("tested", tens()).from("fast").from("slow");
    let mut test = simulate(topology);
    for slow in [0, 1_000, 2_000] {
        feed_times(&mut test, "slow", [slow]);
        test.advance(ms(5));
        let lead = test.metrics().counts("fast").emitted as i64 - slow;
        assert!((800..1_300).contains(&lead), "it leads by {lead}");
    }
    assert_eq!(test.finish().unwrap().metrics.counts("tested").executed, 20_003);
}

#[test]
fn a_partition_waits_for_a_dry_one_of_its_own_task() {
    let mut time = 0;
    let mut topology = Topology::new("uneven");
    topology.max_lead(1_000);
    let spout = topology.spout_fn("in", move |out| {
        out.open_partition(1);
        if out.is_ahead(0) || time == 20_000 {
            return Ok(Next::Wait);
        }
        time += 1;
        out.origin(0, time).emit((time,));
        Ok(Next::Ready)
    });
    spout.outputs(["time"]).event_time("time", Duration::ZERO);
    topology.operator("tested", tens()).from("in");
    let mut test = simulate(topology);
    test.advance(ms(5));
    let emitted = test.metrics().counts("in").emitted;
    assert!((1_000..1_300).contains(&emitted), "it has emitted {emitted}");
}

#[test]
fn a_partition_with_a_backlog_is_not_silent() {
    let mut times = [1, 25].into_iter();
    let mut topology = Topology::new("backlog");
    let spout = topology.spout_fn("in", move |out| {
        out.open_partition(1);
        out.set_backlog(1, true);
        let Some(time) = times.next() else { return Ok(Next::Wait) };
        out.origin(0, time).emit((time,));
        Ok(Next::Ready)
    });
    spout.outputs(["time"]).event_time("time", Duration::ZERO).idle_after(ms(100));
    topology.operator("tested", tens()).from("in");
    let mut test = simulate(topology);
    test.advance(Duration::from_secs(60));
    assert_eq!(test.take("out"), NOTHING);
}

#[test]
fn a_drain_fires_the_open_windows() {
    for window in [Window::tumbling(ms(10)), Window::session(ms(10)), Window::tumbling(5)] {
        let mut test = simulate(one(listing(window)));
        feed_times(&mut test, "in", [1, 2]);
        test.drain();
        assert_eq!(test.take("out"), lists(&[&[1, 2]]));
        assert!(test.finish().unwrap().drained);
    }
}

#[test]
fn an_edge_that_sheds_tuples_loses_no_watermark_and_makes_none_late() {
    for (seed, policy) in
        (0..20).zip([WhenFull::Drop, WhenFull::conflate(["value"])].iter().cycle())
    {
        let mut topology = Topology::new("shedding");
        timed_inlet(&mut topology, "in").ring_slots(1).batch_bytes(64);
        topology.operator("tested", tens()).from("in").when_full(policy.clone());
        topology.outlet("out").global("tested");
        let mut test = Simulation::new(topology, seed).unwrap();
        for time in 0..=300 {
            if time % 100 == 0 {
                test.stall("tested", ms(60));
            }
            test.feed("in", (time, time % 7)).unwrap();
            test.advance(ms(1));
        }
        feed_times(&mut test, "in", [305, 306, 307, 1_000]);
        test.advance(ms(100));

        let rows = test.take_tuples("out");
        let counted: u64 = rows.iter().map(|row| row.get::<u64>("count").unwrap()).sum();
        let total = test.finish().unwrap().metrics.total();
        let last = test.take("out");
        assert!(last.is_empty() || last == [ten(1_000, 1)], "{last:?} had not fired");
        assert!(total.dropped + total.conflated > 100);
        assert_eq!(counted + last.len() as u64 + total.dropped + total.conflated, 305);
    }
}

/// Emits at each tick, and at its end.
#[derive(Clone)]
struct Chatty;

impl Bolt for Chatty {
    fn execute(&mut self, _: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        Ok(())
    }

    fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
        out.emit((1,));
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        out.emit((2,));
        Ok(())
    }
}

fn chatty() -> Simulation {
    let mut topology = Topology::new("ticks");
    topology.inlet("in").outputs(["time", "value"]).event_time("time", ms(20));
    topology.operator("chatty", Chatty).outputs(["value"]).tick_every(ms(100)).from("in");
    topology.operator("tested", listing(Window::tumbling(ms(10)))).from("chatty");
    simulate(topology)
}

#[test]
fn what_a_tick_or_the_end_emits_is_not_late() {
    let mut test = chatty();
    for time in [35, 75] {
        feed_times(&mut test, "in", [time]);
        test.advance(ms(100));
    }
    test.finish().unwrap();
    assert_eq!(test.take("out"), lists(&[&[1], &[1], &[2]]));
}

#[test]
fn what_is_emitted_before_any_event_time_is_not_lost() {
    let mut test = chatty();
    test.advance(ms(100));
    test.finish().unwrap();
    assert_eq!(test.take("out"), lists(&[&[1, 2]]));
}
