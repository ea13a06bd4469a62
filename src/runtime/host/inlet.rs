use std::fmt;
use std::iter::Peekable;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_queue::ArrayQueue;

use super::inlet_spout::{Gate, InletSpout, TRACKED};
use crate::component::{AnySpout, OutStream, Outbox, Route, Target};
use crate::grouping::Router;
use crate::link::{Door, Inbox, Inlink, Lane, Limits, Pushback, ring};
use crate::runtime::wiring::{Ends, HOST_BATCH_BYTES, HOST_RING_SLOTS, lanes_of};
use crate::topology::Planned;
use crate::tuple::{Carried, LayoutBook, Row};

/// The end through which one thread of a host program feeds a topology. Dropping it ends the input.
///
/// A push waits for no timer: the tuple is in a ring when it returns. It allocates only until the
/// ring's buffers have grown to fit, and once for the queue of completions.
///
/// ```
/// use eyewall::prelude::*;
///
/// let mut topology = Topology::new("echo");
/// topology.inlet("in").outputs(["n"]);
/// topology.outlet("out").shuffle("in");
/// let running = topology.start()?;
/// let (mut inlet, mut outlet) = (running.inlet("in")?, running.outlet("out")?);
///
/// inlet.push_tracked(7, (42,))?;
/// assert_eq!(outlet.recv().unwrap().get::<i64>("n")?, 42);
/// assert_eq!(inlet.wait_completion(Duration::from_secs(10)), Some(Completion::Acked(7)));
/// drop(inlet);
/// running.wait()?;
/// # Ok::<(), eyewall::Error>(())
/// ```
pub struct Inlet {
    outbox: Outbox,
    pub(in crate::runtime) gate: Arc<Gate>,
    spout_door: Arc<Door>,
    batch_bytes: usize,
    /// Tracked pushes whose completion has not been read.
    uncollected: usize,
    /// False when the host's own thread steps the topology.
    can_wait: bool,
}

/// The outcome of a tracked push, with its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Completion {
    /// Every tuple made from it has been executed, set aside or put into an outlet.
    Acked(u64),
    /// It failed on its last replay, or the run was killed first.
    Failed(u64),
}

/// Why a push was refused. It holds what was pushed, unless that was invalid.
#[non_exhaustive]
pub enum Refused<T> {
    /// The ring is full. A push that may wait returns this only under a [`Stepper`](crate::Stepper).
    Full(T),
    /// [`Inlet::MOST_UNCOLLECTED`] tracked pushes have completions that are yet to be read.
    Uncollected(T),
    /// The topology is draining, or has ended.
    Closed(T),
    /// A row does not match the inlet's fields, and is gone. For a batch, it holds the rows after it.
    Invalid(anyhow::Error, Option<T>),
}

impl<T> Refused<T> {
    /// What was pushed.
    pub fn into_inner(self) -> Option<T> {
        match self {
            Self::Full(pushed) | Self::Uncollected(pushed) | Self::Closed(pushed) => Some(pushed),
            Self::Invalid(_, rest) => rest,
        }
    }
}

impl<T> fmt::Display for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Full(_) => f.write_str(
                "the inlet's ring is full: the topology is behind, or this inlet is `max_lead` \
                 tuples ahead of a source that has no `idle_after`",
            ),
            Self::Uncollected(_) => f.write_str("too many of the inlet's completions are unread"),
            Self::Closed(_) => f.write_str("the topology takes no more input"),
            Self::Invalid(error, _) => write!(f, "{error:#}"),
        }
    }
}

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Not by way of `std::error::Error`, so that `?` also works on a row that borrows.
impl<T> From<Refused<T>> for anyhow::Error {
    fn from(refused: Refused<T>) -> Self {
        Self::msg(refused.to_string())
    }
}

