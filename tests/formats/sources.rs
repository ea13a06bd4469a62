//! Several files, pipes, event time and tables.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

#[test]
fn each_file_of_a_glob_has_its_own_header() {
    let folder = Folder::new();
    folder.write("0.csv", "");
    folder.write("1.csv", "code,n\n007,1\n");
    folder.write("2.csv", "Report\nN;Extra;Code\n2;x;12\nbad\n");
    folder.write(".hidden.csv", "code,n\n1,9\n");
    let source = Source::glob(folder.path("*.csv")).and(folder.path("1.csv")).format(Format::csv());
    for tasks in [1, 2, 5] {
        let mut found = read_source(source.clone(), tasks).unwrap();
        found.rows.sort();
        assert_eq!(found.rows, [values!["007", 1], values!["12", 2]]);
        assert_mentions(&found.bad[0], &["2.csv:3", "`extra` is left out"]);
        assert_mentions(&found.bad[1], &["2.csv:4"]);
    }
    folder.write("3.csv", "code,m\n1,2\n");
    assert_mentions(read_source(source, 1).unwrap_err(), &["3.csv", "no column `n`"]);
}

#[test]
fn a_name_is_tried_before_a_pattern_and_no_match_is_an_error() {
    let folder = Folder::new();
    assert_eq!(Source::glob(folder.write("a[1]", "x")).records().unwrap().rows, [values!["x"]]);
    assert_mentions(
        Source::glob(folder.path("*.log")).records().unwrap_err(),
        &["no file matches"],
    );
    assert_mentions(Source::glob(folder.path("b")).records().unwrap_err(), &["No such file"]);
}

#[test]
fn a_table_is_whole_or_an_error() {
    let folder = Folder::new();
    let table = |text| Source::file(folder.write("in", text)).format(Format::csv()).records();
    let stores = table("id,city\n1,Oslo\n").unwrap();
    assert_eq!(stores.fields, ["id".into(), ("city", Kind::Text).into()]);
    assert_eq!(stores.rows, [values![1, "Oslo"]]);
    assert_mentions(table("id,city\n1,Oslo\n2\n").unwrap_err(), &["in:3", "1 cell"]);
}

/// The times that one bolt sees, from `files` that each hold the times below `rows`.
fn times_in_order(
    files: usize,
    rows: i64,
    tasks: usize,
    see: impl Fn() + Clone + Send + 'static,
) -> Vec<Vec<Value>> {
    let folder = Folder::new();
    for file in 0..files {
        let body: String = (0..rows).map(|time| format!("{file},{time}\n")).collect();
        folder.write(&format!("{file:04}.csv"), format!("file,time\n{body}"));
    }
    let spout = Source::glob(folder.path("*.csv")).format(Format::csv()).spout().unwrap();
    let mut topology = Topology::new("timed");
    topology
        .spout("files", move || spout.clone())
        .parallelism(tasks)
        .event_time("time", Duration::ZERO);
    topology.outlet("rows").global("files");
    let look = move |_: Tuple<'_>, _: &mut Emitter| {
        see();
        Ok(())
    };
    topology.bolt_fn("look", look).global("files");
    let mut simulation = Simulation::new(topology, 1).unwrap();
    simulation.finish().unwrap();
    simulation.take("rows")
}

#[test]
fn with_event_time_one_task_reads_a_file_in_order() {
    let rows = times_in_order(1, 60_000, 3, || {});
    assert!(rows.into_iter().eq((0..60_000).map(|time| values![0, time])));
}

#[test]
fn with_event_time_the_file_that_is_behind_is_read_next() {
    let rows = times_in_order(2, 120_000, 1, || {});
    let place = |file: i64, time: i64| rows.iter().position(|row| *row == values![file, time]);
    assert_eq!(rows.len(), 240_000);
    assert!(place(1, 80_000) < place(0, 100_000) && place(0, 80_000) < place(1, 100_000));
}

#[test]
fn many_files_take_few_descriptors() {
    let (calls, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let seen = Arc::clone(&most);
    let rows = times_in_order(1_500, 3, 2, move || {
        if calls.fetch_add(1, Relaxed) % 100 == 0 {
            seen.fetch_max(std::fs::read_dir("/proc/self/fd").unwrap().count(), Relaxed);
        }
    });
    assert_eq!(rows.len(), 4_500);
    assert!((1..200).contains(&most.load(Relaxed)));
}

#[test]
fn with_event_time_an_iterator_keeps_its_order() {
    let mut topology = Topology::new("timed");
    let rows = || IterSpout::new((0..1_000).map(|time| (time,)));
    topology
        .spout("rows", rows)
        .outputs(["time"])
        .parallelism(3)
        .event_time("time", Duration::ZERO);
    topology.outlet("out").global("rows");
    let mut simulation = Simulation::new(topology, 1).unwrap();
    simulation.finish().unwrap();
    assert!(simulation.take("out").into_iter().eq((0..1_000).map(|time| values![time])));
}

#[test]
fn the_head_of_a_pipe_gives_the_fields_and_is_not_lost() {
    let folder = Folder::new();
    let path = folder.pipe("in");
    let mut writer = File::options().read(true).write(true).open(&path).unwrap();
    writer.write_all(b"n,s\n1,a\n").unwrap();
    let mut live = Live::start(Source::file(path).format(Format::csv()));
    assert_eq!(live.row(), values![1, "a"]);
    writer.write_all(b"2.5,b\n3,\"open\n4,c\n5,d").unwrap();
    assert_eq!(live.row(), values![2.5, "b"]);
    let (rows, bad) = live.drain();
    assert_eq!(rows, [values![4, "c"]]);
    assert_mentions(bad.join("\n"), &["in:4 a quote", "in:6 the run was drained"]);
}

#[test]
fn a_silent_pipe_with_columns_holds_up_nothing() {
    let folder = Folder::new();
    let source = Source::file(folder.pipe("in")).format(Format::csv().columns(["a"]));
    assert_eq!(Live::start(source).drain(), (vec![], vec![]));
}
