//! Which task gets each tuple.

use std::collections::BTreeSet;
use std::sync::Arc;

use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::tuple::{Bytes, Text};

use crate::support::*;

fn shares_under(grouping: Grouping, tasks: usize, count: i64) -> Vec<u64> {
    let mut topology = numbers(count);
    topology.bolt_fn("sink", ignore).parallelism(tasks).subscribe("numbers", grouping);
    shares(&simulate(topology).unwrap(), "sink")
}

#[track_caller]
fn assert_even(shares: &[u64], total: u64, tolerance: f64) {
    assert_eq!(shares.iter().sum::<u64>(), total);
    let fair = total as f64 / shares.len() as f64;
    assert!(
        shares.iter().all(|&share| (share as f64 / fair - 1.0).abs() <= tolerance),
        "{shares:?}"
    );
}

/// Says which task a grouping picks for a row.
struct Probe(Simulation);

impl Probe {
    fn new(fields: &[&str], grouping: Grouping, tasks: usize) -> Self {
        let mut topology = Topology::new("probe");
        topology.inlet("in").outputs(fields.iter().copied());
        topology
            .bolt_fn("tell", |_, out| {
                out.emit((out.context().task_index(),));
                Ok(())
            })
            .outputs(["task"])
            .tasks(tasks)
            .subscribe("in", grouping);
        topology.outlet("out").global("tell");
        Self(Simulation::new(topology, 0).unwrap())
    }

    fn by_key(tasks: usize) -> Self {
        Self::new(&["key"], Grouping::Fields(vec!["key".into()]), tasks)
    }

    fn task(&mut self, row: impl Row) -> usize {
        self.0.feed("in", row).unwrap();
        self.0.take_tuples("out")[0].get("task").unwrap()
    }
}

#[test]
fn four_producers_shuffle_to_seven_tasks_within_one_percent() {
    for grouping in [Grouping::Shuffle, Grouping::LocalOrShuffle] {
        let mut topology = numbers(20_001);
        topology.bolt_fn("producers", relay).outputs(["n"]).parallelism(4).shuffle("numbers");
        topology.bolt_fn("sink", ignore).parallelism(7).subscribe("producers", grouping);
        assert_even(&shares(&run(topology).unwrap(), "sink"), 20_001, 0.01);
    }
}

#[test]
fn all_global_and_none() {
    assert_eq!(shares_under(Grouping::All, 3, 1_000), [1_000; 3]);
    assert_eq!(shares_under(Grouping::Global, 3, 1_000), [1_000, 0, 0]);
    assert_even(&shares_under(Grouping::None, 3, 30_000), 30_000, 0.05);
}

#[test]
fn load_aware_gives_a_slow_task_less() {
    let mut topology = numbers(100_000);
    topology
        .bolt_fn("sink", |_, out| {
            if out.context().task_index() == 0 {
                std::thread::sleep(Duration::from_micros(200));
            }
            Ok(())
        })
        .parallelism(2)
        .blocking()
        .load_aware("numbers");
    let shares = shares(&run(topology).unwrap(), "sink");
    assert_eq!(shares[0] + shares[1], 100_000);
    assert!(shares[0] * 2 < shares[1], "{shares:?}");
}

#[test]
fn equal_keys_held_differently_go_to_one_task() {
    let mut probe = Probe::by_key(61);
    for len in [0, 1, 8, 15, 16, 255, 256, 5_000] {
        let text = "k".repeat(len);
        let task = probe.task((text.as_str(),));
        assert_eq!(probe.task((text.clone(),)), task);
        assert_eq!(probe.task((Text::from(text.as_str()),)), task);
        assert_eq!(probe.task(values![text.as_str()]), task);
        let task = probe.task((text.as_bytes(),));
        assert_eq!(probe.task((Bytes::from(text.into_bytes()),)), task);
    }
    assert_eq!(probe.task((0.0,)), probe.task((-0.0,)));
    assert_eq!(probe.task((f64::NAN,)), probe.task((-f64::NAN,)));
    assert_eq!(probe.task((Decimal::new(15, 1),)), probe.task((Decimal::new(1_500, 3),)));
    assert_eq!(probe.task((7_u8,)), Probe::by_key(61).task((7_i64,)));
    assert_eq!(probe.task(values![7]), probe.task((Some(7),)));
}

/// State that is kept by task is stranded if these change.
#[test]
fn keys_go_to_the_same_tasks_in_every_run() {
    let mut probe = Probe::by_key(61);
    let keys = values![
        Value::Null,
        true,
        0,
        -1,
        1.5,
        Decimal::new(15, 1),
        "",
        "the",
        "long".repeat(20),
        &b"the"[..],
        Timestamp::from_secs(1),
        values![1, "a"]
    ];
    let tasks: Vec<_> = keys.iter().map(|key| probe.task((key,))).collect();
    assert_eq!(tasks, [47, 21, 45, 7, 4, 24, 18, 48, 10, 28, 20, 57]);
}

