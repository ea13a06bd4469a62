//! Compares groupings, on the same keys and on the real engine.
//!
//! One spout offers a sequence of keys to the tasks of one bolt, through each grouping in turn. A
//! [`CustomGrouping`] of your own finds the key in the field `key`.
//!
//! ```no_run
//! use eyewall::lab::groupings::{Comparison, Keys};
//!
//! let keys = vec![Keys::Zipf(1.0), Keys::Zipf(2.0)];
//! let results = Comparison { keys, tasks: vec![4, 16], ..Comparison::default() }.run()?;
//! println!("{results}");
//! results.save_report("groupings.html")?;
//! # Ok::<(), eyewall::Error>(())
//! ```

mod keys;
mod report;
mod results;
mod setting;
mod trial;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

pub use super::kit::Spread;
pub use keys::{Keys, Skipped};
pub use results::{Outcome, Results, Spreads};
pub use setting::{Model, Rate, Setting};

#[cfg(feature = "cli")]
pub(crate) use {keys::NoColumn, report::PLOTS};

use crate::tuple::suggestion;
use crate::{CustomGrouping, Grouping};
use keys::Sequence;

const MOST_SETTINGS: usize = 500;
const MOST_TASKS: usize = 1_024;
const MOST_TUPLES: usize = 10_000_000;
const MOST_RUNS: usize = 100;
const LONGEST_COST: Duration = Duration::from_millis(100);

/// What to compare. Every grouping runs at every combination of the values in the lists.
#[derive(Clone)]
pub struct Comparison {
    /// By name. The default is every built-in grouping that shares load.
    pub groupings: Vec<(String, Grouping)>,
    /// The default is Zipf keys, at skews from 0 to 2.
    pub keys: Vec<Keys>,
    /// How many tasks share the load. The default is 16.
    pub tasks: Vec<usize>,
    /// How long a task takes over one tuple. The default is 50 µs.
    pub costs: Vec<Duration>,
    /// How many times as long the first task takes. The default is 1.
    pub slowdowns: Vec<f64>,
    /// The default is 80% of what the tasks could do together.
    pub rates: Vec<Rate>,
    /// Equal seeds give equal keys. The default is 1.
    pub seeds: Vec<u64>,
    /// How the cost of a tuple is paid.
    pub model: Model,
    /// How many keys there are to draw from. The default is 10,000.
    pub distinct_keys: u64,
    /// The length of a run. For the default, see [`tuple_count`](Self::tuple_count).
    pub tuples: Option<usize>,
    /// How often each run is made, to show the spread. The default is 3.
    pub runs: usize,
}

/// The run that is about to begin.
#[non_exhaustive]
pub struct Progress<'a> {
    /// How many have ended.
    pub done: usize,
    /// How many there are in all.
    pub total: usize,
    /// The name of its grouping.
    pub grouping: &'a str,
    /// Its setting.
    pub setting: &'a Setting,
}

impl Default for Comparison {
    fn default() -> Self {
        let key = || vec![trial::KEY.to_owned()];
        let groupings = [
            Grouping::Shuffle,
            Grouping::LocalOrShuffle,
            Grouping::None,
            Grouping::LoadAware,
            Grouping::Fields(key()),
            Grouping::ConsistentHash(key()),
            Grouping::PartialKey(key()),
            Grouping::HotKey(key()),
        ];
        Self {
            groupings: groupings.map(|grouping| (grouping.name().to_owned(), grouping)).into(),
            keys: [0.0, 0.5, 1.0, 1.5, 2.0].map(Keys::Zipf).into(),
            tasks: vec![16],
            costs: vec![Duration::from_micros(50)],
            slowdowns: vec![1.0],
            rates: vec![Rate::Share(0.8)],
            seeds: vec![1],
            model: Model::default(),
            distinct_keys: 10_000,
            tuples: None,
            runs: 3,
        }
    }
}

impl Comparison {
    /// Adds a grouping of your own, which must choose one task for each tuple. Each run gets a clone.
    #[must_use]
    pub fn with(mut self, name: &str, grouping: impl CustomGrouping + Clone + Sync) -> Self {
        let grouping = Grouping::Custom(Arc::new(move || Box::new(grouping.clone())));
        self.groupings.push((name.to_owned(), grouping));
        self
    }

    /// Leaves out the groupings that are not named.
    ///
    /// # Errors
    /// If a name is not that of one of its groupings.
    pub fn only(mut self, names: &[impl AsRef<str>]) -> Result<Self> {
        let names = Vec::from_iter(names.iter().map(AsRef::as_ref));
        let known = self.groupings.iter().map(|(name, _)| name.as_str());
        for &name in &names {
            ensure!(
                known.clone().any(|known| known == name),
                "there is no grouping `{name}` to compare{}",
                suggestion(name, known)
            );
        }
        self.groupings.retain(|(name, _)| names.contains(&name.as_str()));
        Ok(self)
    }

