//! `bench groupings`, the comparison beneath it, and the merge step. No test asserts a speed.

use std::fmt::Write;

use eyewall::lab::groupings::{Comparison, Keys};
use eyewall::prelude::*;
use eyewall::testing::Simulation;
use serde_json::Value as Json;

use crate::support::{Folder, Outcome, assert_faults, json_lines, repository};

fn bench(folder: &Folder, options: &str) -> Outcome {
    let call = format!("bench groupings {options}");
    folder.eyewall(&Vec::from_iter(call.split_whitespace()))
}

/// The results of one quick run at each setting.
#[track_caller]
fn results(folder: &Folder, options: &str) -> Vec<Json> {
    json_lines(&bench(folder, &format!("--json --cost 1us --runs 1 {options}")).lines().join("\n"))
}

#[track_caller]
fn figure(results: &[Json], grouping: &str, name: &str) -> f64 {
    results.iter().find(|result| result["grouping"] == grouping).unwrap()[name].as_f64().unwrap()
}

#[test]
fn skew_has_its_known_effects() {
    let all = results(&Folder::new(), "--skew 0,1,2 --tuples 20000");
    let [uniform, skewed, steep] = all.as_chunks::<8>().0 else { panic!("{all:?}") };
    let imbalance = |at: &[Json], grouping| figure(at, grouping, "imbalance");
    let replication = |at: &[Json], grouping| figure(at, grouping, "replication");
    for at in [uniform, skewed, steep] {
        assert_eq!(imbalance(at, "shuffle"), 1.0);
        assert_eq!([replication(at, "fields"), replication(at, "consistent_hash")], [1.0; 2]);
        assert!(replication(at, "partial_key") <= 2.0);
        assert!(replication(at, "hot_key") < replication(at, "shuffle"));
    }
    assert!(imbalance(uniform, "fields") < 1.2);
    assert_eq!(replication(uniform, "hot_key"), 1.0);
    assert!(imbalance(skewed, "fields") > 1.8 && imbalance(skewed, "partial_key") < 1.4);
    // The top key has 61% of the tuples, which is too much for two of sixteen tasks.
    assert!(imbalance(steep, "fields") > 9.0 && imbalance(steep, "partial_key") > 4.5);
    assert!(imbalance(steep, "hot_key") < 1.1);
}

#[test]
fn a_result_has_its_settings_and_its_spread() {
    let options = "--json --only fields --skew 1.5 --tasks 2,3 --seed 4,5 --cost 20us --slow 2 \
                   --rate 40000 --tuples 500 --runs 2";
    let outcome = bench(&Folder::new(), options);
    outcome.assert(0, "run 7 of 8");
    let all = json_lines(&outcome.out);
    let swept = all.iter().map(|one| [&one["seed"], &one["tasks"]].map(|n| n.as_u64().unwrap()));
    assert_eq!(Vec::from_iter(swept), [[4, 2], [4, 3], [5, 2], [5, 3]]);
    let settings = serde_json::json!({"keys": "zipf", "skew": 1.5, "cost_ns": 20_000, "slow": 2.0,
        "offered_per_second": 40_000.0, "tuples": 500, "runs": 2, "model": "servers"});
    for one in &all {
        settings.as_object().unwrap().iter().for_each(|(name, is)| assert_eq!(one[name], *is));
        for name in ["tuples_per_second", "p99_ns", "imbalance", "replication"] {
            let [min, max] = ["min", "max"].map(|end| one["spread"][name][end].as_f64().unwrap());
            assert!(min > 0.0 && (min..=max).contains(&one[name].as_f64().unwrap()), "{one}");
        }
    }
    assert_ne!(all[0]["task_tuples"], all[2]["task_tuples"]);
}

