use std::fmt::Display;

use anyhow::anyhow;

use super::{SpoutEmitter, Target};
use crate::tuple::{Origin, Row, Stamp, TaskId, Value};

/// One emit of a spout, in the making. Its options combine, and [`emit`](Self::emit) ends it.
#[must_use = "nothing is sent until `emit` is called"]
pub struct SpoutEmit<'e> {
    pub(super) out: &'e mut SpoutEmitter,
    pub(super) target: Target,
    pub(super) id: Option<u64>,
    pub(super) reliable: bool,
    pub(super) origin: u64,
}

impl SpoutEmit<'_> {
    /// See [`SpoutEmitter::reliable`].
    #[inline(always)]
    pub fn reliable(mut self) -> Self {
        self.reliable = self.out.trees.tracking.enabled;
        self
    }

    /// See [`SpoutEmitter::id`].
    #[inline(always)]
    pub fn id(mut self, id: u64) -> Self {
        self.id = Some(id);
        self
    }

    /// See [`SpoutEmitter::stream`].
    #[inline]
    pub fn stream(mut self, name: &str) -> Self {
        self.target.stream = self.out.outbox.find_stream(name);
        self
    }

    /// See [`SpoutEmitter::direct`].
    #[inline]
    pub fn direct(mut self, task: TaskId) -> Self {
        self.target.direct = Some(task);
        self
    }

    /// See [`SpoutEmitter::origin`].
    #[inline(always)]
    pub fn origin(mut self, partition: usize, position: u64) -> Self {
        if partition < Origin::PARTITIONS {
            self.origin = Origin::word(Origin::base(self.out.spout_number, partition), position);
        } else {
            let limit = Origin::PARTITIONS;
            self.out
                .outbox
                .dispatch
                .fail(anyhow!("partition {partition} is past the limit of {limit} for a spout"));
        }
        self
    }

    /// Sends `row`.
    #[inline(always)]
    pub fn emit(self, row: impl Row) {
        let Self { out, target, id, reliable, origin } = self;
        let slot = (reliable || id.is_some()).then(|| out.trees.plant(id));
        let (origin, partition) =
            out.timeline.as_mut().map_or((origin, 0), |timeline| timeline.place(origin));
        out.pick_up(slot, origin);
        let SpoutEmitter { outbox, trees, timeline, .. } = out;
        let mut is_refused = false;
        outbox.emit_if(
            target,
            row,
            #[inline(always)]
            |row, lineage| {
                if let Some(timeline) = timeline {
                    let field = timeline.field(target.stream);
                    let time =
                        timeline.admit_quickly(row.packed(), field, partition).or_else(|| {
                            let time = timeline.admit(
                                row.spill().packed(),
                                field,
                                partition,
                                id,
                                trees.marks.watermark(),
                            );
                            is_refused = timeline.refusal.is_some();
                            time
                        });
                    lineage.time = time.map_or(Stamp::NONE, Stamp::of);
                    if let Some(slot) = slot.filter(|_| time.is_some()) {
                        trees.hold_time(slot);
                    }
                }
                if let Some(slot) = slot.filter(|_| reliable && !is_refused) {
                    trees.keep(slot, row.packed(), target, lineage);
                }
                !is_refused
            },
        );
        if is_refused {
            out.set_refused_aside(target.stream);
        }
        out.put_down();
        if slot.is_some() && out.trees.is_full() {
            out.context().pulse.interrupt();
            // A call that goes on regardless must not keep every tree that it has finished.
            out.apply_reports();
        }
    }

    /// See [`SpoutEmitter::set_aside`]. With an id, the spout gets its ack when the bolts that
    /// read the dead letter have handled it.
    pub fn set_aside(self, cause: impl Display, record: impl Into<Value>) {
        let slot = self.id.map(|id| self.out.trees.plant(Some(id)));
        self.out.pick_up(slot, self.origin);
        self.out
            .outbox
            .set_aside(&cause.to_string(), [("record", record.into())].into_iter().collect());
        self.out.put_down();
    }
}
