//! Random-looking numbers that cost two multiplications and need no state.

/// A different number for each `index`. The high bits are the best mixed.
#[inline]
pub(crate) fn scramble(index: u64) -> u64 {
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    // One multiplication leaves a pattern that a branch predictor can learn.
    let spread = index.wrapping_mul(GOLDEN_RATIO);
    (spread ^ (spread >> 32)).wrapping_mul(GOLDEN_RATIO)
}

/// One of `0..choices` for each `index`, all equally likely.
#[inline]
pub(crate) fn pick(index: u64, choices: u32) -> u64 {
    ((scramble(index) >> 32) * u64::from(choices)) >> 32
}

/// The id of thing `number`, below 2^63. Ids are too sparse to index an array, and odd and even in
/// turn, so that a peer can route by them without hashing.
#[inline]
pub(crate) fn sparse_id(number: u64) -> i64 {
    const ODD: u64 = 0x2545_f491_4f6c_dd1d;
    (number.wrapping_mul(ODD) & (u64::MAX >> 1)) as i64
}
