//! Turns one setting at a time, and keeps a change that wins pairs of runs.
//!
//! A machine's speed drifts, so no figure is compared with one from earlier: both sides of each
//! comparison are run anew, next to each other, and take turns to go first.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::candidate::{Candidate, Setting};
use super::findings::{Contender, Findings, ROUNDS, Trial};
use super::goal::{Figures, Goal, MOST_PAIRS, decide};
use super::knobs::{Knobs, is_strict, present};
use super::sample::Sample;
use super::stage::Stage;
use crate::lab::kit::Spread;
use crate::manifest::Rehearsal;
use crate::topology::Planned;

pub(crate) struct Request<'a> {
    pub(crate) job: &'a Rehearsal<'a>,
    pub(crate) goal: Goal,
    pub(crate) budget: Duration,
    pub(crate) has_checkpoints: bool,
    /// Whether sinks must get their tuples in the order that the file gives them.
    pub(crate) keeps_order: bool,
    /// Ends the search with an error.
    pub(crate) is_interrupted: &'a AtomicBool,
    /// Is told of each step, and of whether it is one to remember.
    pub(crate) progress: &'a dyn Fn(&str, bool),
}

struct Search<'a> {
    request: &'a Request<'a>,
    stage: Stage<'a>,
    sample: Sample,
    end: Instant,
    best: Candidate,
    trials: Vec<Trial>,
    /// The runs so far, and what they took with their starts and ends.
    spent: (u32, Duration),
}

/// # Errors
/// If the file as it is cannot run. A fault of the call is an [`Unfit`](super::Unfit), or the file's
/// [`Faults`](crate::manifest::Faults).
pub(crate) fn tune(request: &Request<'_>) -> Result<Findings> {
    let &Request { job, goal, budget, has_checkpoints, keeps_order, is_interrupted, progress } =
        request;
    let (end, stage) =
        (Instant::now() + budget, Stage { job, has_checkpoints, keeps_order, is_interrupted });
    progress("running the file as it is", false);
    let (sample, first) = Sample::study(&stage, goal, budget)?;
    let (best, trials, spent) = Default::default();
    let mut search = Search { request, stage, sample, end, best, trials, spent };

    if job.has_tuning() {
        search.challenge(Trial::of_defaults(), Candidate::defaults())?;
    }
    let plan = search.stage.plan(&search.best)?;
    let knobs = Knobs::of(&plan, &first.report.metrics, &search.stage, &search.sample);
    let is_complete = search.descend(&knobs)?;
    search.prune()?;
    let contenders = search.confirm()?;
    let is_set = job.has_tuning() || job.has_profiles();
    let mut findings = Findings::new(&plan, goal, contenders, search.trials, is_set);
    if job.has_profiles() {
        findings.notes.push("Each row is with the profiles that were given.".into());
    }
    if keeps_order && plan.components.iter().any(is_strict) {
        let strict = "A `max_pending` of 1 keeps strict order, so only `--any-order` raises it.";
        findings.notes.push(strict.into());
    }
    findings.notes.extend(search.sample.notes());
    let writes_lines = |planned: &Planned| {
        !planned.is_source && ["stdout", "file"].iter().any(|part| job.says(&planned.id, part))
    };
    if findings.meets_bound == Some(false) && plan.components.iter().any(writes_lines) {
        let linger =
            "A `file` or `stdout` sink holds a line for up to 1 ms, and a table's for 100 ms.";
        findings.notes.push(linger.into());
    }
    if !is_complete {
        findings.notes.push("The time ran out before all was tried; `--for` gives more.".into());
    }
    findings.fixed_parallelism = knobs.fixed.into_iter().collect();
    Ok(findings)
}

