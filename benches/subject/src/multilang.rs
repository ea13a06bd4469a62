//! The example's `pystorm` split bolt, in a topology and alone. Both times include its start.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::process::Command;
use std::time::Instant;

use eyewall::multilang::{Program, ShellBolt};
use eyewall::prelude::*;
use serde_json::json;
use workloads::word_count::{self, Input};
use workloads::{Args, Report, cores};

use crate::word_count::{LineSpout, Tally, WordCount};

/// The child's command, after installing what it needs.
fn split() -> Result<[String; 2]> {
    let path = |path| format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"));
    let setup = Command::new(path("tests/multilang/setup")).stdout(std::io::stderr()).status()?;
    ensure!(setup.success(), "cannot install pystorm");
    Ok(["target/multilang/venv/bin/python", "examples/multilang/split.py"].map(path))
}

pub fn in_topology(args: &Args) -> Result<Report> {
    let input = Input::load(&args.text, args.scale)?;
    let split = ShellBolt::new(Program::new(split()?));
    let mut topology = Topology::new("multilang");
    topology.cores(cores::ids());
    topology
        .spout("lines", move || LineSpout { input, lines: input.lines(0, 1) })
        .outputs(["line"]);
    topology.operator("split", split).outputs(["word"]).shuffle("lines");
    topology.bolt("count", Tally::default).outputs(["word", "count"]).fields("split", ["word"]);
    topology.outlet("totals").global("count");
    WordCount { tracked: true, ..WordCount::NARROW }.time(topology)
}

pub fn alone(args: &Args) -> Result<Report> {
    let (pid_dir, mut output) = (tempfile::tempdir()?, tempfile::tempfile()?);
    let mut messages = BufWriter::new(tempfile::tempfile()?);
    let fields = json!({"lines": {"default": ["line"]}});
    let context = json!({"taskid": 1, "componentid": "split", "source->stream->fields": fields});
    writeln!(
        messages,
        "{}\nend",
        json!({"conf": {}, "pidDir": pid_dir.path(), "context": context})
    )?;
    for (id, line) in Input::load(&args.text, args.scale)?.lines(0, 1).enumerate() {
        let id = id.to_string();
        let tuple =
            json!({"id": id, "comp": "lines", "stream": "default", "task": 2, "tuple": [line]});
        writeln!(messages, "{tuple}\nend")?;
    }
    messages.rewind()?;

    let [python, script] = split()?;
    let mut child = Command::new(python);
    child.arg(script).stdin(messages.into_inner()?).stdout(output.try_clone()?);
    let started = Instant::now();
    // pystorm reports the end of its input as a failure, so only its output is checked.
    child.status()?;
    let elapsed = started.elapsed();
    output.rewind()?;
    Ok(word_count::report(elapsed, count_emits(output)?))
}

fn count_emits(output: File) -> Result<HashMap<String, u64>> {
    let mut counts = HashMap::new();
    for line in BufReader::new(output).lines().step_by(2) {
        let message: serde_json::Value = serde_json::from_str(&line?)?;
        if let Some(word) = message["tuple"][0].as_str() {
            *counts.entry(word.to_owned()).or_default() += 1;
        }
    }
    Ok(counts)
}
