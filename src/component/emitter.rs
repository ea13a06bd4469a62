use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use super::anchor::Returns;
use super::marks::Marks;
use super::{Anchor, Context, Emit, Ledger, Outbox, Target};
use crate::tuple::{Carried, Lineage, Map, Origin, RootId, Row, Stamp, TaskId, Timestamp, Tuple};

/// How a bolt emits tuples and settles its input.
///
/// ```
/// use eyewall::prelude::*;
///
/// fn route(order: Tuple<'_>, out: &mut Emitter) -> Result<()> {
///     let size: i64 = order.get("size")?;
///     out.emit(order.and((size * 2,))); // the default stream
///     out.stream("audit").unanchored().emit((size,)); // a failure there replays nothing
///     Ok(())
/// }
/// ```
///
/// An emit is never refused. One that does not match its stream's declaration counts as an error
/// returned by the call that made it.
#[repr(C)]
pub struct Emitter {
    pub(crate) outbox: Outbox,
    pub(super) ledger: Ledger,
    pub(super) returns: Arc<Returns>,
    /// Why the tuple in hand has failed.
    pub(crate) failure: Option<String>,
    pub(crate) wake_at: Option<Timestamp>,
    /// Set while the call in hand is sampled, and taken by an anchor to its tuple.
    pub(crate) sample: Option<(Timestamp, u32)>,
    /// How long a spout at its end should wait for this task's anchors, if it has ticks.
    pub(super) patience: Duration,
    /// The same, if it has a waker or a timer.
    pub(super) longest_patience: Duration,
    pub(super) has_timer: bool,
    pub(crate) is_paused: bool,
    is_working: bool,
    pub(crate) marks: Marks,
    /// Whether an anchor holds event time back.
    pub(crate) holds_time: bool,
    pub(crate) input: usize,
    arrival: Option<Timestamp>,
    pub(super) anchor_roots: Vec<RootId>,
    /// The lineage and weight of the tuple in hand, during an emit with another lineage.
    suspended: Vec<(Lineage, u64)>,
}

impl Emitter {
    pub(crate) fn new(
        outbox: Outbox,
        ledger: Ledger,
        tick: Option<Duration>,
        longest_patience: Duration,
    ) -> Self {
        let door = Arc::clone(&outbox.dispatch.context.pulse.door);
        Self {
            outbox,
            ledger,
            returns: Arc::new(Returns { queue: Default::default(), door }),
            failure: None,
            wake_at: None,
            sample: None,
            patience: tick
                .map_or(Duration::ZERO, |tick| tick.saturating_mul(3).min(longest_patience)),
            longest_patience,
            has_timer: false,
            is_paused: false,
            is_working: false,
            marks: Marks::new(),
            holds_time: true,
            input: 0,
            arrival: None,
            anchor_roots: Vec::new(),
            suspended: Vec::with_capacity(2),
        }
    }

    /// Emits `row` on the default stream, anchored to the tuple in hand.
    #[inline(always)]
    pub fn emit(&mut self, row: impl Row) {
        self.outbox.emit(Target::default(), row);
    }

