//! The keys that every grouping is offered.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::Zipf;

use crate::tuple::{FieldPath, mix, suggestion};
use crate::{DEAD_LETTERS, KeyMap, Running, Source, Topology, Value};

const STEEPEST_SKEW: f64 = 10.0;

/// Which keys come, and how often. Those that are drawn are whole numbers.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Keys {
    /// Each as often as any other.
    Uniform,
    /// With this skew: the `n`th commonest key comes in proportion to 1 / `n` to that power.
    Zipf(f64),
    /// One key has `share` of the tuples, and the rest are uniform. The hot key is replaced `moves`
    /// times in a run, at even intervals.
    Moving {
        /// From 0 to 1.
        share: f64,
        /// Zero for a hot key that stays.
        moves: u32,
    },
    /// These, in order. If a run is longer, it goes round again.
    Given {
        /// What reports call them.
        name: String,
        /// The keys.
        keys: Arc<[Value]>,
    },
}

/// The records that [`Keys::read`] could not parse.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// How many there were.
    pub count: u64,
    /// Where the first is, and what is wrong with it.
    pub first: String,
}

/// The input has other columns than the one that was asked for.
#[derive(Debug, thiserror::Error)]
#[error("the input has no column `{wanted}`{}", suggestion(.wanted, .columns.iter().map(String::as_str)))]
pub(crate) struct NoColumn {
    wanted: String,
    pub(crate) columns: Vec<String>,
}

impl Keys {
    /// The values of `column` in the first `most` records of `source`. They are what a topology
    /// would read, so `fields` sends each to the task that it would there.
    ///
    /// # Errors
    /// If the source cannot be read, has no record that can be parsed, or has no such column or
    /// only blanks in it.
    pub fn read(source: Source, column: &str, most: usize) -> Result<(Self, Option<Skipped>)> {
        const INPUT: &str = "input";
        let spout = source.spout()?;
        let mut topology = Topology::new("keys");
        topology.spout(INPUT, move || spout.clone());
        topology.outlet("keys").global(INPUT).global((INPUT, DEAD_LETTERS));
        let running = Running::start(topology)?;
        let mut outlet = running.outlet("keys")?;
        let (mut keys, mut skipped, mut path) = (Vec::new(), None::<Skipped>, None);
        while keys.len() < most
            && let Some(record) = outlet.recv()
        {
            if record.source_stream() == DEAD_LETTERS {
                let first = format!("{}: {}", record.value(2), record.value(0));
                skipped.get_or_insert(Skipped { count: 0, first }).count += 1;
                continue;
            }
            let path = match &mut path {
                Some(path) => path,
                None => path.insert(FieldPath::new(record.schema(), column).map_err(|_| {
                    let columns = record.schema().names().map(str::to_owned).collect();
                    NoColumn { wanted: column.to_owned(), columns }
                })?),
            };
            keys.push(Value::from(path.value(record)));
        }
        if keys.len() < most {
            running.wait()?;
        } else {
            running.kill();
        }
        let cause = skipped.as_ref().map(|skipped| format!(" that can be read; {}", skipped.first));
        ensure!(!keys.is_empty(), "the input has no record{}", cause.unwrap_or_default());
        let is_blank = |key: &Value| match key {
            Value::Text(text) => text.trim().is_empty(),
            other => matches!(other, Value::Null),
        };
        ensure!(
            !keys.iter().all(is_blank),
            "the column `{column}` is blank in all {} record(s) that were read",
            keys.len()
        );
        Ok((Self::Given { name: column.to_owned(), keys: keys.into() }, skipped))
    }

    pub(super) fn check(&self) -> Result<()> {
        match self {
            Self::Uniform => {}
            Self::Zipf(skew) => ensure!(
                (0.0..=STEEPEST_SKEW).contains(skew),
                "the skew must be from 0 to {STEEPEST_SKEW}, not {skew}"
            ),
            Self::Moving { share, .. } => ensure!(
                (0.0..=1.0).contains(share),
                "the hot key's share must be from 0 to 1, not {share}"
            ),
            Self::Given { name, keys } => ensure!(!keys.is_empty(), "`{name}` has no keys"),
        }
        Ok(())
    }
}

/// The keys of a run. They are drawn beforehand, so that drawing them is not timed.
pub(super) struct Sequence {
    /// Each key that comes, once.
    pub(super) distinct: Vec<Value>,
    /// For each tuple, its key's place among those.
    pub(super) order: Vec<u32>,
}

impl Sequence {
    pub(super) fn new(keys: &Keys, distinct: u64, tuples: usize, seed: u64) -> Result<Self> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        // A key's value says nothing of its rank, and another seed gives other collisions.
        let salt: u64 = random.random();
        let key = |rank: u64| Value::Int((mix(rank ^ salt) >> 1) as i64);
        let places = 0..tuples as u64;
        Ok(match *keys {
            Keys::Uniform => Self::of(places.map(|_| key(random.random_range(0..distinct)))),
            Keys::Zipf(skew) => {
                let ranks = Zipf::new(distinct as f64, skew)?;
                Self::of(places.map(|_| key(random.sample(ranks) as u64)))
            }
            Keys::Moving { share, moves } => Self::of(places.map(|place| {
                let hot = place * (u64::from(moves) + 1) / tuples as u64 % distinct;
                key(if random.random_bool(share) { hot } else { random.random_range(0..distinct) })
            })),
            Keys::Given { ref keys, .. } => Self::of(keys.iter().cloned().cycle().take(tuples)),
        })
    }

    fn of(keys: impl Iterator<Item = Value>) -> Self {
        let (mut places, mut distinct) = (KeyMap::new(), Vec::new());
        let place = |key: Value| {
            *places.entry_with((&key).into(), || {
                distinct.push(key.clone());
                distinct.len() as u32 - 1
            })
        };
        let order = keys.map(place).collect();
        Self { distinct, order }
    }

    /// The commonest key's share of the tuples.
    pub(super) fn top_share(&self) -> f64 {
        let mut counts = vec![0_u32; self.distinct.len()];
        self.order.iter().for_each(|&key| counts[key as usize] += 1);
        f64::from(counts.into_iter().max().unwrap_or(0)) / self.order.len() as f64
    }
}
