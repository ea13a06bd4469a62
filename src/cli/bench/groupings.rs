//! `eyewall bench groupings`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ValueHint;
use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};

use crate::Source;
use crate::cli::{Exit, Stop, harmless, log, print, print_json, say};
use crate::format::{Format, Syntax};
use crate::lab::groupings::{Comparison, Keys, Model, Progress, Rate, Skipped};
use crate::lab::kit::Page;
use crate::manifest::parse_duration;

const SWEEPS: &str = "An option that is shown with [,..] takes a list, as in `--skew 0,1,2 --tasks \
                      4,16`. Every grouping then runs at every combination.";

#[derive(clap::Args)]
#[command(after_help = SWEEPS, allow_negative_numbers = true)]
pub(in crate::cli) struct Options {
    /// Compare only these groupings, such as `fields,hot_key`
    #[arg(long, value_name = "NAME[,..]", value_delimiter = ',')]
    only: Vec<String>,
    /// Print one line of JSON for each result, and no table
    #[arg(long)]
    json: bool,
    /// Where to write the HTML report. It replaces only an earlier report
    #[arg(long, value_name = "FILE", default_value = "groupings.html")]
    report: PathBuf,
    /// Also write each plot as an SVG file in this folder
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    plots: Option<PathBuf>,
    #[command(flatten)]
    keys: KeyOptions,
    #[command(flatten)]
    load: LoadOptions,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Keys")]
struct KeyOptions {
    /// How keys are drawn [default: zipf]
    #[arg(long, value_name = "KIND[,..]", value_enum, value_delimiter = ',')]
    keys: Vec<Drawn>,
    /// The skew of Zipf keys, where 0 is uniform [default: 0,0.5,1,1.5,2]
    #[arg(long, value_name = "S[,..]", value_delimiter = ',')]
    skew: Vec<f64>,
    /// The moving key's share of the tuples [default: 0.5]
    #[arg(long, value_name = "SHARE[,..]", value_delimiter = ',')]
    hot_share: Vec<f64>,
    /// How many times in a run the hot key moves [default: 7]
    #[arg(long, value_name = "N")]
    moves: Option<u32>,
    /// How many keys there are to draw from [default: 10000]
    #[arg(long, value_name = "N")]
    distinct: Option<u64>,
    /// The same seed draws the same keys [default: 1]
    #[arg(long, value_name = "N[,..]", value_delimiter = ',')]
    seed: Vec<u64>,
    /// Take the keys from the start of this file, or with `-` of standard input
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// The file's field that is the key [default: line, which a file of lines has]
    #[arg(long, value_name = "NAME", requires = "file")]
    column: Option<String>,
    /// The file's format: csv, jsonl, lines, combined_log or common_log [default: by its name]
    #[arg(long, requires = "file", value_parser = syntax)]
    format: Option<Syntax>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Load")]
struct LoadOptions {
    /// How many tasks share the load [default: 16]
    #[arg(long, value_name = "N[,..]", value_delimiter = ',')]
    tasks: Vec<usize>,
    /// How long a task takes over one tuple [default: 50us]
    #[arg(long, value_name = "TIME[,..]", value_delimiter = ',', value_parser = parse_duration)]
    cost: Vec<Duration>,
    /// Make one task this many times as slow [default: 1]
    #[arg(long, value_name = "TIMES[,..]", value_delimiter = ',')]
    slow: Vec<f64>,
    /// The offered rate: tuples a second, a share of what the tasks could do, or `max` [default: 80%]
    #[arg(long, value_name = "RATE[,..]", value_delimiter = ',', value_parser = rate)]
    rate: Vec<Rate>,
    /// How a task pays the cost of a tuple
    #[arg(long, value_enum, default_value_t)]
    model: Model,
    /// The length of a run [default: what fits in about two seconds]
    #[arg(long, value_name = "N")]
    tuples: Option<usize>,
    /// How often each run is made, to show the spread [default: 3]
    #[arg(long, value_name = "N")]
    runs: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Drawn {
    /// Each as often as any other
    Uniform,
    /// By Zipf's law, at each --skew
    Zipf,
    /// One hot key that moves, among uniform ones
    Moving,
}

fn rate(text: &str) -> Result<Rate, &'static str> {
    let number = |text: &str| text.parse::<f64>().ok().filter(|number| number.is_finite());
    let rate = match text.strip_suffix('%') {
        _ if text == "max" => Some(Rate::Unlimited),
        Some(percent) => number(percent).map(|percent| Rate::Share(percent / 100.0)),
        None => number(text).map(Rate::PerSecond),
    };
    rate.ok_or("write tuples a second such as `50000`, a share such as `80%`, or `max`")
}

fn syntax(name: &str) -> Result<Syntax, ValueError> {
    Syntax::deserialize(StrDeserializer::new(name))
}

fn or_default<T: Clone>(given: &[T], default: Vec<T>) -> Vec<T> {
    if given.is_empty() { default } else { given.to_vec() }
}

impl KeyOptions {
    /// An option of a kind of keys asks for that kind.
    fn drawn(&self, default: Vec<Keys>) -> Vec<Keys> {
        let has = |kind| self.keys.contains(&kind);
        let is_moving = has(Drawn::Moving) || !self.hot_share.is_empty() || self.moves.is_some();
        let has_other = is_moving || has(Drawn::Uniform) || self.file.is_some();
        let is_zipf = has(Drawn::Zipf) || !self.skew.is_empty() || !has_other;
        let zipf = or_default(&Vec::from_iter(self.skew.iter().copied().map(Keys::Zipf)), default);
        let moving = or_default(&self.hot_share, vec![0.5]).into_iter();
        let moving = moving.map(|share| Keys::Moving { share, moves: self.moves.unwrap_or(7) });
        (has(Drawn::Uniform).then_some(Keys::Uniform).into_iter())
            .chain(zipf.into_iter().filter(|_| is_zipf))
            .chain(moving.filter(|_| is_moving))
            .collect()
    }

