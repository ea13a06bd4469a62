//! Replays with back-off, and dead letters.

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

fn words() -> Topology {
    let mut topology = Topology::new("test");
    topology.spout("words", || IterSpout::new([("1",), ("two",), ("3",)])).outputs(["word"]);
    topology
}

/// The cause, component, origin and values of the one tuple in the outlet `dead`.
fn dead_letter(test: &mut Simulation) -> [String; 4] {
    let letters = test.take("dead");
    assert_eq!(letters.len(), 1, "{letters:?}");
    std::array::from_fn(|field| letters[0][field].to_string())
}

#[test]
fn a_root_that_keeps_failing_backs_off_and_becomes_a_dead_letter() {
    let (mut topology, log) = (words(), Log::new());
    topology.accept_replays().replays(Backoff { limit: 4, first: ms(10), longest: ms(30) });
    let tries = log.clone();
    let picky = topology.bolt_fn("picky", move |tuple, out| {
        if tuple.get::<&str>("word")? == "two" {
            tries.push(out.context().now().as_nanos() / 1_000_000);
            out.fail("not a digit");
        }
        Ok(())
    });
    picky.shuffle("words");
    topology.outlet("dead").shuffle(("words", DEAD_LETTERS));
    let mut test = simulate(topology);
    let counts = test.finish().unwrap().metrics.counts("words");

    assert_eq!(log.take(), [0, 10, 30, 60, 90]);
    assert_eq!((counts.acked, counts.failed, counts.replayed, counts.set_aside), (2, 5, 4, 1));
    let [cause, component, origin, values] = dead_letter(&mut test);
    assert_eq!(cause, "gave up after 4 replay(s); `picky` failed it: not a digit");
    assert_eq!([component, origin], ["words", "words[0]:2"]);
    assert_says(values, "two");
}

#[test]
fn an_error_sets_one_tuple_aside_with_its_origin_and_replays_nothing() {
    let mut topology = words();
    relay(&mut topology, "relay").shuffle("words");
    let parse = topology.bolt_fn("parse", |tuple, out| {
        out.emit((tuple.get::<&str>(0)?.parse::<u64>()?,));
        Ok(())
    });
    parse.outputs(["n"]).shuffle("relay");
    topology.outlet("out").shuffle("parse");
    topology.outlet("dead").shuffle(("parse", DEAD_LETTERS));
    let mut test = simulate(topology);
    let total = test.finish().unwrap().metrics.total();

    assert_eq!((total.acked, total.replayed, total.set_aside), (3, 0, 1));
    assert_eq!(taken(&mut test, "out"), [1, 3]);
    let [cause, component, origin, values] = dead_letter(&mut test);
    assert_says(cause, "invalid digit");
    assert_eq!([component, origin], ["parse", "words[0]:2"]);
    assert_says(values, "two");
}

#[test]
fn a_root_is_acked_only_once_its_dead_letter_is_handled() {
    let (mut topology, outcomes) = numbers(1);
    topology.bolt_fn("bad", |_, _| bail!("no")).shuffle("numbers");
    sink(&mut topology, "store").shuffle(("bad", DEAD_LETTERS));
    let mut test = simulate(topology);
    test.stall("store", ms(100));
    test.advance(ms(99));
    assert_eq!(outcomes.len(), 0);
    test.finish().unwrap();
    assert_eq!(outcomes.take(), acks([0]));
}

#[test]
fn a_spout_sets_a_record_aside() {
    let mut topology = Topology::new("test");
    let reader = topology.spout_fn("reader", |out| {
        out.context().name_partition(2, "trades.csv");
        out.origin(2, 1041).set_aside("no price", "AAPL,,100");
        Ok(Next::Done)
    });
    reader.outputs(["price"]);
    topology.outlet("dead").shuffle(("reader", DEAD_LETTERS));
    let mut test = simulate(topology);
    test.finish().unwrap();
    let [cause, _, origin, values] = dead_letter(&mut test);
    assert_eq!([cause, origin], ["no price", "trades.csv:1041"]);
    assert_says(values, "AAPL,,100");
}

#[test]
fn replays_carry_the_same_values_on_real_threads() {
    let text = |n: u64| "x".repeat(n as usize * 7 % 3000);
    let (mut topology, log) = (Topology::new("test"), Log::new());
    topology.pinning(false).accept_replays().max_pending(200);
    let rows = move || IterSpout::new((0..2000).map(move |n| (n, text(n))));
    topology.spout("rows", rows).outputs(["n", "text"]).parallelism(2);
    let (done, mut seen) = (log.clone(), std::collections::BTreeSet::new());
    let flaky = topology.bolt_fn("flaky", move |tuple, out| {
        let (n, payload): (u64, &str) = tuple.unpack()?;
        ensure!(payload == text(n), "row {n} has changed");
        if n % 5 == 0 && seen.insert(n) {
            out.fail("not at the first try");
        } else {
            done.push(n);
        }
        Ok(())
    });
    flaky.parallelism(2).fields("rows", ["n"]);
    let total = topology.run().unwrap().metrics.total();
    assert_eq!((total.acked, total.replayed), (2000, 400));
    let mut done = log.take();
    done.sort_unstable();
    assert!(done.into_iter().eq(0..2000));
}

#[test]
fn a_drain_waits_for_replays() {
    let (mut topology, mut tried) = (fed(), false);
    topology.accept_replays();
    let flaky = topology.bolt_fn("flaky", move |_, out| {
        if !std::mem::replace(&mut tried, true) {
            out.fail("not at the first try");
        }
        Ok(())
    });
    flaky.shuffle("in");
    let mut test = simulate(topology);
    test.feed_tracked("in", 4, (1,)).unwrap();
    test.drain();
    assert_eq!(test.finish().unwrap().metrics.counts("flaky").executed, 2);
    assert_eq!(test.completions(), acks([4]));
}
