//! Holds a task's watermark back for tuples that may still be sent on.

use std::collections::VecDeque;

use crate::tuple::Timestamp;

/// The watermark at which a tuple was taken in hand. It is no older than that, unless it is late.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mark(Timestamp);

impl Mark {
    /// Holds nothing back.
    pub(super) const NONE: Self = Self(Timestamp::MAX);
}

impl Default for Mark {
    fn default() -> Self {
        Self::NONE
    }
}

pub(crate) struct Marks {
    /// The watermark, were nothing held.
    time: Timestamp,
    /// How many hold each mark, oldest first.
    held: VecDeque<(Timestamp, usize)>,
}

impl Marks {
    pub(super) fn new() -> Self {
        Self { time: Timestamp::MIN, held: VecDeque::new() }
    }

    #[inline]
    pub(crate) fn advance(&mut self, time: Timestamp) {
        self.time = self.time.max(time);
    }

    /// Whether a new mark would keep a tuple of `time` from being late.
    pub(super) fn would_cover(&self, time: Timestamp) -> bool {
        time >= self.time
    }

    #[inline]
    pub(super) fn watermark(&self) -> Timestamp {
        self.held.front().map_or(self.time, |oldest| oldest.0)
    }

    #[inline]
    pub(super) fn take(&mut self) -> Mark {
        match self.held.back_mut() {
            Some((time, holders)) if *time == self.time => *holders += 1,
            _ => self.held.push_back((self.time, 1)),
        }
        Mark(self.time)
    }

    #[inline]
    pub(super) fn release(&mut self, mark: Mark) {
        if mark != Mark::NONE {
            self.count_down(mark.0);
        }
    }

    fn count_down(&mut self, time: Timestamp) {
        let index = if self.held[0].0 == time {
            0
        } else {
            self.held.partition_point(|held| held.0 < time)
        };
        self.held[index].1 -= 1;
        if self.held[index].1 == 0 {
            self.held.remove(index);
        }
    }
}