/// Makes an inlet, and the spout that takes what is pushed into it.
pub(in crate::runtime) fn inlet(
    planned: &Planned,
    ends: &mut Ends,
    can_wait: bool,
) -> (Inlet, Box<dyn AnySpout>) {
    let (host, spout_door) = (ends.context.for_host(), Arc::clone(&ends.context.pulse.door));
    let (schema, book) = (&planned.outputs[0].0, Arc::<LayoutBook>::default());
    let batch_bytes = planned.settings.batch_bytes.unwrap_or(HOST_BATCH_BYTES);
    let slots = planned.settings.ring_slots.unwrap_or(HOST_RING_SLOTS);
    let (sender, receiver) = ring(slots, batch_bytes, &host.pulse.door, &spout_door);
    ends.gauges.push((host.task(), Arc::clone(sender.gauge())));

    let gate = Arc::new(Gate::new(Arc::clone(&host.pulse.door)));
    let inbox = Inbox::new(
        vec![Inlink::new(receiver, 0, Arc::clone(&book))],
        vec![Arc::clone(schema)],
        None,
    );
    // The inlet sends a batch only when it has seen room, so the lane never must.
    let limits = Limits { batch_bytes: usize::MAX, held_bytes: 0, feedback_bytes: 0, relief: None };
    let lanes = lanes_of(&host, vec![Lane::new(sender, 0, Pushback::Holds, None)], limits);
    let route = Route::new(0, 1, Router::only(0));
    let stream = OutStream::new(schema, host.task(), false, vec![route], Vec::new());
    let outbox = Outbox::new(host, vec![stream], lanes, book, false);
    let spout = Box::new(InletSpout::new(inbox, Arc::clone(&gate)));
    (Inlet { outbox, gate, spout_door, batch_bytes, uncollected: 0, can_wait }, spout)
}

impl Inlet {
    /// How many tracked pushes can be waiting for their completion to be read.
    pub const MOST_UNCOLLECTED: usize = 1 << 16;

    /// The inlet's id.
    pub fn id(&self) -> &str {
        self.outbox.dispatch.context.component()
    }

    /// Pushes an untracked tuple, and waits for room if need be.
    ///
    /// # Errors
    /// See [`Refused`].
    #[inline]
    pub fn push<R: Row>(&mut self, row: R) -> Result<(), Refused<R>> {
        self.waiting(row, Self::try_push)
    }

    /// As [`push`](Self::push), but never waits.
    ///
    /// # Errors
    /// See [`Refused`].
    #[inline]
    pub fn try_push<R: Row>(&mut self, row: R) -> Result<(), Refused<R>> {
        self.admit(row, write)
    }

    /// Pushes a tuple that is replayed if its tree fails, and that ends in one [`Completion`] with
    /// this id. It waits for room if need be.
    ///
    /// # Errors
    /// See [`Refused`].
    #[inline]
    pub fn push_tracked<R: Row>(&mut self, id: u64, row: R) -> Result<(), Refused<R>> {
        self.waiting(row, |inlet, row| inlet.try_push_tracked(id, row))
    }

    /// As [`push_tracked`](Self::push_tracked), but never waits.
    ///
    /// # Errors
    /// See [`Refused`].
    #[inline]
    pub fn try_push_tracked<R: Row>(&mut self, id: u64, row: R) -> Result<(), Refused<R>> {
        if self.uncollected == Self::MOST_UNCOLLECTED {
            return Err(Refused::Uncollected(row));
        }
        self.gate.completions.get_or_init(|| ArrayQueue::new(Self::MOST_UNCOLLECTED));
        self.admit(row, |outbox, row| {
            outbox.carry(Carried::ROOTS.and(Carried::ORIGIN));
            (outbox.dispatch.lineage.roots.id, outbox.dispatch.lineage.origin) = (TRACKED, id);
            let written = write(outbox, row);
            outbox.dispatch.lineage.clear();
            written
        })?;
        self.uncollected += 1;
        Ok(())
    }

