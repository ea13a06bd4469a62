//! What a comparison found, as figures and as a table.

use std::fmt;

use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use super::setting::{Knob, Model, Setting};
use super::trial::Trial;
use crate::lab::kit::Spread;
use crate::metrics::words::{amount, percent, seconds};

/// One grouping at one setting. Each figure is the median of the runs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The grouping's name.
    pub grouping: String,
    /// The tuples, over the time from when the first was due until the last was done.
    pub tuples_per_second: f64,
    /// The median time from when a tuple was due until it was done.
    pub p50_ns: u64,
    /// The time that 99% of them did not exceed.
    pub p99_ns: u64,
    /// The busiest task's tuples, over the mean.
    pub imbalance: f64,
    /// The mean number of tasks that saw a key.
    pub replication: f64,
    /// The conditions.
    #[serde(flatten)]
    pub setting: Setting,
    /// How many runs there were.
    pub runs: usize,
    /// How they differed.
    pub spread: Spreads,
    /// Each task's tuples in the first run.
    pub task_tuples: Vec<u64>,
}

/// The figures of an [`Outcome`], each over its runs.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
#[expect(missing_docs, reason = "as in `Outcome`")]
pub struct Spreads {
    pub tuples_per_second: Spread,
    pub p50_ns: Spread,
    pub p99_ns: Spread,
    pub imbalance: Spread,
    pub replication: Spread,
}

impl Outcome {
    pub(super) fn new(grouping: &str, setting: &Setting, trials: &[Trial]) -> Self {
        let over = |figure: fn(&Trial) -> f64| Spread::of(trials.iter().map(figure));
        let spread = Spreads {
            tuples_per_second: over(|trial| trial.tuples_per_second),
            p50_ns: over(|trial| trial.p50_ns),
            p99_ns: over(|trial| trial.p99_ns),
            imbalance: over(|trial| trial.imbalance),
            replication: over(|trial| trial.replication),
        };
        Self {
            grouping: grouping.to_owned(),
            tuples_per_second: spread.tuples_per_second.median,
            p50_ns: spread.p50_ns.median as u64,
            p99_ns: spread.p99_ns.median as u64,
            imbalance: spread.imbalance.median,
            replication: spread.replication.median,
            setting: setting.clone(),
            runs: trials.len(),
            spread,
            task_tuples: trials[0].task_tuples.clone(),
        }
    }

    pub(super) const COLUMNS: [&str; 8] =
        ["grouping", "tuples/s", "±", "imbalance", "replication", "p50", "p99", "p99 of runs"];

    pub(super) fn cells(&self) -> [String; 8] {
        let time = |nanos: f64| seconds(nanos / 1e9);
        let of_runs = |text: String| if self.runs > 1 { text } else { "-".to_owned() };
        let Spreads { tuples_per_second, p50_ns, p99_ns, .. } = self.spread;
        [
            self.grouping.clone(),
            amount(self.tuples_per_second),
            of_runs(percent(tuples_per_second.relative())),
            format!("{:.2}", self.imbalance),
            format!("{:.2}", self.replication),
            time(p50_ns.median),
            time(p99_ns.median),
            of_runs(format!("{} to {}", time(p99_ns.min), time(p99_ns.max))),
        ]
    }
}

/// Every [`Outcome`] of a comparison. It prints as a table for each setting.
#[derive(Clone, Debug)]
pub struct Results {
    pub(super) outcomes: Vec<Outcome>,
    /// How many outcomes each setting has.
    pub(super) groupings: usize,
    pub(super) title: String,
}

