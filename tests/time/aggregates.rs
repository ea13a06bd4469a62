//! Every aggregate against a rescan of its window, and what cannot be aggregated.

use std::cmp::Reverse;

use eyewall::aggregate::Aggregate;
use eyewall::aggregate::{
    approximate_percentile, computed, count, count_distinct, count_of, distinct, first, last, max,
    mean, min, most_frequent, percentile, sum, top, weighted_mean,
};
use eyewall::operators::Aggregation;
use eyewall::prelude::*;
use eyewall::testing::Simulation;
use proptest::prelude::*;

use crate::feeds::{Event, admitted, cases, feeds, sorted};
use crate::layouts::layouts;
use crate::shapes::{Frame, Shape, fixed_shapes, shapes};
use crate::support::{assert_says, at, listing, map, ms, one, set_aside, simulate, timed_inlet};

fn every_aggregate(shape: Shape) -> Aggregation {
    let is_even = || computed(|tuple| Ok(tuple.get::<i64>("id")? % 2 == 0));
    (shape.window().by(["part"]))
        .aggregate("count", count())
        .aggregate("count_of", count_of("value"))
        .aggregate("sum", sum("value"))
        .aggregate("mean", mean("value"))
        .aggregate("weighted", weighted_mean("value", "weight"))
        .aggregate("min", min("value"))
        .aggregate("max", max("value"))
        .aggregate("first", first("value"))
        .aggregate("last", last("value"))
        .aggregate("top", top(2, "id", "value"))
        .aggregate("median", percentile("value", 0.5))
        .aggregate("p75", approximate_percentile("value", 0.75))
        .aggregate("distinct", distinct("key"))
        .aggregate("kinds", count_distinct("value"))
        .aggregate("commonest", most_frequent(2, "key"))
        .aggregate("evens", count().filter(is_even()))
        .aggregate("even_max", max("value").filter(is_even()))
}

fn exact(number: &Value) -> Decimal {
    number.to_string().parse().unwrap()
}

fn float(number: Decimal) -> f64 {
    number.to_string().parse().unwrap()
}

/// Ints, decimals and floats, from the narrowest.
fn width(number: &Value) -> u8 {
    match number {
        Value::Int(_) => 0,
        Value::Decimal(_) => 1,
        _ => 2,
    }
}

fn size(number: &Value) -> (Decimal, u8) {
    (exact(number), width(number))
}

fn weighted(pairs: &[(Value, Value)]) -> Value {
    let products: Decimal = pairs.iter().map(|(value, weight)| exact(value) * exact(weight)).sum();
    let weights: Decimal = pairs.iter().map(|(_, weight)| exact(weight)).sum();
    match pairs.iter().map(|(value, weight)| width(value).max(width(weight))).max() {
        _ if weights.is_zero() => Value::Null,
        Some(1) => (products / weights).into(),
        _ => (float(products) / float(weights)).into(),
    }
}

fn quantile(numbers: &[Value], fraction: f64) -> Option<f64> {
    let numbers = sorted(numbers.iter().map(exact));
    let rank = fraction * numbers.len().checked_sub(1)? as f64;
    let [below, above] = [rank.floor(), rank.ceil()].map(|rank| float(numbers[rank as usize]));
    Some(below + (above - below) * rank.fract())
}

