//! The conditions of one run, and the words for them.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;

use super::LONGEST_COST;
use super::keys::{Keys, Sequence};
use crate::metrics::words::{amount, percent, seconds};

/// How a task pays the cost of a tuple.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Model {
    /// It takes no input for that long and uses no CPU, as if it had a core of its own
    #[default]
    Servers,
    /// It spins for that long, on the cores that this machine has
    Cpu,
}

/// How fast tuples are offered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rate {
    /// This share of what the tasks could do together, if none were ever idle.
    Share(f64),
    /// So many tuples a second.
    PerSecond(f64),
    /// As fast as they are taken. Latency is then only the time in the queues, which are full.
    Unlimited,
}

/// The tasks, and what is asked of them.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub(super) model: Model,
    pub(super) tasks: usize,
    pub(super) cost: Duration,
    pub(super) slowdown: f64,
    pub(super) rate: Rate,
}

pub(super) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

impl Load {
    pub(super) fn check(&self) -> Result<()> {
        let slowdown = self.slowdown;
        ensure!(
            (1.0..=1_000.0).contains(&slowdown),
            "the slow task must be from 1 to 1000 times as slow, not {slowdown}"
        );
        ensure!(
            self.cost.as_secs_f64() * slowdown <= LONGEST_COST.as_secs_f64(),
            "a tuple may cost at most {LONGEST_COST:?}, on the slow task too"
        );
        let offered = self.offered();
        ensure!(offered >= 1.0, "the rate must be at least one tuple a second, not {offered}");
        Ok(())
    }

    /// Tuples a second, if no task were ever idle. It is infinite if they cost nothing.
    fn capacity(&self) -> f64 {
        let at_once = match self.model {
            Model::Servers => self.tasks,
            Model::Cpu => self.tasks.min(cores()),
        };
        let mean_speed = (self.tasks as f64 - 1.0 + 1.0 / self.slowdown) / self.tasks as f64;
        at_once as f64 * mean_speed / self.cost.as_secs_f64()
    }

    /// Tuples a second, or infinity.
    pub(super) fn offered(&self) -> f64 {
        match self.rate {
            Rate::Share(share) => share * self.capacity(),
            Rate::PerSecond(rate) => rate,
            Rate::Unlimited => f64::INFINITY,
        }
    }
}

/// The conditions under which every grouping ran.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// `uniform`, `zipf`, `moving` or `given`.
    pub keys: &'static str,
    /// That of Zipf keys.
    pub skew: Option<f64>,
    /// That of a hot key that moves.
    pub hot_share: Option<f64>,
    /// How often it moves.
    pub moves: Option<u32>,
    /// The name of keys that were given.
    pub column: Option<String>,
    /// How many different keys came.
    pub distinct_keys: usize,
    /// The commonest key's share of the tuples.
    pub top_key_share: f64,
    /// The length of a run.
    pub tuples: usize,
    /// The seed of the keys.
    pub seed: u64,
    /// How many tasks shared the load.
    pub tasks: usize,
    /// How long a task took over one tuple.
    pub cost_ns: u64,
    /// How many times as long the first task took.
    pub slow: f64,
    /// Tuples a second, or `None` for as many as were taken.
    pub offered_per_second: Option<f64>,
    /// How the cost was paid.
    pub model: Model,
    /// How many cores the process could use.
    pub cores: usize,
    /// The tuples a second that the engine moved here when they cost nothing.
    pub ceiling_per_second: f64,
    #[serde(skip)]
    pub(super) knobs: [Knob; 6],
    #[serde(skip)]
    capacity: f64,
}

/// One of the things that can be swept, as it was set.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Knob {
    pub(super) name: &'static str,
    pub(super) value: String,
    /// Its place on an axis.
    pub(super) number: Option<f64>,
}

impl Setting {
    pub(super) fn new(
        keys: &Keys,
        sequence: &Sequence,
        seed: u64,
        load: Load,
        ceiling: f64,
    ) -> Self {
        let (mut skew, mut hot_share, mut moves, mut column) = (None, None, None, None);
        let (kind, described) = match keys {
            Keys::Uniform => ("uniform", "uniform".to_owned()),
            Keys::Zipf(exponent) => ("zipf", format!("zipf {}", skew.insert(*exponent))),
            Keys::Moving { share, moves: count } => {
                (hot_share, moves) = (Some(*share), Some(*count));
                ("moving", format!("moving {}", percent(*share)))
            }
            Keys::Given { name, .. } => ("given", format!("`{}`", column.insert(name.clone()))),
        };
        let rate = match load.rate {
            Rate::Share(share) if load.offered().is_finite() => percent(share),
            Rate::PerSecond(rate) => format!("{}/s", amount(rate)),
            Rate::Share(_) | Rate::Unlimited => "max".to_owned(),
        };
        let cost =
            if load.cost.is_zero() { "0".to_owned() } else { seconds(load.cost.as_secs_f64()) };
        let cost_ns = load.cost.as_nanos() as u64;
        let offered_per_second = Some(load.offered().round()).filter(|rate| rate.is_finite());
        let knob = |name, value, number| Knob { name, value, number };
        Self {
            knobs: [
                knob("keys", described, skew),
                knob("tasks", load.tasks.to_string(), Some(load.tasks as f64)),
                knob("cost", cost, Some(cost_ns as f64)),
                knob("slow", format!("{}×", load.slowdown), Some(load.slowdown)),
                knob("rate", rate, offered_per_second),
                knob("seed", seed.to_string(), None),
            ],
            keys: kind,
            skew,
            hot_share,
            moves,
            column,
            distinct_keys: sequence.distinct.len(),
            top_key_share: sequence.top_share(),
            tuples: sequence.order.len(),
            seed,
            tasks: load.tasks,
            cost_ns,
            slow: load.slowdown,
            offered_per_second,
            model: load.model,
            cores: cores(),
            ceiling_per_second: ceiling.round(),
            capacity: load.capacity(),
        }
    }

    /// Whether a grouping that shared the load well would be held back by the engine on this
    /// machine, and not by the tasks.
    pub(super) fn is_near_ceiling(&self) -> bool {
        let wanted = self.offered_per_second.unwrap_or(f64::INFINITY).min(self.capacity);
        wanted > self.ceiling_per_second / 2.0
    }
}

impl fmt::Display for Knob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.value)
    }
}

/// Prints as `keys zipf 1.5, tasks 16, cost 50.0 µs, slow 1×, rate 80%, seed 1`.
impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.knobs.each_ref().map(Knob::to_string).join(", "))
    }
}
