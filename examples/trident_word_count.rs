//! Counts the words of a file with Trident, and answers queries while it runs.
//!
//! `cargo run --release --example trident_word_count -- [FILE [WORD...]]`

use eyewall::prelude::*;
use eyewall::trident::{Collector, Count, MapState, Sum, Trident};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn split(text: Tuple<'_>, out: &mut Collector<'_>) -> Result<()> {
    text.get::<&str>(0)?.split_ascii_whitespace().for_each(|word| out.emit((word,)));
    Ok(())
}

fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let path = args
        .next()
        .unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/data/opticks.txt").into());
    let mut queries = Vec::from_iter(args);
    if queries.is_empty() {
        queries = ["Light", "Prism", "red green blue"].map(String::from).into();
    }

    let trident = Trident::new();
    let counts = trident
        .stream("lines")
        .flat_map(["word"], split)
        .parallelism(2)
        .group_by(["word"])
        .persistent_aggregate("counts", MapState::memory(), "count", Count)
        .parallelism(2);
    trident
        .drpc("words")
        .flat_map(["word"], split)
        .state_query(&counts, ["word"], "count")
        .aggregate("total", Sum("count"))
        .reply();

    let mut topology = Topology::new("trident-word-count");
    topology.inlet("lines").outputs(["line"]);
    trident.add_to(&mut topology)?;
    let running = topology.start()?;

    // A tracked push completes when its batch is committed, and those before it.
    let mut lines = running.inlet("lines")?;
    let text =
        std::fs::read_to_string(&path).map_err(|error| anyhow!("cannot read {path}: {error}"))?;
    lines.push_batch(text.lines().map(|line| (line,)))?;
    lines.push_tracked(0, ("",))?;
    ensure!(lines.wait_completion(Duration::from_secs(60)) == Some(Completion::Acked(0)));

    for query in queries {
        println!("{query}: {}", running.call("words", query.as_str(), Duration::from_secs(10))?);
    }
    running.drain();
    running.wait()?;
    Ok(())
}
