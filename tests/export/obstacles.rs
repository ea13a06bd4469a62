//! What cannot carry over.

use crate::support::Folder;

/// Each fault must name its component and hold its words, and there must be no other.
#[track_caller]
fn assert_refused(folder: &Folder, expected: &[(&str, &str)]) {
    let outcome = folder.eyewall(&["export", "storm", "job.yaml"]);
    outcome.assert(2, "error: for Storm, topology");
    let faults = Vec::from_iter(outcome.err.lines().skip(1).map(str::trim));
    let fits = |(fault, (id, words)): (&&str, &(&str, &str))| {
        fault.starts_with(id) && fault.contains(words)
    };
    assert!(faults.len() == expected.len() && faults.iter().zip(expected).all(fits), "{faults:#?}");
    assert!(!folder.path("storm").exists());
}

#[test]
fn every_obstacle_is_named_at_once() {
    let job = "
name: a.b
spouts:
  - {id: timed, generator: {fields: {at: now}, time: at}}
  - {id: paced, parallelism: 2, generator: {fields: {n: now, eyewall_x: now}, rate: 5}}
  - {id: tail, parallelism: 2, file: {path: in.txt, follow: true}}
  - {id: pipe, file: '-'}
  - {id: child, shell: [cat], direct_streams: {picked: [n]}}
bolts:
  - {id: by_time, from: timed, window: {tumbling: 1s, select: count(*) AS n}}
  - {id: by_count, from: paced, window: {tumbling: 9 tuples, select: count(*) AS n}}
  - {id: short, from: tail, window: {tumbling: 20s, processing_time: true, select: count(*) AS n}}
  - {id: long, from: short, window: {tumbling: 10s, processing_time: true, select: count(*) AS n}}
  - {id: shed, from: {from: pipe, when_full: drop}, stdout: jsonl}
  - {id: picked, from: child.picked, grouping: direct, stdout: jsonl}
  - {id: ring, from: pipe, grouping: {consistent_hash: line}, stdout: jsonl}
  - {id: hot, from: pipe, grouping: {hot_key: line}, stdout: jsonl}
  - {id: loop, from: [pipe, {from: loop, feedback: true}], filter: 'false'}
  - {id: out, from: pipe, file: out.txt}
";
    let expected = [
        ("Storm needs a name", "`.`"),
        ("`timed`", "no event time"),
        ("`paced`", "share a `rate`"),
        ("`paced`", "rename `eyewall_x`"),
        ("`tail`", "in.txt would be a copy that never grows"),
        ("`tail`", "share their files"),
        ("`pipe`", "standard input"),
        ("`by_time`", "watermarks"),
        ("`by_count`", "set `tracking: false` on `paced`"),
        ("`long`", "up to 30s, and Storm replays them after 30s"),
        ("`shed`", "`when_full`"),
        ("`picked`", "a direct grouping"),
        ("`ring`", "`consistent_hash`"),
        ("`hot`", "`hot_key`"),
        ("`loop`", "`feedback`"),
        ("`out`", "out.txt would be in a folder that Storm deletes"),
        ("`out`", "set `append`"),
    ];
    assert_refused(&Folder::job(job).with("in.txt", "a\n"), &expected);
}

#[test]
fn a_pipe_whose_fields_are_unknown_is_refused_unread() {
    let job = "
spouts: [{id: pipe, file: {path: '-', format: csv}}]
bolts: [{id: print, from: pipe, stdout: csv}]
";
    assert_refused(&Folder::job(job), &[("`pipe`", "standard input")]);
}

#[test]
fn a_flux_file_needs_no_export() {
    let job = "
name: job
spouts:
  - id: words
    className: org.apache.storm.flux.wrappers.spouts.FluxShellSpout
    constructorArgs: [[cat], [word]]
";
    assert_refused(&Folder::job(job), &[("it is written for Storm", "")]);
}
