//! Builds Eyewall and its peers, runs them in turn and judges the ratios against their targets.

mod answer;
mod catalogue;
mod comparison;
mod large_file;
mod outcome;
mod output;
mod process;
mod program;
mod runner;
#[path = "../../../tests/net/servers.rs"]
mod servers;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use clap::builder::{PossibleValuesParser, RangedU64ValueParser};

use crate::comparison::{Comparison, MIN_PAIRS};
use crate::runner::Runner;

/// Compares Eyewall with its peers on two cores. Each ratio is Eyewall's figure over the peer's,
/// as the median of pairs run in alternating order.
///
/// The exit status is 1 if a side cannot be built, fails or computes a wrong result. A missed
/// target is only reported.
#[derive(Parser)]
#[command(bin_name = "benches/compare")]
struct Options {
    /// The workloads to compare [default: all]
    #[arg(value_name = "WORKLOAD", value_parser = PossibleValuesParser::new(catalogue::workloads()))]
    workloads: Vec<String>,

    /// Print a line of JSON for each comparison instead of a table
    #[arg(long)]
    json: bool,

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
    fn selects(&self, comparison: &Comparison) -> bool {
        let is_named = |name: &String| name == comparison.workload;
        self.workloads.is_empty() || self.workloads.iter().any(is_named)
    }
}

fn main() -> Result<ExitCode> {
    let options = Options::parse();
    let mut comparisons = catalogue::comparisons();
    comparisons.retain(|comparison| options.selects(comparison));

    let default_text = || workloads::word_count::DEFAULT_TEXT.into();
    let runner = Runner::prepare(&comparisons, options.text.unwrap_or_else(default_text))?;

    let mut outcomes = Vec::new();
    let mut status = ExitCode::SUCCESS;
    for comparison in &comparisons {
        match runner.compare(comparison, options.pairs) {
            Ok(outcome) if options.json => println!("{}", output::json(&outcome)),
            Ok(outcome) => outcomes.push(outcome),
            Err(error) => {
                eprintln!("error: {comparison}: {error:#}");
                status = ExitCode::FAILURE;
            }
        }
    }
    if !outcomes.is_empty() {
        println!("{}", output::table(&outcomes));
    }
    Ok(status)
}
