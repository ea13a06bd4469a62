use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;

use super::anchor::Returns;
use super::ledger::Report;
use super::{Anchor, Context, Ledger, Outbox, Target};
use crate::tuple::{Lineage, Map, RootId, Roots, Row, TaskId, Timestamp, Tuple};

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
    ledger: Ledger,
    returns: Arc<Returns>,
    /// Why the tuple in hand has failed.
    pub(crate) failure: Option<String>,
    pub(crate) wake_at: Option<Timestamp>,
    /// Set while the call in hand is sampled, and taken by an anchor to its tuple.
    pub(crate) sample: Option<(Timestamp, u32)>,
    /// How long a spout at its end should wait for this task's anchors, if it has ticks.
    patience: Duration,
    /// The same, if it has a waker or a timer.
    longest_patience: Duration,
    has_timer: bool,
    anchor_roots: Vec<RootId>,
    /// The lineage and weight of the tuple in hand, during an emit with another lineage.
    suspended: Option<(Lineage, u64)>,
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
            anchor_roots: Vec::new(),
            suspended: None,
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

    /// Keeps the tree of the tuple in hand open until the anchor is acked or failed.
    pub fn hold(&mut self) -> Anchor {
        let lineage = self.outbox.dispatch.lineage.clone();
        if lineage.roots.id != RootId::NONE {
            let wakes = self.has_timer || self.context().has_waker();
            let patience = if wakes { self.longest_patience } else { self.patience };
            let nanos = u64::try_from(patience.as_nanos()).unwrap_or(u64::MAX);
            self.ledger.tell(&lineage.roots, Report::Hold, nanos, &mut self.outbox.dispatch.lanes);
        }
        Anchor { lineage, home: Some(Arc::clone(&self.returns)), sample: self.sample.take() }
    }

    /// Fails the tuple in hand, so that its spout replays it. An untracked tuple is set aside.
    pub fn fail(&mut self, cause: impl Display) {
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

    /// This task's context.
    #[inline]
    pub fn context(&self) -> &Context {
        &self.outbox.dispatch.context
    }

    #[inline(always)]
    fn begin(&mut self) -> Emit<'_> {
        Emit { target: Target::default(), lineage: None, out: self }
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
        self.outbox.dispatch.weight = 0;
    }

    /// Fails the tuple in hand, or sets it aside if it is in no tree.
    #[cold]
    pub(crate) fn reject(&mut self, tuple: Tuple<'_>, cause: &str) {
        let dispatch = &mut self.outbox.dispatch;
        if dispatch.lineage.roots.id == RootId::NONE {
            return self.set_aside(tuple, cause);
        }
        self.ledger.fail(
            &dispatch.lineage.roots,
            dispatch.context.component(),
            cause,
            &mut dispatch.lanes,
        );
    }

    #[cold]
    pub(crate) fn set_aside(&mut self, tuple: Tuple<'_>, cause: &str) {
        self.outbox.set_aside(cause, tuple.schema().names().zip(tuple.to_vec()).collect());
    }

    pub(super) fn release(&mut self, mut anchor: Anchor, failure: Option<String>) {
        if let Some((began, calls)) = anchor.sample {
            let context = self.context();
            context.meters.process.record(context.now().since(began), calls.into());
        }
        if anchor.home.take_if(|home| Arc::ptr_eq(home, &self.returns)).is_some() {
            self.report_release(&anchor.lineage, failure);
        } else {
            anchor.send_home(failure);
        }
    }

    fn report_release(&mut self, lineage: &Lineage, failure: Option<String>) {
        let (roots, dispatch) = (&lineage.roots, &mut self.outbox.dispatch);
        match failure {
            Some(cause) if roots.id == RootId::NONE => {
                return self.with_lineage(lineage.clone(), |outbox| {
                    outbox.set_aside(&cause, Map::default())
                });
            }
            Some(cause) => {
                self.ledger.fail(roots, dispatch.context.component(), &cause, &mut dispatch.lanes)
            }
            None => {}
        }
        self.ledger.tell(roots, Report::Release, 0, &mut dispatch.lanes);
    }

    /// Runs `emit` with another lineage, and reports what it wrote to that lineage's trees.
    #[inline(always)]
    fn with_lineage(&mut self, lineage: Lineage, emit: impl FnOnce(&mut Outbox)) {
        let dispatch = &mut self.outbox.dispatch;
        self.suspended = Some((
            std::mem::replace(&mut dispatch.lineage, lineage),
            std::mem::take(&mut dispatch.weight),
        ));
        emit(&mut self.outbox);
        self.resume();
    }

    /// Goes back to the tuple in hand after an emit with another lineage, or a panic inside one.
    #[inline]
    pub(crate) fn resume(&mut self) {
        if let Some(suspended) = self.suspended.take() {
            self.settle(0);
            (self.outbox.dispatch.lineage, self.outbox.dispatch.weight) = suspended;
        }
    }

    #[inline(always)]
    pub(crate) fn has_returns(&self) -> bool {
        !self.returns.queue.is_empty()
    }

    /// Reports the anchors that were dropped.
    #[inline(never)]
    pub(crate) fn collect_returns(&mut self) {
        while let Some((lineage, failure)) = self.returns.queue.pop() {
            self.report_release(&lineage, failure);
        }
    }

    /// Sends every tuple and report that has room, and says whether any had.
    #[inline]
    pub(crate) fn flush(&mut self) -> bool {
        let released = self.outbox.release_conflated();
        let dispatch = &mut self.outbox.dispatch;
        while let Some((roots, change)) = dispatch.corrections.pop() {
            self.ledger.settle(&roots, change, &mut dispatch.lanes);
        }
        self.ledger.flush(&mut dispatch.lanes);
        dispatch.lanes.flush() || released
    }
}

/// One emit of a bolt, in the making. Its options combine, and [`emit`](Self::emit) ends it.
#[must_use = "nothing is sent until `emit` is called"]
pub struct Emit<'e> {
    out: &'e mut Emitter,
    target: Target,
    /// `None` for that of the tuple in hand.
    lineage: Option<Lineage>,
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

    /// See [`Emitter::anchored`]. The new tuple takes the origin of the first anchor.
    pub fn anchored<'a>(mut self, anchors: impl IntoIterator<Item = &'a Anchor>) -> Self {
        let out = &mut *self.out;
        let mut first = None;
        out.anchor_roots.clear();
        for anchor in anchors {
            first.get_or_insert(anchor);
            match &anchor.home {
                Some(home) if !Arc::ptr_eq(home, &out.returns) => {
                    let fault =
                        anyhow!("{} emitted with an anchor that another task holds", out.context());
                    out.outbox.dispatch.fail(fault);
                }
                _ => out.anchor_roots.extend(anchor.lineage.roots.ids()),
            }
        }
        let inherited = first.map(|anchor| anchor.lineage.clone()).unwrap_or_default();
        self.lineage = Some(Lineage { roots: Roots::union(&mut out.anchor_roots), ..inherited });
        self
    }

    /// See [`Emitter::unanchored`].
    #[inline]
    pub fn unanchored(mut self) -> Self {
        self.lineage =
            Some(Lineage { roots: Roots::default(), ..self.out.outbox.dispatch.lineage });
        self
    }

    /// Sends `row`.
    #[inline(always)]
    pub fn emit(self, row: impl Row) {
        let Self { out, target, lineage } = self;
        match lineage {
            None => out.outbox.emit(target, row),
            Some(lineage) => out.with_lineage(lineage, |outbox| outbox.emit(target, row)),
        }
    }
}