impl Search<'_> {
    /// Goes round the knobs until none has gained since its last turn. Says whether time allowed it.
    fn descend(&mut self, knobs: &Knobs) -> Result<bool> {
        let mut turns_left = knobs.all.len();
        for (setting, values) in knobs.all.iter().cycle() {
            if turns_left == 0 {
                break;
            }
            turns_left -= 1;
            let before = self.present(setting)?;
            for value in values.iter().filter(|&value| Some(value) != before.as_ref()) {
                // The runs that prune and confirm are still to come.
                let contenders = 2 + usize::from(self.request.job.has_tuning());
                let duels = self.best.settings().len() + 1;
                if !self.has_time_for(2 * MOST_PAIRS * duels + contenders * ROUNDS) {
                    return Ok(false);
                }
                let challenger = self.best.clone().with(setting, value);
                if self.challenge(Trial::of(setting, value), challenger)? {
                    turns_left = knobs.all.len() - 1;
                }
            }
        }
        Ok(true)
    }

    fn present(&self, setting: &Setting) -> Result<Option<String>> {
        let job = self.request.job;
        let is_usual = (self.best.reset || !job.has_tuning()) && !job.has_profiles();
        let wait = (setting.key == "wait_strategy" && is_usual).then_some("progressive");
        let given = self.best.get(setting).or(wait).map(str::to_owned);
        Ok(given.or(present(&self.stage.plan(&self.best)?, setting)))
    }

    fn has_time_for(&self, runs: usize) -> bool {
        let each = self.spent.1.checked_div(self.spent.0).unwrap_or_default();
        Instant::now() + each * (runs as u32) < self.end
    }

    /// Takes back each change that cannot win again, as one that won by luck does not.
    fn prune(&mut self) -> Result<()> {
        for setting in self.best.settings() {
            (self.request.progress)(&format!("checking {setting} again"), false);
            let (best, simpler) = (self.best.clone(), self.best.clone().without(&setting));
            let duel = self.duel(&best, &simpler);
            self.stage.heed_interrupt()?;
            if duel.is_ok_and(|pairs| !self.wins(&pairs)) && self.has_same_results(&simpler) {
                (self.request.progress)(&format!("took back {setting}"), true);
                self.best = simpler;
                self.trials.iter_mut().for_each(|trial| trial.take_back(&setting));
            }
        }
        Ok(())
    }

    /// Says whether `challenger` has become the best.
    fn challenge(&mut self, mut trial: Trial, challenger: Candidate) -> Result<bool> {
        (self.request.progress)(&format!("trying {}", trial.change), false);
        let (goal, best) = (self.request.goal, self.best.clone());
        match self.duel(&challenger, &best) {
            // Such as a core of its own where none is left.
            Err(error) => trial.refusal = Some(format!("{error:#}")),
            Ok(pairs) => {
                let spread = |of: fn(&(Figures, Figures)) -> Figures| {
                    Spread::of(pairs.iter().map(|pair| goal.figure(of(pair))))
                };
                trial.figures = Some((spread(|pair| pair.0), spread(|pair| pair.1)));
                trial.gain = Some(Spread::of(self.gains(&pairs)).median);
                let wins = self.wins(&pairs);
                trial.kept = wins && self.has_same_results(&challenger);
                trial.refusal = (wins && !trial.kept).then(|| "it changed the output".to_owned());
                self.sample.fit_to(if trial.kept { pairs[0].0 } else { pairs[0].1 });
            }
        }
        self.stage.heed_interrupt()?;
        if let Some(gain) = trial.gain.filter(|_| trial.kept) {
            (self.request.progress)(
                &format!("kept {} ({gain:.2} times as good)", trial.change),
                true,
            );
            self.best = challenger;
        }
        Ok(self.trials.push_mut(trial).kept)
    }

    /// Runs pairs until it is clear whether `one` is the better.
    fn duel(&mut self, one: &Candidate, other: &Candidate) -> Result<Vec<(Figures, Figures)>> {
        let mut pairs = Vec::new();
        while decide(&self.gains(&pairs)).is_none() {
            pairs.push(if pairs.len().is_multiple_of(2) {
                (self.measure(one)?, self.measure(other)?)
            } else {
                let second = self.measure(other)?;
                (self.measure(one)?, second)
            });
        }
        Ok(pairs)
    }

    fn gains(&self, pairs: &[(Figures, Figures)]) -> Vec<f64> {
        pairs.iter().map(|&(one, other)| self.request.goal.gain(one, other)).collect()
    }

    fn wins(&self, pairs: &[(Figures, Figures)]) -> bool {
        decide(&self.gains(pairs)) == Some(true)
    }

    fn has_same_results(&self, candidate: &Candidate) -> bool {
        self.sample.has_same_results(&self.stage, candidate)
    }

    fn measure(&mut self, candidate: &Candidate) -> Result<Figures> {
        let start = Instant::now();
        let figures = self.sample.measure(&self.stage, candidate)?;
        self.spent = (self.spent.0 + 1, self.spent.1 + start.elapsed());
        Ok(figures)
    }

    /// Runs the file, the defaults and the best anew. What chose the best is biased in its favour.
    fn confirm(&mut self) -> Result<Vec<Contender>> {
        let has_tuning = self.request.job.has_tuning();
        let mut all = vec![Contender::new("file", Candidate::default())];
        let defaults = Candidate::defaults();
        // The file may run only with its own, as on a machine with no core but isolated ones.
        if has_tuning && self.trials.first().is_some_and(|trial| trial.refusal.is_none()) {
            all.push(Contender::new("defaults", defaults));
        }
        if all.iter().all(|known| known.candidate != self.best) {
            all.push(Contender::new("tuned", self.best.clone()));
        }
        for round in 0..ROUNDS {
            (self.request.progress)(&format!("confirming, round {} of {ROUNDS}", round + 1), false);
            for turn in 0..all.len() {
                let at = if round.is_multiple_of(2) { turn } else { all.len() - 1 - turn };
                let figures = self.measure(&all[at].candidate)?;
                all[at].runs.push(figures);
            }
        }
        Ok(all)
    }
}
