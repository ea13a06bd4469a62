//! What fresh runs make of the best settings that a search found.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;

use super::candidate::{Candidate, Setting};
use super::goal::{Figures, Goal, is_gain};
use crate::lab::kit::Spread;
use crate::metrics::words::{amount, percent, seconds};
use crate::topology::Plan;

/// A gain must show in all of these but one, as luck would have it do less than once in 25 times.
pub(super) const ROUNDS: usize = 8;
/// Settings that look so many times better, and yet did not win steadily, were lost in noise.
const STRIKING: f64 = 1.25;

/// One change that was tried against the best so far.
#[derive(Default, Serialize)]
pub(super) struct Trial {
    pub(super) change: String,
    pub(super) gain: Option<f64>,
    pub(super) kept: bool,
    /// Whether it won at first, but not when it was tried again.
    pub(super) taken_back: bool,
    #[serde(skip)]
    pub(super) setting: Option<Setting>,
    /// Why it was not to be had, whatever its gain.
    pub(super) refusal: Option<String>,
    /// Its own, and those of the best so far.
    #[serde(skip)]
    pub(super) figures: Option<(Spread, Spread)>,
}

pub(super) struct Contender {
    name: &'static str,
    pub(super) candidate: Candidate,
    pub(super) runs: Vec<Figures>,
}

/// The fresh runs of one contender.
#[derive(Serialize)]
pub(super) struct Confirmed {
    pub(super) settings: &'static str,
    pub(super) tuples_per_second: Spread,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) p99_ns: Option<Spread>,
    cpu_cores: Spread,
    /// Over the file's, round by round.
    gain: Spread,
    rounds_won: usize,
}

#[derive(Serialize)]
pub(crate) struct Findings {
    pub(super) topology: String,
    #[serde(skip)]
    pub(super) goal: Goal,
    /// Which of the `runs` to use.
    best: &'static str,
    /// Whether those are not the file's.
    pub(crate) improved: bool,
    /// `None` if there is no bound.
    pub(crate) meets_bound: Option<bool>,
    pub(crate) verdict: String,
    /// In YAML.
    pub(crate) profile: String,
    /// What the row `tuned` ran with, if that did not win. In YAML.
    pub(crate) unconfirmed: Option<String>,
    pub(super) runs: Vec<Confirmed>,
    pub(super) trials: Vec<Trial>,
    /// By id, why it was left alone.
    pub(super) fixed_parallelism: BTreeMap<String, &'static str>,
    pub(crate) notes: Vec<String>,
}

impl Trial {
    pub(super) fn of(setting: &Setting, value: &str) -> Self {
        let change = format!("{setting}: {value}");
        Self { change, setting: Some(setting.clone()), ..Self::default() }
    }

    pub(super) fn of_defaults() -> Self {
        Self { change: "the defaults".to_owned(), ..Self::default() }
    }

    pub(super) fn take_back(&mut self, setting: &Setting) {
        if self.kept && self.setting.as_ref() == Some(setting) {
            (self.kept, self.taken_back) = (false, true);
        }
    }
}

impl Contender {
    fn medians(&self) -> Figures {
        let median = |of: fn(&Figures) -> f64| Spread::of(self.runs.iter().map(of)).median;
        Figures {
            per_second: median(|run| run.per_second),
            p99: Duration::from_secs_f64(median(|run| run.p99.as_secs_f64())),
            cores: median(|run| run.cores),
            shed: median(|run| run.shed),
        }
    }

    pub(super) fn new(name: &'static str, candidate: Candidate) -> Self {
        Self { name, candidate, runs: Vec::new() }
    }

    fn gains(&self, other: &Self, goal: Goal) -> Vec<f64> {
        self.runs.iter().zip(&other.runs).map(|(&one, &other)| goal.gain(one, other)).collect()
    }

    fn confirmed(&self, file: &Self, goal: Goal) -> Confirmed {
        let spread = |of: fn(&Figures) -> f64| Spread::of(self.runs.iter().map(of));
        let gains = self.gains(file, goal);
        Confirmed {
            settings: self.name,
            tuples_per_second: spread(|run| run.per_second),
            p99_ns: matches!(goal, Goal::Latency { .. })
                .then(|| spread(|run| run.p99.as_nanos() as f64)),
            cpu_cores: spread(|run| run.cores),
            rounds_won: gains.iter().filter(|&&gain| gain > 1.0).count(),
            gain: Spread::of(gains),
        }
    }
}

/// The place of the last contender to beat both the file and the simpler winner before it.
fn winner(all: &[Contender], goal: Goal) -> usize {
    let beats = |one: usize, other: usize| is_gain(&all[one].gains(&all[other], goal), 1);
    (1..all.len()).fold(0, |best, at| if beats(at, 0) && beats(at, best) { at } else { best })
}

/// Whether a contender that lost to `all[best]` has much the better medians.
fn is_noisy(all: &[Contender], best: usize, goal: Goal) -> bool {
    all[best + 1..].iter().any(|one| goal.gain(one.medians(), all[best].medians()) > STRIKING)
}

