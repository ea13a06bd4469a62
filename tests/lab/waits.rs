//! `eyewall bench waits`.

use crate::support::*;

fn bench(folder: &Folder, options: &str) -> Outcome {
    let options = Vec::from_iter(options.split(' '));
    folder.eyewall(&[&["bench", "waits"], &options[..]].concat())
}

#[test]
fn every_strategy_has_a_line_at_each_rate_and_a_place_in_the_report() {
    let folder = Folder::new();
    let outcome = bench(&folder, "--json --rate 20k,5_000 --runs 1 --duration 100ms --plots svg");
    outcome.assert(0, "run 1 of 10");
    let lines = json_lines(&outcome.out);
    let cases =
        lines.iter().map(|line| (line["wait"].as_str().unwrap(), line["rate"].as_f64().unwrap()));
    let names = ["spin", "yield", "progressive", "park", "block"];
    assert!(cases.eq(names.into_iter().flat_map(|name| [(name, 5e3), (name, 2e4)])));
    for line in &lines {
        assert!(line["p50_ns"].as_f64() <= line["p99_ns"].as_f64());
        assert_eq!(line["cpu"], line["spread"]["cpu"]["median"]);
    }
    assert!(lines.iter().any(|line| line["p50_ns"].as_f64() > Some(0.0)));
    let page = folder.read("waits.html");
    assert_eq!(page.matches("<svg").count(), 6);
    assert!(!page.contains("<script") && !page.contains("href="));
    assert!(names.iter().all(|name| folder.read("svg/latency-cpu.svg").contains(name)));
    assert!(folder.read("svg/latency-cpu.svg").lines().any(|line| line == "5 k"));
}

/// The generator and the neighbour each take all that they can get, and a few tuples next to nothing.
#[test]
fn the_generator_and_the_neighbours_are_not_charged_to_the_strategy() {
    let options = "--json --only block --rate 10 --runs 1 --duration 500ms --neighbours 1";
    let line = json_lines(bench(&Folder::new(), options).lines()[0]).remove(0);
    let [engine, neighbour] = ["cpu", "neighbour_cpu"].map(|name| line[name].as_f64().unwrap());
    assert!(engine < neighbour / 2.0, "{line}");
}

#[test]
fn profiles_are_compared_with_the_defaults_up_to_their_top_rate() {
    let folder = Folder::new().with("<b>.yaml", "config: {wait_strategy: block, ring_slots: 4}");
    let outcome = bench(
        &folder,
        "--profile low-power --profile <b>.yaml --rate max,1000 --runs 1 --duration 50ms",
    );
    let rows = outcome
        .lines()
        .into_iter()
        .take(7)
        .map(|row| Vec::from_iter(row.split_whitespace().take(2)).join(" "));
    let expected = [
        "PROFILE OFFERED/S",
        "defaults 1.00",
        "low-power 1.00",
        "<b>.yaml 1.00",
        "defaults max",
        "low-power max",
        "<b>.yaml max",
    ];
    assert_eq!(Vec::from_iter(rows), expected);
    let page = folder.read("waits.html");
    assert!(page.contains("Top rate") && page.contains("&lt;b&gt;.yaml") && !page.contains("<b>"));
}

#[test]
fn a_bad_call_is_refused_before_any_run() {
    let folder = Folder::new()
        .with("notes.html", "mine")
        .with("mine/latency-cpu-1000.svg", "mine")
        .with("job.yaml", "components: {count: {parallelism: 2}}");
    for (options, message) in [
        ("--only spinn", "`spin`"),
        ("--only park=soon", "soon"),
        ("--rate 0", "from 1 to 1e9"),
        ("--rate NaN", "from 1 to 1e9"),
        ("--runs 0", "--runs"),
        ("--duration 1ms", "at least 10ms"),
        ("--duration 10h", "more than a day"),
        ("--profile low-latencey", "`low-latency`"),
        ("--profile job.yaml", "no component `count`"),
        ("--report notes.html", "not replaced"),
        ("--plots notes.html", "needs a folder"),
        ("--plots notes.html/inner", "needs a folder"),
        ("--plots mine", "not replaced"),
    ] {
        let outcome = bench(&folder, options);
        outcome.assert(2, message);
        assert!(!outcome.err.contains("run 1"));
    }
    assert_eq!(folder.read("notes.html"), "mine");
    assert!(!folder.path("waits.html").exists());
}
