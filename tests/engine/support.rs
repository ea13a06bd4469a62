//! Deadlines, small components and a log to search.

use std::fmt::Display;
use std::io::Write;
use std::sync::{Arc, Once};
use std::time::Instant;

use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::{Report, Running};
use parking_lot::Mutex;

/// Only a hang takes this long, however busy the machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub type Shared<T> = Arc<Mutex<T>>;

/// The cores that the calling thread may use.
pub fn allowed() -> Vec<usize> {
    core_affinity::get_core_ids().unwrap().into_iter().map(|core| core.id).collect()
}

pub fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

#[track_caller]
pub fn end(running: Running) -> Result<Report, RunError> {
    assert!(running.wait_for(PATIENCE), "the run did not end");
    running.wait()
}

#[track_caller]
pub fn run(topology: Topology) -> Result<Report, RunError> {
    end(topology.start()?)
}

pub fn simulate(topology: Topology) -> Result<Report, RunError> {
    Simulation::new(topology, 1)?.finish()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(millis(1));
    }
}

#[track_caller]
pub fn assert_mentions(text: impl Display, parts: &[&str]) {
    let text = format!("{text:#}");
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from: {text}");
    }
}

/// A topology whose spout, `numbers`, emits `0..count` as the field `n`.
pub fn numbers(count: i64) -> Topology {
    let mut topology = Topology::new("test");
    topology.spout("numbers", move || IterSpout::new((0..count).map(|n| (n,)))).outputs(["n"]);
    topology
}

pub fn relay(tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
    out.emit(tuple);
    Ok(())
}

pub fn ignore(_: Tuple<'_>, _: &mut Emitter) -> Result<()> {
    Ok(())
}

/// A bolt that fails the run unless its field `n` counts up from zero.
pub fn in_order() -> impl FnMut(Tuple<'_>, &mut Emitter) -> Result<()> + Clone + Send {
    let mut next = 0;
    move |tuple, _| {
        assert_eq!(tuple.get::<i64>("n")?, next);
        next += 1;
        Ok(())
    }
}

/// How many tuples each task of `component` executed.
pub fn shares(report: &Report, component: &str) -> Vec<u64> {
    report.metrics.tasks_of(component).map(|task| task.counts.executed).collect()
}

static LOG: Mutex<Vec<u8>> = Mutex::new(Vec::new());

struct LogWriter;

impl Write for LogWriter {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        LOG.lock().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

pub fn capture_log() {
    static INSTALL: Once = Once::new();
    INSTALL
        .call_once(|| tracing_subscriber::fmt().with_ansi(false).with_writer(|| LogWriter).init());
}

/// The lines with `marker`. All tests share the log, so each needs a marker of its own.
pub fn logged(marker: &str) -> Vec<String> {
    let log = LOG.lock();
    String::from_utf8_lossy(&log)
        .lines()
        .filter(|line| line.contains(marker))
        .map(Into::into)
        .collect()
}
