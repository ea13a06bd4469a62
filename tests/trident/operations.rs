use eyewall::prelude::*;
use eyewall::trident::{Aggregator, Collector, Count, MapState, Max, Min, Sum, Trident};

use crate::support::*;

#[test]
fn functions_add_replace_and_drop() {
    let found = rows(|scores, _| {
        scores
            .filter(|tuple| Ok(tuple.get::<&str>("player")? == "a"))
            .each(["text"], |tuple, out| {
                out.emit((format!(
                    "text that is too long for a cell: {}",
                    tuple.get::<i64>("score")?
                ),));
                Ok(())
            })
            .project(["text", "score"])
            .map(["last", "double"], |tuple| {
                Ok((tuple.get::<&str>(0)?[29..].to_owned(), 2 * tuple.get::<i64>(1)?))
            })
    });
    assert_eq!(found, ["ell: 1 2", "ell: 4 8", "ell: 8 16"]);
}

#[test]
fn combiners_aggregate_each_batch() {
    let by_player = rows(|scores, _| {
        scores.parallelism(3).group_by(["player"]).aggregate("sum", Sum("score")).parallelism(2)
    });
    assert_eq!(by_player, ["a 5", "a 8", "b 2", "c 16"]);
    assert_eq!(rows(|scores, _| scores.parallelism(2).aggregate("n", Count)), ["2", "3"]);
    assert_eq!(rows(|scores, _| scores.aggregate("least", Min("score"))), ["1", "8"]);
    assert_eq!(rows(|scores, _| scores.aggregate("last", Max("player"))), ["b", "c"]);
}

#[derive(Clone)]
struct Ranks;

impl Aggregator for Ranks {
    type State = Vec<i64>;

    fn aggregate(&self, scores: &mut Vec<i64>, tuple: Tuple<'_>) -> Result<()> {
        scores.push(tuple.get("score")?);
        scores.sort_unstable();
        Ok(())
    }

    fn complete(&self, scores: &Vec<i64>, out: &mut Collector<'_>) {
        (1..).zip(scores.iter().rev()).for_each(|(rank, &score)| out.emit((rank, score)));
    }
}

fn product(so_far: &Value, tuple: Tuple<'_>) -> Result<Value> {
    Ok((so_far.to_string().parse::<i64>()? * tuple.get::<i64>("score")?).into())
}

#[test]
fn reducers_and_general_aggregators() {
    assert_eq!(rows(|scores, _| scores.reduce("product", 1, product)), ["128", "8"]);
    let ranked =
        rows(|scores, _| scores.group_by(["player"]).aggregate_with(["rank", "score"], Ranks));
    assert_eq!(ranked, ["a 1 4", "a 1 8", "a 2 1", "b 1 2", "c 1 16"]);
    let reduced = rows(|scores, _| {
        scores
            .group_by(["player"])
            .persistent_reduce("products", MapState::memory(), "product", 3, product)
            .new_values()
    });
    assert_eq!(reduced, ["a 12", "a 96", "b 6", "c 48"]);
}

#[test]
fn repartitionings_reach_their_tasks() {
    let tasks = |stream: eyewall::trident::Stream| {
        let placed = stream.each(["task"], |_, out| {
            out.emit((out.context().task_index(),));
            Ok(())
        });
        placed.parallelism(2).project(["task"]).group_by(["task"])
    };
    let totals = |stream| {
        tasks(stream).persistent_aggregate("tasks", MapState::memory(), "n", Count).new_values()
    };
    assert_eq!(rows(|scores, _| totals(scores.broadcast())), ["0 3", "0 5", "1 3", "1 5"]);
    assert_eq!(rows(|scores, _| totals(scores.global())), ["0 3", "0 5"]);
    assert_eq!(rows(|scores, _| totals(scores.shuffle())), ["0 2", "0 3", "1 1", "1 2"]);
    assert_eq!(rows(|scores, _| totals(scores.identity_partition())).len(), 2);
    let together = rows(|scores, _| {
        scores
            .partition_by(["player"])
            .group_by(["player"])
            .partition_aggregate(["rank", "score"], Ranks)
            .parallelism(3)
    });
    assert!(together.contains(&"a 2 1".to_owned()));
}