impl Findings {
    /// The first of `all` is the file, and each is simpler than the next.
    pub(super) fn new(
        plan: &Plan,
        goal: Goal,
        all: Vec<Contender>,
        trials: Vec<Trial>,
        has_tuning: bool,
    ) -> Self {
        let best = winner(&all, goal);
        let runs = Vec::from_iter(all.iter().map(|one| one.confirmed(&all[0], goal)));
        let Confirmed { settings, gain, rounds_won, p99_ns, .. } = runs[best];
        let quality = if p99_ns.is_some() { "good" } else { "fast" };
        let evidence = format!(
            "{:.2} times as {quality} as the file's own, and better in {rounds_won} of {ROUNDS} fresh rounds",
            gain.median
        );
        let is_noisy = is_noisy(&all, best, goal);
        let mut verdict = match settings {
            "defaults" if is_noisy => format!(
                "The runs were too noisy to tell whether any settings beat the defaults, which are {evidence}."
            ),
            _ if is_noisy => {
                "The runs were too noisy to tell whether any settings beat the file's own."
                    .to_owned()
            }
            "tuned" => format!("The tuned settings are {evidence}."),
            "defaults" => format!(
                "The defaults are as good as any settings that were found. They are {evidence}."
            ),
            _ if has_tuning => {
                "The file's own settings are as good as any that were found.".to_owned()
            }
            _ => "The defaults are as good as any settings that were found.".to_owned(),
        };
        let mut meets_bound = None;
        if let (Goal::Latency { p99: bound, rate }, Some(p99)) = (goal, p99_ns) {
            let within = all[best].runs.iter().filter(|run| run.p99 <= bound).count();
            let meets = *meets_bound.insert(p99.median <= bound.as_nanos() as f64);
            verdict += &format!(
                " At {} records a second they {} the bound of {}: the p99 is {}, and was within it in {within} of {ROUNDS} runs.",
                amount(rate),
                if meets { "meet" } else { "miss" },
                seconds(bound.as_secs_f64()),
                seconds(p99.median / 1e9),
            );
        }
        let tuned = all[best + 1..].iter().find(|one| one.name == "tuned");
        let of_latency = " It is in p99, or in CPU time if both are within the bound.";
        let gain = format!(
            "GAIN is the median of each round's gain over the file, so it can differ from the ratio \
             of two rows.{}",
            if meets_bound.is_some() { of_latency } else { "" }
        );
        Self {
            topology: plan.name.clone(),
            goal,
            best: settings,
            improved: best > 0,
            meets_bound,
            verdict,
            profile: all[best].candidate.profile(),
            unconfirmed: tuned.map(|tuned| tuned.candidate.profile()),
            runs,
            trials,
            fixed_parallelism: BTreeMap::new(),
            notes: Vec::from_iter((all.len() > 1).then_some(gain)),
        }
    }

    /// The header and the rows of the fresh runs.
    pub(crate) fn table(&self) -> ([&'static str; 6], impl Iterator<Item = [String; 6]>) {
        let is_paced = self.meets_bound.is_some();
        let figure = if is_paced { "P99" } else { "RECORDS/S" };
        let rows = self.runs.iter().enumerate().map(|(at, run)| {
            let spread = run.p99_ns.unwrap_or(run.tuples_per_second);
            let of_file = |text| if at == 0 { "-".to_owned() } else { text };
            [
                run.settings.to_owned(),
                run.p99_ns.map_or_else(|| amount(spread.median), |_| seconds(spread.median / 1e9)),
                format!("±{}", percent(spread.relative())),
                format!("{:.2}", run.cpu_cores.median),
                of_file(format!("{:.2}×", run.gain.median)),
                of_file(format!("{} of {ROUNDS}", run.rounds_won)),
            ]
        });
        (["SETTINGS", figure, "SPREAD", "CORES USED", "GAIN", "ROUNDS WON"], rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contender(speeds: &[f64; 4]) -> Contender {
        Contender {
            runs: speeds.map(|per_second| Figures { per_second, ..Figures::default() }).into(),
            ..Contender::new("tuned", Candidate::defaults())
        }
    }

    fn winner_of(speeds: &[[f64; 4]]) -> usize {
        winner(&Vec::from_iter(speeds.iter().map(contender)), Goal::Throughput)
    }

    #[test]
    fn the_simplest_settings_win_unless_others_are_steadily_better() {
        // The machine doubles its speed halfway.
        let (file, twice) = ([1.0, 1.0, 2.0, 2.0], [2.0, 2.0, 4.0, 4.0]);
        assert_eq!(winner_of(&[file, [1.5, 0.9, 3.0, 1.9]]), 0);
        assert_eq!(winner_of(&[file, twice, [2.02, 2.02, 4.1, 4.1]]), 1);
        assert_eq!(winner_of(&[file, twice, [2.4, 2.4, 3.9, 4.8]]), 2);
        assert_eq!(winner_of(&[file, file, twice]), 2);
    }

    #[test]
    fn a_large_gain_that_is_not_steady_is_put_down_to_noise() {
        let mut topology = crate::Topology::new("noisy");
        topology.spout("rows", crate::Generator::new);
        let plan = Plan::new(topology).unwrap();
        let against = |speeds| {
            let all = vec![Contender { name: "file", ..contender(&[1.0; 4]) }, contender(&speeds)];
            Findings::new(&plan, Goal::Throughput, all, Vec::new(), true)
        };
        let noisy = against([3.0, 0.9, 3.0, 0.9]);
        assert!(noisy.verdict.contains("too noisy") && !noisy.improved);
        assert_eq!(noisy.unconfirmed.as_deref(), Some("reset: true\n"));
        assert!(against([1.1, 0.9, 1.1, 0.9]).verdict.contains("as good as any"));
        assert_eq!(against([2.0; 4]).unconfirmed, None);
    }

    #[test]
    fn a_change_that_is_taken_back_is_no_longer_kept() {
        let [slots, bytes] = ["ring_slots", "batch_bytes"].map(Setting::overall);
        let mut trial = Trial { kept: true, ..Trial::of(&slots, "2") };
        trial.take_back(&bytes);
        assert!(trial.kept);
        trial.take_back(&slots);
        assert!(!trial.kept && trial.taken_back);
    }
}
