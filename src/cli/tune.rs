//! `eyewall tune`.

use std::fmt::Write;
use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use clap::ValueHint;
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::bench::rate;
use super::{Described, Exit, Stop, assignment, harmless, print, print_json, say, tables};
use crate::Invalid;
use crate::lab::tune::{Findings, Goal, Output, Request, Unfit, tune};
use crate::manifest::{Casting, Faults, Parts, Storm, parse_duration};

const GOAL: &str = "For latency, in place of throughput";
const SAFETY: &str = "What cannot run as it is";
const RESULTS: &str = "Results";

#[derive(clap::Args)]
#[command(after_help = "Sinks are replaced by stand-ins, and no queue, socket or pipe is read.")]
pub(super) struct Options {
    /// The topology file
    #[arg(value_hint = ValueHint::FilePath)]
    file: PathBuf,
    /// Give one of the file's parameters a value
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Start from this profile. The one that is written goes on top of it
    #[arg(long, value_name = "NAME|FILE", value_hint = ValueHint::FilePath)]
    profile: Vec<PathBuf>,
    /// Take about this long at most
    #[arg(long = "for", visible_alias = "budget", value_name = "DURATION", default_value = "60s", value_parser = budget)]
    budget: Duration,
    /// Run as with `--state`, but with the checkpoints in a temporary folder
    #[arg(long, conflicts_with = "p99")]
    checkpoints: bool,
    /// The order of tuples at the sinks does not matter, so more bolts may get more tasks
    #[arg(long)]
    any_order: bool,
    /// Keep 99% of records within this latency, such as 200us, with the least CPU
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires = "rate", help_heading = GOAL)]
    p99: Option<Duration>,
    /// Offer so many records a second from each spout, such as 50k
    #[arg(long, value_name = "N", value_parser = rate, requires = "p99", help_heading = GOAL)]
    rate: Option<f64>,
    /// Have this spout read a file in place of its source
    #[arg(long, value_name = "ID=FILE", value_parser = sample, help_heading = SAFETY)]
    sample: Vec<(String, PathBuf)>,
    /// Run this child process, lookup or part of your own as it is, some hundreds of times
    #[arg(long, value_name = "ID", help_heading = SAFETY)]
    trust: Vec<String>,
    /// Replace this bolt, which no other reads, as a sink is replaced
    #[arg(long, value_name = "ID", help_heading = SAFETY)]
    stub: Vec<String>,
    /// Write the profile here. By default it is NAME.profile.yaml, and written only for a gain
    #[arg(long, short, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = RESULTS)]
    out: Option<PathBuf>,
    /// Replace a profile that is there
    #[arg(long, help_heading = RESULTS)]
    force: bool,
    /// Write an HTML report, with plots and every trial
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = RESULTS)]
    report: Option<PathBuf>,
    /// Write each plot to this folder, as SVG
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath, help_heading = RESULTS)]
    plots: Option<PathBuf>,
    /// Print JSON
    #[arg(long, help_heading = RESULTS)]
    json: bool,
}

fn budget(text: &str) -> anyhow::Result<Duration> {
    let budget = parse_duration(text)?;
    anyhow::ensure!(budget >= Duration::from_secs(1), "it must be at least 1s");
    Ok(budget)
}

fn sample(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (id, file) =
        assignment(text).ok().filter(|(_, file)| !file.is_empty()).ok_or("write it as ID=FILE")?;
    Ok((id, file.into()))
}

