//! Runs the pairs of a comparison.

use std::collections::hash_map::{Entry, HashMap};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use workloads::{Workload, word_count};

use crate::answer::Answer;
use crate::comparison::{Baseline, Comparison, Measure, Side};
use crate::outcome::{Outcome, Pair, Sample};
use crate::program::{BARE, Kind, Program};
use crate::servers::Server;
use crate::{large_file, process};

pub struct Runner {
    executables: HashMap<Program, PathBuf>,
    text: PathBuf,
}

impl Runner {
    /// Builds every program that `comparisons` need, so that no build disturbs a timed run.
    pub fn prepare(comparisons: &[Comparison], text: PathBuf) -> Result<Self> {
        let mut executables = HashMap::new();
        for Side { program, .. } in comparisons.iter().flat_map(Comparison::sides) {
            if let Entry::Vacant(entry) = executables.entry(program) {
                entry.insert(program.build()?);
            }
        }
        process::confine_to_benchmark_cores()?;
        Ok(Self { executables, text })
    }

    /// Runs at least `pairs` pairs. The sides take turns to go first, which cancels drift.
    pub fn compare<'a>(&self, comparison: &'a Comparison, pairs: usize) -> Result<Outcome<'a>> {
        let measure = comparison.measure;
        let server = comparison.subject.workload.server().map(Server::start);
        let mut run_subject = self.sampler(comparison.subject, measure, server.as_ref())?;
        let mut run_baseline = match comparison.baseline {
            Baseline::Peer(side) => self.sampler(side, measure, server.as_ref())?,
            Baseline::Limit(figure) => Box::new(move || Ok(Sample { figure, tail: None })),
        };

        eprintln!("{comparison}");
        let mut results = Vec::new();
        for round in 0..pairs.max(measure.min_pairs()) {
            let (subject, baseline);
            if round % 2 == 0 {
                subject = run_subject()?;
                baseline = run_baseline()?;
            } else {
                baseline = run_baseline()?;
                subject = run_subject()?;
            }
            eprintln!("  {:.2} against {:.2}", subject.figure, baseline.figure);
            results.push(Pair { subject, baseline });
        }
        Ok(Outcome::new(comparison, &results))
    }

    fn sampler(&self, side: Side, measure: Measure, server: Option<&Server>) -> Result<Sampler> {
        let answer = Answer::to(side, &self.text)?;
        let mut command = self.command(side)?;
        command.args(server.map(|server| format!("--server={}", server.address())));
        command.args((side.program == BARE).then_some("--bare"));
        Ok(Box::new(move || {
            let run = process::run(&mut command)?;
            let report = answer.check(&run).context(side.program.name)?;
            let tail = report.tail;
            let figure = match measure {
                Measure::Rate(_) | Measure::Cost(_) => report.figure,
                Measure::Latency90 => tail.context("the result line has no percentiles")?.p90,
                Measure::CpuTime => run.cpu_time.as_secs_f64() * 1e3,
            };
            Ok(Sample { figure, tail })
        }))
    }

    fn command(&self, side: Side) -> Result<Command> {
        let text = match side.workload {
            Workload::WordCountFile => {
                large_file::provide(&word_count::Input::load(&self.text, side.scale)?)?
            }
            _ => self.text.clone(),
        };
        let mut command = Command::new(&self.executables[&side.program]);
        match side.program.kind {
            Kind::Binary => command
                .arg(side.workload.to_string())
                .args(["--scale", &side.scale.to_string()])
                .arg("--text")
                .arg(text),
            Kind::Example { flags } => command.args(flags).arg(text),
        };
        Ok(command)
    }
}

/// Each call runs a side once, checks its result and returns its figure.
type Sampler = Box<dyn FnMut() -> Result<Sample>>;
