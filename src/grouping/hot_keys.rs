//! Finds the keys that are too frequent for one task, and spreads those over all the tasks.
//!
//! That is W-Choices, of Nasir and others, "When Two Choices Are Not Enough". They give every other
//! key two tasks. Here it has one, and the hot keys fill the gaps that this leaves.

use crate::tuple::{mix, spread};

/// A key is hot from this fraction of one task's fair share: a tenth.
const HOT_PER_TASK: u32 = 10;
/// A key is not hot on less evidence, as at the start of a run.
const LEAST_COUNT: u32 = 32;
/// All counts are halved when a key that is just hot would have this one.
const HALVE_AT_COUNT: u32 = 128;
/// With these, a count is too low by at most a quarter of what makes a key hot, on average.
const BUCKETS_PER_TASK: usize = 8;
const WAYS: usize = 4;

/// One emitting task's view of one subscription. Its size follows the tasks, and not the keys.
pub(crate) struct HotKeys {
    buckets: Box<[Bucket]>,
    /// The tuples that the counts are out of.
    seen: u32,
    /// By task, and halved with the counts.
    sent: Box<[u32]>,
    /// The least used task of those that have been looked at.
    least: usize,
    /// The one to look at next.
    next: usize,
}

impl HotKeys {
    pub(crate) fn new(first: usize, tasks: usize) -> Self {
        Self {
            buckets: vec![Bucket::default(); tasks * BUCKETS_PER_TASK].into(),
            seen: 0,
            sent: vec![0; tasks].into(),
            least: first,
            next: first,
        }
    }

    /// The index of the task for a tuple whose key has `hash`.
    #[inline(never)]
    pub(super) fn pick(&mut self, hash: u64) -> usize {
        let tasks = self.sent.len();
        let most_hot = tasks as u32 * HOT_PER_TASK;
        if self.seen == most_hot * HALVE_AT_COUNT {
            self.forget();
        }
        self.seen += 1;
        let mixed = mix(hash);
        let count = self.buckets[spread(mixed, tasks * BUCKETS_PER_TASK)].count(mixed as u32);
        let is_hot =
            count >= LEAST_COUNT && u64::from(count) * u64::from(most_hot) >= self.seen.into();
        let task = if is_hot { self.little_used() } else { spread(hash, tasks) };
        self.sent[task] += 1;
        task
    }

    /// Looks at one more task for each tuple, so the cost does not grow with their number.
    #[inline]
    fn little_used(&mut self) -> usize {
        let is_less = self.sent[self.next] < self.sent[self.least];
        self.least = std::hint::select_unpredictable(is_less, self.next, self.least);
        self.next = if self.next + 1 == self.sent.len() { 0 } else { self.next + 1 };
        self.least
    }

    #[cold]
    fn forget(&mut self) {
        let counts = self.buckets.iter_mut().flat_map(|bucket| &mut bucket.counts);
        counts.chain(&mut self.sent).chain([&mut self.seen]).for_each(|count| *count /= 2);
    }
}

/// A Misra-Gries summary of the keys that fall in it. It never counts a key too high.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Bucket {
    marks: [u32; WAYS],
    counts: [u32; WAYS],
}

impl Bucket {
    /// Counts a tuple of the key with `mark`, and returns that key's count.
    #[inline]
    fn count(&mut self, mark: u32) -> u32 {
        // As masks, since which way matches cannot be predicted.
        let ways_with = |values: [u32; WAYS], wanted: u32| {
            (0..WAYS).fold(0_u32, |ways, way| ways | u32::from(values[way] == wanted) << way)
        };
        let ways = ways_with(self.marks, mark) | ways_with(self.counts, 0) << WAYS;
        if ways == 0 {
            self.counts = self.counts.map(|count| count - 1);
            return 0;
        }
        let way = ways.trailing_zeros() as usize % WAYS;
        self.marks[way] = mark;
        self.counts[way] += 1;
        self.counts[way]
    }
}
