//! A store that does not fit is refused, and left as it is.

use std::fs;

use eyewall::aggregate::count;
use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

fn job(folder: &Folder) -> Topology {
    let mut topology = folder.topology();
    add_keys(&mut topology, 10, 10);
    topology.bolt("count", Count::default).from("keys");
    add_sink(&mut topology, folder, "count");
    topology
}

fn half_run() -> Folder {
    let folder = Folder::new();
    run_for(job(&folder), ms(50));
    folder
}

#[track_caller]
fn assert_refused(folder: &Folder, topology: Topology, cause: &str) {
    let before = folder.store();
    assert_says(&refusal(topology), cause);
    assert!(folder.store() == before, "the store has changed");
}

#[test]
fn a_finished_job_changes_nothing_when_it_is_run_again() {
    let folder = half_run();
    assert!(folder.lines("out").is_empty(), "a stop is not the end of input");
    run_out(job(&folder));
    let (store, written) =
        (folder.store(), fs::metadata(folder.path("out")).unwrap().modified().unwrap());
    assert_eq!(run_out(job(&folder)).metrics.total().executed, 0);
    assert_eq!(folder.sorted("out"), counted(10, 10));
    assert!(folder.store() == store);
    assert_eq!(fs::metadata(folder.path("out")).unwrap().modified().unwrap(), written);
}

#[test]
fn a_store_in_use() {
    let folder = half_run();
    let first = Simulation::new(job(&folder), 0).unwrap();
    assert_refused(&folder, job(&folder), "it is in use by another run");
    drop(first);
    run_out(job(&folder));
}

#[test]
fn a_damaged_store() {
    let folder = half_run();
    let whole = folder.store();
    let flipped = |bytes: &[u8], word: &[u8]| {
        let mut bytes = bytes.to_vec();
        for at in memchr::memmem::find_iter(&whole, word) {
            bytes[at] ^= 1;
        }
        bytes
    };
    let damages = [
        Vec::new(),
        b"not a store".repeat(500),
        whole[..whole.len() / 2].to_vec(),
        flipped(&whole, b"counts"),
    ];
    for damaged in damages {
        folder.write("state/checkpoint.redb", damaged);
        assert_refused(&folder, job(&folder), "it is damaged");
    }
}

#[test]
fn a_newer_store() {
    let folder = half_run();
    let file = redb::Database::open(folder.path("state/checkpoint.redb")).unwrap();
    let writing = file.begin_write().unwrap();
    let table = redb::TableDefinition::<&str, (u32, u64, &[u8])>::new("catalogue");
    writing.open_table(table).unwrap().insert("head", (2, 0, &[][..])).unwrap();
    writing.commit().unwrap();
    drop(file);
    assert_refused(&folder, job(&folder), "a newer Eyewall wrote it, in format 2");
}

#[test]
fn a_store_of_another_topology() {
    let folder = half_run();
    let mut other = Topology::new("other");
    add_keys(other.state(folder.path("state")), 1, 1);
    assert_refused(&folder, other, "it belongs to the topology `job`");

    let mut without = folder.topology();
    add_keys(&mut without, 10, 10);
    assert_refused(&folder, without, "it has state for `count`, which this topology lacks");

    let mut with_more = job(&folder);
    with_more.bolt("more", Count::default).from("keys");
    assert_refused(&folder, with_more, "it has no state for `more`");

    let mut with_stateless = job(&folder);
    with_stateless.bolt_fn("more", |_, _| Ok(())).from("keys");
    run_out(with_stateless);
    assert_eq!(folder.sorted("out"), counted(10, 10));
}

