use std::io::{BufRead, BufReader, Read};
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// It prints each number, and their count when it ends.
const ENDLESS: &str = "
parameters: {rate: 500}
spouts: {id: a, generator: {fields: {n: {sequence: {}}}, rate: '${rate}'}}
bolts:
  - {id: print, from: a, stdout: lines}
  - {id: all, from: a, window: {session: 1h, processing_time: true, select: count(*)}}
  - {id: write, from: all, file: {path: count, format: lines}}
";

/// A run that has printed its first byte.
fn under_way(folder: &Folder, options: &[&str]) -> Child {
    let args = [&["run", "job.yaml"], options].concat();
    let mut child = folder.command(EYEWALL, &args).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    child
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

#[test]
fn a_signal_drains() {
    for kind in [Signal::INT, Signal::TERM] {
        let folder = Folder::job(ENDLESS);
        let child = under_way(&folder, &[]);
        signal(&child, kind);
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(0));
        assert_eq!(folder.read("count").trim(), output.stdout.lines().count().to_string());
        assert!(String::from_utf8_lossy(&output.stderr).contains("partial"));
    }
}

#[test]
fn a_second_signal_stops_a_run_that_cannot_drain() {
    // The line is longer than the pipe, which nothing reads.
    let job = "spouts: {id: a, file: long}\nbolts: {id: b, from: a, stdout: }";
    let folder = Folder::job(job).with("long", "x".repeat(4 << 20));
    let mut child = under_way(&folder, &[]);
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    signal(&child, Signal::INT);
    assert!(log.any(|line| line.unwrap().contains("a second signal stops at once")));
    signal(&child, Signal::TERM);
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(log.any(|line| line.unwrap().contains("stopped at once")));
}

#[test]
fn for_drains_after_that_long() {
    let folder = Folder::job(ENDLESS);
    let outcome = folder.run(&["--for", "300ms"]);
    outcome.assert(0, "partial");
    assert_eq!(folder.read("count").trim().parse().unwrap_or(0), outcome.lines().len());
    folder.run(&["--for", "5"]).assert(2, "expected a duration");
}

#[test]
fn a_closed_pipe_ends_it_quietly_unless_that_cuts_a_file_short() {
    let only_prints = ENDLESS.split("  - {id: all").next().unwrap();
    for (job, code, is_quiet) in [(only_prints, 0, true), (ENDLESS, 1, false)] {
        let folder = Folder::job(job);
        let mut child = under_way(&folder, &["--set", "rate=none"]);
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr.is_empty()), (Some(code), is_quiet));
    }
}

#[test]
fn a_failure_exits_with_one() {
    let job =
        |bolt| format!("spouts: {{id: a, file: job.yaml}}\nbolts: {{id: b, from: a, {bolt}}}");
    Folder::job(&job("shell: ./absent")).run(&[]).assert(1, "absent");
    let folder = Folder::job(&job("file: job.yaml"));
    folder.run(&[]).assert(1, "job.yaml");
    assert_eq!(folder.read("job.yaml"), job("file: job.yaml"));
}

fn bad_rows(more_bolts: &str) -> Folder {
    let job = "spouts: {id: a, file: {path: in.csv, types: {n: int}}}
bolts:
  - {id: b, from: a, stdout: lines}";
    let rows = format!("n\n{}", "1\n\u{1b}[31m\n".repeat(500));
    Folder::job(&format!("{job}\n{more_bolts}")).with("in.csv", rows)
}

#[test]
fn records_set_aside_do_not_flood_the_log() {
    let outcome = bad_rows("").run(&[]);
    outcome.assert(3, "The results leave out 500 records");
    assert_eq!((outcome.out.lines().count(), outcome.err.matches("in.csv:3:").count()), (500, 1));
    assert!(outcome.err.lines().count() < 20 && !outcome.err.contains('\u{1b}'));
}

#[test]
fn set_aside_keeps_them_all() {
    let folder = bad_rows("");
    folder.run(&["--set-aside", "bad.jsonl"]).assert(3, "500 records, kept in bad.jsonl");
    let kept = json_lines(&folder.read("bad.jsonl"));
    assert_eq!((kept.len(), kept[499]["origin"].as_str()), (500, Some("in.csv:1001")));
}

#[test]
fn records_that_the_topology_reads_are_handled() {
    let folder = bad_rows("  - {id: c, from: a.dead_letters, file: own.jsonl}");
    let outcome = folder.run(&["--quiet", "--set-aside", "bad.jsonl"]);
    assert_eq!((outcome.code, outcome.err.as_str()), (0, ""));
    assert_eq!(["own.jsonl", "bad.jsonl"].map(|name| folder.read(name).lines().count()), [500, 0]);
}
