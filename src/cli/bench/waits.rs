//! `eyewall bench waits`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::{ValueHint, value_parser};

use super::{Outputs, report_in};
use crate::cli::{Exit, Stop, harmless, log, print, print_json, say, tables};
use crate::lab::waits::{self, Contender, Experiment};
use crate::manifest::parse_duration;
use crate::metrics::words::amount;

const RATES: [f64; 4] = [1e3, 1e4, 1e5, 1e6];

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
#[command(mut_arg("report", report_in("waits.html")))]
pub(in crate::cli) struct Options {
    /// Compare only these: spin, yield, progressive, park (for 100us), park=TIME or block
    #[arg(long, value_name = "NAME[,..]", value_delimiter = ',')]
    only: Vec<Contender>,
    /// Compare profiles with the defaults, in place of strategies. It may be repeated
    #[arg(long, value_name = "NAME|FILE", value_hint = ValueHint::FilePath)]
    #[arg(conflicts_with = "only")]
    profile: Vec<PathBuf>,
    #[command(flatten)]
    outputs: Outputs,
    #[command(flatten)]
    load: LoadOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Load")]
struct LoadOptions {
    /// The offered rate: tuples a second, or `max` [default: 1k,10k,100k,1M, and for profiles max]
    #[arg(long, value_name = "RATE[,..]", value_delimiter = ',', value_parser = rate)]
    rate: Vec<f64>,
    /// The length of a run
    #[arg(long, value_name = "TIME", default_value = "500ms", value_parser = duration)]
    duration: Duration,
    /// How often each run is made, to show the spread
    #[arg(long, value_name = "N", default_value_t = 3)]
    #[arg(value_parser = value_parser!(u32).range(1..=1_000))]
    runs: u32,
    /// Keep this many other threads busy on the engine's cores, as on a shared machine
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = value_parser!(u16).range(..=256))]
    neighbours: u16,
    /// The same seed sends the tuples at the same times
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

fn rate(text: &str) -> Result<f64> {
    match text {
        "max" => Ok(f64::INFINITY),
        _ => super::rate(text).map_err(|error| anyhow!("{error}, or `max`")),
    }
}

fn duration(text: &str) -> Result<Duration> {
    let duration = parse_duration(text)?;
    ensure!(duration >= Duration::from_millis(10), "it must be at least 10ms");
    Ok(duration)
}

impl Options {
    /// Finds every fault of the call that can be found before the first run.
    fn experiment(&self) -> Result<Experiment, Stop> {
        let (load, has_profiles) = (&self.load, !self.profile.is_empty());
        let mut contenders = self.only.clone();
        if has_profiles {
            contenders.push(Contender::defaults());
            for profile in &self.profile {
                contenders.push(Contender::profile(profile)?);
            }
        } else if contenders.is_empty() {
            contenders.extend(Contender::strategies());
        }
        let mut seen = ahash::AHashSet::new();
        contenders.retain(|contender| seen.insert(contender.to_string()));
        let mut rates = load.rate.clone();
        if rates.is_empty() {
            rates.extend(RATES.into_iter().chain(has_profiles.then_some(f64::INFINITY)));
        }
        rates.sort_by(f64::total_cmp);
        rates.dedup();
        let LoadOptions { duration, runs, neighbours, seed, .. } = *load;
        let experiment =
            Experiment { contenders, rates, duration, runs, neighbours: neighbours.into(), seed };
        (self.outputs.check(&waits::PLOTS).and_then(|()| experiment.check()))
            .map_err(|error| Stop::error(Exit::BadCall, error))?;
        Ok(experiment)
    }
}

pub(super) fn run(options: &Options) -> Result<Exit, Stop> {
    let line = log::start(false, false);
    let experiment = options.experiment()?;
    let (mut done, total) = (0, experiment.trials());
    say(&format!("{total} run(s), in about {:.0} s", experiment.estimate().as_secs_f64().ceil()));
    let outcomes = experiment.run(|contender, rate| {
        let place = format!("run {} of {total}: {contender}", done + 1);
        if !line.is_hidden() {
            let rate = if rate.is_finite() { amount(rate) } else { "the most".into() };
            line.set_message(harmless(&format!("{place}, {rate} a second")));
        } else if done % experiment.rates.len() == 0 {
            say(&place);
        }
        done += 1;
    });
    line.finish_and_clear();
    let outcomes = outcomes?;
    if options.outputs.json {
        outcomes.iter().try_for_each(|outcome| print_json(outcome).map(drop))?;
        waits::warnings(&outcomes).for_each(say);
    } else {
        let (header, rows) = waits::table(&outcomes);
        let table = tables::render(header, rows.into_iter(), 1..header.len());
        print(&format!("{table}\n{}\n", waits::notes(&outcomes).join("\n")))?;
    }
    options.outputs.save(&waits::page(&experiment, &outcomes))?;
    Ok(Exit::Handled)
}
