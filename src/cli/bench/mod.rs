//! `eyewall bench`.

mod groupings;
mod waits;

use std::path::PathBuf;

use anyhow::{Context as _, Result};
use clap::ValueHint;

use super::{Exit, Stop};
use crate::lab::kit::Page;
use crate::manifest::parse_amount;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Compare the groupings that share load, on the same keys
    Groupings(Box<groupings::Options>),
    /// Compare the wait strategies: latency against CPU use
    Waits(waits::Options),
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Stop> {
        match self {
            Self::Groupings(options) => groupings::run(&options),
            Self::Waits(options) => waits::run(&options),
        }
    }
}

// Where a bench's results go. Each bench gives the report its default name, with `report_in`.
#[derive(clap::Args)]
struct Outputs {
    /// Print one line of JSON for each result, and no table
    #[arg(long)]
    json: bool,
    /// Where to write the HTML report. It replaces only an earlier report
    #[arg(long, value_name = "FILE", required = false)]
    report: PathBuf,
    /// Also write each plot as an SVG file in this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    plots: Option<PathBuf>,
}

fn report_in(file: &'static str) -> impl FnOnce(clap::Arg) -> clap::Arg {
    move |report| report.default_value(file)
}

impl Outputs {
    /// Whether the report could be written, and plots with these `names`.
    fn check(&self, names: &[&str]) -> Result<()> {
        Page::check_path(&self.report)?;
        self.plots.iter().try_for_each(|folder| Page::check_plots(folder, names))
    }

    fn save(&self, page: &Page) -> Result<()> {
        page.save(&self.report)?;
        self.plots.iter().try_for_each(|folder| page.save_plots(folder))?;
        super::say(&format!("The report is in {}", self.report.display()));
        Ok(())
    }
}

/// So many a second, as each `--rate` takes it.
pub(super) fn rate(text: &str) -> Result<f64> {
    let rate = parse_amount(text).filter(|rate| (1.0..=1e9).contains(rate));
    rate.context("write a number a second from 1 to 1e9, such as `50000`, `100k` or `1M`")
}
