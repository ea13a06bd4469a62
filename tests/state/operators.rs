//! Each operator gives the rows of an undisturbed run, through rollbacks, kills, stops and changes
//! of parallelism.

use eyewall::aggregate::{count, first, max, percentile, sum};
use eyewall::operators::Aggregation;
use eyewall::prelude::*;

use crate::support::*;

const FIELDS: [&str; 4] = ["time", "key", "part", "value"];

/// Some are late, and some keys are long.
fn rows(seed: u64) -> impl Iterator<Item = Vec<Value>> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..200).map(move |n| {
        let key = ["a", "b", "c", "d", "a key that is too long for its row"][random.usize(..5)];
        values![n - random.i64(0..6), key, random.i64(0..2), random.i64(0..100)]
    })
}

fn job(
    folder: &Folder,
    seed: u64,
    odds: u32,
    tasks: usize,
    add: &impl Fn(&mut Topology, usize),
) -> Topology {
    let mut topology = folder.topology();
    topology.batch_bytes(256).ring_slots(2);
    let late = Sink::file(folder.path("late"));
    topology.operator("late", late).from(("left_spout", LATE)).from(("right_spout", LATE));
    for (id, seed) in [("left", seed), ("right", seed + 100)] {
        let spout = format!("{id}_spout");
        let paced = move || RateLimit::new(IterSpout::new(rows(seed)), 1_000.0);
        topology.spout(&spout, paced).outputs(FIELDS).event_time("time", ms(3));
        let relay = topology.bolt_fn(id, unlucky(fastrand::u64(..), odds));
        relay.outputs(FIELDS).stateless().parallelism(tasks).from(&spout);
    }
    add(&mut topology, tasks);
    topology.operator("sink", Sink::file(folder.path("out"))).parallelism(5 - tasks).from("tested");
    topology
}

#[track_caller]
fn assert_resumes(add: impl Fn(&mut Topology, usize)) {
    for seed in 0..3 {
        fastrand::seed(seed);
        let (calm, rough) = (Folder::new(), Folder::new());
        let mut undisturbed = job(&calm, seed, u32::MAX, 1, &add);
        undisturbed.epoch_every(ms(1_000));
        run_out(undisturbed);
        run_disturbed(seed, |tasks| job(&rough, seed, 100, tasks, &add));
        assert!(calm.lines("out").len() > 5 && !calm.lines("late").is_empty());
        assert_eq!(rough.sorted("out"), calm.sorted("out"), "seed {seed}");
        assert_eq!(rough.sorted("late"), calm.sorted("late"), "seed {seed}");
    }
}

#[track_caller]
fn assert_operator_resumes(operator: impl Bolt + Clone) {
    assert_resumes(|topology, tasks| {
        topology.operator("tested", operator.clone()).parallelism(tasks).from("left").from("right");
    });
}

fn windows() -> [Window; 6] {
    [
        Window::tumbling(ms(25)),
        Window::sliding(ms(40), ms(15)),
        Window::session(ms(4)),
        Window::sliding(7, 3),
        Window::sliding(5, ms(20)),
        Window::sliding(ms(20), 4),
    ]
}

fn aggregates(window: Window) -> Aggregation {
    (window.aggregate("n", count()).aggregate("sum", sum("value")).aggregate("max", max("value")))
        .aggregate("first", first("value"))
        .aggregate("median", percentile("value", 0.5))
}

#[test]
fn aggregating_windows() {
    for window in windows() {
        assert_operator_resumes(aggregates(window.by(["key", "part"])));
    }
    assert_operator_resumes(aggregates(Window::sliding(ms(40), ms(15))));
}

/// The runs differ in their tasks, and some in their grouping alone.
#[test]
fn a_window_behind_a_consistent_hash() {
    assert_resumes(|topology, tasks| {
        let by = if fastrand::u8(..3) == 0 { Grouping::Fields } else { Grouping::ConsistentHash };
        let tested = topology.operator("tested", aggregates(Window::tumbling(ms(25)).by(["key"])));
        tested.parallelism(tasks).subscribe("left", by(vec!["key".into()]));
    });
}