    /// The length of every run. By default it is what the fastest setting offers in a quarter of a
    /// second, but no more than the slowest offers in one second or one task could do in two. That
    /// is kept between 100 and a million.
    pub fn tuple_count(&self) -> usize {
        self.tuples.unwrap_or_else(|| {
            let wanted = self.loads().map(|load| load.offered() / 4.0).fold(0.0, f64::max);
            let most = self.loads().map(|load| load.offered().min(2.0 / load.cost.as_secs_f64()));
            (most.fold(wanted, f64::min).round() as usize).clamp(100, 1_000_000)
        })
    }

    /// Finds a value that is out of range, as a run does first.
    ///
    /// # Errors
    /// The first such value.
    pub fn check(&self) -> Result<()> {
        let lists = [
            ("keys", self.keys.len()),
            ("number of tasks", self.tasks.len()),
            ("cost", self.costs.len()),
            ("slowdown", self.slowdowns.len()),
            ("rate", self.rates.len()),
            ("seed", self.seeds.len()),
        ];
        for (name, count) in lists.into_iter().chain([("grouping", self.groupings.len())]) {
            ensure!(count > 0, "the comparison has no {name}");
        }
        let settings = lists.iter().fold(1_usize, |all, list| all.saturating_mul(list.1));
        ensure!(
            settings <= MOST_SETTINGS,
            "the sweep has {settings} settings, and the most is {MOST_SETTINGS}"
        );
        for (at, (name, _)) in self.groupings.iter().enumerate() {
            let is_new = self.groupings[..at].iter().all(|earlier| earlier.0 != *name);
            ensure!(is_new, "two groupings are called `{name}`");
        }
        let counts = self.tasks.iter().map(|&tasks| ("tasks", tasks, MOST_TASKS));
        let counts = counts.chain(self.tuples.map(|tuples| ("tuples", tuples, MOST_TUPLES)));
        for (name, count, most) in counts.chain([
            ("runs", self.runs, MOST_RUNS),
            ("distinct keys", self.distinct_keys as usize, 1_000_000_000),
        ]) {
            ensure!(
                (1..=most).contains(&count),
                "the number of {name} must be from 1 to {most}, not {count}"
            );
        }
        self.keys.iter().try_for_each(Keys::check)?;
        self.loads().try_for_each(|load| load.check())
    }

    /// Makes every run, one after another.
    ///
    /// # Errors
    /// As for [`check`](Self::check), and if a grouping fails or does not choose one task.
    pub fn run(&self) -> Result<Results> {
        self.run_with(|_| {})
    }

    /// As [`run`](Self::run), and calls `progress` before each run.
    ///
    /// # Errors
    /// As for `run`.
    pub fn run_with(&self, mut progress: impl FnMut(Progress<'_>)) -> Result<Results> {
        self.check()?;
        let (tuples, mut outcomes, mut done) = (self.tuple_count(), Vec::new(), 0);
        let settings = self.keys.len() * self.seeds.len() * self.loads().count();
        let total = settings * self.groupings.len() * self.runs;
        for keys in &self.keys {
            for &seed in &self.seeds {
                let sequence = Arc::new(Sequence::new(keys, self.distinct_keys, tuples, seed)?);
                for load in self.loads() {
                    let ceiling = trial::ceiling(&sequence, load)?;
                    let setting = Setting::new(keys, &sequence, seed, load, ceiling);
                    let mut trials = vec![Vec::new(); self.groupings.len()];
                    // In rounds, so that a spell of noise on the machine does not fall on one grouping.
                    for _ in 0..self.runs {
                        for ((name, grouping), trials) in self.groupings.iter().zip(&mut trials) {
                            progress(Progress { done, total, grouping: name, setting: &setting });
                            let trial = trial::run(&sequence, load, grouping.clone());
                            trials.push(trial.with_context(|| format!("with `{name}`"))?);
                            done += 1;
                        }
                    }
                    let named = self.groupings.iter().zip(&trials);
                    outcomes.extend(named.map(|((name, _), of)| Outcome::new(name, &setting, of)));
                }
            }
        }
        Ok(Results {
            outcomes,
            groupings: self.groupings.len(),
            title: "Groupings compared".into(),
        })
    }

    fn loads(&self) -> impl Iterator<Item = setting::Load> {
        let model = self.model;
        self.tasks.iter().flat_map(move |&tasks| {
            self.costs.iter().flat_map(move |&cost| {
                self.slowdowns.iter().flat_map(move |&slowdown| {
                    let load = move |&rate| setting::Load { model, tasks, cost, slowdown, rate };
                    self.rates.iter().map(load)
                })
            })
        })
    }
}
