//! Aggregates that count how often each value occurs.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::operand::Read;
use super::{Aggregate, Operand, Place};
use crate::{KeyMap, Kind, Schema, Tuple, Value};

/// The different values, as a list in order.
pub fn distinct(value: impl Into<Operand>) -> impl Aggregate {
    Tally { value: value.into(), wanted: Wanted::Values }
}

/// The exact number of different values.
pub fn count_distinct(value: impl Into<Operand>) -> impl Aggregate {
    Tally { value: value.into(), wanted: Wanted::Count }
}

/// The `n` commonest values, as a list of `[value, count]` from the commonest. Of equal counts,
/// the lesser value comes first.
pub fn most_frequent(n: usize, value: impl Into<Operand>) -> impl Aggregate {
    Tally { value: value.into(), wanted: Wanted::Commonest(n) }
}

/// The number below which `fraction` of them lie, from 0 to 1, and between the two nearest if need
/// be, as SQL's `percentile_cont`. It keeps each different number.
pub fn percentile(value: impl Into<Operand>, fraction: f64) -> impl Aggregate {
    Percentile { value: value.into(), fraction, dropped_bits: 0 }
}

/// As [`percentile`], with each number rounded by at most 0.4%. So it keeps at most 128 of them
/// for each power of two.
pub fn approximate_percentile(value: impl Into<Operand>, fraction: f64) -> impl Aggregate {
    Percentile { value: value.into(), fraction, dropped_bits: 45 }
}

#[derive(Clone, Copy)]
enum Wanted {
    Values,
    Count,
    Commonest(usize),
}

#[derive(Clone)]
struct Tally {
    value: Operand,
    wanted: Wanted,
}

impl Aggregate for Tally {
    type Input<'a> = Option<Read<'a>>;
    type State = KeyMap<u64>;

    const RETRACTS: bool = true;

    fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        self.value.fit(input)?;
        Ok(Some(if matches!(self.wanted, Wanted::Count) { Kind::Int } else { Kind::List }))
    }

    #[inline]
    fn read<'a>(&self, tuple: Tuple<'a>, _: Place) -> Result<Self::Input<'a>> {
        self.value.read(tuple)
    }

    #[inline]
    fn add(&self, tally: &mut KeyMap<u64>, input: Self::Input<'_>) {
        input.into_iter().for_each(|value| *tally.entry(value.as_ref().into()) += 1);
    }

    fn merge(&self, tally: &mut KeyMap<u64>, other: &KeyMap<u64>) {
        other.iter().for_each(|(value, count)| *tally.entry(value.into()) += count);
    }

    fn retract(&self, tally: &mut KeyMap<u64>, part: &KeyMap<u64>) {
        for (value, count) in part.iter() {
            let left = tally.entry(value.into());
            *left -= count;
            if *left == 0 {
                tally.remove(value.into());
            }
        }
        tally.trim();
    }

    fn result(&self, tally: &KeyMap<u64>) -> Result<Value> {
        Ok(match self.wanted {
            Wanted::Count => tally.len().into(),
            Wanted::Values => {
                let mut values: Vec<_> = tally.iter().map(|(value, _)| value).collect();
                values.sort_unstable();
                Value::List(values.into_iter().collect())
            }
            Wanted::Commonest(n) => {
                let mut ranked: Vec<_> =
                    tally.iter().map(|(value, &count)| (Reverse(count), value)).collect();
                if n < ranked.len() {
                    ranked.select_nth_unstable(n);
                    ranked.truncate(n);
                }
                ranked.sort_unstable();
                Value::List(
                    ranked
                        .into_iter()
                        .map(|(count, value)| vec![value.into(), Value::from(count.0)])
                        .collect(),
                )
            }
        })
    }
}

#[derive(Clone)]
struct Percentile {
    value: Operand,
    fraction: f64,
    /// Of each number's 52 bits of mantissa.
    dropped_bits: u32,
}

/// Makes the bits of a float compare as the float does. It is its own inverse.
fn ordered(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

impl Aggregate for Percentile {
    type Input<'a> = Option<f64>;
    /// How often each number occurs, by its ordered bits, and how many there are in all.
    type State = (BTreeMap<i64, u64>, u64);

    const RETRACTS: bool = true;

    fn fit(&self, input: &Schema) -> Result<Option<Kind>> {
        let fraction = self.fraction;
        ensure!(
            (0.0..=1.0).contains(&fraction),
            "a percentile is from 0 to 1, such as 0.99, and not {fraction}"
        );
        self.value.fit_as_number(input).map(|_| Some(Kind::Float))
    }

    #[inline]
    fn read(&self, tuple: Tuple<'_>, _: Place) -> Result<Option<f64>> {
        Ok(self
            .value
            .number(tuple)?
            .map(|number| number.to_float())
            .filter(|number| !number.is_nan()))
    }

    #[inline]
    fn add(&self, (tally, total): &mut Self::State, input: Option<f64>) {
        if let Some(number) = input {
            let step = 1 << self.dropped_bits;
            *tally
                .entry(ordered(((number + 0.0).to_bits() as i64 + step / 2) & -step))
                .or_default() += 1;
            *total += 1;
        }
    }

    fn merge(&self, (tally, total): &mut Self::State, other: &Self::State) {
        other.0.iter().for_each(|(&number, count)| *tally.entry(number).or_default() += count);
        *total += other.1;
    }

    fn retract(&self, (tally, total): &mut Self::State, part: &Self::State) {
        for (&number, count) in &part.0 {
            let left = tally.entry(number).or_default();
            *left -= count;
            if *left == 0 {
                tally.remove(&number);
            }
        }
        *total -= part.1;
    }

    fn result(&self, (tally, total): &Self::State) -> Result<Value> {
        let Some(last) = total.checked_sub(1) else { return Ok(Value::Null) };
        let rank = self.fraction * last as f64;
        // From the nearer end, which for the usual percentiles is very near.
        let at = |rank: u64| {
            if rank > last / 2 {
                nth(tally.iter().rev(), last - rank)
            } else {
                nth(tally.iter(), rank)
            }
        };
        let below = at(rank as u64);
        let above = if rank.fract() == 0.0 { below } else { at(rank as u64 + 1) };
        Ok(Value::Float(match above - below {
            _ if below == above => below,
            gap if gap.is_finite() => below + gap * rank.fract(),
            _ => below * (1.0 - rank.fract()) + above * rank.fract(),
        }))
    }
}

fn nth<'a>(mut tally: impl Iterator<Item = (&'a i64, &'a u64)>, rank: u64) -> f64 {
    let mut passed = 0;
    let found = tally.find(|&(_, count)| {
        passed += count;
        passed > rank
    });
    f64::from_bits(ordered(*found.expect("the rank is below the total").0) as u64)
}
