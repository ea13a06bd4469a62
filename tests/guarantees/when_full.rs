//! What an edge does at a full ring.

use eyewall::metrics::Counts;
use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

const QUOTES: u64 = 300;

/// Feeds `(n % 3, n)` to a bolt that is stalled meanwhile. Returns the counts while it was, the
/// final ones, and each `n` that it got. Every push must be acked.
fn through_a_stalled_bolt(policy: WhenFull) -> (Counts, Counts, Vec<u64>) {
    let (mut topology, log) = (Topology::new("test"), Log::new());
    topology.inlet("in").outputs(["n"]);
    let quotes = topology.bolt_fn("quotes", |tuple, out| {
        let n: u64 = tuple.get("n")?;
        out.emit((n % 3, n));
        Ok(())
    });
    quotes.outputs(["symbol", "n"]).ring_slots(2).batch_bytes(128).shuffle("in");
    let got = log.clone();
    let slow = topology.bolt_fn("slow", move |tuple, _| {
        got.push(tuple.get("n")?);
        Ok(())
    });
    slow.shuffle("quotes").when_full(policy);

    let mut test = simulate(topology);
    test.stall("slow", ms(100));
    (0..QUOTES).for_each(|n| test.feed_tracked("in", n, (n,)).unwrap());
    test.settle();
    let meanwhile = test.metrics().counts("quotes");
    let counts = test.finish().unwrap().metrics.counts("quotes");
    assert_eq!(by_id(test.completions()), acks(0..QUOTES));
    (meanwhile, counts, log.take())
}

#[test]
fn waiting_holds_the_producer_back_and_loses_nothing() {
    let (meanwhile, counts, got) = through_a_stalled_bolt(WhenFull::Wait);
    assert!(meanwhile.executed < 30, "{meanwhile:?}");
    assert_eq!(counts.dropped + counts.conflated, 0);
    assert!(got.into_iter().eq(0..QUOTES));
}

#[test]
fn dropping_keeps_the_oldest_and_counts_the_rest() {
    let (meanwhile, counts, got) = through_a_stalled_bolt(WhenFull::Drop);
    assert_eq!(meanwhile.executed, QUOTES);
    assert!(got.len() < 30);
    assert!(got.into_iter().eq(0..QUOTES - counts.dropped));
}

#[test]
fn conflating_keeps_the_newest_for_each_key() {
    let (meanwhile, counts, mut got) = through_a_stalled_bolt(WhenFull::conflate(["symbol"]));
    assert_eq!(meanwhile.executed, QUOTES);
    assert_eq!(got.len() as u64 + counts.conflated, QUOTES);
    let mut last = got.split_off(got.len() - 3);
    last.sort_unstable();
    assert_eq!(last, [297, 298, 299]);
    assert!(got.len() < 30 && got.is_sorted(), "{got:?}");
}

#[test]
fn an_edge_that_drops_takes_nothing_from_one_that_waits() {
    let (mut topology, outcomes) = numbers(1000);
    topology.ring_slots(1).batch_bytes(128);
    sink(&mut topology, "display").shuffle("numbers").when_full(WhenFull::Drop);
    topology.outlet("ledger").shuffle("numbers");
    let mut test = simulate(topology);
    test.stall("display", ms(100));
    assert!(taken(&mut test, "ledger").into_iter().eq(0..1000));
    assert_says(test.finish().unwrap(), "dropped");
    assert!(by_id(outcomes.take()) == acks(0..1000));
}

#[test]
fn a_loop_does_not_end_while_a_tuple_waits_to_be_conflated() {
    for seed in 0..20 {
        let (mut topology, _) = numbers(20);
        topology.tracking(false);
        let head = relay(&mut topology, "head").ring_slots(1).batch_bytes(1);
        head.shuffle("numbers").shuffle("tail").feedback();
        let tail = topology.bolt_fn("tail", |tuple, out| {
            if tuple.get::<u64>("n")? == 19 {
                out.emit((100,));
            }
            Ok(())
        });
        tail.outputs(["n"]).shuffle("head").when_full(WhenFull::conflate(["n"]));
        let mut test = Simulation::new(topology, seed).unwrap();
        test.stall("tail", ms(100));
        assert_eq!(test.finish().unwrap().metrics.counts("tail").executed, 21, "seed {seed}");
    }
}