#[test]
fn a_pre_aggregated_window() {
    assert_resumes(|topology, tasks| {
        let (partial, total) =
            aggregates(Window::sliding(ms(40), ms(20)).by(["key"])).pre_aggregated();
        topology.operator("partial", partial).parallelism(tasks).from("left");
        topology.operator("tested", total).parallelism(5 - tasks).from("partial");
    });
}

#[test]
fn windowed_bolts() {
    for window in windows() {
        let listing = window.by(["key"]).apply_fn(|window, out| {
            let list = |tuples: &mut dyn Iterator<Item = Tuple<'_>>| {
                Value::List(tuples.map(|tuple| tuple.value(3)).collect())
            };
            let lists = (
                list(&mut window.tuples()),
                list(&mut window.new_tuples()),
                list(&mut window.expired_tuples()),
            );
            out.emit(lists);
            Ok(())
        });
        assert_resumes(|topology, tasks| {
            let tested = topology.operator("tested", listing.clone());
            tested.outputs(["all", "new", "expired"]).parallelism(tasks).from("left");
        });
    }
}

#[test]
fn window_joins() {
    for window in windows() {
        let join = JoinBolt::new(window, "left", ["key"]).join_as(
            JoinKind::Full,
            "right",
            ["key"],
            "left",
        );
        assert_operator_resumes(join.per_key());
    }
}

#[test]
fn joins_and_sorting_by_time() {
    assert_operator_resumes(
        AsOfJoin::new("left", ["key"]).latest("right", ["key"]).tolerance(ms(9)),
    );
    let near = IntervalJoin::new("left", ["key", "part"], "right", ["key", "part"]);
    assert_operator_resumes(near.within(ms(4), ms(11)).kind(JoinKind::Full));
    assert_operator_resumes(InTimeOrder::new().by(["key"]));
}

#[test]
fn a_window_on_processing_time_fires_after_a_restart_with_no_new_tuple() {
    let folder = Folder::new();
    let job = || {
        let mut topology = folder.topology();
        topology.inlet("in").outputs(["value"]);
        let window = Window::tumbling(ms(100)).processing_time().aggregate("n", count());
        topology.operator("window", window).from("in");
        topology.outlet("out").from("window");
        eyewall::testing::Simulation::new(topology, 0).unwrap()
    };
    let mut first = job();
    first.feed("in", (1,)).unwrap();
    first.drain();
    first.finish().unwrap();
    assert!(first.take("out").is_empty());
    let mut second = job();
    second.advance(ms(100));
    assert_eq!(second.take("out")[0][2], 1.into());
}

#[test]
fn trident_with_an_event_time_window_and_a_state_in_memory() {
    use eyewall::trident::{MapState, Sum, Trident};

    assert_resumes(|topology, tasks| {
        let (trident, window) = (Trident::new(), Window::tumbling(ms(25)).by(["key"]));
        let values = trident.stream("left").project(["key", "value"]).parallelism(tasks);
        let sums = values.through("sums", window.aggregate("sum", sum("value"))).parallelism(tasks);
        let totals = sums.group_by(["window_start"]);
        let totals = totals.persistent_aggregate("totals", MapState::memory(), "total", Sum("sum"));
        totals.parallelism(5 - tasks).new_values().output("updates");
        trident.add_to(topology).unwrap();
        // The values on the way depend on where batches end, and the last of each does not.
        let last = Window::session(ms(3_600_000)).processing_time().by(["window_start"]);
        let last = last.aggregate("total", max("total")).then(["start", "total"], |row, out| {
            out.emit(&row[2..]);
            Ok(())
        });
        topology.operator("tested", last).from("updates");
    });
}
