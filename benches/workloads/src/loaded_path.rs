//! The loaded path: a host thread on the first core pushes paced records and polls the results.
//! On the second core each value passes through [`normalise`], [`price`] and [`score`].

use crate::Digest;
use crate::latency::Load;

const RECORDS_PER_SECOND: i64 = 1_000_000;

/// The offered load: one second of records at scale 1.
pub fn load(scale: f64) -> Load {
    Load::new(RECORDS_PER_SECOND, scale)
}

/// The first stage.
#[inline]
pub fn normalise(value: i64) -> i64 {
    value ^ (value >> 7)
}

/// The second stage.
#[inline]
pub fn price(value: i64) -> i64 {
    value.wrapping_mul(10_007).wrapping_add(25)
}

/// The third stage.
#[inline]
pub fn score(value: i64) -> i64 {
    value.rotate_left(13)
}

/// The right answer: every value passes through the three stages and arrives in order.
pub fn reference(scale: f64) -> Digest {
    load(scale).reference(|value| score(price(normalise(value))))
}