fn rescan(frame: &Frame<'_>) -> Event {
    let pairs = |events: &[&Event], first: &str, second: &str| -> Vec<_> {
        let all = events.iter().map(|event| (event.get(first), event.get(second)));
        all.filter(|pair| pair.0 != Value::Null && pair.1 != Value::Null).collect()
    };
    let column = |events: &[&Event], name: &str| -> Vec<_> {
        pairs(events, name, name).into_iter().map(|pair| pair.0).collect()
    };
    let different =
        |values: &[Value]| Vec::from_iter(std::collections::BTreeSet::from_iter(values.to_vec()));
    let events = &frame.events[..];
    let (numbers, keys) = (column(events, "value"), column(events, "key"));
    let evens = Vec::from_iter(
        events.iter().copied().filter(|event| (exact(&event.get("id")) % Decimal::TWO).is_zero()),
    );

    let total: Decimal = numbers.iter().map(exact).sum();
    let sum = match numbers.iter().map(width).max() {
        None => Value::Null,
        Some(0) => (float(total) as i64).into(),
        Some(1) => total.into(),
        Some(_) => float(total).into(),
    };
    let mut scored = pairs(events, "id", "value");
    scored.sort_by_key(|(id, score)| (Reverse(size(score)), id.clone()));
    let tally = sorted(
        different(&keys)
            .into_iter()
            .map(|key| (Reverse(keys.iter().filter(|other| **other == key).count()), key)),
    );
    frame.row(values![
        events.len(),
        numbers.len(),
        sum,
        weighted(&Vec::from_iter(numbers.iter().map(|number| (number.clone(), 1.into())))),
        weighted(&pairs(events, "value", "weight")),
        numbers.iter().cloned().min_by_key(size),
        numbers.iter().cloned().max_by_key(size),
        numbers.first().cloned(),
        numbers.last().cloned(),
        Value::List(scored.into_iter().take(2).map(|(id, score)| vec![id, score]).collect()),
        quantile(&numbers, 0.5),
        quantile(&numbers, 0.75),
        different(&keys),
        different(&numbers).len(),
        Value::List(tally.into_iter().take(2).map(|(times, key)| values![key, times.0]).collect()),
        evens.len(),
        column(&evens, "value").into_iter().max_by_key(size),
    ])
}

fn rescanned(events: &[Event], shape: Shape) -> Vec<Event> {
    sorted(shape.frames(events, |event| event.key(&["part"])).iter().map(rescan))
}

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn each_aggregate_equals_a_rescan(feeds in feeds(1..3, 50), shape in shapes(), layout in layouts()) {
        let found = layout.through(&feeds, every_aggregate(shape));
        prop_assert_eq!(found, rescanned(&admitted(&feeds), shape));
    }

    #[test]
    fn each_aggregate_can_be_pre_aggregated(
        feeds in feeds(1..3, 50), shape in fixed_shapes(), layout in layouts(),
    ) {
        let (partial, total) = every_aggregate(shape).pre_aggregated();
        let found = layout.run(&feeds, |topology| {
            layout.add(topology, "partial", partial, &feeds);
            topology.operator("tested", total).parallelism(layout.tasks).from("partial");
        });
        prop_assert_eq!(sorted(found), rescanned(&admitted(&feeds), shape));
    }

    #[cfg(feature = "sql")]
    #[test]
    fn sql_gives_the_same_rows_and_having_picks_among_them(
        feeds in feeds(1..3, 50), shape in shapes(), layout in layouts(),
    ) {
        let select = shape.window().by(["part"]).select(
            "window_start, window_end, part, count(*), count(value), sum(value), avg(value), \
             weighted_mean(value, weight), min(value), max(value), first(value), last(value), \
             top(id, value, 2), median(value), approx_percentile(value, 0.75), \
             distinct_values(key), count(DISTINCT value), most_frequent(key, 2), \
             count(*) FILTER (WHERE id % 2 = 0) AS evens, \
             max(value) FILTER (WHERE id % 2 = 0) AS even_max",
        );
        let mut expected = rescanned(&admitted(&feeds), shape);
        expected.retain(|row| row.values[3] != 2.into());
        prop_assert_eq!(layout.through(&feeds, select.having("count(*) * 2 <> 4")), expected);
    }
}

/// The results of `aggregate` over windows of two tuples, sliding by one, and the causes of the
/// dead letters.
fn over_pairs(aggregate: impl Aggregate, values: Vec<Value>) -> (Vec<Value>, Vec<String>) {
    let mut topology = one(Window::sliding(2, 1).aggregate("result", aggregate));
    topology.outlet("dead").global(("tested", DEAD_LETTERS));
    let mut test = simulate(topology);
    (0..).zip(values).for_each(|row: (i64, Value)| test.feed("in", row).unwrap());
    test.finish().unwrap();
    let results = test.take("out").into_iter().map(|row| row[2].clone()).collect();
    (results, set_aside(&mut test, "dead").into_iter().map(|letter| letter.0).collect())
}

