//! What is emitted is what is read, and a mistake says where it is.

use std::sync::Arc;

use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::tuple::{Bytes, List, Map, Text};
use proptest::collection::{btree_map, vec};
use proptest::prelude::{Just, ProptestConfig, Strategy, any, prop_oneof, proptest};
use proptest::test_runner::RngSeed;

use crate::support::*;

/// The inlet `in`, two bolts that pass tuples on in different ways, and the outlet `out`.
fn pipeline(width: usize, seed: u64) -> Simulation {
    let fields: Vec<_> = (0..width).map(|index| format!("f{index}")).collect();
    let fields = || fields.iter().map(String::as_str);
    let mut topology = Topology::new("values");
    topology.inlet("in").outputs(fields());
    topology.bolt_fn("relay", relay).outputs(fields()).shuffle("in");
    topology
        .bolt_fn("borrow", |tuple, out| {
            out.emit(tuple.values().collect::<Vec<_>>());
            Ok(())
        })
        .outputs(fields())
        .global("relay");
    topology.outlet("out").global("borrow");
    Simulation::new(topology, seed).unwrap()
}

/// Compares as text, because equality does not tell `-0.0` from `0.0` or `1.0` from `1.00`.
fn assert_round_trip(rows: &[Vec<Value>], seed: u64) {
    let mut simulation = pipeline(rows[0].len(), seed);
    rows.iter().for_each(|row| simulation.feed("in", row).unwrap());
    assert_eq!(format!("{:?}", simulation.take("out")), format!("{rows:?}"));
    simulation.finish().unwrap();
}

#[test]
fn every_type_is_read_as_it_was_emitted() -> Result<()> {
    #[derive(Debug, PartialEq)]
    struct Order(u32);

    let (price, time) =
        (Decimal::new(-12_345, 3), Timestamp::from_nanos(1_700_000_000_123_456_789));
    let list: List = [1, 2].into_iter().collect();
    let map: Map = [("key", "value")].into_iter().collect();
    let mut simulation = pipeline(12, 0);
    let (null, bytes, order) = (None::<i64>, &b"\0\xff"[..], Arc::new(Order(7)));
    let row = (null, true, i64::MIN, u64::MAX, 0.1, price, "żółw", bytes, time, &list, &map, order);
    simulation.feed("in", row)?;

    let tuples = simulation.take_tuples("out");
    let tuple = tuples[0].as_tuple();
    assert_eq!(tuple.get::<Option<i64>>("f0")?, None);
    assert!(tuple.get::<bool>("f1")?);
    assert_eq!(tuple.get::<i64>("f2")?, i64::MIN);
    assert_eq!(tuple.get::<u64>("f3")?, u64::MAX);
    assert_eq!(tuple.get::<f64>("f4")?, 0.1);
    assert_eq!(tuple.get::<Decimal>("f5")?, price);
    assert_eq!(tuple.get::<&str>("f6")?, "żółw");
    assert_eq!(tuple.get::<&[u8]>("f7")?, bytes);
    assert_eq!(tuple.get::<Timestamp>("f8")?, time);
    assert_eq!(tuple.get::<&List>("f9")?, &list);
    assert_eq!(tuple.get::<&Map>(10)?, &map);
    assert_eq!(tuple.object::<Order>("f11")?, &Order(7));
    Ok(())
}