    /// Pushes untracked tuples in batches, which costs far less a tuple, and waits for room if need
    /// be. The iterator should not block, as its tuples are sent only a batch at a time.
    ///
    /// # Errors
    /// See [`Refused`], which holds the rest of the rows. Those before them have been pushed.
    pub fn push_batch<I: IntoIterator<Item: Row>>(
        &mut self,
        rows: I,
    ) -> Result<(), Refused<Peekable<I::IntoIter>>> {
        self.waiting(rows.into_iter().peekable(), Self::push_what_fits)
    }

    /// As [`push_batch`](Self::push_batch), but never waits.
    ///
    /// # Errors
    /// As for `push_batch`.
    pub fn try_push_batch<I: IntoIterator<Item: Row>>(
        &mut self,
        rows: I,
    ) -> Result<(), Refused<Peekable<I::IntoIter>>> {
        self.push_what_fits(rows.into_iter().peekable())
    }

    /// The next completion of a tracked push, if there is one.
    #[inline]
    pub fn try_completion(&mut self) -> Option<Completion> {
        let completion = self.gate.completions.get()?.pop()?;
        self.uncollected -= 1;
        Some(completion)
    }

    /// Waits up to `timeout` for the next completion. Returns `None` at once if none is to come.
    pub fn wait_completion(&mut self, timeout: Duration) -> Option<Completion> {
        let timeout = if self.can_wait && self.uncollected > 0 { timeout } else { Duration::ZERO };
        Arc::clone(&self.gate.host).bell().wait_for(Some(timeout), || self.try_completion())
    }

    /// Ends the input, and keeps the inlet for reading completions.
    pub fn close(&mut self) {
        self.gate.shut();
        self.spout_door.knock();
    }

    fn push_what_fits<I: Iterator<Item: Row>>(
        &mut self,
        mut rows: Peekable<I>,
    ) -> Result<(), Refused<Peekable<I>>> {
        let full_bytes = self.batch_bytes;
        while rows.peek().is_some() {
            rows = self.admit(rows, |outbox, mut rows| {
                while outbox.dispatch.lanes.lanes[0].batch.bytes() < full_bytes
                    && let Some(row) = rows.next()
                {
                    if let Err(Refused::Invalid(error, _)) = write(outbox, row) {
                        return Err(Refused::Invalid(error, Some(rows)));
                    }
                }
                Ok(rows)
            })?;
        }
        Ok(())
    }

    /// Lets `fill` write one batch if the gate is open and the ring has room, and sends it.
    #[inline(always)]
    fn admit<T, U>(
        &mut self,
        pushed: T,
        fill: impl FnOnce(&mut Outbox, T) -> Result<U, Refused<T>>,
    ) -> Result<U, Refused<T>> {
        let _pushing = self.gate.enter();
        if self.gate.is_refusing() {
            return Err(Refused::Closed(pushed));
        }
        if !self.outbox.dispatch.lanes.lanes[0].has_room() {
            return Err(Refused::Full(pushed));
        }
        let filled = fill(&mut self.outbox, pushed);
        self.outbox.dispatch.lanes.flush();
        filled
    }

    #[inline(always)]
    fn waiting<T>(
        &mut self,
        mut pushed: T,
        mut try_push: impl FnMut(&mut Self, T) -> Result<(), Refused<T>>,
    ) -> Result<(), Refused<T>> {
        loop {
            match try_push(self, pushed) {
                Err(Refused::Full(back)) if self.can_wait => pushed = back,
                result => return result,
            }
            let (gate, lane) = (&self.gate, &mut self.outbox.dispatch.lanes.lanes[0]);
            gate.host
                .bell()
                .wait_for(None, || (lane.has_room() || gate.is_refusing()).then_some(()));
        }
    }
}

#[inline(always)]
fn write<R: Row>(outbox: &mut Outbox, row: R) -> Result<(), Refused<R>> {
    outbox.emit(Target::default(), row);
    outbox.take_fault().map_err(|fault| Refused::Invalid(fault, None))
}

impl Drop for Inlet {
    fn drop(&mut self) {
        // A panic in a batch's iterator leaves rows that were accepted and not yet sent.
        self.outbox.dispatch.lanes.flush();
        self.close();
    }
}
