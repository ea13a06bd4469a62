//! The keyed sum: records of three integers cross a keyed exchange and are summed by key.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::scramble::scramble;
use crate::{Digest, Report, share};

const KEY_BITS: u32 = 12;
const KEYS: usize = 1 << KEY_BITS;
const RECORDS_AT_SCALE_1: f64 = 250e6;

/// A key below 4,096 and two values.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Record {
    pub key: i64,
    pub price: i64,
    pub size: i64,
}

/// The record at `index` of the input.
#[inline]
pub fn record(index: u64) -> Record {
    let mixed = scramble(index);
    Record {
        key: (mixed >> (u64::BITS - KEY_BITS)) as i64,
        price: index as i64,
        size: i64::from(mixed as u32),
    }
}

/// The number of records to generate.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    records: u64,
}

impl Input {
    pub fn new(scale: f64) -> Self {
        Self { records: (RECORDS_AT_SCALE_1 * scale) as u64 }
    }

    /// The indexes for which source `index` of `sources` emits a [`record`].
    pub fn indexes(&self, index: usize, sources: usize) -> Range<u64> {
        share(self.records, index, sources)
    }

    /// Millions of records a second, from every summing instance's totals.
    pub fn report(&self, elapsed: Duration, sums: impl IntoIterator<Item = Sums>) -> Report {
        Report::throughput(self.records, elapsed, digest(sums))
    }

    /// The right answer, from one thread and no engine.
    pub fn reference(&self) -> Digest {
        let mut sums = Sums::default();
        (0..self.records).for_each(|index| sums.add(record(index)));
        digest([sums])
    }
}

/// The totals of one summing instance. An array, so that the exchange is what gets measured.
#[derive(Clone, Debug)]
pub struct Sums(Box<[(i64, i64); KEYS]>);

impl Default for Sums {
    fn default() -> Self {
        Self(Box::new([(0, 0); KEYS]))
    }
}

impl Sums {
    #[inline]
    pub fn add(&mut self, record: Record) {
        let (price, size) = &mut self.0[record.key as usize % KEYS];
        *price = price.wrapping_add(record.price);
        *size = size.wrapping_add(record.size);
    }
}

fn digest(sums: impl IntoIterator<Item = Sums>) -> Digest {
    let rows = sums.into_iter().flat_map(|sums| sums.0.into_iter().enumerate());
    Digest::of(rows.filter(|&(_, totals)| totals != (0, 0)))
}
