//! The commonest long words of the last nine seconds, every three, as a text is read at 500 lines a
//! second.
//!
//! `cargo run --release --example rolling_top_words -- [--lines-per-second N] FILE`

use std::path::PathBuf;

use clap::Parser;
use eyewall::aggregate::{count, top};
use eyewall::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Prints the top five words of each window as a JSON line.
#[derive(Parser)]
struct Args {
    /// How many lines count as one second. They are read at full speed all the same.
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(i64).range(1..))]
    lines_per_second: i64,
    /// A UTF-8 text.
    file: PathBuf,
}

const SLIDE: Duration = Duration::from_secs(3);

fn main() -> Result<()> {
    let Args { lines_per_second, file } = Args::parse();
    let text =
        std::fs::read_to_string(&file).map_err(|error| anyhow!("{}: {error}", file.display()))?;
    let timed =
        |(number, line): (i64, &str)| (number * 1_000 / lines_per_second, line.to_lowercase());
    let lines: Vec<_> = (0..).zip(text.lines()).map(timed).collect();

    let mut topology = Topology::new("rolling-top-words");
    topology
        .spout("lines", move || IterSpout::new(lines.clone()))
        .outputs(["time", "line"])
        .event_time("time", Duration::ZERO);
    topology
        .bolt_fn("words", |tuple, out| {
            let words = tuple.get::<&str>("line")?.split(|letter: char| !letter.is_alphabetic());
            // Each word inherits the time of its line.
            words.filter(|word| word.len() > 5).for_each(|word| out.emit((word,)));
            Ok(())
        })
        .outputs(["word"])
        .parallelism(2)
        .shuffle("lines");

    let counts = Window::sliding(3 * SLIDE, SLIDE).by(["word"]).aggregate("count", count());
    topology.operator("counts", counts).parallelism(2).from("words");
    // Each task ranks its own share of the counts, so only a few cross to the last one.
    let (ranks, ranking) =
        Window::tumbling(SLIDE).aggregate("top", top(5, "word", "count")).pre_aggregated();
    topology.operator("ranks", ranks).parallelism(2).from("counts");
    topology.operator("ranking", ranking).from("ranks");
    topology.bolt("print", Sink::stdout).from("ranking");
    topology.run()?;
    Ok(())
}
