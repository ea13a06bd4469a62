//! Latency against CPU use, for each wait strategy or profile at several offered rates.
#![cfg(feature = "cli")]

mod load;
mod report;
mod trial;

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use serde::Serialize;

pub(crate) use report::{PLOTS, notes, page, table, warnings};

use super::kit::Spread;
use crate::manifest::{Faults, Profile, parse_duration};
use crate::runtime::usable_cores;
use crate::tuple::suggestion;
use crate::{Configure, Topology, Wait};
use trial::Sample;

/// One of the things that are compared.
#[derive(Clone)]
pub(crate) struct Contender {
    name: String,
    setting: Setting,
}

#[derive(Clone)]
enum Setting {
    Wait(Wait),
    /// `None` stands for the engine's defaults.
    Profile(Option<Profile>),
}

impl Contender {
    const STRATEGIES: [&str; 5] = ["spin", "yield", "progressive", "park", "block"];

    pub(crate) fn strategies() -> impl Iterator<Item = Self> {
        Self::STRATEGIES.into_iter().map(|name| name.parse().expect("these are the names"))
    }

    pub(crate) fn defaults() -> Self {
        Self { name: "defaults".into(), setting: Setting::Profile(None) }
    }

    pub(crate) fn profile(name_or_file: &Path) -> Result<Self, Faults> {
        let setting = Setting::Profile(Some(Profile::load(name_or_file)?));
        Ok(Self { name: name_or_file.display().to_string(), setting })
    }

    fn apply(&self, topology: &mut Topology) -> Result<()> {
        match &self.setting {
            Setting::Wait(wait) => _ = topology.wait_strategy(*wait),
            Setting::Profile(Some(profile)) => profile.apply(topology)?,
            Setting::Profile(None) => {}
        }
        Ok(())
    }
}

/// A strategy by its name, or `park=DURATION`.
impl FromStr for Contender {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        let wait = match (name, name.strip_prefix("park=")) {
            ("spin", _) => Wait::Spin,
            ("yield", _) => Wait::Yield,
            ("progressive", _) => Wait::Progressive,
            ("block", _) => Wait::Block,
            ("park", _) => Wait::Park(Duration::from_micros(100)),
            (_, Some(longest)) => Wait::Park(parse_duration(longest)?),
            _ => {
                bail!("there is no such strategy{}", suggestion(name, Self::STRATEGIES.into_iter()))
            }
        };
        Ok(Self { name: name.into(), setting: Setting::Wait(wait) })
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

pub(crate) struct Experiment {
    pub(crate) contenders: Vec<Contender>,
    /// Tuples a second. An infinite one is as many as the engine takes.
    pub(crate) rates: Vec<f64>,
    /// Of one run, after its warm-up.
    pub(crate) duration: Duration,
    pub(crate) runs: u32,
    /// Threads that keep the engine's cores busy, as other programs would.
    pub(crate) neighbours: usize,
    pub(crate) seed: u64,
}

/// One contender at one rate. Each figure is the median over the runs.
#[derive(Serialize)]
pub(crate) struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    wait: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<String>,
    /// `None` for the top rate.
    rate: Option<f64>,
    #[serde(flatten)]
    medians: Sample<f64>,
    spread: Sample<Spread>,
    runs: u32,
    seconds: f64,
    neighbours: usize,
    seed: u64,
}

impl Outcome {
    fn name(&self) -> &str {
        self.wait.as_deref().or(self.profile.as_deref()).unwrap_or_default()
    }
}

impl Experiment {
    /// Past this, a slip of the hand is likelier than a plan.
    const LONGEST: Duration = Duration::from_secs(24 * 3_600);

    pub(crate) fn trials(&self) -> usize {
        self.contenders.len() * self.rates.len() * self.runs as usize
    }

    pub(crate) fn estimate(&self) -> Duration {
        let each = self.duration + trial::warm_up(self.duration);
        each.saturating_mul(self.trials().try_into().unwrap_or(u32::MAX))
    }

    /// Finds out at once whether every run can start. What the system refuses is logged here, and
    /// not again.
    pub(crate) fn check(&self) -> Result<()> {
        ensure!(self.estimate() <= Self::LONGEST, "the runs would take more than a day");
        let cores = cores();
        self.contenders.iter().try_for_each(|contender| {
            trial::rehearse(contender, &cores)
                .with_context(|| format!("cannot measure {contender}"))
        })
    }

    /// The outcomes by contender, and then by rate. `starting` hears of each run before it begins.
    pub(crate) fn run(&self, mut starting: impl FnMut(&Contender, f64)) -> Result<Vec<Outcome>> {
        let cases =
            self.contenders.iter().flat_map(|one| self.rates.iter().map(move |&rate| (one, rate)));
        let (mut cases, cores) = (Vec::from_iter(cases.map(|case| (case, Vec::new()))), cores());
        // In rounds, so that a bad spell of the machine falls on all alike.
        for round in 0..self.runs {
            for &mut ((contender, rate), ref mut samples) in &mut cases {
                starting(contender, rate);
                let seed = self.seed.wrapping_add(round.into());
                let run = || trial::run(self, contender, rate, seed, &cores);
                samples.push(tracing::dispatcher::with_default(&tracing::Dispatch::none(), run)?);
            }
        }
        let outcome = |((contender, rate), samples): ((&Contender, f64), Vec<_>)| {
            let (spread, name) = (Sample::spread(&samples), Some(contender.name.clone()));
            let is_wait = matches!(contender.setting, Setting::Wait(_));
            let (wait, profile) = if is_wait { (name, None) } else { (None, name) };
            Outcome {
                wait,
                profile,
                rate: rate.is_finite().then_some(rate),
                medians: spread.medians(),
                spread,
                runs: self.runs,
                seconds: self.duration.as_secs_f64(),
                neighbours: self.neighbours,
                seed: self.seed,
            }
        };
        Ok(cases.into_iter().map(outcome).collect())
    }
}

fn cores() -> Vec<usize> {
    let mut cores = usable_cores();
    // The lowest goes first, to the generator, as it is the one that real-time threads leave free.
    let lowest = (0..cores.len()).min_by_key(|&at| cores[at]);
    cores[..=lowest.unwrap_or(0)].rotate_right(1);
    cores
}