#[test]
fn a_component_whose_state_would_mean_something_else() {
    let folder = Folder::new();
    let job = |length, spouts| {
        let mut topology = folder.topology();
        let rows = || RateLimit::new(IterSpout::new((0..100).map(|n| (n,))), 1_000.0);
        topology
            .spout("rows", rows)
            .outputs(["time"])
            .event_time("time", ms(0))
            .parallelism(spouts);
        topology
            .operator("window", Window::tumbling(ms(length)).aggregate("n", count()))
            .from("rows");
        topology
    };
    run_for(job(1_000, 1), ms(20));
    assert_refused(
        &folder,
        job(500, 1),
        "made for windows of 1 s every 1 s, no key; now it is for windows of 0.5 s",
    );
    assert_refused(&folder, job(1_000, 2), "must keep the 1 task(s)");
}

#[test]
fn the_store_does_not_grow_with_the_number_of_epochs() {
    let folder = Folder::new();
    let job = || {
        let mut topology = folder.topology();
        let rows = || IterSpout::new((0..).map(|n| (format!("{:0200}", n * 7 % 5_000),)));
        topology.spout("keys", move || RateLimit::new(rows(), 100_000.0)).outputs(["key"]);
        topology.bolt("count", Count::default).from("keys");
        topology
    };
    // A state of 1 MB has 80 MB of changes. The size swings with compaction, so the bound is loose.
    run_for(job(), ms(4_000));
    assert!(folder.store().len() < 20 << 20, "it has {} bytes", folder.store().len());
}

#[test]
fn a_full_disk_loses_nothing_that_was_committed() {
    let folder = Folder::new();
    let job = "
config: {epoch_every: 10ms}
spouts: {id: rows, generator: {rows: 150000, rate: 300000, fields: {n: {sequence: {}}}}}
bolts:
  - {id: all, from: rows, window: {session: 1h, processing_time: true, group_by: n, select: n}}
  - {id: write, from: all, file: {path: out, format: lines}}
";
    folder.write("job.yaml", job);
    let call = format!(
        "trap '' XFSZ; ulimit -f 4096; exec {} run job.yaml --state state",
        env!("CARGO_BIN_EXE_eyewall")
    );
    let full = std::process::Command::new("sh")
        .args(["-c", &call])
        .current_dir(folder.path(""))
        .output()
        .unwrap();
    assert_says(&String::from_utf8_lossy(&full.stderr), "cannot write the state in state");
    assert_eq!(full.status.code(), Some(1));
    assert!(
        !folder.exits(0, "run job.yaml --state state").contains("read 150,000"),
        "it began afresh"
    );
    let mut numbers =
        Vec::from_iter(folder.lines("out").iter().map(|line| line.parse::<i64>().unwrap()));
    numbers.sort_unstable();
    assert!(numbers.into_iter().eq(0..150_000));
}

/// `tests/state/format-1` was left by a run that was stopped half way. Never write it again.
#[test]
fn a_store_of_format_1_opens() {
    let (folder, fixture) =
        (Folder::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/tests/state/format-1"));
    fs::create_dir(folder.path("state")).unwrap();
    for name in ["job.yaml", "trades.csv", "quotes.csv", "out.csv", "state/checkpoint.redb"] {
        fs::copy(format!("{fixture}/{name}"), folder.path(name)).unwrap();
    }
    let begun = folder.lines("out.csv").len();
    folder.exits(0, "run job.yaml --state state --set tasks=3");
    let resumed = folder.sorted("out.csv");
    folder.exits(0, "run job.yaml");
    assert!(1 < begun && begun < resumed.len());
    assert_eq!(resumed, folder.sorted("out.csv"));
}

#[test]
fn a_bolt_that_has_finished_takes_no_new_input() {
    let folder = Folder::new();
    let job = |inputs: &[&str]| {
        let mut topology = folder.topology();
        add_keys(&mut topology, 100, 1);
        topology.spout("short", || IterSpout::new([(1,)])).outputs(["key"]);
        inputs.iter().fold(topology.bolt("count", Count::default), |bolt, &input| bolt.from(input));
        topology
    };
    run_for(job(&["short"]), ms(30));
    assert_refused(
        &folder,
        job(&["short", "keys"]),
        "`count` has finished, so it can take nothing from `keys`",
    );
}
