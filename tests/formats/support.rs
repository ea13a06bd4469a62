use std::fmt::Display;
use std::path::PathBuf;
use std::time::Instant;

use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::{Outlet, Running};
use tempfile::TempDir;

pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub fn pipe(&self, name: &str) -> PathBuf {
        let mode = rustix::fs::Mode::RWXU;
        rustix::fs::mkfifoat(rustix::fs::CWD, self.path(name), mode).unwrap();
        self.path(name)
    }
}

#[derive(Debug, PartialEq)]
pub struct Read {
    pub names: Vec<String>,
    pub rows: Vec<Vec<Value>>,
    /// Each dead letter as `file:line cause`.
    pub bad: Vec<String>,
}

pub fn read(format: Format, contents: impl AsRef<[u8]>) -> Read {
    try_read(format, contents).unwrap()
}

pub fn try_read(format: Format, contents: impl AsRef<[u8]>) -> Result<Read> {
    let folder = Folder::new();
    read_source(Source::file(folder.write("in", contents)).format(format), 1)
}

pub fn refusal(format: Format, contents: impl AsRef<[u8]>) -> String {
    format!("{:#}", try_read(format, contents).unwrap_err())
}

pub fn read_source(source: Source, tasks: usize) -> Result<Read> {
    let spout = source.spout()?;
    let names = spout.fields().iter().map(|field| field.name.clone()).collect();
    let mut simulation = Simulation::new(into_outlets(spout, tasks), 0)?;
    simulation.finish()?;
    let bad = simulation.take("bad").iter().map(|letter| describe(letter)).collect();
    Ok(Read { names, rows: simulation.take("rows"), bad })
}

fn describe(letter: &[Value]) -> String {
    format!("{} {}", letter[2].to_string().rsplit('/').next().unwrap(), letter[0])
}

pub fn into_outlets(spout: impl Spout + Clone, tasks: usize) -> Topology {
    let mut topology = Topology::new("read");
    topology.spout("source", move || spout.clone()).parallelism(tasks);
    topology.outlet("rows").global("source");
    topology.outlet("bad").global(("source", DEAD_LETTERS));
    topology
}

/// A source that runs on threads.
pub struct Live {
    running: Running,
    rows: Outlet,
    bad: Outlet,
}

impl Live {
    pub fn start(source: Source) -> Self {
        let running = into_outlets(source.spout().unwrap(), 1).start().unwrap();
        let (rows, bad) = (running.outlet("rows").unwrap(), running.outlet("bad").unwrap());
        Self { running, rows, bad }
    }

    pub fn row(&mut self) -> Vec<Value> {
        self.rows.recv_timeout(PATIENCE).expect("a row").to_vec()
    }

    #[track_caller]
    pub fn expect(&mut self, lines: &[&str]) {
        lines.iter().for_each(|line| assert_eq!(self.row(), values![*line]));
    }

    /// Drains, and returns the rows that were not expected, and the dead letters.
    pub fn drain(mut self) -> (Vec<Vec<Value>>, Vec<String>) {
        self.running.drain();
        let (mut rows, mut bad) = (Vec::new(), Vec::new());
        eventually("the drain ends", || {
            let has_ended = self.running.wait_for(Duration::ZERO);
            rows.extend(std::iter::from_fn(|| self.rows.try_recv().map(|row| row.to_vec())));
            bad.extend(std::iter::from_fn(|| self.bad.try_recv().map(|l| describe(&l.to_vec()))));
            has_ended
        });
        (rows, bad)
    }
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

pub fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

#[track_caller]
pub fn assert_mentions(text: impl Display, parts: &[&str]) {
    let text = format!("{text:#}");
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in: {text}");
}

pub const NULL: Value = Value::Null;

/// `row` so many times that what follows is not in the head.
pub fn past_the_head(row: &str) -> String {
    row.repeat(400_000 / row.len())
}
