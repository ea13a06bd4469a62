use std::fmt::{self, Display};
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use crossbeam_queue::SegQueue;

use super::Emitter;
use super::marks::Mark;
use crate::link::Door;
use crate::tuple::{Lineage, RootId, Timestamp};

/// Keeps a tuple's tree open after `execute` has returned. [`Emitter::hold`] makes one.
///
/// Ack or fail it with the emitter of the task that made it. Dropping it, on any thread, fails the
/// tuple at once. A held tuple never times out, and does not count against `max_pending`. One that
/// is still held after the bolt's `finish` is failed.
///
/// A held tuple also holds event time back, so that what is emitted for it is not late. That is
/// not so in a bolt that follows watermarks itself.
#[must_use = "dropping an anchor fails its tuple"]
pub struct Anchor {
    pub(super) lineage: Lineage,
    /// How many emits it has been the first anchor of, and those before it was held.
    pub(super) emits: AtomicU32,
    pub(super) terms: Terms,
    /// `None` once the anchor is settled.
    pub(super) home: Option<Arc<Returns>>,
    /// If the tuple's process latency is sampled: when `execute` began, and the sample's weight.
    pub(super) sample: Option<(Timestamp, u32)>,
}

/// What an anchor holds up besides its tree.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    pub(super) mark: Mark,
    /// Whether a spout at its end waits for it.
    pub(super) is_patient: bool,
}

impl Terms {
    /// The second word of its release.
    pub(super) fn word(self) -> u64 {
        u64::from(self.mark != Mark::NONE) | u64::from(self.is_patient) << 1
    }
}

/// Anchors that ended away from their task's emitter. The task reports them in order with the rest.
pub(super) struct Returns {
    /// Each with the cause of its failure, if it failed.
    pub(super) queue: SegQueue<(Lineage, Terms, Option<String>)>,
    pub(super) door: Arc<Door>,
}

impl Anchor {
    /// The tuple has been handled.
    #[inline]
    pub fn ack(self, out: &mut Emitter) {
        out.release(self, None);
    }

    /// The tuple could not be handled, and its spout should replay it. If it is untracked there is
    /// nothing to replay, so it is set aside, with its origin but without its values.
    pub fn fail(self, cause: impl Display, out: &mut Emitter) {
        out.release(self, Some(cause.to_string()));
    }

    /// Whether the tuple is in a tree, so that a spout hears of its outcome.
    pub fn is_tracked(&self) -> bool {
        self.lineage.roots.id != RootId::NONE
    }

    pub(super) fn send_home(&mut self, failure: Option<String>) {
        if let Some(home) = self.home.take() {
            home.queue.push((std::mem::take(&mut self.lineage), self.terms, failure));
            home.door.knock();
        }
    }
}

impl Drop for Anchor {
    #[inline]
    fn drop(&mut self) {
        if self.home.is_some() {
            self.send_home(Some(
                "its anchor was dropped without an ack, or outlived `finish`".to_owned(),
            ));
        }
    }
}

impl fmt::Debug for Anchor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Anchor").field("roots", &self.lineage.roots.ids().len()).finish()
    }
}
