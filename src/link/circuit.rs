//! Tells when a feedback loop has run empty.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::Door;

/// Counts the rings that still lead into a loop, and the batches inside it.
///
/// A batch counts from its first row until its last row has been executed. By then the batches that
/// it caused are counted, so the count reaches zero only when nothing is left.
pub(crate) struct Circuit {
    outstanding: AtomicUsize,
    drained: AtomicBool,
    members: Vec<Arc<Door>>,
}

impl Circuit {
    /// It starts at one, which the caller takes off with `leave` once every entry is counted.
    pub(crate) fn new(members: Vec<Arc<Door>>) -> Self {
        Self { outstanding: AtomicUsize::new(1), drained: AtomicBool::new(false), members }
    }

    pub(crate) fn enter(&self) {
        self.outstanding.fetch_add(1, Ordering::AcqRel);
    }

    pub(crate) fn leave(&self) {
        if self.outstanding.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.drained.store(true, Ordering::Release);
            self.members.iter().for_each(|door| door.knock());
        }
    }

    pub(super) fn is_drained(&self) -> bool {
        self.drained.load(Ordering::Acquire)
    }
}
