//! One job from a topology file, and the same written in Rust. Both times include building it.

use std::fs::{self, File};
use std::path::Path;
use std::time::Instant;

use eyewall::aggregate::{count, sum};
use eyewall::manifest::{Loader, Parts};
use eyewall::prelude::*;
use workloads::access_log::{self, HEALTH_CHECK, Input, LAG_SECONDS, Total, WINDOW_SECONDS};
use workloads::{Report, cores};

pub fn from_file(input: &Path, output: &Path) -> Result<Topology> {
    Ok(Loader::new(&Parts::new())
        .set("input", input.to_string_lossy())
        .set("output", output.to_string_lossy())
        .set("workers", cores::WORKERS.to_string())
        .set("window", format!("{WINDOW_SECONDS}s"))
        .set("lag", format!("{LAG_SECONDS}s"))
        .set("skip", HEALTH_CHECK)
        .load(concat!(env!("CARGO_MANIFEST_DIR"), "/src/manifest.yaml"))?)
}

/// One bolt does what the file's filter and select do.
pub fn in_rust(input: &Path, output: &Path) -> Result<Topology> {
    let log = Source::file(input).format(Format::combined_log()).spout()?;
    let classify = |hit: Tuple<'_>, out: &mut Emitter| {
        let path: &str = hit.get(5)?;
        if path != HEALTH_CHECK {
            out.emit((hit.get::<i64>(7)? / 100, path, hit.get::<i64>(8)?));
        }
        Ok(())
    };
    let totals = Window::tumbling(Duration::from_secs(WINDOW_SECONDS))
        .by(["class", "path"])
        .aggregate("hits", count())
        .aggregate("bytes", sum("bytes"));

    let mut topology = Topology::new("in-rust");
    topology.spout("log", move || log.clone()).event_time("time", Duration::from_secs(LAG_SECONDS));
    topology
        .bolt_fn("classes", classify)
        .outputs([("class", Kind::Int), ("path", Kind::Text), ("bytes", Kind::Int)])
        .from("log");
    topology.operator("totals", totals).parallelism(cores::WORKERS).from("classes");
    topology.operator("write", Sink::file(output)).from("totals");
    Ok(topology)
}

pub fn run(build: fn(&Path, &Path) -> Result<Topology>, scale: f64) -> Result<Report> {
    let (input, folder) = (Input::new(scale), tempfile::tempdir()?);
    let [log, totals] = ["access.log", "totals.jsonl"].map(|name| folder.path().join(name));
    input.write(File::create(&log)?)?;

    let started = Instant::now();
    let mut topology = build(&log, &totals)?;
    topology.cores(cores::ids());
    topology.run()?;
    let elapsed = started.elapsed();

    let rows: Option<Vec<_>> = fs::read_to_string(totals)?.lines().map(total).collect();
    let rows = rows.ok_or_else(|| anyhow!("a line of the output is not a total"))?;
    Ok(Report::throughput(input.lines, elapsed, access_log::digest(rows)))
}

fn total(line: &str) -> Option<Total> {
    let row: serde_json::Value = serde_json::from_str(line).ok()?;
    let start: Timestamp = row["window_start"].as_str()?.parse().ok()?;
    let [class, hits, bytes] = ["class", "hits", "bytes"].map(|field| row[field].as_u64());
    let second = u64::try_from(start.as_nanos()).ok()? / 1_000_000_000;
    Some((second, class?, row["path"].as_str()?.to_owned(), hits?, bytes?))
}