/// A loaded machine only makes these bounds easier to keep.
#[test]
fn a_task_is_never_faster_than_its_cost_and_a_backlog_counts_as_latency() {
    for model in ["servers", "cpu"] {
        let options = format!(
            "--json --only fields --distinct 1 --skew 0 --cost 200us --tuples 400 --runs 1 \
             --rate 100000 --model {model}"
        );
        let all = json_lines(&bench(&Folder::new(), &options).out);
        assert!(figure(&all, "fields", "tuples_per_second") <= 5_000.0, "{all:?}");
        // All were due within 4 ms and take 80 ms, of which the queue holds under 20.
        assert!(figure(&all, "fields", "p99_ns") > 70e6, "{all:?}");
    }
}

/// A task that was idle must not be credited with that time when the hot key reaches it.
#[test]
fn a_hot_key_that_moves_holds_the_spout_back_at_each_task_in_turn() {
    let options =
        "--json --only fields --hot-share 100% --moves 3 --tuples 6000 --runs 1 --rate 1M";
    let all = json_lines(&bench(&Folder::new(), options).out);
    assert!(figure(&all, "fields", "imbalance") < 9.0);
    // One task does 20,000 a second, and the queues let the next begin a little early.
    assert!(figure(&all, "fields", "tuples_per_second") < 33_000.0, "{all:?}");
}

#[test]
fn a_seed_gives_the_same_keys_and_a_moving_key_is_followed() {
    let options = "--keys moving --moves 3 --only fields,hot_key --tuples 20000";
    let [first, second] = [(); 2].map(|()| results(&Folder::new(), options));
    assert_eq!(first[1]["task_tuples"], second[1]["task_tuples"]);
    assert!((figure(&first, "fields", "top_key_share") - 0.125).abs() < 0.01);
    assert!(figure(&first, "fields", "imbalance") > 2.0);
    assert!(figure(&first, "hot_key", "imbalance") < 1.1);
}

#[test]
fn keys_come_from_a_column_of_a_file() {
    let table = "n,<b>city\n1,Oslo\n2,Oslo\n3,Lima\n4,Oslo\n";
    let folder = Folder::new().with("in.csv", table).with("bad.jsonl", "{\"k\": 1}\n{\"k\n");
    let all = results(&folder, "--file in.csv --column <b>city --tasks 4 --tuples 400");
    assert_eq!(figure(&all, "fields", "distinct_keys"), 2.0);
    assert_eq!(figure(&all, "fields", "top_key_share"), 0.75);
    assert_eq!(figure(&all, "shuffle", "replication"), 2.0);
    let page = folder.read("groupings.html");
    assert!(page.contains("&lt;b&gt;city") && !page.contains("<b>"));
    assert!(page.contains("compared on in.csv") && !page.contains('`'));
    let head = results(&folder, "--file in.csv --column n --only fields --tuples 3");
    assert_eq!(figure(&head, "fields", "distinct_keys"), 3.0);
    bench(&folder, "--file bad.jsonl --column k --tuples 9").assert(3, "bad.jsonl:2");
}

#[test]
fn the_report_stands_alone_and_replaces_only_a_report() {
    let folder = Folder::new().with("mine.html", "<p>Mine");
    let quick = "--skew 0,2 --cost 1us --tuples 500 --runs 1 --plots plots";
    for _ in 0..2 {
        let outcome = bench(&folder, quick);
        assert_eq!(outcome.lines().iter().filter(|line| line.starts_with("hot_key")).count(), 2);
        assert!(outcome.out.contains("IMBALANCE") && outcome.out.contains("Model: servers"));
    }
    let page = folder.read("groupings.html");
    assert_eq!(page.matches("<svg").count(), 5);
    assert!(!["src=", "href=", "<script", "url("].iter().any(|outside| page.contains(outside)));
    assert!(folder.read("plots/groupings-imbalance.svg").contains("partial_key"));
    assert!(folder.read("plots/groupings-throughput.svg").contains("offered"));
    assert!(folder.read("plots/groupings-latency.svg").contains("log scale"));
    bench(&folder, "--report mine.html").assert(2, "not replaced");
    assert_eq!(folder.read("mine.html"), "<p>Mine");
}

