//! Where a tuple came from, which orders tuples of equal time.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

/// Where in its source a tuple, or the tuple that it was made from, stood.
///
/// Origins order by spout, then partition, then position. On the way to a bolt that [needs
/// them](crate::Declaration::needs_origins), the tuples that were made from one then order as they
/// were emitted. [`Context::locate`] puts one in words.
///
/// [`Context::locate`]: crate::Context::locate
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Origin {
    word: NonZeroU64,
    descent: u64,
}

impl Origin {
    const POSITION_BITS: u32 = 42;
    const PARTITION_BITS: u32 = 14;
    /// How many spouts one topology can have.
    pub(crate) const SPOUTS: usize = 255;
    /// How many partitions one spout can have.
    pub const PARTITIONS: usize = 1 << Self::PARTITION_BITS;

    /// The bits that stand for a partition, to which [`Self::word`] adds a position.
    #[inline]
    pub(crate) fn base(spout: usize, partition: usize) -> u64 {
        ((spout as u64 + 1) << Self::PARTITION_BITS | partition as u64) << Self::POSITION_BITS
    }

    #[inline]
    pub(crate) fn word(base: u64, position: u64) -> u64 {
        base | position & ((1 << Self::POSITION_BITS) - 1)
    }

    /// The word for `position` in the partition of `word`.
    #[inline]
    pub(crate) fn moved(position: u64, word: u64) -> u64 {
        Self::word(word >> Self::POSITION_BITS << Self::POSITION_BITS, position)
    }

    #[inline]
    pub(crate) fn to_words(origin: Option<Self>) -> (u64, u64) {
        origin.map_or((0, 0), |origin| (origin.word.get(), origin.descent))
    }

    #[inline]
    pub(super) fn from_words(word: u64, descent: u64) -> Option<Self> {
        Some(Self { word: word.try_into().ok()?, descent })
    }

    #[inline]
    pub(crate) fn from_word(word: u64) -> Option<Self> {
        Self::from_words(word, 0)
    }

    pub(crate) fn spout(self) -> usize {
        (self.word.get() >> (Self::POSITION_BITS + Self::PARTITION_BITS)) as usize - 1
    }

    /// The partition of the source, such as one of several files.
    #[inline]
    pub fn partition(self) -> usize {
        (self.word.get() >> Self::POSITION_BITS) as usize % Self::PARTITIONS
    }

    /// The position in that partition, such as a line number. Its lowest 42 bits are kept.
    pub fn position(self) -> u64 {
        Self::word(0, self.word.get())
    }
}

/// Which of its parent's emits a tuple was, and its parent in turn, back to the spout.
///
/// Each bolt on the way appends a code to a word, from the top bit down, and a set bit marks the
/// end. No code begins another and later emits have greater ones, so words order as emits did. A
/// first emit takes one bit, and a thousandth twenty. What finds no room is cut off, and ties.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Descent {
    inherited: u64,
    /// How many emits there have been for the tuple, with the present one.
    pub(crate) emits: u32,
}

impl Descent {
    #[inline(always)]
    pub(super) fn inherit(word: u64) -> Self {
        Self { inherited: word, emits: 0 }
    }

    #[inline(always)]
    pub(crate) fn count(&mut self) {
        self.emits = self.emits.wrapping_add(1);
    }

    /// The word of the present emit.
    #[inline(never)]
    pub(super) fn word(self) -> u64 {
        let Some(earlier) = self.emits.checked_sub(1) else { return self.inherited };
        let parent = if self.inherited == 0 { 1 << 63 } else { self.inherited };
        // The number of digits in unary, a zero, and the digits after the first.
        let (code, length) = earlier.checked_ilog2().map_or((0, 1), |log| {
            let unary = (2_u64 << log) - 1;
            (unary << (log + 1) | u64::from(earlier) ^ 1 << log, 2 * log + 2)
        });
        let room = parent.trailing_zeros();
        let kept = length.min(room);
        let code = code.unbounded_shr(length - kept);
        parent ^ 1 << room | (code << 1 | 1) << (room - kept)
    }
}

#[cfg(test)]
mod tests {
    use super::Descent;

    fn word(path: &[u32]) -> u64 {
        path.iter().fold(0, |inherited, &emits| Descent { inherited, emits }.word())
    }

    #[test]
    fn words_order_as_paths_do() {
        let numbers = [1, 2, 3, 4, 5, 8, 9, 1_000, 1_001];
        let paths = numbers.iter().flat_map(|&first| {
            numbers
                .iter()
                .flat_map(move |&second| numbers.map(|third| word(&[first, second, third])))
        });
        assert!(paths.is_sorted_by(|one, next| one < next));
    }

    #[test]
    fn a_path_that_is_too_long_ties_and_never_goes_back() {
        let last = [1, 2, 3, 100, 101, 70_000, u32::MAX].map(|emits| word(&[1 << 28, emits, 7]));
        assert!(last.is_sorted() && last[0] < last[1] && last[5] == last[6], "{last:x?}");
    }
}
