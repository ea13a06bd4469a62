//! `eyewall bench groupings`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Error, Result, anyhow};
use serde::Deserialize;
use serde::de::value::{Error as ValueError, StrDeserializer};

use super::{Outputs, report_in};
use crate::Source;
use crate::cli::{Exit, Stop, harmless, log, print, print_json, say};
use crate::format::{Format, Syntax};
use crate::lab::groupings::{Comparison, Keys, Model, NoColumn, PLOTS, Progress, Rate, Skipped};
use crate::manifest::parse_duration;
use crate::tuple::suggestion;

const SWEEPS: &str = "An option that is shown with [,..] takes a list, as in `--skew 0,1,2 --tasks \
                      4,16`. Every grouping then runs at every combination.";

#[derive(clap::Args)]
#[command(after_help = SWEEPS, allow_negative_numbers = true)]
#[command(mut_arg("report", report_in("groupings.html")))]
pub(in crate::cli) struct Options {
    /// Compare only these groupings, such as `fields,hot_key`
    #[arg(long, value_name = "NAME[,..]", value_delimiter = ',')]
    only: Vec<String>,
    #[command(flatten)]
    outputs: Outputs,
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
    /// The moving key's share of the tuples [default: 50%]
    #[arg(long, value_name = "SHARE[,..]", value_delimiter = ',', value_parser = share)]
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
    /// The offered rate: tuples a second such as 100k, a share of what the tasks could do, or `max` [default: 80%]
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

fn rate(text: &str) -> Result<Rate> {
    let rate = match text {
        "max" => Ok(Rate::Unlimited),
        _ if text.ends_with('%') => return share(text).map(Rate::Share),
        _ => super::rate(text).map(Rate::PerSecond),
    };
    rate.map_err(|error| anyhow!("{error}, a share such as `80%`, or `max`"))
}

fn share(text: &str) -> Result<f64> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let number = number.trim().parse::<f64>().ok().filter(|number| number.is_finite());
    Ok(number.context("write a share such as `30%`")? / whole)
}

fn syntax(name: &str) -> Result<Syntax, ValueError> {
    Syntax::deserialize(StrDeserializer::new(name))
}

fn name_of(file: &Path) -> String {
    if file == "-" { "standard input".to_owned() } else { file.display().to_string() }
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
        let source = if file == "-" { Source::stdin() } else { Source::file(file) };
        // With no name, the error is the one that knows the columns.
        let usual = if syntax == Syntax::Lines { "line" } else { "" };
        let column = self.column.as_deref().unwrap_or(usual);
        Keys::read(source.format(Format::new(syntax)), column, most)
            .map_err(|error| self.with_cure(error, file, syntax))
    }

    /// Says what to do about an error in reading `file`, in terms of these options.
    fn with_cure(&self, error: Error, file: &Path, syntax: Syntax) -> Error {
        let (name, text) = (name_of(file), format!("{error:#}"));
        match (error.downcast_ref::<NoColumn>(), &self.column) {
            (Some(_), Some(column)) if syntax == Syntax::Lines => anyhow!(
                "{name} was read as plain lines, so it has no column `{column}`; give \
                 `--format csv` or `--format jsonl` if it is one of those"
            ),
            (Some(NoColumn { columns, .. }), None) => anyhow!(
                "say which column of {name} is the key, with --column{}",
                suggestion("", columns.iter().map(String::as_str))
            ),
            // That is an option of a spout.
            _ => match text.split_once("; give `columns`") {
                Some((cause, _)) if syntax == Syntax::Csv => {
                    anyhow!("{cause}; its first line must name the columns")
                }
                Some((cause, _)) => anyhow!("{cause}"),
                None => error,
            },
        }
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
        self.outputs.check(&PLOTS)?;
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
    let mut results = results?;
    if let Some(file) = &options.keys.file {
        results = results.titled(format!("Groupings compared on {}", name_of(file)));
    }
    if options.outputs.json {
        results.outcomes().iter().try_for_each(|outcome| print_json(outcome).map(drop))?;
        results.notes().iter().for_each(|note| say(note));
    } else {
        print(&harmless(&format!("{results}\n")))?;
    }
    options.outputs.save(&results.page())?;
    Ok(if skipped.is_some() { Exit::SetAside } else { Exit::Handled })
}
