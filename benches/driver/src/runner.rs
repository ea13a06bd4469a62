//! Runs the pairs of a comparison.

use std::collections::hash_map::{Entry, HashMap};
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use workloads::{Workload, word_count};

use crate::answer::Answer;
use crate::comparison::{Baseline, Comparison, Measure, Side};
use crate::outcome::{Outcome, Pair, Sample};
use crate::program::{BARE, Kind, Program};
use crate::resident::Resident;
use crate::servers::Server;
use crate::{large_file, process};

/// Runs that a JVM makes before any counts: one to compile its hot code, and one to compile again
/// what the end of the first and the start of the second made it throw away.
const WARM_UPS: usize = 2;

pub struct Runner {
    /// The command that starts each program, or why a peer has none.
    builds: HashMap<Program, Result<Vec<OsString>, String>>,
    text: PathBuf,
}

impl Runner {
    /// Builds every program that `comparisons` need, so that no build disturbs a timed run.
    /// A peer that cannot be built is only [`missing`](Self::missing).
    pub fn prepare(comparisons: &[Comparison], text: PathBuf) -> Result<Self> {
        let mut builds = HashMap::new();
        for Side { program, .. } in comparisons.iter().flat_map(Comparison::sides) {
            if let Entry::Vacant(entry) = builds.entry(program) {
                entry.insert(match program.build() {
                    Err(error) if program.is_peer() => Err(format!("{error:#}")),
                    built => Ok(built?),
                });
            }
        }
        process::confine_to_benchmark_cores()?;
        Ok(Self { builds, text })
    }

    /// Why `comparison` cannot run on this machine, if it cannot.
    pub fn missing(&self, comparison: &Comparison) -> Option<&str> {
        let failure = |side: Side| self.builds[&side.program].as_ref().err();
        comparison.sides().find_map(failure).map(String::as_str)
    }

    /// Runs at least `pairs` pairs. The sides take turns to go first, which cancels drift.
    pub fn compare<'a>(&self, comparison: &'a Comparison, pairs: usize) -> Result<Outcome<'a>> {
        eprintln!("{comparison}");
        let measure = comparison.measure;
        let server = comparison.subject.workload.server().map(Server::start);
        let mut run_subject = self.sampler(comparison.subject, measure, server.as_ref())?;
        let mut run_baseline = match comparison.baseline {
            Baseline::Peer(side) => self.sampler(side, measure, server.as_ref())?,
            Baseline::Limit(figure) => Box::new(move || Ok(Sample { figure, tail: None })),
        };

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
        let is_jvm = side.program.kind == Kind::Jvm;
        let mut resident = is_jvm.then(|| Resident::start(&mut command)).transpose()?;
        let mut sampler = move || {
            let run = match &mut resident {
                Some(resident) => resident.run().context(side.program.name)?,
                None => process::run(&mut command)?,
            };
            let report = answer.check(&run).context(side.program.name)?;
            let tail = report.tail;
            let figure = match measure {
                Measure::Rate(_) | Measure::Cost(_) => report.figure,
                Measure::Latency90 => tail.context("the result line has no percentiles")?.p90,
                Measure::CpuTime => run.cpu_time.context("it has no CPU time")?.as_secs_f64() * 1e3,
            };
            Ok(Sample { figure, tail })
        };
        if is_jvm {
            for _ in 0..WARM_UPS {
                sampler()?;
            }
        }
        Ok(Box::new(sampler))
    }

    fn command(&self, side: Side) -> Result<Command> {
        let text = match side.workload {
            Workload::WordCountFile => {
                large_file::provide(&word_count::Input::load(&self.text, side.scale)?)?
            }
            _ => self.text.clone(),
        };
        let words = self.builds[&side.program].clone().map_err(anyhow::Error::msg)?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        match side.program.kind {
            Kind::Binary | Kind::Jvm => command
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue;

    #[test]
    #[ignore = "builds and runs the JVM peers, which takes minutes"]
    fn every_jvm_peer_gets_the_right_answer() {
        let comparisons = catalogue::comparisons();
        let sides = comparisons.iter().flat_map(Comparison::sides);
        for side in sides.filter(|side| side.program.kind == Kind::Jvm) {
            let builds = HashMap::from([(side.program, Ok(side.program.build().unwrap()))]);
            let runner = Runner { builds, text: word_count::DEFAULT_TEXT.into() };
            // An odd scale, so that the input ends within a window.
            let mut sample = runner.sampler(side.scaled(0.0071), Measure::Rate(""), None).unwrap();
            assert!(sample().unwrap().figure > 0.0);
        }
    }
}
