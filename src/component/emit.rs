use std::mem::replace;

use super::{Anchor, Emitter, Target};
use crate::tuple::{Carried, Lineage, Origin, Roots, Row, Stamp, TaskId, Timestamp};

/// One emit of a bolt, in the making. Its options combine, and [`emit`](Self::emit) ends it.
#[must_use = "nothing is sent until `emit` is called"]
pub struct Emit<'e> {
    pub(super) out: &'e mut Emitter,
    pub(super) target: Target,
    /// `None` for that of the tuple in hand.
    pub(super) lineage: Option<Lineage>,
    pub(super) time: Option<Timestamp>,
    pub(super) origin: Option<Option<Origin>>,
}

impl Emit<'_> {
    /// See [`Emitter::stream`].
    #[inline]
    pub fn stream(mut self, name: &str) -> Self {
        self.target.stream = self.out.outbox.find_stream(name);
        self
    }

    /// See [`Emitter::direct`].
    #[inline]
    pub fn direct(mut self, task: TaskId) -> Self {
        self.target.direct = Some(task);
        self
    }

    /// See [`Emitter::anchored`]. The new tuple takes the origin and the time of the first anchor.
    pub fn anchored<'a>(mut self, anchors: impl IntoIterator<Item = &'a Anchor>) -> Self {
        self.lineage = Some(self.out.lineage_of(anchors));
        self
    }

    /// See [`Emitter::unanchored`].
    #[inline]
    pub fn unanchored(mut self) -> Self {
        let in_hand = &mut self.out.outbox.dispatch.lineage;
        self.lineage = Some(Lineage { roots: Roots::default(), ..*in_hand });
        in_hand.descent.count();
        self
    }

    /// See [`Emitter::at`].
    #[inline]
    pub fn at(mut self, time: Timestamp) -> Self {
        self.time = Some(time);
        self
    }

    /// Gives the new tuple this origin, as for one that is made from a tuple that was kept.
    #[inline]
    pub fn origin(mut self, origin: Option<Origin>) -> Self {
        self.origin = Some(origin);
        self
    }

    /// Sends `row`.
    #[inline(always)]
    pub fn emit(self, row: impl Row) {
        let Self { out, target, lineage, time, origin } = self;
        let has_own_lineage = lineage.is_some();
        if let Some(lineage) = lineage {
            out.suspend(lineage);
        }
        if time.is_some() {
            out.outbox.carry(Carried::TIME);
        }
        let inherited = &mut out.outbox.dispatch.lineage;
        let time = time.map(|time| replace(&mut inherited.time, Stamp::of(time)));
        let origin = origin.map(|origin| inherited.replace_origin(origin));
        out.outbox.emit(target, row);
        let inherited = &mut out.outbox.dispatch.lineage;
        inherited.time = time.unwrap_or(inherited.time);
        (inherited.origin, inherited.descent) =
            origin.unwrap_or((inherited.origin, inherited.descent));
        if has_own_lineage {
            out.resume();
        }
    }
}
