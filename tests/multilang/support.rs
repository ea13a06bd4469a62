use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};

use eyewall::multilang::{Program, ShellBolt};
use eyewall::prelude::*;
use eyewall::{Report, StreamId};
use tempfile::TempDir;

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Something that `setup` has fetched.
pub fn fetched(path: &str) -> PathBuf {
    static HOME: LazyLock<PathBuf> = LazyLock::new(|| {
        assert!(Command::new(repository("tests/multilang/setup")).status().unwrap().success());
        repository("target/multilang")
    });
    HOME.join(path)
}

pub fn child(interpreter: impl Into<PathBuf>, script: &str, argument: &str) -> Program {
    let script = repository("tests/multilang/children").join(script);
    Program::new([interpreter.into(), script, argument.into()])
}

pub fn python(script: &str, argument: &str) -> Program {
    child(fetched("venv/bin/python"), script, argument).env("PYTHONDONTWRITEBYTECODE", "1")
}

pub fn bolt(class: &str) -> Program {
    python("bolts.py", class)
}

/// The rows that have reached a bolt.
#[derive(Clone, Default)]
pub struct Seen(Arc<Mutex<Vec<Vec<Value>>>>);

impl Seen {
    pub fn of(topology: &mut Topology, id: &str, from: impl Into<StreamId>) -> Self {
        let seen = Self::default();
        let rows = Arc::clone(&seen.0);
        let keep = move |tuple: Tuple<'_>, _: &mut Emitter| {
            rows.lock().unwrap().push(tuple.to_vec());
            Ok(())
        };
        topology.bolt_fn(id, keep).shuffle(from);
        seen
    }

    pub fn rows(&self) -> Vec<Vec<Value>> {
        self.0.lock().unwrap().clone()
    }

    /// The first field of each, in rising order.
    pub fn numbers(&self) -> Vec<i64> {
        let mut numbers = Vec::from_iter(self.rows().iter().map(|row| int(&row[0])));
        numbers.sort_unstable();
        numbers
    }
}

pub fn int(value: &Value) -> i64 {
    let Value::Int(n) = value else { panic!("{value:?} is not an integer") };
    *n
}

pub fn upto(end: i64) -> Vec<i64> {
    (0..end).collect()
}

/// A spout `source` of the field `n`, the shell bolt `child`, and what comes out of that.
pub struct Chain {
    pub topology: Topology,
    pub seen: Seen,
    /// The child's working directory.
    pub dir: TempDir,
}

impl Chain {
    pub fn new(count: i64, program: Program) -> Self {
        Self::of((0..count).map(Value::from).collect(), program)
    }

    pub fn of(values: Vec<Value>, program: Program) -> Self {
        let (mut topology, dir) = (Topology::new("test"), TempDir::new().unwrap());
        let program = program.dir(dir.path());
        let rows = move || IterSpout::new(values.clone().into_iter().map(|value| (value,)));
        topology.spout("source", rows).outputs(["n"]);
        topology.operator("child", ShellBolt::new(program)).outputs(["n"]).shuffle("source");
        Self { seen: Seen::of(&mut topology, "sink", "child"), topology, dir }
    }
}

/// The report of a run that ended, but not cleanly.
pub fn incomplete(result: Result<Report, RunError>) -> Report {
    match result {
        Err(RunError::Incomplete(report)) => *report,
        other => panic!("expected an incomplete run, and got {other:?}"),
    }
}

pub fn failure(result: Result<Report, RunError>) -> String {
    format!("{:#}", anyhow::Error::from(result.unwrap_err()))
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| text.contains(part)), "{parts:?} are not all in: {text}");
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    for _ in 0..6_000 {
        if holds() {
            return;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("it never came true");
}