#[test]
fn streams_merge_and_join_within_a_batch() {
    let merged = rows(|scores, teams| {
        scores
            .project(["player"])
            .merge(&teams.project(["name"]))
            .filter(|tuple| Ok(tuple.get::<&str>("player")? > "b"))
    });
    assert_eq!(merged, ["c", "c", "z"]);
    assert_eq!(rows(|scores, _| scores.merge(&scores).aggregate("n", Count)), ["4", "6"]);
    let joined = |kind| {
        rows(move |scores, teams| scores.join(kind, ["player"], &teams, ["name"]).parallelism(2))
    };
    assert_eq!(joined(JoinKind::Inner), ["a 1 red", "a 4 red"]);
    let all =
        ["a 1 red", "a 4 red", "a 8 null", "b 2 null", "c 16 null", "c null red", "z null blue"];
    assert_eq!(joined(JoinKind::Full), all);
}

#[test]
fn a_window_spans_batches() {
    let pairs = Window::tumbling(2).aggregate("sum", eyewall::aggregate::sum("score"));
    assert_eq!(
        rows(|scores, _| scores.through("pairs", pairs.clone()).project(["sum"])),
        ["12", "16", "3"]
    );
}

#[test]
fn neighbours_fuse_and_only_combined_rows_cross() {
    let (mut topology, trident) = (Topology::new("fused"), Trident::new());
    add_batches(&mut topology, "lines", &["line"], &[&[("a b a a",), ("b a",)]]);
    let words =
        trident.stream("lines").flat_map(["word"], split).filter(|_| Ok(true)).name("words");
    words.group_by(["word"]).persistent_aggregate("counts", MapState::memory(), "count", Count);
    trident.add_to(&mut topology).unwrap();
    let metrics = topology.run().unwrap().metrics;
    let bolts = metrics.tasks.iter().filter(|task| task.counts.executed > 0);
    assert_eq!(
        Vec::from_iter(bolts.map(|task| (&*task.component, task.counts.executed))),
        [("counts", 2), ("words", 2)]
    );
}

#[test]
fn a_bad_tuple_is_set_aside_and_the_rest_of_its_batch_counts() {
    let (mut topology, trident) = (Topology::new("bad"), Trident::new());
    add_batches(&mut topology, "lines", &["line"], &[&[("1 x 2",)]]);
    let numbers = trident
        .stream("lines")
        .flat_map(["word"], split)
        .map(["n"], |tuple| Ok((tuple.get::<&str>(0)?.parse::<i64>()?,)));
    numbers.aggregate("sum", Sum("n")).output("sums");
    trident.add_to(&mut topology).unwrap();
    topology.outlet("out").from("sums");
    let mut test = eyewall::testing::Simulation::new(topology, 0).unwrap();
    assert_says(test.finish().unwrap_err(), r#"set aside {"word": "x"}: invalid digit"#);
    assert_eq!(test.take("out"), [values![3]]);
}

#[test]
fn a_missing_field_is_a_fault_of_the_topology() {
    let (mut topology, trident) = (Topology::new("faulty"), Trident::new());
    add_batches(&mut topology, "scores", &["score"], &[&[(1,)]]);
    trident.stream("scores").aggregate("sum", Sum("scores"));
    trident.add_to(&mut topology).unwrap();
    assert_says(topology.check().unwrap_err(), "did you mean `score`?");
}

#[test]
fn a_sum_takes_any_kind_of_number() {
    let summed = |other: Value| {
        rows(move |scores, _| {
            let other = other.clone();
            let mixed = scores.flat_map(["n"], move |tuple, out| {
                out.emit((tuple.value(1),));
                out.emit((&other,));
                Ok(())
            });
            mixed.aggregate("sum", Sum("n"))
        })
    };
    assert_eq!(summed(Decimal::new(10, 2).into()), ["24.20", "7.30"]);
    assert_eq!(summed(0.25.into()), ["24.5", "7.75"]);
}
