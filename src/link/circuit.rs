//! Tells when a feedback loop has run empty.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::Door;

/// Counts the rings that still lead into a loop, and the batches inside it.
///
/// A batch counts from its first row until its last row has been executed. By then the batches that
/// it caused are counted, so the count reaches zero only when nothing is left.
pub(crate) struct Circuit {
    outstanding: AtomicUsize,
    drained: AtomicBool,
    members: Vec<Arc<Door>>,
    /// Those of the outstanding that are rings.
    entries: AtomicUsize,
    /// The last epoch whose barrier has reached a member.
    called: AtomicU64,
    meeting: Mutex<Meeting>,
}

/// A barrier passes a loop when all its members stand still at once, with nothing between them.
#[derive(Default)]
struct Meeting {
    present: usize,
    passed: u64,
}

impl Circuit {
    /// It starts at one, which the caller takes off with `leave` once every entry is counted.
    pub(crate) fn new(members: Vec<Arc<Door>>) -> Self {
        let (drained, entries, called, meeting) = Default::default();
        Self { outstanding: AtomicUsize::new(1), drained, members, entries, called, meeting }
    }

    pub(crate) fn add_entry(&self) {
        self.entries.fetch_add(1, Ordering::AcqRel);
        self.enter();
    }

    pub(super) fn end_entry(&self) {
        self.entries.fetch_sub(1, Ordering::AcqRel);
        self.leave();
    }

    pub(super) fn call(&self, epoch: u64) {
        if self.called.fetch_max(epoch, Ordering::AcqRel) < epoch {
            self.knock_all();
        }
    }

    pub(super) fn is_called(&self, epoch: u64) -> bool {
        self.called.load(Ordering::Acquire) >= epoch
    }

    /// Says whether the barrier passes now. If not, the member must do nothing until it has left.
    pub(super) fn meet(&self, epoch: u64) -> bool {
        let mut meeting = self.meeting.lock();
        meeting.present += 1;
        let passes = meeting.present == self.members.len()
            && self.outstanding.load(Ordering::Acquire) == self.entries.load(Ordering::Acquire);
        if passes {
            *meeting = Meeting { present: 0, passed: epoch };
            self.knock_all();
        }
        passes
    }

    /// Returns false if it is too late, because the barrier has passed.
    pub(super) fn leave_meeting(&self, epoch: u64) -> bool {
        let mut meeting = self.meeting.lock();
        meeting.present -= usize::from(meeting.passed < epoch);
        meeting.passed < epoch
    }

    fn knock_all(&self) {
        self.members.iter().for_each(|door| door.knock());
    }

    pub(crate) fn enter(&self) {
        self.outstanding.fetch_add(1, Ordering::AcqRel);
    }

    pub(crate) fn leave(&self) {
        if self.outstanding.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.drained.store(true, Ordering::Release);
            self.knock_all();
        }
    }

    pub(super) fn is_drained(&self) -> bool {
        self.drained.load(Ordering::Acquire)
    }
}