pub(super) fn run(options: &Options, parts: &Parts) -> Result<Exit, Stop> {
    let (file, set, profile) = (options.file.clone(), options.set.clone(), options.profile.clone());
    let casting = Casting {
        samples: options.sample.clone(),
        trusted: options.trust.clone(),
        stubbed: options.stub.clone(),
    };
    let described = Described { file, set, profile, storm: Storm::default() };
    let job = described.loader(parts).rehearse(&options.file, &casting)?;
    let mut output = options.output()?;

    // The first signal lets the temporary files be removed, and a second ends the process.
    let is_interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&is_interrupted))
            .and_then(|_| flag::register(signal, Arc::clone(&is_interrupted)))
            .map_err(anyhow::Error::from)?;
    }
    let (bar, start) = (progress_bar(options.budget), Instant::now());
    let found = tune(&Request {
        job: &job,
        goal: options
            .p99
            .zip(options.rate)
            .map_or(Goal::Throughput, |(p99, rate)| Goal::Latency { p99, rate }),
        budget: options.budget,
        has_checkpoints: options.checkpoints,
        keeps_order: !options.any_order,
        is_interrupted: &is_interrupted,
        progress: &|step, is_notable| {
            bar.set_position(start.elapsed().as_millis() as u64);
            bar.set_message(harmless(step));
            if is_notable || bar.is_hidden() {
                bar.suspend(|| say(&format!("{:5.1} s  {step}", start.elapsed().as_secs_f64())));
            }
        },
    });
    bar.finish_and_clear();
    let findings = found.map_err(|error| match error.downcast::<Faults>() {
        Ok(faults) => faults.into(),
        Err(error) if error.is::<Unfit>() || error.is::<Invalid>() => {
            Stop::error(Exit::BadCall, error)
        }
        Err(error) => error.into(),
    })?;

    output.profile.take_if(|_| !findings.improved && options.out.is_none());
    // The findings are shown even if a file cannot be written, since they took a while.
    let written = output.write(&findings);
    options.show(&findings, output.profile.filter(|_| written.is_ok()))?;
    written?;
    Ok(if findings.meets_bound == Some(false) { Exit::Failed } else { Exit::Handled })
}

impl Options {
    fn output(&self) -> Result<Output, Stop> {
        let usual = || {
            PathBuf::from(self.file.file_stem().unwrap_or_default())
                .with_added_extension("profile.yaml")
        };
        let path = self.out.clone().unwrap_or_else(usual);
        let real = path.canonicalize().ok();
        if real.is_some() && self.profile.iter().any(|base| base.canonicalize().ok() == real) {
            let message =
                "the new profile goes on top of that one, so name another file with `--out`";
            return Err(Stop::error(Exit::BadCall, format_args!("{}: {message}", path.display())));
        }
        let (report, plots) = (self.report.clone(), self.plots.clone());
        let output = Output { profile: Some(path), may_replace: self.force, report, plots };
        output.check().map_err(|error| Stop::error(Exit::BadCall, error))?;
        Ok(output)
    }

    fn show(&self, findings: &Findings, written: Option<PathBuf>) -> Result<Exit, Stop> {
        if self.json {
            let mut json = serde_json::to_value(findings).map_err(anyhow::Error::from)?;
            json["profile_file"] = written.map(|path| path.display().to_string()).into();
            return print_json(&json);
        }
        let (header, rows) = findings.table();
        let mut text = format!("{}\n{}\n", tables::render(header, rows, 1..6), findings.verdict);
        findings.notes.iter().for_each(|note| _ = writeln!(text, "{note}"));
        let profiles = [
            ("", findings.improved.then_some(&findings.profile)),
            ("The row `tuned`, which did not win, ran with:\n", findings.unconfirmed.as_ref()),
        ];
        for (heading, profile) in profiles {
            let Some(profile) = profile else { continue };
            let _ = write!(text, "\n{heading}");
            profile.lines().for_each(|line| _ = writeln!(text, "  {line}"));
        }
        let _ = match written {
            Some(path) if !findings.improved => {
                writeln!(text, "\nWrote {}, which changes nothing.", path.display())
            }
            Some(path) => {
                let all = self.profile.iter().chain([&path]);
                let options = all.map(|profile| format!("--profile {}", profile.display()));
                let options = Vec::from_iter(options).join(" ");
                writeln!(text, "\nWrote {}. Use it with `{options}`.", path.display())
            }
            None => writeln!(text, "\nNo profile was written."),
        };
        print(&harmless(&text))
    }
}

/// It has no thread of its own, which would disturb the runs.
fn progress_bar(budget: Duration) -> ProgressBar {
    if !std::io::stderr().is_terminal() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{bar:20} {wide_msg}").expect("the template is fixed");
    ProgressBar::new(budget.as_millis() as u64).with_style(style)
}