#[test]
fn a_key_of_several_fields_ignores_the_others_and_their_places() {
    let key = || Grouping::Fields(vec!["a".into(), "b".into()]);
    let mut narrow = Probe::new(&["a", "b"], key(), 61);
    let names: Vec<_> = (0..20).map(|index| index.to_string()).collect();
    let fields: Vec<_> =
        ["b"].into_iter().chain(names.iter().map(String::as_str)).chain(["a"]).collect();
    let mut wide = Probe::new(&fields, key(), 61);
    let mut used = BTreeSet::new();
    for n in 0..50 {
        let row = [values!["x"], vec![Value::Int(n * 3); 20], values![n]].concat();
        assert_eq!(wide.task(row), narrow.task((n, "x")));
        used.insert(narrow.task((n, n)));
    }
    assert!(used.len() > 20, "equal fields must not cancel out: {used:?}");
}

#[test]
fn strided_integers_spread_evenly() {
    for (stride, tasks) in [(1, 8), (8, 8), (7, 7), (1_000, 4), (1 << 20, 8), (1 << 40, 3)] {
        let mut topology = Topology::new("strides");
        topology
            .spout("keys", move || IterSpout::new((0..20_000_i64).map(move |n| (n * stride,))))
            .outputs(["key"]);
        topology.bolt_fn("sink", ignore).tasks(tasks).fields("keys", ["key"]);
        assert_even(&shares(&simulate(topology).unwrap(), "sink"), 20_000, 0.08);
    }
}

#[test]
fn an_object_cannot_be_a_key() {
    let mut topology = Topology::new("objects");
    topology.spout("source", || IterSpout::new([(Arc::new(1),)])).outputs(["key"]);
    topology.bolt_fn("sink", ignore).tasks(2).fields("source", ["key"]);
    assert_mentions(simulate(topology).unwrap_err(), &["`source`", "object"]);
}

#[test]
fn partial_key_splits_a_hot_key_between_two_tasks() {
    let key = || Grouping::PartialKey(vec!["n".into()]);
    let mut probe = Probe::new(&["n"], key(), 8);
    let tasks: Vec<_> = (0..100).map(|_| probe.task(("hot",))).collect();
    assert_eq!(BTreeSet::from_iter(&tasks).len(), 2);
    assert_eq!(tasks.iter().filter(|&&task| task == tasks[0]).count(), 50);
    assert_eq!(shares_under(key(), 1, 10), [10]);
    assert_even(&shares_under(key(), 5, 10_000), 10_000, 0.01);
}

/// The task of each of `keys`, in order.
fn tasks_under(by: fn(Vec<String>) -> Grouping, tasks: usize, keys: &[i64]) -> Vec<usize> {
    let mut topology = Topology::new("keys");
    let (rows, found) = (Vec::from_iter(keys.iter().copied().zip(0_usize..)), Shared::default());
    topology.spout("keys", move || IterSpout::new(rows.clone())).outputs(["key", "place"]);
    let noted: Shared<Vec<(usize, usize)>> = Arc::clone(&found);
    let note = move |tuple: Tuple<'_>, out: &mut Emitter| {
        noted.lock().push((tuple.get("place")?, out.context().task_index()));
        Ok(())
    };
    topology.bolt_fn("note", note).tasks(tasks).subscribe("keys", by(vec!["key".into()]));
    simulate(topology).unwrap();
    let mut found = found.lock();
    found.sort_unstable();
    found.iter().map(|found| found.1).collect()
}

fn counts(chosen: &[usize], tasks: usize) -> Vec<u64> {
    (0..tasks).map(|task| chosen.iter().filter(|&&own| own == task).count() as u64).collect()
}

#[test]
fn a_new_task_takes_its_share_of_a_consistent_hash_and_no_other_key_moves() {
    let keys = Vec::from_iter((0..40_000).map(|n| n * 1_024));
    let mut before = vec![0; keys.len()];
    for tasks in 2..=18 {
        let after = tasks_under(Grouping::ConsistentHash, tasks, &keys);
        assert!(before.iter().zip(&after).all(|(old, &new)| *old == new || new == tasks - 1));
        assert_even(&counts(&after, tasks), 40_000, 0.08);
        before = after;
    }
}

/// State that is kept by task is stranded if these change.
#[test]
fn a_consistent_hash_is_the_same_in_every_run() {
    let keys = Vec::from_iter(0..12);
    let tasks = tasks_under(Grouping::ConsistentHash, 41, &keys);
    assert_eq!(tasks, [20, 11, 17, 26, 34, 13, 11, 32, 38, 34, 21, 37]);
}

/// A share of the tuples have the key that `hot` gives for their place, which is negative.
fn with_hot_key(tuples: i64, share: f64, hot: impl Fn(i64) -> i64) -> Vec<i64> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..tuples).map(|n| if random.f64() < share { hot(n) } else { random.i64(0..5_000) }).collect()
}

