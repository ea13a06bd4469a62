//! The window join: an inner equi-join of two streams in tumbling windows of event time.
//!
//! A window has 50,000 rows a side, with keys drawn at random from 50,000. So a row has one match
//! on average: 37% have none and 26% have several. Every window uses the same keys.

use std::collections::HashMap;
use std::iter::Sum;
use std::ops::Range;
use std::time::Duration;

use crate::cores::WORKERS;
use crate::event_time::time_ms;
use crate::scramble::{pick, scramble, sparse_id};
use crate::{Digest, Report};

/// The length of a window.
pub const WINDOW_MS: i64 = 1_000;

const KEYS: u32 = 50_000;
const SOURCE_ROWS_PER_MS: u64 = KEYS as u64 / WINDOW_MS as u64 / WORKERS as u64;
/// Each side has its own sources.
const SOURCES: u64 = 2 * WORKERS as u64;
const ROWS_AT_SCALE_1: f64 = 300e6;

/// One of the two streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

/// A row of either stream. No two rows have the same value.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub key: i64,
    pub value: i64,
    pub time_ms: i64,
}

/// The row at `index` of `source`, which is below [`WORKERS`].
#[inline]
pub fn row(side: Side, source: usize, index: u64) -> Row {
    let number = index * SOURCES + 2 * source as u64 + side as u64;
    Row {
        key: sparse_id(pick(number, KEYS)),
        value: number as i64,
        time_ms: time_ms(index, SOURCE_ROWS_PER_MS),
    }
}

/// The fingerprint of some joined rows, whatever their order. Those of parts sum to the whole's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Checksum {
    rows: u64,
    hashes: u64,
}

impl Checksum {
    /// Adds the joined row of `key` and the two sides' values.
    #[inline]
    pub fn add(&mut self, key: i64, left: i64, right: i64) {
        // Not linear, or a join could pass by summing each side without making the pairs.
        let hash = scramble((key ^ left.rotate_left(32) ^ right) as u64);
        self.rows += 1;
        self.hashes = self.hashes.wrapping_add(hash);
    }
}

impl Sum for Checksum {
    fn sum<Parts: Iterator<Item = Self>>(parts: Parts) -> Self {
        parts.fold(Self::default(), |total, part| Self {
            rows: total.rows + part.rows,
            hashes: total.hashes.wrapping_add(part.hashes),
        })
    }
}

/// The number of rows to generate, in [`WORKERS`] sources a side.
#[derive(Clone, Copy, Debug)]
pub struct Input {
    rows_per_source: u64,
}

impl Input {
    pub fn new(scale: f64) -> Self {
        Self { rows_per_source: (ROWS_AT_SCALE_1 * scale) as u64 / SOURCES }
    }

    /// The indexes for which every source of both sides emits a [`row`].
    pub fn indexes(&self) -> Range<u64> {
        0..self.rows_per_source
    }

    /// Millions of input rows a second, both sides together, from checksums that cover every
    /// joined row once.
    pub fn report(&self, elapsed: Duration, parts: impl IntoIterator<Item = Checksum>) -> Report {
        Report::throughput(self.rows_per_source * SOURCES, elapsed, digest(parts))
    }

    /// The right answer, from one thread and no engine.
    pub fn reference(&self) -> Digest {
        let length = SOURCE_ROWS_PER_MS * WINDOW_MS as u64;
        let window = |first: u64| first..self.rows_per_source.min(first + length);
        digest(self.indexes().step_by(length as usize).map(window).map(join))
    }
}

/// Joins the rows at `indexes` of every source, which are those of one window.
fn join(indexes: Range<u64>) -> Checksum {
    let mut lefts: HashMap<i64, Vec<i64>> = HashMap::with_capacity(KEYS as usize);
    for left in rows(Side::Left, indexes.clone()) {
        lefts.entry(left.key).or_default().push(left.value);
    }
    let mut checksum = Checksum::default();
    for right in rows(Side::Right, indexes) {
        for &left in lefts.get(&right.key).into_iter().flatten() {
            checksum.add(right.key, left, right.value);
        }
    }
    checksum
}

fn rows(side: Side, indexes: Range<u64>) -> impl Iterator<Item = Row> {
    indexes.flat_map(move |index| (0..WORKERS).map(move |source| row(side, source, index)))
}

fn digest(parts: impl IntoIterator<Item = Checksum>) -> Digest {
    Digest::of([parts.into_iter().sum::<Checksum>()])
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::event_time::START_MS;

    const FIRST_WINDOW: Range<u64> = 0..25_000;

    #[test]
    fn a_window_has_about_one_match_a_row_and_some_rows_have_none() {
        let in_window = |row: &Row| row.time_ms < START_MS + WINDOW_MS;
        assert_eq!(rows(Side::Left, 0..30_000).filter(in_window).count(), 50_000);
        assert!((49_000..51_000).contains(&join(FIRST_WINDOW).rows));

        let keys: HashSet<_> = rows(Side::Left, FIRST_WINDOW).map(|row| row.key).collect();
        let unmatched = rows(Side::Right, FIRST_WINDOW).filter(|row| !keys.contains(&row.key));
        assert!((18_000..19_000).contains(&unmatched.count()));
    }

    #[test]
    fn the_checksum_ignores_order_but_not_pairing() {
        let of = |pairs: [(i64, i64); 2]| {
            let mut checksum = Checksum::default();
            pairs.into_iter().for_each(|(left, right)| checksum.add(7, left, right));
            checksum
        };
        assert_eq!(of([(0, 1), (2, 3)]), of([(2, 3), (0, 1)]));
        assert_ne!(of([(0, 1), (2, 3)]), of([(0, 3), (2, 1)]));
        assert_ne!(of([(0, 1), (2, 3)]), of([(1, 0), (3, 2)]));
    }
}
