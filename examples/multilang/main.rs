//! A word count whose spout and bolts are Python programs, written for Storm on `pystorm`.
//!
//! ```text
//! pip install -r examples/multilang/requirements.txt
//! cargo run --release --example multilang -- examples/data/opticks.txt
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;

use eyewall::multilang::{Program, ShellBolt, ShellSpout};
use eyewall::prelude::*;

fn python(script: &str) -> Program {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/multilang");
    Program::new(["python3", &format!("{folder}/{script}")])
}

fn main() -> Result<()> {
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::WARN)
        .with_writer(std::io::stderr)
        .init();
    let text = std::env::args().nth(1).ok_or_else(|| anyhow!("usage: multilang FILE"))?;
    ensure!(std::fs::exists(&text)?, "there is no file `{text}`");

    let mut topology = Topology::new("python-word-count");
    topology
        .spout("lines", || ShellSpout::new(python("lines.py")))
        .outputs(["line"])
        .set("text", text);
    topology
        .operator("split", ShellBolt::new(python("split.py")))
        .outputs(["word"])
        .shuffle("lines");
    topology
        .operator("count", ShellBolt::new(python("count.py")))
        .outputs(["word", "count"])
        .parallelism(2)
        .tick_every(Duration::from_secs(1))
        .fields("split", ["word"]);
    topology.outlet("totals").global("count");

    let running = topology.start()?;
    let (mut outlet, mut totals) = (running.outlet("totals")?, BTreeMap::new());
    while let Some(total) = outlet.recv() {
        let (word, count): (String, u64) = total.unpack()?;
        totals.insert(word, count);
    }
    running.wait()?;

    let mut totals = Vec::from_iter(totals);
    totals.sort_by_key(|&(_, count)| Reverse(count));
    totals.iter().take(10).for_each(|(word, count)| println!("{count}\t{word}"));
    Ok(())
}
