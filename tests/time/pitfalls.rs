//! Cases of windows and joins that have caught other engines out.

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::feeds::sorted;
use crate::support::*;

#[test]
fn one_late_tuple_is_reported_once_and_acked() {
    let mut topology = one(tens());
    topology.outlet("late").global(("in", LATE));
    let mut test = simulate(topology);
    for (id, time) in [(0, 5), (1, 25), (2, 7)] {
        test.feed_tracked("in", id, (time, id)).unwrap();
    }
    test.advance(Duration::from_secs(120));
    let total = test.finish().unwrap().metrics.total();

    let late = set_aside(&mut test, "late");
    assert_eq!(late.len(), 1);
    assert_says(&late[0].0, "is before 1970-01-01T00:00:00.025Z by more than the lag");
    assert_eq!(late[0].1, map([("time", 7.into()), ("value", 2.into())]));
    assert_eq!(acked(&mut test), [0, 1, 2]);
    assert_eq!((total.late, total.replayed), (1, 0));
    assert_eq!(test.take("out"), [ten(0, 1), ten(20, 1)]);
}

#[test]
fn under_jitter_each_tuple_is_in_one_processing_time_window() {
    for seed in 0..20 {
        let mut topology = one(listing(Window::tumbling(ms(10)).processing_time()));
        topology.outlet("out").global("tested");
        let mut test = Simulation::new(topology, seed).unwrap();
        let mut random = fastrand::Rng::with_seed(seed);
        for value in 0..200 {
            test.feed("in", (0, value)).unwrap();
            if random.u8(..8) == 0 {
                test.stall("tested", ms(random.u64(..35)));
            }
            test.advance(ms(random.u64(..5)));
        }
        test.advance(ms(50));

        let windows = test.take("out");
        let values = windows.iter().flat_map(|row| match &row[0] {
            Value::List(values) => values.to_vec(),
            other => panic!("{other} is no list"),
        });
        assert!(values.eq((0..200).map(Value::from)) && windows.len() > 10, "{windows:?}");
    }
}

#[test]
fn windows_close_when_one_input_falls_silent_and_then_all_do() {
    let mut topology = Topology::new("silence");
    topology.idle_after(ms(100));
    timed_inlet(&mut topology, "busy");
    timed_inlet(&mut topology, "quiet");
    topology.operator("tested", tens()).from("busy").from("quiet");
    let mut test = simulate(topology);

    feed_times(&mut test, "quiet", [1]);
    feed_times(&mut test, "busy", [2, 12]);
    test.advance(ms(90));
    feed_times(&mut test, "busy", [21]);
    assert_eq!(test.take("out"), NOTHING);
    test.advance(ms(60));
    assert_eq!(test.take("out"), [ten(0, 2), ten(10, 1)]);
    test.advance(ms(100));
    assert_eq!(test.take("out"), [ten(20, 1)]);
    test.finish().unwrap();
}

#[test]
fn a_window_outlasts_the_timeout_and_outgrows_the_pending_limit() {
    let hour = Window::tumbling(Duration::from_secs(3_600));
    for window in [hour.clone(), hour.processing_time(), Window::tumbling(100)] {
        let mut topology = one(listing(window));
        topology.message_timeout(Duration::from_secs(1)).max_pending(4);
        let mut test = simulate(topology);
        for id in 0..100 {
            test.feed_tracked("in", id, (id * 1_000, id)).unwrap();
            test.advance(Duration::from_secs(2));
        }
        test.advance(Duration::from_secs(3_600));
        feed_times(&mut test, "in", [4_000_000]);

        assert_eq!(test.take("out"), lists(&[&Vec::from_iter(0..100)]));
        let total = test.finish().unwrap().metrics.total();
        assert_eq!((total.acked, total.failed, total.replayed), (100, 0, 0));
    }
}

fn five_by_two(last: i64) -> Vec<Vec<Value>> {
    let mut test = simulate(one(listing(Window::sliding(5, 2))));
    feed_times(&mut test, "in", 1..=last);
    test.finish().unwrap();
    test.take("out")
}

#[test]
fn count_five_sliding_by_two() {
    assert_eq!(
        five_by_two(8),
        lists(&[&[1, 2], &[1, 2, 3, 4], &[2, 3, 4, 5, 6], &[4, 5, 6, 7, 8]])
    );
    assert_eq!(five_by_two(7), lists(&[&[1, 2], &[1, 2, 3, 4], &[2, 3, 4, 5, 6], &[4, 5, 6, 7]]));
}

#[test]
fn a_joined_row_that_fails_affects_only_its_own_tuples_and_none_is_late() {
    let mut topology = Topology::new("join");
    timed_inlet(&mut topology, "left");
    timed_inlet(&mut topology, "right");
    let join = JoinBolt::new(Window::tumbling(ms(10)), "left", ["value"]);
    topology.operator("join", join.join("right", ["value"], "left").select("value"));
    let picky = topology.bolt_fn("tested", |row, out| {
        if row.get::<&str>("value")? == "bad" {
            out.fail("no luck")
        } else {
            out.emit(row)
        }
        Ok(())
    });
    picky.outputs(["value"]).from("join");
    topology.outlet("dead").global(("left", DEAD_LETTERS)).global(("right", DEAD_LETTERS));
    let mut test = simulate(topology);
    for (inlet, first_id) in [("left", 0), ("right", 10)] {
        for (id, row) in (first_id..).zip([(1, "good"), (2, "bad"), (3, inlet), (30, "next")]) {
            test.feed_tracked(inlet, id, row).unwrap();
        }
    }
    test.advance(Duration::from_secs(60));
    let total = finish_anyhow(&mut test).metrics.total();

    let failed = test.completions().into_iter().filter_map(|completion| match completion {
        Completion::Failed(id) => Some(id),
        Completion::Acked(_) => None,
    });
    assert_eq!(sorted(failed), [1, 11]);
    assert_eq!((total.acked, total.late, total.replayed), (6, 0, 0));
    assert_eq!(test.take("out"), [values!["good"], values!["next"]]);
    let dead = set_aside(&mut test, "dead");
    assert_eq!(dead.len(), 2);
    for (cause, values) in dead {
        assert_says(&cause, "its event time had passed");
        assert_says(&cause, "no luck");
        assert_eq!(values, map([("time", 2.into()), ("value", "bad".into())]));
    }
}

#[test]
fn the_tie_rule_decides_between_a_trade_and_a_quote_of_one_time() {
    let join = AsOfJoin::new("trades", [""; 0]).latest("quotes", [""; 0]).select("quotes:value");
    for (join, expected) in [(join.clone(), "second"), (join.strictly_before(), "earlier")] {
        for seed in 0..20 {
            let mut topology = Topology::new("ties");
            timed_inlet(&mut topology, "trades");
            timed_inlet(&mut topology, "quotes");
            topology.operator("join", join.clone());
            topology.outlet("out").global("join");
            let mut test = Simulation::new(topology, seed).unwrap();
            let mut rows =
                vec![("quotes", 4, "earlier"), ("quotes", 5, "z"), ("quotes", 5, "second")];
            rows.insert(seed as usize % 4, ("trades", 5, "trade"));
            for (inlet, time, value) in rows {
                test.feed(inlet, (time, value)).unwrap();
                (0..seed).for_each(|_| _ = test.step());
            }
            test.finish().unwrap();
            assert_eq!(test.take("out"), [values![expected]]);
        }
    }
}