#[test]
fn a_bad_call_is_refused_before_any_run() {
    let folder = Folder::new()
        .with("in.csv", "city\nOslo\n")
        .with("empty.txt", "")
        .with("in.txt", "city,n\nOslo,1\n")
        .with("empty.csv", "")
        .with("blank.csv", "city,n\n,1\n,2\n")
        .with("mine/groupings-latency.svg", "mine");
    for (options, cause) in [
        ("--skew -1", "the skew must be"),
        ("--skew nan", "the skew must be"),
        ("--tasks 4,0", "number of tasks"),
        ("--tuples 99999999999", "number of tuples"),
        ("--runs 0", "number of runs"),
        ("--distinct 0", "number of distinct keys"),
        ("--cost 1s", "at most 100ms"),
        ("--slow 0.5", "times as slow"),
        ("--rate 0", "from 1 to 1e9"),
        ("--rate 0% --cost 0", "at least one tuple a second"),
        ("--rate fast", "`max`"),
        ("--hot-share 2", "from 0 to 1"),
        ("--only feilds", "`fields`"),
        ("--report no/such.html", "cannot write"),
        ("--plots in.csv", "needs a folder"),
        ("--file missing.txt", "missing.txt"),
        ("--file empty.txt", "no record"),
        ("--plots mine", "not replaced"),
        ("--file in.csv", "--column; the choices are `city`"),
        ("--file in.txt --column city", "`--format csv`"),
        ("--file empty.csv --column city", "its first line must name the columns"),
        ("--file blank.csv --column city", "`city` is blank in all 2"),
        ("--file in.csv --column cty", "`city`"),
    ] {
        let outcome = bench(&folder, options);
        outcome.assert(2, cause);
        assert!(outcome.out.is_empty() && !folder.path("groupings.html").exists());
    }
}

#[test]
fn a_grouping_of_the_users_joins_the_comparison() {
    let quick = || Comparison {
        keys: vec![Keys::Uniform],
        costs: vec![Duration::ZERO],
        tuples: Some(1_000),
        ..Comparison::default()
    };
    let first = |count: usize| {
        move |_: Tuple<'_>, tasks: &[TaskId], chosen: &mut Vec<TaskId>| {
            chosen.extend(&tasks[..count]);
            Ok(())
        }
    };
    let results = quick().with("first", first(1)).run().unwrap();
    let own = &results.outcomes()[8];
    assert_eq!((own.grouping.as_str(), own.imbalance, own.replication), ("first", 16.0, 1.0));
    let error = quick().with("both", first(2)).run().unwrap_err();
    assert!(format!("{error:#}").contains("`both`: 1000 tuples were sent and 2000 arrived"));
    assert!(quick().with("fields", first(1)).run().is_err());
}

/// A job whose `sums` has this grouping and window, and whose `rest` ends in `totals`.
fn job(grouping: &str, window: &str, rest: &str) -> Folder {
    let (mut random, mut table) = (fastrand::Rng::with_seed(1), "time,key,value\n".to_owned());
    for time in 0..20_000 {
        let key = if random.bool() { 0 } else { random.u32(1..300) };
        writeln!(table, "{time},k{key},{}", random.f64()).unwrap();
    }
    let yaml = format!(
        "spouts:
  - {{id: in, file: {{path: in.csv, time: time}}}}
bolts:
  - id: sums
    from: in
    parallelism: 6
    grouping: {{{grouping}: key}}
    window: {{group_by: key, {window}}}
  - {{id: totals, parallelism: 2, {rest}}}
  - {{id: print, from: totals, stdout: jsonl}}"
    );
    Folder::job(&yaml).with("in.csv", table)
}