#[test]
fn extremes_and_every_length_of_payload_survive() {
    let extremes = values![
        i64::MAX,
        i64::MIN,
        -0.0,
        f64::NAN,
        f64::INFINITY,
        Decimal::MAX,
        Decimal::MIN,
        Decimal::new(100, 28),
        Timestamp::MIN,
        Timestamp::MAX,
        Value::Null
    ];
    let lengths = (0..300).chain([70_000]);
    let payloads = lengths.flat_map(|len| values!["x".repeat(len), vec![0_u8; len]]);
    let rows: Vec<_> = extremes.into_iter().chain(payloads).map(|value| vec![value]).collect();
    assert_round_trip(&rows, 0);
    assert_round_trip(&[vec![], vec![]], 0);
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        (any::<i128>(), 0..=28_u32).prop_map(|(digits, scale)| Decimal::from_i128_with_scale(
            digits >> 33,
            scale
        )
        .into()),
        vec(any::<char>(), 0..12).prop_map(|text| String::from_iter(text).into()),
        (0..400_usize).prop_map(|len| "y".repeat(len).into()),
        vec(any::<u8>(), 0..40).prop_map(Value::from),
        any::<i64>().prop_map(|nanos| Timestamp::from_nanos(nanos).into()),
    ]
    .boxed();
    prop_oneof![
        8 => leaf.clone(),
        1 => vec(leaf.clone(), 0..3).prop_map(Value::from),
        1 => btree_map(any::<u8>().prop_map(|key| key.to_string()), leaf, 0..3)
            .prop_map(|entries| Map::from_iter(entries).into()),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn rows_of_any_width_whose_fields_change_type_survive(
        rows in (1..40_usize).prop_flat_map(|width| vec(vec(any_value(), width), 1..12)),
        seed in any::<u64>(),
    ) {
        assert_round_trip(&rows, seed);
    }
}

#[test]
fn typed_emits_may_change_type_mid_stream() {
    let mut topology = numbers(3_000);
    topology
        .bolt_fn("vary", |tuple, out| {
            match tuple.get::<i64>("n")? {
                n if n / 100 % 4 == 0 => out.emit((n, n)),
                n if n / 100 % 4 == 1 => out.emit((n, n as f64)),
                n if n / 100 % 4 == 2 => out.emit((n, (n % 2 == 0).then_some(true))),
                n => out.emit((n, n.to_string())),
            }
            Ok(())
        })
        .outputs(["n", "value"])
        .shuffle("numbers");
    topology.outlet("out").global("vary");
    let expected = (0..3_000_i64).map(|n| match n / 100 % 4 {
        0 => values![n, n],
        1 => values![n, n as f64],
        2 => values![n, (n % 2 == 0).then_some(true)],
        _ => values![n, n.to_string()],
    });
    assert!(Simulation::new(topology, 3).unwrap().take("out").into_iter().eq(expected));
}

#[test]
fn several_streams_to_one_task_keep_their_order() {
    let mut topology = numbers(50_000);
    topology
        .bolt_fn("fork", |tuple, out| {
            match tuple.get::<i64>("n")? {
                n if n % 7 < 3 => out.emit((n,)),
                n => out.stream("wide").emit(("text of more than fifteen bytes", n)),
            }
            Ok(())
        })
        .outputs(["n"])
        .stream("wide", ["text", "n"])
        .shuffle("numbers");
    let mut check_order = in_order();
    topology
        .bolt_fn("join", move |tuple, out| {
            let stream = if tuple.get::<i64>("n")? % 7 < 3 { "default" } else { "wide" };
            assert_eq!((tuple.source_component(), tuple.source_stream()), ("fork", stream));
            check_order(tuple, out)
        })
        .global("fork")
        .fields(("fork", "wide"), ["n"]);
    assert_eq!(shares(&run(topology).unwrap(), "join"), [50_000]);
}

#[test]
fn a_large_payload_keeps_its_address_through_bolts_and_the_all_grouping() {
    let (text, bytes) = (Text::from("t".repeat(1 << 20)), Bytes::from(vec![1; 256]));
    let addresses = (text.as_ptr().addr(), bytes.as_ptr().addr());
    let mut topology = Topology::new("payloads");
    topology
        .spout("source", move || IterSpout::new([(text.clone(), bytes.clone())]))
        .outputs(["text", "bytes"]);
    topology.bolt_fn("relay", relay).outputs(["text", "bytes"]).parallelism(3).all("source");
    topology
        .bolt_fn("borrow", |tuple, out| {
            out.emit(tuple.unpack::<(&str, &[u8])>()?);
            Ok(())
        })
        .outputs(["text", "bytes"])
        .fields("relay", ["bytes"]);
    topology
        .bolt_fn("last", move |tuple, _| {
            let kept = tuple.to_owned();
            for tuple in [tuple, kept.as_tuple()] {
                let (text, bytes): (&str, &[u8]) = tuple.unpack()?;
                assert_eq!((text.as_ptr().addr(), bytes.as_ptr().addr()), addresses);
            }
            Ok(())
        })
        .parallelism(2)
        .all("borrow");
    assert_eq!(shares(&run(topology).unwrap(), "last"), [3, 3]);
}

