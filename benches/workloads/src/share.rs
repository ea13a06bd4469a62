//! How an input is divided among source instances.

use std::ops::Range;

/// The contiguous part of `0..total` that belongs to instance `index` of `instances`.
pub fn share(total: u64, index: usize, instances: usize) -> Range<u64> {
    let boundary = |index: usize| total * index as u64 / instances as u64;
    boundary(index)..boundary(index + 1)
}