#[test]
fn a_merged_aggregate_is_exactly_that_of_a_fields_grouping() {
    let figures = "key, count(*) AS n, sum(value) AS sum, median(value) AS median";
    for window in [
        format!("sliding: 4s, every: 2s, select: 'window_end, first(value) AS first, {figures}'"),
        format!("session: 365d, processing_time: true, having: n > 30, select: '{figures}'"),
    ] {
        let whole = job("fields", &window, "from: sums, filter: 'true'").run(&[]);
        assert!(whole.lines().len() > 100);
        let consistent = job("consistent_hash", &window, "from: sums, filter: 'true'").run(&[]);
        assert_eq!(consistent.sorted(), whole.sorted());
        for grouping in ["partial_key", "hot_key"] {
            let merged = job(grouping, &format!("partial: true, {window}"), "merge: sums").run(&[]);
            assert_eq!(merged.sorted(), whole.sorted(), "{grouping}, {window}");
        }
    }
}

#[test]
fn partial_results_cannot_pass_for_whole_ones() {
    let (count, merge) = ("tumbling: 1s, select: count(*) AS n", "merge: sums");
    let unmerged = job("hot_key", count, "from: sums, filter: 'true'");
    assert_faults(&unmerged.faults(), &[(5, "`partial: true` and add a `merge` bolt")]);
    assert_faults(&job("fields", count, merge).faults(), &[(9, "first half")]);
    let partial = format!("partial: true, {count}");
    let unread = "`sums` emits partial results, which only its merge can read";
    assert_faults(&job("hot_key", &partial, "from: sums, filter: 'true'").faults(), &[(9, unread)]);
    let unordered = "partial: true, tumbling: 1s, processing_time: true, select: last(value) AS v";
    assert_faults(&job("hot_key", unordered, merge).faults(), &[(8, "needs event time")]);
}

#[test]
fn on_processing_time_a_merged_window_has_one_row_for_each_key() {
    let counts = Window::tumbling(Duration::from_secs(1)).processing_time().by(["key"]);
    let (partial, total) = counts.select("key, count(*) AS n").pre_aggregated();
    let mut topology = Topology::new("clock");
    topology.inlet("in").outputs(["key"]);
    topology.operator("partial", partial).parallelism(4).hot_key("in", ["key"]);
    topology.operator("total", total).parallelism(2).from("partial");
    topology.outlet("out").global("total");
    let mut run = Simulation::new(topology, 1).unwrap();
    for each in [50, 70] {
        for _ in 0..4 {
            (0..each).for_each(|_| run.feed("in", ("hot",)).unwrap());
            run.advance(Duration::from_millis(250));
        }
        assert_eq!(run.take("out"), [values!["hot", 4 * each]]);
    }
}

#[test]
fn the_example_counts_hot_words_as_the_plain_one_does() {
    let run = |name: &str, set| {
        Folder::new().eyewall(&["run", &repository(&format!("examples/{name}.yaml")), "--set", set])
    };
    assert_eq!(run("hot_words", "least=1000").sorted(), run("word_count", "top=9").sorted());
}

#[test]
fn a_first_half_feeds_nothing_but_its_second() {
    let counts = Window::tumbling(Duration::from_secs(1)).processing_time();
    let (partial, total) = counts.aggregate("n", eyewall::aggregate::count()).pre_aggregated();
    let mut topology = Topology::new("halves");
    topology.inlet("in").outputs(["key"]);
    topology.operator("partial", partial).shuffle("in");
    topology.operator("total", total).from("partial");
    topology.outlet("refused").global(("partial", eyewall::DEAD_LETTERS));
    topology.check().unwrap();
    topology.outlet("out").global("partial");
    assert!(topology.check().unwrap_err().to_string().contains("only its merge can read"));
}

#[test]
fn a_moving_key_is_described_by_its_share_while_it_is_hot() {
    let outcome = bench(&Folder::new(), "--hot-share 30% --only fields --tuples 100 --runs 1");
    assert!(outcome.out.contains("8 hot keys in turn, each with 30%"), "{outcome:?}");
}