/// The error of a run in which the bolt `pricer` does `execute` to one order.
fn error_of(execute: fn(Tuple<'_>, &mut Emitter) -> Result<()>) -> RunError {
    let mut topology = Topology::new("mistakes");
    topology
        .spout_fn("shop", |out| {
            out.stream("orders").emit((300, "tea"));
            Ok(Next::Done)
        })
        .stream("orders", ["size", "item"]);
    topology
        .bolt_fn("pricer", execute)
        .stream("prices", [("price", Kind::Decimal)])
        .shuffle(("shop", "orders"));
    simulate(topology).unwrap_err()
}

#[test]
fn a_wrong_read_names_component_stream_and_field() {
    let check = |error, parts: &[&str]| {
        assert_mentions(error, &[&["`pricer`", "`shop`", "`orders`"], parts].concat());
    };
    check(error_of(|tuple, _| tuple.get::<i64>("siez").map(drop)), &["`siez`", "`size`"]);
    check(error_of(|tuple, _| tuple.get::<i64>("item").map(drop)), &["`item`", "text", "i64"]);
    check(error_of(|tuple, _| tuple.get::<u8>("size").map(drop)), &["`size`", "300", "u8"]);
    check(error_of(|tuple, _| tuple.get::<i64>(2).map(drop)), &["position 2", "size, item"]);
    check(error_of(|tuple, _| tuple.unpack::<(i64,)>().map(drop)), &["size, item", "1 value"]);
    check(error_of(|tuple, _| tuple.object::<String>("item").map(drop)), &["`item`", "String"]);
}

#[test]
fn a_wrong_emit_names_component_stream_and_field() {
    let wrong_type = error_of(|_, out| {
        out.stream("prices").emit((Decimal::ONE,));
        out.stream("prices").emit((1.5,));
        Ok(())
    });
    assert_mentions(wrong_type, &["`pricer`", "`prices`", "`price`", "decimal", "float"]);
    let wrong_arity = error_of(|tuple, out| {
        out.stream("prices").emit(tuple);
        Ok(())
    });
    assert_mentions(wrong_arity, &["`pricer`", "`prices`", "[price]", "2 value"]);
    let wrong_stream = error_of(|_, out| {
        out.stream("pirces").emit((Decimal::ONE,));
        Ok(())
    });
    assert_mentions(wrong_stream, &["`pricer`", "`pirces`", "`prices`"]);
    assert_mentions(error_of(relay), &["`pricer`", "undeclared stream `default`"]);
}

#[test]
fn a_tuple_that_is_sent_on_whole_is_grouped_and_checked_like_any_other() {
    let mut topology = Topology::new("forward");
    topology.inlet("in").outputs(["key", "value"]);
    let both_ways = |tuple: Tuple<'_>, out: &mut Emitter| {
        out.stream("rebuilt").emit(tuple.to_vec());
        out.emit(tuple);
        Ok(())
    };
    let fields = [("key", Kind::Int), ("value", Kind::Text)];
    topology
        .bolt_fn("relay", both_ways)
        .outputs(fields)
        .stream("rebuilt", ["key", "value"])
        .shuffle("in");
    let tag = |tuple: Tuple<'_>, out: &mut Emitter| {
        out.emit(tuple.and((out.context().task_index(),)));
        Ok(())
    };
    for stream in ["default", "rebuilt"] {
        let tagger = format!("tag_{stream}");
        topology
            .bolt_fn(&tagger, tag)
            .outputs(["key", "value", "task"])
            .parallelism(5)
            .fields(("relay", stream), ["key"]);
        topology.outlet(stream).global(&tagger);
    }
    let mut simulation = eyewall::testing::Simulation::new(topology, 0).unwrap();
    (0..300).for_each(|key| simulation.feed("in", (key, "x".repeat(key))).unwrap());
    let [mut whole, mut rebuilt] = ["default", "rebuilt"].map(|outlet| simulation.take(outlet));
    whole.sort();
    rebuilt.sort();
    assert_eq!((whole.len(), &whole), (300, &rebuilt));

    simulation.feed("in", (1, 2.5)).unwrap();
    assert!(
        simulation.finish().unwrap_err().to_string().contains("is declared as text, but float")
    );
}
