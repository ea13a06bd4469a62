//! Builds Eyewall and its peers, runs them in turn and judges the ratios against their targets.

mod answer;
mod cargo;
mod catalogue;
mod comparison;
mod large_file;
mod maven;
mod outcome;
mod output;
mod plot;
mod process;
mod program;
mod resident;
mod runner;
#[path = "../../../tests/net/servers.rs"]
mod servers;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser};

use crate::comparison::MIN_PAIRS;
use crate::outcome::Row;
use crate::runner::Runner;

/// Compares Eyewall with its peers on two cores. Each ratio is Eyewall's figure over the peer's,
/// as the median of pairs run in alternating order.
///
/// The exit status is 1 if Eyewall cannot be built, or a side fails or computes a wrong result. A
/// missed target, or a peer that cannot be built, is only reported.
#[derive(Parser)]
#[command(bin_name = "benches/compare")]
struct Options {
    /// The workloads to compare [default: all]
    #[arg(value_name = "WORKLOAD", value_parser = PossibleValuesParser::new(catalogue::workloads()))]
    workloads: Vec<String>,

    /// Print a line of JSON for each comparison instead of a table
    #[arg(long)]
    json: bool,

    /// Also draw the ratios, as SVG
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,

    /// Run nothing, and draw the lines that --json printed into this file
    #[arg(long, value_name = "FILE", requires = "plot", conflicts_with_all = ["json", "text", "pairs"])]
    from: Option<PathBuf>,

    /// The UTF-8 text whose words are counted [default: examples/data/opticks.txt]
    #[arg(long, value_name = "FILE")]
    text: Option<PathBuf>,

    /// Run at least this many pairs for each comparison
    #[arg(
        long,
        value_name = "N",
        default_value_t = MIN_PAIRS,
        value_parser = RangedU64ValueParser::<usize>::new().range(MIN_PAIRS as u64..),
    )]
    pairs: usize,
}

impl Options {
    fn selects(&self, workload: &str) -> bool {
        self.workloads.is_empty() || self.workloads.iter().any(|name| name == workload)
    }
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    if let (Some(saved), Some(path)) = (&options.from, &options.plot) {
        let mut points = plot::read(saved)?;
        points.retain(|point| options.selects(&point.workload));
        plot::write(&points, path)?;
        return Ok(ExitCode::SUCCESS);
    }

    let start = Instant::now();
    let status = compare(&options);
    let seconds = start.elapsed().as_secs();
    eprintln!("The run took {} min {} s, with its builds.", seconds / 60, seconds % 60);
    status
}

fn compare(options: &Options) -> Result<ExitCode> {
    let mut comparisons = catalogue::comparisons();
    comparisons.retain(|comparison| options.selects(comparison.workload));

    let default_text = || workloads::word_count::DEFAULT_TEXT.into();
    let runner = Runner::prepare(&comparisons, options.text.clone().unwrap_or_else(default_text))?;

    let mut rows = Vec::new();
    let mut status = ExitCode::SUCCESS;
    for comparison in &comparisons {
        let row = match runner.missing(comparison) {
            Some(reason) => Row::NotMeasured { comparison, reason: reason.to_owned() },
            None => match runner.compare(comparison, options.pairs) {
                Ok(outcome) => Row::Measured(outcome),
                Err(error) => {
                    eprintln!("error: {comparison}: {error:#}");
                    status = ExitCode::FAILURE;
                    Row::NotMeasured { comparison, reason: format!("{error:#}") }
                }
            },
        };
        if options.json {
            println!("{}", output::json(&row));
        }
        rows.push(row);
    }

    if !options.json {
        println!("{}", output::table(&rows));
        output::notes(&rows).for_each(|note| println!("\n{note}"));
    }
    if let Some(path) = &options.plot {
        let points = rows.iter().map(|row| serde_json::from_value(output::json(row)));
        plot::write(&points.collect::<Result<Vec<_>, _>>()?, path)?;
    }
    Ok(status)
}
