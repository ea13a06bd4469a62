//! Storm's rules for transaction ids.

use std::collections::BTreeMap;
use std::sync::Arc;

use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::trident::{
    Batch, Batches, Count, Entry, MapState, MapStore, MemoryStore, Rule, Trident,
};
use parking_lot::Mutex;

use crate::support::*;

const KEYS: u64 = 7;
const TUPLES: u64 = KEYS * 40;

#[derive(Clone)]
struct Luck(Arc<Mutex<fastrand::Rng>>);

impl Luck {
    fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(fastrand::Rng::with_seed(seed))))
    }

    fn draw(&self, below: u64) -> u64 {
        self.0.lock().u64(..below)
    }
}

/// Fails before a read, or half way through a write.
#[derive(Clone)]
struct Flaky(MemoryStore, Luck);

impl MapStore for Flaky {
    fn get(&mut self, keys: &[Value]) -> Result<Vec<Option<Entry>>> {
        ensure!(self.1.draw(12) > 0, "no answer");
        self.0.get(keys)
    }

    fn put(&mut self, mut entries: Vec<(Value, Entry)>) -> Result<()> {
        let rest = entries.split_off(entries.len() / 2);
        self.0.put(entries)?;
        ensure!(self.1.draw(12) > 0, "cut off");
        self.0.put(rest)
    }

    fn newest_txid(&mut self) -> Result<u64> {
        self.0.newest_txid()
    }
}

/// The spout `keys`. An opaque one has batches of any size.
fn topology(rule: Rule, luck: &Luck) -> Topology {
    let mut topology = Topology::new("counts");
    topology.restarts(Backoff::times(40));
    let batch = |from: u64, to: u64, out: &mut SpoutEmitter| {
        (from..to.min(TUPLES)).for_each(|n| out.emit((n % KEYS,)));
        Ok(if to < TUPLES { Batch::Emitted } else { Batch::Last })
    };
    let luck = luck.clone();
    let opaque = move || {
        let luck = luck.clone();
        Batches::opaque(move |next: &mut u64, out| {
            let from = std::mem::replace(next, *next + 1 + luck.draw(20));
            batch(from, *next, out)
        })
    };
    let spout = match rule {
        Rule::Transactional => topology.spout("keys", move || {
            Batches::transactional(move |n, out| batch(n * 10 - 10, n * 10, out))
        }),
        Rule::Opaque => topology.spout("keys", opaque),
        Rule::Plain => {
            topology.spout("keys", move || Batches::plain(move |out| batch(0, TUPLES, out)))
        }
    };
    spout.outputs(["key"]);
    topology
}

fn count_into(topology: &mut Topology, state: MapState, trident: Trident) -> Result<()> {
    trident
        .stream("keys")
        .group_by(["key"])
        .persistent_aggregate("counts", state, "count", Count)
        .parallelism(2);
    trident.add_to(topology)
}

fn each_key(count: u64) -> BTreeMap<Value, Value> {
    (0..KEYS).map(|key| (key.into(), count.into())).collect()
}

#[test]
fn the_exact_pairs_count_each_tuple_once_through_failures() {
    use Rule::{Opaque, Transactional};
    for (spout, state) in
        [(Transactional, Transactional), (Transactional, Opaque), (Opaque, Opaque)]
    {
        for seed in 0..10 {
            let (luck, store) = (Luck::new(seed), MemoryStore::default());
            let mut topology = topology(spout, &luck);
            count_into(
                &mut topology,
                MapState::stored(state, Flaky(store.clone(), luck)),
                Trident::new(),
            )
            .unwrap();
            let report = Simulation::new(topology, seed).unwrap().finish().unwrap();
            assert!(report.metrics.epochs.unwrap().rollbacks > 0);
            assert_eq!(store.values(), each_key(40), "{spout:?} into {state:?}, seed {seed}");
        }
    }
}

#[test]
fn any_other_pair_is_refused_unless_it_is_asked_for() {
    use Rule::{Opaque, Plain, Transactional};
    let inexact = [
        (Opaque, Some(Transactional), "may differ when it is replayed"),
        (Transactional, Some(Plain), "is plain"),
        (Plain, Some(Opaque), "keeps no position"),
        (Plain, None, "keeps no position"),
    ];
    for (spout, rule, why) in inexact {
        let state = || {
            rule.map_or(MapState::memory(), |rule| MapState::stored(rule, MemoryStore::default()))
        };
        let mut topology = topology(spout, &Luck::new(0));
        assert_says(count_into(&mut topology, state(), Trident::new()).unwrap_err(), why);
        let trident = Trident::new();
        trident.allow_inexact();
        count_into(&mut topology, state(), trident).unwrap();
        topology.run().unwrap();
    }
}

