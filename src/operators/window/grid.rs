//! Where windows and panes begin and end, in nanoseconds or in tuples.

use std::ops::Range;

/// Its sums are wide, so that no time overflows them.
#[derive(Clone, Copy, Default)]
pub(super) struct Grid {
    pub(super) length: i128,
    pub(super) slide: i128,
    pub(super) offset: i128,
}

impl Grid {
    pub(super) fn end_at_or_before(self, point: i128) -> i128 {
        point - (point - self.offset).rem_euclid(self.slide)
    }

    pub(super) fn end_after(self, point: i128) -> i128 {
        self.end_at_or_before(point) + self.slide
    }

    /// Whether no two windows overlap, so that each is one pane.
    pub(super) fn is_disjoint(self) -> bool {
        self.length <= self.slide
    }

    /// The stretch around `point` in which no window begins or ends, and whether any covers it.
    pub(super) fn pane(self, point: i128) -> (Range<i128>, bool) {
        let end = self.end_after(point);
        let cut = end - self.length % self.slide;
        if point < cut {
            (end - self.slide..cut, self.length >= self.slide)
        } else {
            (cut..end, true)
        }
    }
}

pub(super) fn narrow(point: i128) -> i64 {
    point.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
