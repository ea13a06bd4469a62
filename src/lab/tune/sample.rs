//! How much of the input each run gets, and what must come of it.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::candidate::Candidate;
use super::goal::{Figures, Goal};
use super::stage::{Load, Outcome, Results, Stage};
use super::structure::is_in_order;
use crate::DEAD_LETTERS;
use crate::manifest::Effect;
use crate::metrics::words::{amount, seconds};

const FEWEST_RECORDS: u64 = 100;
/// Fewer would leave a p99 to one or two records.
const FEWEST_PACED: u64 = 500;
/// More files than this are read in another way, which would be measured in place of the usual one.
const MOST_PASSES: usize = 64;
/// The budget is cut into so many runs, which is enough for two rounds of a small topology.
const RUNS: u32 = 240;
/// Those that it takes to try the defaults and a few changes, and to confirm.
const FEWEST_RUNS: u32 = 50;
const LONGEST_RUN: Duration = Duration::from_secs(2);
/// A shorter run is mostly its start and its end.
const SHORTEST_RUN: Duration = Duration::from_millis(10);

/// Why a topology cannot be tuned as it was asked to be.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Unfit(String);

pub(super) struct Sample {
    load: Load,
    /// How long a run should take.
    length: Duration,
    is_repeatable: bool,
    /// The share of all records that the busiest spout task has.
    share: f64,
    /// The time of the last run, if its input ran out.
    cut_to: Option<Duration>,
    /// With the load that gave them. `None` if they differ from run to run.
    expected: Option<(Results, Load)>,
    /// The sinks whose order counts.
    ordered: Vec<String>,
}

impl Sample {
    /// Runs the file as it is, on more and more records. Also gives the last of those runs.
    pub(super) fn study(
        stage: &Stage<'_>,
        goal: Goal,
        budget: Duration,
    ) -> Result<(Self, Outcome)> {
        let (file, mut length) =
            (Candidate::default(), (budget / RUNS).clamp(SHORTEST_RUN, LONGEST_RUN));
        let plan = stage.plan(&file)?;
        for edge in plan.components.iter().flat_map(|planned| &planned.inputs) {
            let source = &plan.components[edge.source];
            let is_silent = stage.job.effect(&source.id) == Effect::Writes
                && source.outputs[edge.stream].0.stream() != DEAD_LETTERS;
            let id = &source.id;
            ensure!(
                !is_silent,
                Unfit(format!("another bolt reads `{id}`, and a stub emits nothing"))
            );
        }

        // A child process may take a while to start.
        let limit = 4 * length + Duration::from_secs(2);
        let mut load = Load { records: 16, passes: 1, rate: None, limit };
        let first = loop {
            let outcome = stage.measure(&file, load)?;
            let is_enough = load.records >= FEWEST_RECORDS && outcome.elapsed >= length / 2;
            if is_enough || outcome.ran_out || outcome.report.drained {
                break outcome;
            }
            load.records *= 4;
        };
        check_size(&first)?;

        let (one, other) = (stage.results(&file, load)?, stage.results(&file, load)?);
        let is_ordered = |at: &usize| {
            let id = &plan.components[*at].id;
            stage.keeps_order && is_in_order(&plan, *at) && one.sinks.get(id) == other.sinks.get(id)
        };
        let ordered = (0..plan.components.len()).filter(is_ordered);
        let ordered = Vec::from_iter(ordered.map(|at| plan.components[at].id.clone()));
        let expected = agree(&one, &other, &ordered).then_some((one, load));

        if let Goal::Latency { rate, .. } = goal {
            let least =
                Duration::try_from_secs_f64(FEWEST_PACED as f64 / rate).unwrap_or(Duration::MAX);
            let needed = least.saturating_mul(FEWEST_RUNS);
            let (shown, time) = (amount(rate), needed.as_secs().saturating_add(1));
            let message =
                format!("at a rate of {shown} a p99 takes long to measure; give `--for {time}s`");
            ensure!(needed <= budget, Unfit(message));
            length = length.max(least);
            (load.rate, load.records) = (Some(rate), (rate * length.as_secs_f64()) as u64);
        }
        let mut sample = Self {
            load: Load { limit: 3 * length, ..load },
            length,
            is_repeatable: stage.job.is_repeatable(),
            share: first.most_records as f64 / first.spouts.emitted as f64,
            cut_to: None,
            expected,
            ordered,
        };
        sample.fit_to(first.figures);
        let figures = sample.measure(stage, &file)?;
        let untimed =
            "no record's latency could be measured, since its spouts emit none with an id";
        ensure!(load.rate.is_none() || !figures.p99.is_zero(), Unfit(untimed.to_owned()));
        Ok((sample, first))
    }

