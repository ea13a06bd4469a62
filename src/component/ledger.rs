//! A bolt task's reports to the spout tasks whose tuples it handles.
//!
//! Every batch has a random weight. A tree's sum gains that weight for each of its rows that is put
//! into the batch, and loses it when the row is acked, in the same report that adds the row's
//! children. Children are always in later batches, so the sum is zero only when the tree is complete.

use std::hint::select_unpredictable;

use crate::link::Lanes;
use crate::tuple::{RootId, Roots, SegmentId, TaskId, Value};

/// What a report says. Its second word is given with each.
#[derive(Clone, Copy)]
pub(super) enum Report {
    /// The change to the tree's sum.
    Settle,
    /// A bolt keeps an anchor. Nanoseconds within which it may release it with no more input.
    Hold,
    /// The same, for an anchor that holds the watermark back.
    HoldTime,
    /// One if the anchor held the watermark back, plus two if its nanoseconds were not zero.
    Release,
    /// The index of the cause among the batch's shared values.
    Fail,
}

impl Report {
    #[inline(always)]
    fn word(self, root: RootId) -> u64 {
        (self as u64) << 32 | u64::from(root.slot())
    }

    /// The kind and the slot in a report's first word.
    #[inline(always)]
    pub(super) fn parse(word: u64) -> (Self, u32) {
        let kind = match word >> 32 {
            0 => Self::Settle,
            1 => Self::Hold,
            2 => Self::HoldTime,
            3 => Self::Release,
            _ => Self::Fail,
        };
        (kind, word as u32)
    }
}

pub(crate) struct Ledger {
    /// Changes that have not been sent, up to and including `last`. Neighbouring rows often share
    /// a root, and then share an entry.
    changes: Box<[(RootId, u64); 256]>,
    last: u8,
    /// By task id: the lane to that spout task.
    lane_of: Box<[u32]>,
}

impl Ledger {
    pub(crate) fn new(lanes: &[(TaskId, usize)]) -> Self {
        let mut lane_of =
            vec![u32::MAX; lanes.iter().map(|(task, _)| task.0 as usize + 1).max().unwrap_or(0)];
        lanes.iter().for_each(|&(task, lane)| lane_of[task.0 as usize] = lane as u32);
        Self { changes: Box::new([(RootId::NONE, 0); 256]), last: 0, lane_of: lane_of.into() }
    }

    #[inline(always)]
    pub(super) fn settle(&mut self, roots: &Roots, change: u64, lanes: &mut Lanes) {
        if roots.id.is_set() || self.last == u8::MAX {
            return self.tell(roots, Report::Settle, change, lanes);
        }
        // Without a branch, since whether two rows share a root cannot be predicted.
        let (root, sum) = self.changes[usize::from(self.last)];
        let same = root == roots.id;
        self.last += u8::from(!same);
        self.changes[usize::from(self.last)] =
            (roots.id, select_unpredictable(same, sum, 0).wrapping_add(change));
    }

    #[inline(always)]
    pub(super) fn flush(&mut self, lanes: &mut Lanes) {
        // The first entry is for no root, so that there is always one to compare with.
        for &(root, change) in &self.changes[1..usize::from(std::mem::take(&mut self.last)) + 1] {
            if root != RootId::NONE {
                lanes.push(
                    self.lane(root),
                    SegmentId::REPORTS,
                    [Report::Settle.word(root), change],
                );
            }
        }
    }

    /// Sends a report to each of `roots`, after every change so far.
    #[inline(never)]
    pub(super) fn tell(&mut self, roots: &Roots, report: Report, word: u64, lanes: &mut Lanes) {
        self.flush(lanes);
        for &root in roots.ids() {
            lanes.push(self.lane(root), SegmentId::REPORTS, [report.word(root), word]);
        }
    }

    #[cold]
    pub(super) fn fail(&mut self, roots: &Roots, component: &str, cause: &str, lanes: &mut Lanes) {
        let cause = Value::from(format!("`{component}` failed it: {cause}"));
        self.flush(lanes);
        for &root in roots.ids() {
            let batch = &mut lanes.prepare(self.lane(root), SegmentId::REPORTS, 2).batch;
            let cause = batch.heap.keep(cause.clone());
            assert!(batch.try_push(SegmentId::REPORTS, [Report::Fail.word(root), cause]));
        }
    }

    #[inline(always)]
    fn lane(&self, root: RootId) -> usize {
        self.lane_of[root.task() as usize] as usize
    }
}
