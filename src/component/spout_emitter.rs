use std::fmt::Display;

use super::{Context, Outbox, SpoutEmit, Target, Timeline, Trees};
use crate::link::Inbox;
use crate::tuple::{Carried, Origin, RootId, Row, TaskId, Timestamp, Value};

/// How a spout emits tuples, and asks for them to be tracked.
///
/// ```
/// use eyewall::prelude::*;
///
/// fn emit_reading(out: &mut SpoutEmitter, offset: u64, reading: f64) {
///     out.emit((reading,)); // at most once
///     out.reliable().emit((reading,)); // at least once: the engine replays it
///     out.id(offset).emit((reading,)); // the spout gets `ack(offset)` or `fail(offset)`
/// }
/// ```
///
/// An emit is never refused. One that does not match its stream's declaration fails the run.
#[repr(C)]
pub struct SpoutEmitter {
    pub(crate) outbox: Outbox,
    pub(crate) timeline: Option<Timeline>,
    pub(crate) trees: Trees,
    pub(crate) reports: Inbox,
    task: TaskId,
    pub(super) spout_number: usize,
    /// The slot of the root that is being emitted.
    emitting: Option<u32>,
}

impl SpoutEmitter {
    pub(crate) fn new(
        mut outbox: Outbox,
        trees: Trees,
        reports: Inbox,
        timeline: Option<Timeline>,
    ) -> Self {
        if timeline.is_some() {
            outbox.carry(Carried::TIME);
        }
        let context = &outbox.dispatch.context;
        let (task, spout_number) = (context.task(), context.entry().spout_number.unwrap_or(0));
        Self { outbox, timeline, trees, reports, task, spout_number, emitting: None }
    }

    /// Emits `row` on the default stream, untracked.
    #[inline(always)]
    pub fn emit(&mut self, row: impl Row) {
        match self.timeline {
            None => self.outbox.emit(Target::default(), row),
            Some(_) => self.begin().emit(row),
        }
    }