#[test]
fn hot_key_spreads_only_the_hot_key() {
    let keys = with_hot_key(50_000, 0.5, |_| -1);
    let [hot, whole, halved] = [Grouping::HotKey, Grouping::Fields, Grouping::PartialKey]
        .map(|by| tasks_under(by, 16, &keys));
    assert_even(&counts(&hot, 16), 50_000, 0.03);
    assert!(counts(&halved, 16).iter().any(|&count| count > 12_000));
    assert!((0..keys.len()).all(|at| keys[at] < 0 || hot[at] == whole[at]));
    assert_eq!(tasks_under(Grouping::HotKey, 1, &keys[..5_000]), [0; 5_000]);
}

#[test]
fn hot_key_follows_a_key_that_moves_and_forgets_the_last() {
    let mut keys = with_hot_key(120_000, 0.4, |place| -1 - place / 40_000);
    keys.push(-1);
    let chosen = tasks_under(Grouping::HotKey, 4, &keys);
    for stretch in chosen.as_chunks::<10_000>().0 {
        assert_even(&counts(stretch, 4), 10_000, 0.06);
    }
    keys.extend([-1; 10]);
    let home = tasks_under(Grouping::Fields, 4, &[-1])[0];
    assert_eq!(tasks_under(Grouping::HotKey, 4, &keys)[120_000..], [home; 11]);
}

#[test]
fn only_a_grouping_that_keeps_keys_whole_may_feed_a_keyed_window() {
    let check = |groupings: [fn(Vec<String>) -> Grouping; 2]| {
        let mut topology = Topology::new("keyed");
        topology.inlet("a").outputs(["key"]);
        topology.inlet("b").outputs(["key"]);
        let counts = Window::tumbling(3).by(["key"]).aggregate("n", eyewall::aggregate::count());
        let [first, second] = groupings.map(|by| by(vec!["key".into()]));
        topology.operator("counts", counts).tasks(2).subscribe("a", first).subscribe("b", second);
        topology.check()
    };
    check([Grouping::ConsistentHash; 2]).unwrap();
    let mixed = check([Grouping::ConsistentHash, Grouping::Fields]);
    assert_mentions(mixed.unwrap_err(), &["grouped in different ways"]);
    for splitting in [Grouping::HotKey, Grouping::PartialKey] {
        assert_mentions(check([splitting; 2]).unwrap_err(), &["would split the key", "`merge`"]);
    }
}

#[test]
fn direct_goes_to_the_named_task_if_it_subscribes() {
    let directed_at = |component: &'static str| {
        let mut topology = numbers(10);
        topology
            .bolt_fn("router", move |tuple, out| {
                let task = *out.context().tasks_of(component)?.last().unwrap();
                out.stream("picked").direct(task).emit(tuple);
                Ok(())
            })
            .direct_stream("picked", ["n"])
            .shuffle("numbers");
        topology.bolt_fn("sink", in_order()).tasks(3).direct(("router", "picked"));
        simulate(topology)
    };
    assert_eq!(shares(&directed_at("sink").unwrap(), "sink"), [0, 0, 10]);
    assert_mentions(directed_at("numbers").unwrap_err(), &["does not subscribe", "`picked`"]);
}

#[test]
fn a_custom_grouping_chooses_any_number_of_its_own_tasks() {
    type Choose = fn(Tuple<'_>, &[TaskId], &mut Vec<TaskId>) -> Result<()>;
    let grouped_by = |choose: Choose| {
        let mut topology = numbers(4);
        topology.bolt_fn("sink", ignore).tasks(3).custom("numbers", choose);
        simulate(topology)
    };
    let first_n = grouped_by(|tuple, tasks, chosen| {
        chosen.extend(&tasks[..tuple.get::<usize>("n")?]);
        Ok(())
    });
    assert_eq!(shares(&first_n.unwrap(), "sink"), [3, 2, 1]);
    let stranger = grouped_by(|_, _, chosen| {
        chosen.push(TaskId(99));
        Ok(())
    });
    assert_mentions(stranger.unwrap_err(), &["custom grouping", "task 99"]);
}

#[test]
fn tuples_between_two_tasks_stay_in_order_under_every_grouping() {
    use Grouping::{All, ConsistentHash, Fields, Global, HotKey, LoadAware, PartialKey, Shuffle};
    let keyed = [Fields, ConsistentHash, PartialKey, HotKey].map(|by| by(vec!["n".to_owned()]));
    for grouping in [Shuffle, LoadAware, All, Global, Grouping::None].into_iter().chain(keyed) {
        let mut topology = numbers(5_000);
        topology.batch_bytes(1_024);
        topology.bolt_fn("relay", relay).outputs(["n"]).parallelism(2).shuffle("numbers");
        let mut last = std::collections::BTreeMap::new();
        topology
            .bolt_fn("sink", move |tuple, _| {
                let n: i64 = tuple.get("n")?;
                assert!(last.insert(tuple.source_task().0, n) < Some(n));
                Ok(())
            })
            .parallelism(3)
            .subscribe("relay", grouping);
        assert!(run(topology).unwrap().metrics.counts("sink").executed >= 5_000);
    }
}
