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
    use Grouping::{All, Fields, Global, LoadAware, PartialKey, Shuffle};
    let key = || vec!["n".to_owned()];
    for grouping in
        [Shuffle, LoadAware, Fields(key()), PartialKey(key()), All, Global, Grouping::None]
    {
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