    pub(super) fn is_steady(&self) -> bool {
        self.expected.is_some()
    }

    /// Sizes the runs for the settings that gave `figures`.
    pub(super) fn fit_to(&mut self, figures: Figures) {
        if self.load.rate.is_none() {
            let records = figures.per_second * self.share * self.length.as_secs_f64();
            self.load.records = (records as u64).max(1);
        }
    }

    pub(super) fn measure(&mut self, stage: &Stage<'_>, candidate: &Candidate) -> Result<Figures> {
        let outcome = stage.measure(candidate, self.load)?;
        if outcome.ran_out && self.is_repeatable && self.load.passes == 1 {
            self.load.passes = MOST_PASSES;
            return self.measure(stage, candidate);
        }
        self.cut_to = outcome.ran_out.then_some(outcome.elapsed);
        Ok(outcome.figures)
    }

    /// Whether the sinks get what they get from the file as it is, as far as that can be told.
    pub(super) fn has_same_results(&self, stage: &Stage<'_>, candidate: &Candidate) -> bool {
        self.expected.as_ref().is_none_or(|(expected, load)| {
            stage
                .results(candidate, *load)
                .is_ok_and(|found| agree(expected, &found, &self.ordered))
        })
    }

    /// What the user should know of it.
    pub(super) fn notes(&self) -> impl Iterator<Item = String> {
        let repeated = "The input was short, so each run read it several times or made more of it.";
        let unsteady = "The output differs from run to run, so no number of tasks was changed.";
        let short = self.cut_to.filter(|&time| time < self.length / 4).map(|time| {
            format!(
                "The sample is too small for steady figures: a run took {}, and should take {}.",
                seconds(time.as_secs_f64()),
                seconds(self.length.as_secs_f64())
            )
        });
        let fixed = [(self.load.passes > 1, repeated), (!self.is_steady(), unsteady)];
        fixed.into_iter().filter(|(holds, _)| *holds).map(|(_, note)| note.to_owned()).chain(short)
    }
}

fn check_size(first: &Outcome) -> Result<(), Unfit> {
    let (records, refused) = (first.spouts.emitted, first.spouts.set_aside);
    if refused > records.saturating_sub(refused) {
        let cause =
            first.report.unread.first().map_or(String::new(), |cause| format!(", such as {cause}"));
        return Err(Unfit(format!("the spouts set aside most records of the sample{cause}")));
    }
    if records == 0 || first.ran_out && records < FEWEST_RECORDS {
        return Err(Unfit(format!(
            "the sample is too small: it has {records} record(s), and needs {FEWEST_RECORDS} at \
             the very least; give a larger one with `--sample ID=FILE`"
        )));
    }
    Ok(())
}

fn agree(one: &Results, other: &Results, ordered: &[String]) -> bool {
    let as_counted = |results: &Results| {
        let sinks = results.sinks.iter();
        let sinks = sinks
            .map(|(id, sink)| (sink.in_any_order, ordered.contains(id).then_some(sink.in_order)));
        (results.set_aside, Vec::from_iter(sinks))
    };
    as_counted(one) == as_counted(other)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lab::tune::candidate::Setting;
    use crate::manifest::{Casting, Loader, Parts};

    #[test]
    fn a_change_that_alters_the_output_is_noticed() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let job = "
spouts: [{id: numbers, generator: {rows: 500, fields: {n: {sequence: {}}}}}]
bolts:
  - {id: copy, from: numbers, grouping: all, select: n}
  - {id: print, from: copy, stdout: csv}";
        std::fs::write(&file, job).unwrap();
        let parts = Parts::new();
        let job = Loader::new(&parts).rehearse(file.path(), &Casting::default()).unwrap();
        let stage = Stage {
            job: &job,
            has_checkpoints: false,
            keeps_order: true,
            is_interrupted: &false.into(),
        };
        let (sample, _) = Sample::study(&stage, Goal::Throughput, Duration::from_secs(1)).unwrap();
        assert_eq!(sample.ordered, ["numbers", "copy", "print"]);

        let with = |setting| Candidate::default().with(&setting, 2);
        assert!(sample.has_same_results(&stage, &with(Setting::overall("ring_slots"))));
        assert!(!sample.has_same_results(&stage, &with(Setting::of("copy", "parallelism"))));
    }
}