#[test]
fn an_overflow_sets_only_its_own_row_aside() {
    let (sums, causes) = over_pairs(sum("value"), values![i64::MAX, 1, -3]);
    assert_eq!(sums, values![i64::MAX, -2]);
    assert_eq!(causes, ["`result` has no value: the sum overflows a 64-bit integer"]);

    let (sums, causes) = over_pairs(sum("value"), values![Decimal::MAX, 1, 2]);
    assert_eq!(sums, values![Decimal::MAX, 3]);
    assert_eq!(causes, ["`result` has no value: the sum overflows a decimal"]);

    let (means, _) = over_pairs(mean("value"), values![i64::MAX, i64::MAX]);
    assert_eq!(means, values![i64::MAX as f64, i64::MAX as f64]);
}

#[test]
fn a_decimal_sum_with_too_many_digits_is_rounded_and_no_overflow() {
    let third = Decimal::ONE / Decimal::from(3);
    let (sums, causes) = over_pairs(sum("value"), values![third, 1_000_000]);
    assert_eq!(sums, values![third, third + Decimal::from(1_000_000)]);
    assert!(causes.is_empty(), "{causes:?}");
}

#[test]
fn a_float_that_has_left_the_window_leaves_no_trace() {
    let (sums, _) = over_pairs(sum("value"), values![1e300, 0.1, 0.2, f64::NAN, 1, 2]);
    assert_eq!(sums, values![1e300, 1e300, 0.1 + 0.2, f64::NAN, f64::NAN, 3]);
}

#[test]
fn numbers_of_different_kinds_compare_exactly() {
    let (int, float) = ((1_i64 << 53) + 1, (1_i64 << 53) as f64);
    assert_eq!(over_pairs(max("value"), values![int, float]).0, values![int, int]);
    assert_eq!(over_pairs(min("value"), values![int, float]).0, values![int, float]);
}

#[test]
fn a_percentile_next_to_an_infinity_is_that_infinity() {
    let (low, high) = (f64::NEG_INFINITY, f64::INFINITY);
    let (medians, _) = over_pairs(percentile("value", 0.5), values![low, 1, high]);
    assert_eq!(medians, values![low, low, high]);

    let (medians, _) = over_pairs(percentile("value", 0.5), values![f64::MIN, f64::MAX]);
    assert_eq!(medians, values![f64::MIN, 0.0]);
}

#[test]
fn an_approximate_percentile_is_within_its_stated_error() {
    let numbers = (0..300).map(|n| 1.37_f64.powi(n - 100) * f64::from(1 - n % 2 * 2));
    let values = numbers.clone().flat_map(|number| values![number, number]).collect();
    let (found, _) = over_pairs(approximate_percentile("value", 0.5), values);
    assert_eq!(found.len(), 600);
    for (number, found) in numbers.zip(found.iter().skip(1).step_by(2)) {
        let Value::Float(found) = found else { panic!("{found} is no float") };
        assert!((found / number - 1.0).abs() <= 0.004, "{found} for {number}");
    }
}

#[test]
fn a_tuple_that_one_aggregate_refuses_is_in_none() {
    let windows = [Window::tumbling(ms(10)), Window::session(ms(5)), Window::tumbling(2)];
    for window in windows {
        let both = window.aggregate("n", count()).aggregate("last", last("time"));
        let mut topology = one(both.aggregate("sum", sum("value")));
        topology.outlet("dead").global(("tested", DEAD_LETTERS));
        let mut test = simulate(topology);
        for row in [values![1, 5], values![2, 6], values![3, "seven"], values![50, "eight"]] {
            test.feed("in", row).unwrap();
        }
        test.finish().unwrap();

        let rows = test.take("out");
        assert_eq!(Vec::from_iter(rows.iter().map(|row| &row[2..])), [values![2, 2, 11]]);
        let dead = set_aside(&mut test, "dead");
        assert_eq!(dead.len(), 2);
        assert_says(&dead[0].0, "`value` is the text \"seven\", and must be a number");
        assert_eq!(dead[0].1, map([("time", 3.into()), ("value", "seven".into())]));
    }
}