    /// Begins an emit that the engine keeps a copy of, and replays with back-off if its tree fails.
    /// After the last replay the tuple is set aside.
    #[inline(always)]
    pub fn reliable(&mut self) -> SpoutEmit<'_> {
        self.begin().reliable()
    }

    /// Begins an emit whose outcome the spout gets, as one call of `ack(id)` or `fail(id)`.
    /// Replaying it is the spout's job, unless it is also [`reliable`](Self::reliable).
    #[inline(always)]
    pub fn id(&mut self, id: u64) -> SpoutEmit<'_> {
        self.begin().id(id)
    }

    /// Begins an emit on a named stream.
    #[inline]
    pub fn stream(&mut self, name: &str) -> SpoutEmit<'_> {
        self.begin().stream(name)
    }

    /// Begins an emit to one task, on a direct stream.
    #[inline]
    pub fn direct(&mut self, task: TaskId) -> SpoutEmit<'_> {
        self.begin().direct(task)
    }

    /// Begins an emit that says where the record stood in the source. Every tuple made from it
    /// inherits that, so a dead letter can be traced. `partition` is below [`Origin::PARTITIONS`].
    #[inline(always)]
    pub fn origin(&mut self, partition: usize, position: u64) -> SpoutEmit<'_> {
        self.begin().origin(partition, position)
    }

    /// Puts a record that cannot be emitted, such as one that does not parse, on
    /// [`DEAD_LETTERS`](crate::DEAD_LETTERS).
    pub fn set_aside(&mut self, cause: impl Display, record: impl Into<Value>) {
        self.begin().set_aside(cause, record);
    }

    /// Under event time, says that this task will read `partition`, so that the watermark waits for
    /// it. Without this call, a partition counts from its first tuple.
    pub fn open_partition(&mut self, partition: usize) {
        if let Some(timeline) = self.timeline.as_mut().filter(|_| partition < Origin::PARTITIONS) {
            timeline.partitions.open(partition);
        }
    }

    /// Says that `partition` has ended, so that it holds the watermark back no longer.
    pub fn close_partition(&mut self, partition: usize) {
        self.timeline.iter_mut().for_each(|timeline| timeline.partitions.close(partition));
    }

    /// Says whether an open partition may have records that wait for their turn. While it has, its
    /// silence does not count towards `idle_after`.
    pub fn set_backlog(&mut self, partition: usize, has_one: bool) {
        self.timeline
            .iter_mut()
            .for_each(|timeline| timeline.partitions.set_backlog(partition, has_one));
    }

    /// Whether a partition is more than `max_lead` ahead of one with no backlog. Leave it unread
    /// then, or its tuples fill memory while they wait for the other.
    pub fn is_ahead(&self, partition: usize) -> bool {
        self.timeline.as_ref().is_some_and(|timeline| timeline.is_ahead(partition))
    }

    /// The newest event time of an open partition. Reading the one that is furthest behind keeps
    /// the fewest windows open.
    pub fn partition_time(&self, partition: usize) -> Option<Timestamp> {
        self.timeline.as_ref()?.partitions.newest(partition)
    }

    /// Runs `emit`, and lists the tasks that it sent a tuple to.
    pub fn receivers_of(&mut self, emit: impl FnOnce(&mut Self)) -> impl Iterator<Item = TaskId> {
        self.outbox.receivers.mark(&self.outbox.dispatch.lanes);
        emit(self);
        self.outbox.receivers.since_mark(&self.outbox.dispatch.lanes)
    }

    /// How many tuples this task has emitted, on all its streams.
    #[inline]
    pub fn emitted(&self) -> u64 {
        self.outbox.emitted()
    }

    /// This task's context.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.outbox.dispatch.context
    }

    #[inline(always)]
    fn begin(&mut self) -> SpoutEmit<'_> {
        SpoutEmit { target: Target::default(), id: None, reliable: false, origin: 0, out: self }
    }

    /// Sets the lineage for one emit.
    #[inline(always)]
    pub(super) fn pick_up(&mut self, slot: Option<u32>, origin: u64) {
        self.emitting = slot;
        if let Some(slot) = slot.filter(|_| self.trees.tracking.enabled) {
            self.outbox.carry(Carried::ROOTS);
            self.outbox.dispatch.lineage.roots.id = RootId::new(self.task.0, slot);
            self.outbox.dispatch.weight = 0;
        }
        if origin != 0 {
            self.outbox.carry(Carried::ORIGIN);
            self.outbox.dispatch.lineage.origin = origin;
        }
    }

    #[inline(always)]
    pub(super) fn put_down(&mut self) {
        let dispatch = &mut self.outbox.dispatch;
        dispatch.lineage.clear();
        if let Some(slot) = self.emitting.take() {
            self.trees.settle(slot, if self.trees.tracking.enabled { dispatch.weight } else { 0 });
        }
    }

    /// Applies the reports that have come, and says whether there were any.
    #[inline(always)]
    pub(crate) fn take_reports(&mut self) -> bool {
        self.trees.expects_reports() && self.apply_reports()
    }

    #[inline(never)]
    pub(super) fn apply_reports(&mut self) -> bool {
        let mut any = false;
        while self.reports.poll() {
            any = true;
            let segment = self.reports.segment();
            self.trees.apply(segment.words, segment.heap);
            self.reports.consume(segment.words.len(), 0);
        }
        self.reports.offer_room();
        any
    }

    /// Fails the root whose emit a panic cut short, if there is one.
    pub(crate) fn recover(&mut self, cause: &str) {
        if let Some(slot) = self.emitting {
            self.trees.fail(slot, cause);
        }
        self.put_down();
    }

    /// Emits the next replay that is due, and says whether there was one.
    pub(crate) fn replay(&mut self, now: Timestamp) -> bool {
        let Some(slot) = self.trees.take_replay(now) else { return false };
        let kept = self.trees.slots[slot as usize].kept.expect("only a kept tuple awaits a replay");
        self.pick_up(Some(slot), kept.origin);
        self.outbox.dispatch.lineage.time = kept.time;
        self.outbox.emit(kept.target, self.trees.copies.row(kept));
        self.put_down();
        true
    }

    /// Sets aside the tuples that have had their last replay.
    #[inline]
    pub(crate) fn bury_given_up(&mut self) {
        while let Some((kept, cause, id)) = self.trees.given_up.pop_front() {
            let values = self.trees.copies.row(kept).values().map(Value::from);
            let values = self.outbox.name_values(kept.target.stream, values);
            self.trees.copies.discard(kept);
            let slot = id.map(|id| self.trees.plant(Some(id)));
            self.pick_up(slot, kept.origin);
            self.outbox.set_aside(&cause, values);
            self.put_down();
        }
    }

    #[cold]
    pub(super) fn set_refused_aside(&mut self, stream: u32) {
        let Some(refusal) = self.timeline.as_mut().and_then(|timeline| timeline.refusal.take())
        else {
            return;
        };
        let values = self.outbox.name_values(stream, refusal.values.into_iter());
        if refusal.is_late {
            self.outbox.set_aside_late(&refusal.cause, values);
        } else {
            self.outbox.set_aside(&refusal.cause, values);
        }
    }

    /// Moves event time on, and says whether there is a new watermark to send.
    #[inline]
    pub(crate) fn keep_time(&mut self, is_listening: bool) -> bool {
        let Some(timeline) = self.timeline.as_mut().filter(|_| !self.outbox.is_closed()) else {
            return false;
        };
        timeline.review(is_listening, self.outbox.emitted(), &mut self.trees);
        let watermark = self.trees.marks.watermark();
        self.context().meters.watermark.set(watermark);
        self.outbox.pass_watermark(watermark)
    }

    /// Sends every tuple that has room, and says whether any had.
    #[inline]
    pub(crate) fn flush(&mut self) -> bool {
        let released = self.outbox.release_conflated();
        while let Some((roots, change)) = self.outbox.dispatch.corrections.pop() {
            self.trees.settle(roots.id.slot(), change);
        }
        self.outbox.dispatch.lanes.flush() || released
    }
}