#[test]
fn a_store_that_is_ahead_of_the_job_is_refused_and_untouched() {
    let store = MemoryStore::default();
    let run = || {
        let mut topology = topology(Rule::Transactional, &Luck::new(0));
        count_into(&mut topology, MapState::stored(Rule::Opaque, store.clone()), Trident::new())
            .unwrap();
        topology.run()
    };
    run().unwrap();
    assert_says(run().unwrap_err(), "its store has had transaction 28, and this job is at 0");
    assert_eq!(store.values(), each_key(40));
}

#[test]
#[cfg(feature = "state")]
fn a_batch_that_the_store_has_had_is_skipped_or_applied_to_the_value_before() {
    for (rule, expected) in [(Rule::Transactional, 100), (Rule::Opaque, 5 + 1)] {
        let (folder, mut store) = (tempfile::tempdir().unwrap(), MemoryStore::default());
        let run = |store: &MemoryStore, keys: &[i64]| {
            let (mut topology, trident) = (Topology::new("counts"), Trident::new());
            topology.state(folder.path()).inlet("keys").outputs(["key"]);
            trident.allow_inexact();
            count_into(&mut topology, MapState::stored(rule, store.clone()), trident).unwrap();
            let mut test = Simulation::new(topology, 0).unwrap();
            keys.iter().for_each(|&key| test.feed("keys", (key,)).unwrap());
            test.drain();
            test.finish().unwrap();
        };
        run(&store, &[]);
        let had = Entry { txid: 2, value: 100.into(), previous: Some(5.into()) };
        store.put(vec![(0.into(), had)]).unwrap();
        run(&store, &[0]);
        assert_eq!(store.values()[&0.into()], expected.into());
    }
}

#[test]
fn partition_persist_sees_batches_in_order_and_a_failed_one_again() {
    let (luck, seen) = (Luck::new(3), Arc::new(Mutex::new(Vec::new())));
    let (mut topology, trident, own) =
        (topology(Rule::Transactional, &luck), Trident::new(), seen.clone());
    trident.stream("keys").partition_persist(
        "log",
        Rule::Transactional,
        [""; 0],
        move |txid, tuples, _| {
            own.lock().push((txid, tuples.len(), tuples[0].get::<u64>("key")?));
            ensure!(luck.draw(4) > 0, "not now");
            Ok(())
        },
    );
    trident.add_to(&mut topology).unwrap();
    Simulation::new(topology, 0).unwrap().finish().unwrap();
    let mut seen = seen.lock().clone();
    assert!(seen.len() > 28);
    seen.dedup();
    assert_eq!(seen, Vec::from_iter((1..=28).map(|txid| (txid, 10, (txid - 1) * 10 % KEYS))));
}

#[test]
fn batches_overlap() {
    let (mut topology, trident) = (topology(Rule::Transactional, &Luck::new(0)), Trident::new());
    trident.stream("keys").name("slow").aggregate("n", Count);
    trident.add_to(&mut topology).unwrap();
    let mut test = Simulation::new(topology, 0).unwrap();
    test.stall("slow", PATIENCE);
    test.settle();
    let metrics = test.metrics();
    assert_eq!((metrics.counts("keys").emitted, metrics.epochs.unwrap().committed), (20, 0));
}

#[test]
#[cfg(feature = "state")]
fn a_job_with_a_state_folder_goes_on_from_its_transaction() {
    for seed in 0..5 {
        let (folder, store, luck) =
            (tempfile::tempdir().unwrap(), MemoryStore::default(), Luck::new(seed));
        let has_ended = (0..500).any(|_| {
            let mut topology = topology(Rule::Opaque, &luck);
            count_into(
                topology.state(folder.path()),
                MapState::stored(Rule::Opaque, store.clone()),
                Trident::new(),
            )
            .unwrap();
            let mut test = Simulation::new(topology, luck.draw(100)).unwrap();
            (0..luck.draw(150)).for_each(|_| _ = test.step());
            test.is_finished()
        });
        assert!(has_ended);
        assert_eq!(store.values(), each_key(40));
    }
}

#[test]
#[cfg(feature = "state")]
fn a_job_does_not_go_on_with_an_empty_store_or_another_combiner() {
    let folder = tempfile::tempdir().unwrap();
    let job = || {
        let mut topology = topology(Rule::Transactional, &Luck::new(0));
        topology.state(folder.path());
        topology
    };
    let with_empty_store = || {
        let (mut topology, state) = (job(), MapState::stored(Rule::Opaque, MemoryStore::default()));
        count_into(&mut topology, state, Trident::new()).unwrap();
        topology.run()
    };
    with_empty_store().unwrap();
    assert_says(with_empty_store().unwrap_err(), "its store lacks transaction");

    let (mut topology, trident) = (job(), Trident::new());
    let state = MapState::stored(Rule::Opaque, MemoryStore::default());
    trident.stream("keys").group_by(["key"]).persistent_aggregate(
        "counts",
        state,
        "count",
        eyewall::trident::Sum("key"),
    );
    trident.add_to(&mut topology).unwrap();
    assert_says(topology.run().unwrap_err(), "now it is for a sum of `key`");
}