#[test]
fn an_error_in_a_windowed_bolt_sets_the_window_aside_with_its_tuples() {
    let mut topology = one(Window::tumbling(ms(10)).apply_fn(|_, _| bail!("no luck")));
    topology.outlet("dead").global(("tested", DEAD_LETTERS));
    let mut test = eyewall::testing::Simulation::new(topology, 0).unwrap();
    test.feed_tracked("in", 7, (1, 5)).unwrap();
    test.finish().unwrap();

    let tuples = vec![map([("time", 1.into()), ("value", 5.into())])];
    let window = map([
        ("window_start", at(0).into()),
        ("window_end", at(10).into()),
        ("key", Value::Null),
        ("new_tuples", tuples.into()),
    ]);
    assert_eq!(set_aside(&mut test, "dead"), [("no luck".to_owned(), window)]);
    assert_eq!(test.completions(), [Completion::Acked(7)]);
}

#[test]
fn inputs_may_have_their_fields_in_different_orders() {
    for window in [Window::tumbling(ms(10)), Window::tumbling(4)] {
        let mut topology = Topology::new("orders");
        topology.inlet("one").outputs(["time", "key", "value"]).event_time("time", ms(0));
        topology.inlet("other").outputs(["value", "time", "key"]).event_time("time", ms(0));
        let total = window.by(["key"]).aggregate("sum", sum("value"));
        topology.operator("tested", total).parallelism(3).from("one").from("other");
        let mut test = simulate(topology);
        for time in [1, 2] {
            test.feed("one", (time, "k", 10)).unwrap();
            test.feed("other", (200, time, "k")).unwrap();
            test.settle();
            test.reload().unwrap();
        }
        test.finish().unwrap();
        assert_eq!(
            Vec::from_iter(test.take("out").iter().map(|row| &row[2..])),
            [values!["k", 420]]
        );
    }
}

#[test]
fn equal_values_that_are_spelled_differently_come_out_the_same_in_any_order() {
    let spellings = [values![0.0, -0.0], values![Decimal::new(10, 1), Decimal::new(100, 2)]];
    for pair in spellings {
        let [forward, backward] = [[0, 1], [1, 0]].map(|order| {
            let window = Window::tumbling(ms(10)).by(["value"]).aggregate("max", max("value"));
            let mut test = simulate(one(window.aggregate("distinct", distinct("value"))));
            order.into_iter().for_each(|place| test.feed("in", (1, pair[place].clone())).unwrap());
            test.finish().unwrap();
            format!("{:?}", test.take("out"))
        });
        assert_eq!(forward, backward);
    }
}

#[test]
fn tuples_that_are_made_from_one_keep_the_order_of_their_emits() {
    for (holds, seed) in [(false, 1), (true, 2)] {
        let mut topology = Topology::new("siblings");
        timed_inlet(&mut topology, "in");
        let split = move |tuple: Tuple<'_>, out: &mut Emitter| {
            let anchor = holds.then(|| out.hold());
            for word in tuple.get::<&str>("value")?.split(' ') {
                match &anchor {
                    Some(anchor) => out.anchored([anchor]).emit((word,)),
                    None => out.unanchored().emit((word,)),
                }
            }
            anchor.into_iter().for_each(|anchor| anchor.ack(out));
            Ok(())
        };
        let letters = |tuple: Tuple<'_>, out: &mut Emitter| {
            tuple.get::<&str>(0)?.matches(|_| true).for_each(|letter| out.emit((letter,)));
            Ok(())
        };
        topology.bolt_fn("words", split).outputs(["value"]).shuffle("in");
        topology.bolt_fn("letters", letters).outputs(["value"]).parallelism(3).shuffle("words");
        let ends = Window::tumbling(ms(10))
            .aggregate("first", first("value"))
            .aggregate("last", last("value"));
        topology.operator("ends", ends).from("letters");
        topology.operator("all", listing(Window::tumbling(ms(10)))).from("letters");
        topology.outlet("out").global("ends");
        topology.outlet("listed").global("all");
        let mut test = Simulation::new(topology, seed).unwrap();
        test.feed("in", (1, "zy x cab")).unwrap();
        test.finish().unwrap();
        assert_eq!(test.take("out"), [values![at(0), at(10), "z", "b"]]);
        let letters = values!["z", "y", "x", "c", "a", "b"];
        assert_eq!(test.take("listed"), [values![Value::from(letters)]]);
    }
}