    fn read(&self, file: &Path, most: usize) -> Result<(Keys, Option<Skipped>)> {
        let syntax = self.format.unwrap_or_else(|| Syntax::of_file(file));
        ensure!(
            self.column.is_some() || syntax == Syntax::Lines,
            "say which field of {} is the key, with --column",
            file.display()
        );
        let source = if file == "-" { Source::stdin() } else { Source::file(file) };
        Keys::read(
            source.format(Format::new(syntax)),
            self.column.as_deref().unwrap_or("line"),
            most,
        )
    }
}

impl Options {
    /// Finds every fault of the call that can be found before the first run.
    fn comparison(&self) -> Result<(Comparison, Option<Skipped>)> {
        let (Self { keys, load, .. }, default) = (self, Comparison::default());
        let mut comparison = Comparison {
            groupings: default.groupings,
            keys: keys.drawn(default.keys),
            tasks: or_default(&load.tasks, default.tasks),
            costs: or_default(&load.cost, default.costs),
            slowdowns: or_default(&load.slow, default.slowdowns),
            rates: or_default(&load.rate, default.rates),
            seeds: or_default(&keys.seed, default.seeds),
            model: load.model,
            distinct_keys: keys.distinct.unwrap_or(default.distinct_keys),
            tuples: load.tuples,
            runs: load.runs.unwrap_or(default.runs),
        };
        if !self.only.is_empty() {
            comparison = comparison.only(&self.only)?;
        }
        Page::check_path(&self.report)?;
        if let Some(folder) = &self.plots {
            ensure!(!folder.is_file(), "{} is a file; --plots needs a folder", folder.display());
        }
        let mut skipped = None;
        if let Some(file) = &keys.file {
            // The file is read only as far as a sound comparison needs.
            Comparison { keys: vec![Keys::Uniform], ..comparison.clone() }.check()?;
            let given;
            (given, skipped) = keys.read(file, comparison.tuple_count())?;
            comparison.keys.push(given);
        }
        comparison.check().map(|()| (comparison, skipped))
    }
}

pub(super) fn run(options: &Options) -> Result<Exit, Stop> {
    let (comparison, skipped) =
        options.comparison().map_err(|error| Stop::error(Exit::BadCall, error))?;
    if let Some(Skipped { count, first }) = &skipped {
        say(&format!("warning: {count} record(s) could not be read, and are left out; {first}"));
    }
    if let Some(Keys::Given { keys, .. }) = comparison.keys.last() {
        let (records, tuples) = (keys.len(), comparison.tuple_count());
        say(&match records < tuples {
            true => format!("The file's {records} keys are repeated to make runs of {tuples}"),
            false => format!("The keys are the file's first {records}; --tuples takes more"),
        });
    }
    let line = log::start(false, false);
    let runs_a_setting = comparison.groupings.len() * comparison.runs;
    let results = comparison.run_with(|Progress { done, total, grouping, setting }| {
        let place = format!("run {} of {total}", done + 1);
        if !line.is_hidden() {
            line.set_message(harmless(&format!("{place}: {grouping}, {setting}")));
        } else if done % runs_a_setting == 0 {
            say(&format!("{place}: {setting}"));
        }
    });
    line.finish_and_clear();
    let results = results?;
    if options.json {
        results.outcomes().iter().try_for_each(|outcome| print_json(outcome).map(drop))?;
        results.notes().iter().for_each(|note| say(note));
    } else {
        print(&harmless(&format!("{results}\n")))?;
    }
    results.save_report(&options.report)?;
    options.plots.iter().try_for_each(|folder| results.save_plots(folder))?;
    say(&format!("The report is in {}", options.report.display()));
    Ok(if skipped.is_some() { Exit::SetAside } else { Exit::Handled })
}