impl Results {
    /// By setting, and then by grouping.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    /// What the figures mean, and what limits them, in sentences.
    pub fn notes(&self) -> Vec<String> {
        let Outcome { setting, runs, .. } = &self.outcomes[0];
        let (tuples, cores) = (amount(setting.tuples as f64), setting.cores);
        let model = match setting.model {
            Model::Servers => {
                "Model: servers. A task waits out the cost of a tuple without using the CPU, as if \
                 it had a core of its own. The routing, queues and backpressure are the engine's."
                    .to_owned()
            }
            Model::Cpu => {
                format!("Model: cpu. A task spins for the cost of a tuple, on {cores} core(s).")
            }
        };
        let any = |holds: fn(&Setting) -> bool| self.outcomes.iter().any(|one| holds(&one.setting));
        let caveats = [
            (
                any(|at| at.model == Model::Cpu && at.tasks > at.cores),
                "Tasks share cores, so a busy one gets the time of its idle neighbours, and \
                 throughput hides most of the imbalance. The `servers` model shows it.",
            ),
            (
                any(|at| at.offered_per_second.is_some()),
                "A grouping that keeps up shows the offered rate. The rate `max` finds its limit.",
            ),
            (
                any(|at| at.offered_per_second.is_none()),
                "At the rate `max`, latency is only the time in queues that are kept full.",
            ),
            (
                any(Setting::is_near_ceiling),
                "Some settings ask for over half of what the engine moves on this machine when \
                 tuples cost nothing, so it may be the limit there. A higher cost shows the groupings.",
            ),
        ];
        let figures = format!(
            "Each figure is the median of {runs} run(s) of {tuples} tuples, and ± is half their \
             range. Latency counts from when a tuple was due to be sent."
        );
        let caveats = caveats.into_iter().filter(|caveat| caveat.0).map(|caveat| caveat.1.into());
        [model, figures].into_iter().chain(caveats).collect()
    }

    pub(super) fn by_setting(&self) -> std::slice::Chunks<'_, Outcome> {
        self.outcomes.chunks(self.groupings)
    }

    /// The places of the knobs that were swept.
    pub(super) fn swept(&self) -> Vec<usize> {
        let first = &self.outcomes[0].setting.knobs;
        let varies = |&at: &usize| {
            self.outcomes.iter().any(|other| other.setting.knobs[at].value != first[at].value)
        };
        (0..first.len()).filter(varies).collect()
    }

    /// The knobs that were not, in words.
    pub(super) fn constants(&self) -> String {
        let (swept, knobs) = (self.swept(), &self.outcomes[0].setting.knobs);
        let fixed = (0..knobs.len()).filter(|at| !swept.contains(at));
        Vec::from_iter(fixed.map(|at| knobs[at].to_string())).join(", ")
    }

    /// What sets one table apart from the others.
    pub(super) fn caption(&self, setting: &Setting) -> String {
        let swept = self.swept().into_iter().map(|at| &setting.knobs[at]).map(Knob::to_string);
        let offered =
            setting.offered_per_second.map(|rate| format!("{} tuples/s offered", amount(rate)));
        let top = match setting.hot_share.zip(setting.moves) {
            // Over the whole run, no one key has anything like that share.
            Some((share, moves @ 1..)) => {
                format!(
                    "{} hot keys in turn, each with {} of tuples meanwhile",
                    u64::from(moves) + 1,
                    percent(share)
                )
            }
            _ => format!("top key {:.2}% of tuples", setting.top_key_share * 100.0),
        };
        Vec::from_iter(swept.chain([top]).chain(offered)).join(", ")
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header = Outcome::COLUMNS.map(str::to_uppercase);
        let all = Vec::from_iter(self.outcomes.iter().map(Outcome::cells).chain([header.clone()]));
        let widths: [_; 8] =
            std::array::from_fn(|at| all.iter().map(|row| row[at].width()).max().unwrap_or(0));
        writeln!(f, "{}", self.constants())?;
        for outcomes in self.by_setting() {
            writeln!(f, "\n{}", self.caption(&outcomes[0].setting))?;
            for [name, figures @ ..] in
                [header.clone()].into_iter().chain(outcomes.iter().map(Outcome::cells))
            {
                write!(f, "{name}{}", " ".repeat(widths[0] - name.width()))?;
                figures
                    .iter()
                    .zip(&widths[1..])
                    .try_for_each(|(cell, width)| write!(f, "  {cell:>width$}"))?;
                writeln!(f)?;
            }
        }
        self.notes().iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}