    /// Begins an emit on a named stream.
    #[inline]
    pub fn stream(&mut self, name: &str) -> Emit<'_> {
        self.begin().stream(name)
    }

    /// Begins an emit to one task, on a direct stream.
    #[inline]
    pub fn direct(&mut self, task: TaskId) -> Emit<'_> {
        self.begin().direct(task)
    }

    /// Begins an emit that is anchored to held tuples, and not to the one in hand.
    #[inline]
    pub fn anchored<'a>(&mut self, anchors: impl IntoIterator<Item = &'a Anchor>) -> Emit<'_> {
        self.begin().anchored(anchors)
    }

    /// Begins an emit that belongs to no tuple tree.
    #[inline]
    pub fn unanchored(&mut self) -> Emit<'_> {
        self.begin().unanchored()
    }

    /// Begins an emit with an event time of its own. Otherwise a tuple has that of the tuple in
    /// hand or of its first anchor, and else that of the watermark. At the end of input it has
    /// the newest time that any spout upstream has emitted. While there is no such time, it has
    /// the clock's.
    #[inline]
    pub fn at(&mut self, time: Timestamp) -> Emit<'_> {
        self.begin().at(time)
    }

    /// Runs `emit` as if for a tuple that was made from `anchors`, with no origin, at `time`. That
    /// is how a window emits.
    #[inline]
    pub fn on_behalf_of<'a, T>(
        &mut self,
        anchors: impl IntoIterator<Item = &'a Anchor>,
        time: Option<Timestamp>,
        emit: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let roots = self.lineage_of(anchors).roots;
        self.suspend(Lineage { roots, ..Lineage::default() });
        time.into_iter().for_each(|time| self.set_time(time));
        let result = emit(self);
        self.resume();
        result
    }

    /// Which of [`Context::inputs`] the tuple in hand came from.
    #[inline(always)]
    pub fn input(&self) -> usize {
        self.input
    }

    /// The event time that an emit would have now.
    #[inline]
    pub fn time(&self) -> Option<Timestamp> {
        self.outbox.dispatch.lineage.time.get()
    }

    /// Puts a record on [`DEAD_LETTERS`](crate::DEAD_LETTERS), with the origin of the tuple in hand.
    /// To set that tuple itself aside, return an error from `execute`.
    pub fn set_aside(&mut self, cause: impl Display, values: Map) {
        self.outbox.set_aside(&cause.to_string(), values);
    }

    /// Puts a tuple that came too late on [`LATE`](crate::LATE).
    #[cold]
    pub fn set_aside_late(&mut self, cause: impl Display, tuple: Tuple<'_>) {
        self.outbox.set_aside_late(&format!("it is late: {cause}"), tuple.to_map());
    }

    /// As an error from `execute`, for a tuple that was kept from an earlier call.
    #[cold]
    pub fn set_aside_kept(&mut self, cause: impl Display, tuple: Tuple<'_>) {
        let origin = Origin::to_words(tuple.origin()).0;
        self.with_lineage(Lineage { origin, ..Lineage::default() }, |outbox| {
            outbox.set_aside(&cause.to_string(), tuple.to_map())
        });
    }

    /// The time on the clock at which the tuple in hand arrived. The clock is read once for a
    /// short run of tuples, so this costs less than [`Context::now`].
    #[inline]
    pub fn arrival(&mut self) -> Timestamp {
        *self.arrival.get_or_insert_with(|| self.outbox.dispatch.context.now())
    }

    /// Fails the tuple in hand, so that its spout replays it. An untracked tuple is set aside.
    /// With epochs, the topology rolls back instead, from whichever hook this is called.
    pub fn fail(&mut self, cause: impl Display) {
        if self.context().has_epochs() {
            self.context().note_rejection(format_args!("failed: {cause}"));
            self.outbox.tell_claimant(&cause.to_string());
            return;
        }
        self.failure = Some(cause.to_string());
        self.context().pulse.interrupt();
    }

    /// Shows that a long call is getting on, so that its time starts again for `message_timeout`.
    /// It also sends on what the call has emitted so far.
    pub fn reset_timeout(&mut self) {
        self.context().pulse.beats.add(1);
        self.flush();
    }

    /// Asks for a call of [`Bolt::wake`](crate::Bolt::wake) at `time`. Only the earliest request
    /// is kept, and the call clears it.
    pub fn wake_at(&mut self, time: Timestamp) {
        self.has_timer = true;
        self.wake_at = Some(self.wake_at.map_or(time, |known| known.min(time)));
    }

    /// Takes no more input until the next call of [`Bolt::wake`](crate::Bolt::wake), which the bolt
    /// must have arranged. So a bolt that hands its work to others can push back without blocking.
    pub fn pause_input(&mut self) {
        self.is_paused = true;
        self.context().pulse.interrupt();
    }

    /// Says whether tuples that were executed here are still being worked on elsewhere. While they
    /// are, a feedback loop through this bolt has not run empty.
    pub fn set_working(&mut self, is_working: bool) {
        if std::mem::replace(&mut self.is_working, is_working) != is_working
            && let Some(circuit) =
                self.outbox.dispatch.lanes.lanes.iter().find_map(|lane| lane.circuit.as_ref())
        {
            if is_working { circuit.enter() } else { circuit.leave() }
        }
    }

    /// Runs `emit`, and lists the tasks that it sent a tuple to.
    pub fn receivers_of(&mut self, emit: impl FnOnce(&mut Self)) -> impl Iterator<Item = TaskId> {
        self.outbox.receivers.mark(&self.outbox.dispatch.lanes);
        emit(self);
        self.outbox.receivers.since_mark(&self.outbox.dispatch.lanes)
    }

    /// This task's context.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.outbox.dispatch.context
    }

    #[inline(always)]
    fn begin(&mut self) -> Emit<'_> {
        Emit { target: Target::default(), lineage: None, time: None, origin: None, out: self }
    }

    #[inline(always)]
    pub(super) fn inherit(&mut self, tuple: Tuple<'_>) {
        tuple.pass_on(&mut self.outbox.dispatch.lineage);
    }

    /// Acks the tuple in hand, whose batch has `weight`, and reports its children.
    #[inline(always)]
    pub(crate) fn settle(&mut self, weight: u64) {
        let dispatch = &mut self.outbox.dispatch;
        let change = std::mem::take(&mut dispatch.weight).wrapping_sub(weight);
        self.ledger.settle(&dispatch.lineage.roots, change, &mut dispatch.lanes);
    }

    /// Forgets the tuple in hand, so that what is emitted next inherits nothing.
    #[inline]
    pub(crate) fn put_down(&mut self) {
        self.outbox.dispatch.lineage.clear();
        (self.outbox.dispatch.weight, self.arrival) = (0, None);
    }

    /// Fails the tuple in hand, or sets it aside if it is in no tree.
    #[cold]
    pub(crate) fn reject(&mut self, tuple: Tuple<'_>, cause: &str) {
        self.outbox.tell_claimant(cause);
        let dispatch = &mut self.outbox.dispatch;
        if dispatch.context.note_rejection(cause) {
            return;
        }
        if dispatch.lineage.roots.id == RootId::NONE {
            return self.set_aside(cause, tuple.to_map());
        }
        self.ledger.fail(
            &dispatch.lineage.roots,
            dispatch.context.component(),
            cause,
            &mut dispatch.lanes,
        );
    }

    /// Runs `emit` with another lineage, and reports what it wrote to that lineage's trees.
    pub(super) fn with_lineage(&mut self, lineage: Lineage, emit: impl FnOnce(&mut Outbox)) {
        self.suspend(lineage);
        emit(&mut self.outbox);
        self.resume();
    }

    /// Puts the tuple in hand by, so that what is emitted next has `lineage`.
    #[inline(always)]
    pub(super) fn suspend(&mut self, lineage: Lineage) {
        let dispatch = &mut self.outbox.dispatch;
        self.suspended.push((
            std::mem::replace(&mut dispatch.lineage, lineage),
            std::mem::take(&mut dispatch.weight),
        ));
    }

    /// Goes back to the tuple in hand after an emit with another lineage.
    #[inline]
    pub(super) fn resume(&mut self) {
        if let Some(suspended) = self.suspended.pop() {
            self.settle(0);
            (self.outbox.dispatch.lineage, self.outbox.dispatch.weight) = suspended;
        }
    }

    /// The same after a panic, which may have cut any number of them short.
    #[inline]
    pub(crate) fn recover(&mut self) {
        while !self.suspended.is_empty() {
            self.resume();
        }
    }

    /// Gives what is emitted next this event time.
    #[inline]
    pub(crate) fn set_time(&mut self, time: Timestamp) {
        self.outbox.carry(Carried::TIME);
        self.outbox.dispatch.lineage.time = Stamp::of(time);
    }

    /// Sends every tuple and report that has room, and says whether any had.
    #[inline]
    pub(crate) fn flush(&mut self) -> bool {
        let released = self.outbox.release_conflated();
        self.outbox.pass_watermark(self.marks.watermark());
        let dispatch = &mut self.outbox.dispatch;
        while let Some((roots, change)) = dispatch.corrections.pop() {
            self.ledger.settle(&roots, change, &mut dispatch.lanes);
        }
        self.ledger.flush(&mut dispatch.lanes);
        dispatch.lanes.flush() || released
    }
}
