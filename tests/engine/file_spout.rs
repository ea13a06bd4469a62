//! Lines of a file. Standard input is tested through the `word_count` example.

use std::fs::File;
use std::io::Write;
use std::process::Command;

use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

/// The lines of a file with `contents`, and the origin and cause of each that was set aside.
fn read(contents: &[u8], tasks: usize, max_line_bytes: usize) -> (Vec<String>, Vec<String>) {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("input.txt");
    std::fs::write(&path, contents).unwrap();
    let mut topology = Topology::new("file");
    topology
        .spout("file", move || FileSpout::lines(&path).max_line_bytes(max_line_bytes))
        .parallelism(tasks);
    topology.outlet("lines").global("file");
    topology.outlet("bad").global(("file", DEAD_LETTERS));
    let mut simulation = Simulation::new(topology, 0).unwrap();
    simulation.finish().unwrap();
    let lines = simulation.take("lines").iter().map(|row| row[0].to_string()).collect();
    (lines, simulation.take("bad").iter().map(|row| format!("{} {}", row[2], row[0])).collect())
}

#[test]
fn line_ends_and_a_byte_order_mark_are_not_part_of_a_line() {
    let cases: [(&str, &[&str]); 7] = [
        ("", &[]),
        ("\u{feff}", &[]),
        ("\n", &[""]),
        ("a\n\nb\n", &["a", "", "b"]),
        ("a\nno final newline", &["a", "no final newline"]),
        ("a\r\n\r\nb\rc\r\n", &["a", "", "b\rc"]),
        ("\u{feff}a\n\u{feff}b\n", &["a", "\u{feff}b"]),
    ];
    for (contents, expected) in cases {
        let (lines, bad) = read(contents.as_bytes(), 1, 100);
        assert_eq!(lines, expected, "{contents:?}");
        assert_eq!(bad, [""; 0]);
    }
}

#[test]
fn a_line_that_is_not_utf8_is_set_aside_with_its_number() {
    let (lines, bad) = read(b"one\ntw\xff\nthree\n", 1, 100);
    assert_eq!(lines, ["one", "three"]);
    assert_eq!(bad.len(), 1);
    assert_mentions(&bad[0], &["input.txt:2", "UTF-8"]);
}

#[test]
fn a_long_line_is_whole_up_to_the_limit_and_set_aside_past_it() {
    for len in [10, 3_000_000] {
        let long = "é".repeat(len / 2);
        let contents = [b"a\n", long.as_bytes(), b"\r\nb\n\xff\n"].concat();
        assert!(read(&contents, 1, len).0 == ["a", &long, "b"]);
        for limit in [len - 1, 5] {
            let (lines, bad) = read(&contents, 1, limit);
            assert!(lines == ["a", "b"] && bad.len() == 2, "{bad:?}");
            assert_mentions(&bad[0], &["input.txt:2", "longer than"]);
            assert_mentions(&bad[1], &["input.txt:4"]);
        }
    }
}

#[test]
fn one_task_keeps_the_order_and_several_emit_each_line_once() {
    let expected: Vec<_> = (0..40_000).map(|n| format!("líne {n:05}")).collect();
    let contents = expected.join("\r\n");
    assert!(read(contents.as_bytes(), 1, 100).0 == expected);
    let (mut lines, _) = read(contents.as_bytes(), 3, 100);
    lines.sort();
    assert!(lines == expected);
}

#[test]
fn a_missing_file_or_a_directory_stops_the_start() {
    for (path, cause) in [("no/such/file", "No such file"), ("src", "directory")] {
        let mut topology = Topology::new("unreadable");
        topology.spout("file", move || FileSpout::lines(path));
        let error = run(topology).unwrap_err();
        assert!(matches!(error, RunError::Start(_)), "{error}");
        assert_mentions(error, &["`file`", path, cause]);
    }
}

#[test]
fn a_named_pipe_holds_up_neither_the_start_nor_a_drain() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    let mut topology = Topology::new("pipe");
    let pipe = path.clone();
    topology.spout("file", move || FileSpout::lines(&pipe));
    topology.outlet("lines").global("file");
    let starting = std::thread::spawn(|| topology.start());
    eventually("it starts with no writer", || starting.is_finished());
    let running = starting.join().unwrap().unwrap();
    let mut lines = running.outlet("lines").unwrap();
    assert!(!running.wait_for(millis(50)), "a pipe with no writer yet has not ended");

    let mut writer = File::options().write(true).open(path).unwrap();
    for (bytes, line) in [("one\ntw", "one"), ("o\n", "two")] {
        writer.write_all(bytes.as_bytes()).unwrap();
        assert_eq!(lines.recv_timeout(PATIENCE).unwrap().to_vec(), values![line]);
    }
    running.drain();
    assert!(end(running).unwrap().drained);
}

#[test]
fn a_restart_goes_on_from_the_next_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "one\ntwo\nthree\n").unwrap();
    let (path, panicked) = (file.path().to_owned(), std::sync::Arc::new(std::sync::Once::new()));
    let panic_once = move |_: Tuple<'_>, tasks: &[TaskId], chosen: &mut Vec<TaskId>| {
        let mut first = false;
        panicked.call_once(|| first = true);
        assert!(!first, "a faulty grouping");
        chosen.extend(tasks);
        Ok(())
    };
    let mut topology = Topology::new("restart");
    topology.spout("file", move || FileSpout::lines(&path));
    topology.outlet("lines").custom("file", panic_once);
    let mut simulation = Simulation::new(topology, 0).unwrap();
    assert_eq!(simulation.finish().unwrap_err().report().unwrap().metrics.total().restarts, 1);
    let mut lines = simulation.take("lines");
    lines.sort();
    assert_eq!(lines, [values!["one"], values!["three"], values!["two"]]);
}
