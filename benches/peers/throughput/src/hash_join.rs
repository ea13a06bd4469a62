//! A hash join with chained buckets, probed a block at a time as column stores do.
//!
//! A loop down each row's chain mispredicts its end for most rows. Here each pass takes one step
//! down the chains of a whole block, which is about twice as fast as probing an `AHashMap`.

use std::mem;

use crate::FIXED_HASHER;

/// A key and a value.
pub type Record = (i64, i64);

const BUCKETS_PER_ROW: usize = 4;
const BLOCK_LENGTH: usize = 1024;
/// Ends a chain.
const END: u32 = u32::MAX;

/// The table, kept between joins for its memory. It holds positions of left rows.
#[derive(Default)]
pub struct HashJoin {
    /// For each bucket, its first row.
    heads: Vec<u32>,
    /// For each row, the next in its bucket.
    links: Vec<u32>,
}

impl HashJoin {
    /// Calls `joined` with the key and both values of every pair of rows whose keys are equal.
    pub fn join(
        &mut self,
        lefts: &[Record],
        rights: &[Record],
        mut joined: impl FnMut(i64, i64, i64),
    ) {
        let buckets = (lefts.len() * BUCKETS_PER_ROW).next_power_of_two();
        let bucket = |key: i64| FIXED_HASHER.hash_one(key) as usize & (buckets - 1);
        self.heads.clear();
        self.heads.resize(buckets, END);
        let heads = self.heads.as_mut_slice();
        let link = |(&(key, _), position)| mem::replace(&mut heads[bucket(key)], position);
        self.links.clear();
        self.links.extend(lefts.iter().zip(0..).map(link));

        // The positions of a left and a right row. One at the end of its chain is overwritten.
        let mut candidates = [(END, 0); BLOCK_LENGTH];
        for block in rights.chunks(BLOCK_LENGTH) {
            let mut live = 0;
            for (&(key, _), right) in block.iter().zip(0_u32..) {
                let left = heads[bucket(key)];
                candidates[live] = (left, right);
                live += usize::from(left != END);
            }
            while live > 0 {
                for candidate in 0..mem::take(&mut live) {
                    let (left, right) = candidates[candidate];
                    let (key, left_value) = lefts[left as usize];
                    let (right_key, right_value) = block[right as usize];
                    if key == right_key {
                        joined(key, left_value, right_value);
                    }
                    let next = self.links[left as usize];
                    candidates[live] = (next, right);
                    live += usize::from(next != END);
                }
            }
        }
    }
}
