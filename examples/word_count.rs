//! Counts the words of a file, and prints `count<TAB>word`, commonest first.
//!
//! `cargo run --release --example word_count -- [--untracked] FILE`

use std::io::{BufWriter, ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use eyewall::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Counts the words of a text, and prints them by falling count.
#[derive(Parser)]
struct Args {
    /// Do not track each line until its words are counted.
    #[arg(long)]
    untracked: bool,
    /// A UTF-8 text, or - for standard input.
    file: PathBuf,
}

struct Split;

impl Bolt for Split {
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        for word in tuple.get::<&str>(0)?.split_ascii_whitespace() {
            out.emit((word,));
        }
        Ok(()) // acks the line
    }
}

#[derive(Default)]
struct Count(KeyMap<u64>);

impl Bolt for Count {
    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        *self.0.entry(tuple.get(0)?) += 1;
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        self.0.iter().for_each(|(word, &count)| out.emit((word, count)));
        Ok(())
    }
}

fn count_words(Args { untracked, file }: Args) -> Result<()> {
    let cores = std::thread::available_parallelism()?.get();
    let lines = move || if file == *"-" { FileSpout::stdin() } else { FileSpout::lines(&file) };

    let mut topology = Topology::new("word-count");
    topology.tracking(!untracked);
    topology.spout("lines", lines).parallelism(cores);
    topology.bolt("split", || Split).outputs(["word"]).parallelism(cores).load_aware("lines");
    topology
        .bolt("count", Count::default)
        .outputs(["word", "count"])
        .parallelism(cores)
        .fields("split", ["word"]);
    topology.outlet("totals").global("count");

    let running = topology.start()?;
    let mut outlet = running.outlet("totals")?;
    let mut totals = Vec::new();
    while let Some(total) = outlet.recv() {
        totals.push(total.unpack::<(String, u64)>()?);
    }
    totals.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));

    // Counts are still worth printing if some lines were set aside, but not if the run failed.
    let outcome = running.wait();
    if let Ok(_) | Err(RunError::Incomplete(_)) = outcome {
        print(&totals).or_else(|error| match error.kind() {
            ErrorKind::BrokenPipe => Ok(()),
            _ => Err(error),
        })?;
    }
    Ok(outcome.map(drop)?)
}

fn print(totals: &[(String, u64)]) -> std::io::Result<()> {
    let mut stdout = BufWriter::new(std::io::stdout().lock());
    totals.iter().try_for_each(|(word, count)| writeln!(stdout, "{count}\t{word}"))?;
    stdout.flush()
}

fn main() -> ExitCode {
    let Err(error) = count_words(Args::parse()) else { return ExitCode::SUCCESS };
    eprintln!("{error:#}");
    match error.downcast_ref() {
        Some(RunError::Incomplete(_)) => ExitCode::from(3),
        _ => ExitCode::FAILURE,
    }
}
