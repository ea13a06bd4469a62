//! The path of an emit, from a Rust tuple to the batches of its receivers.
//!
//! A row whose shape the stream has seen before takes the express path, which is inlined into the
//! caller: a hash, a bounds check and a store for each word. Any other row takes the general path.

use std::fmt;
use std::hint::cold_path;
use std::sync::Arc;

use anyhow::{Result, anyhow};

use super::dispatch::{Dispatch, unhashable};
use super::stream::{Span, Streams};
use super::{Context, OutStream, Receivers};
use crate::link::Lanes;
use crate::metrics::Count;
use crate::tuple::{
    Carried, DEAD_LETTERS, KeyHasher, LATE, LayoutBook, Lineage, Map, Origin, Row, SegmentId,
    Shape, Staged, Staging, TaskId, Timestamp, Tuple, Value, spread,
};

/// Where an emit goes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Target {
    /// As [`Streams`] numbers them, so by default the default stream.
    pub(super) stream: u32,
    pub(super) direct: Option<TaskId>,
}

impl Target {
    /// A stream that was not found, for which a fault is on record.
    const NOWHERE: u32 = u32::MAX;
}

#[repr(C)]
pub(crate) struct Outbox {
    streams: Streams,
    pub(crate) dispatch: Dispatch,
    pub(crate) staging: Staging,
    closed: bool,
    pub(crate) receivers: Receivers,
    /// By stream, the counts of the tasks that rollbacks have replaced.
    earlier: Vec<[u64; 2]>,
}

impl Outbox {
    pub(crate) fn new(
        context: Context,
        streams: Vec<OutStream>,
        lanes: Lanes,
        book: Arc<LayoutBook>,
        debug: bool,
    ) -> Self {
        Self {
            streams: Streams::new(streams, &context),
            staging: Staging::default(),
            closed: false,
            earlier: (context.meters.outputs.iter())
                .map(|counts| counts.each_ref().map(Count::get))
                .collect(),
            receivers: Receivers::default(),
            dispatch: Dispatch::new(context, lanes, book, debug),
        }
    }

    /// Starts to feed the taps that have been opened since the last call.
    #[inline(always)]
    pub(crate) fn follow_taps(&mut self) {
        if self.dispatch.context.pulse.take_tap() {
            self.attach_taps();
        }
    }

    #[cold]
    fn attach_taps(&mut self) {
        let taps = self.dispatch.context.entry().taps.lock().clone();
        for stream in self.streams.iter_mut() {
            let name = stream.schema().stream();
            let own = taps.iter().filter(|tap| tap.upgrade().is_some_and(|tap| tap.stream == name));
            stream.taps = own.cloned().collect();
            if !stream.taps.is_empty() {
                stream.forget_short_cuts();
            }
        }
    }

    #[inline]
    pub(super) fn find_stream(&mut self, name: &str) -> u32 {
        match self.streams.iter().position(|stream| stream.schema().stream() == name) {
            Some(index) => index as u32,
            None => {
                self.dispatch.undeclared(name);
                Target::NOWHERE
            }
        }
    }

    /// Makes every stream carry `parts` of the lineage from now on.
    #[inline(always)]
    pub(crate) fn carry(&mut self, parts: Carried) {
        if !self.dispatch.carried.has(parts) {
            self.dispatch.carried = self.dispatch.carried.and(parts);
            self.streams.iter_mut().for_each(OutStream::forget_short_cuts);
        }
    }

    #[inline(always)]
    pub(crate) fn emit(&mut self, target: Target, row: impl Row) {
        self.dispatch.lineage.descent.count();
        match row.as_whole_tuple() {
            Some(tuple) => self.forward(target, tuple),
            None => self.emit_if(target, row, |_, _| true),
        }
    }

    /// Sends a tuple on, by copying it as it is stored if the stream has seen its layout before.
    #[inline]
    fn forward(&mut self, target: Target, tuple: Tuple<'_>) {
        let Self { streams, staging, dispatch, .. } = self;
        if let Some(stream) = streams.get_mut(target.stream).filter(|_| target.direct.is_none())
            && stream.forwards.as_deref().is_some_and(|known| std::ptr::eq(known, tuple.layout()))
            && let Some(span) = stream.only_span
            && let Some(task) = KeyHasher::hash_stored_field(tuple, span.key)
                .map(|hash| spread(hash, span.tasks.get()))
                .or_else(|| stream.routes[0].router.pick_quickly(span.tasks.get()))
        {
            stream.emitted += 1;
            let index = span.first_lane as usize + task;
            let (batch, full_bytes, write_lineage) = dispatch.express_lane(index);
            if !batch.try_copy(stream.segment, tuple, full_bytes, write_lineage)
                && let Some(layout) = &stream.layout
            {
                dispatch.write(index, stream.segment, layout, staging.stage(tuple).packed());
                staging.release();
            }
        } else {
            self.forward_slowly(target, tuple);
        }
    }

    #[inline(never)]
    fn forward_slowly(&mut self, target: Target, tuple: Tuple<'_>) {
        self.emit_if(target, tuple, |_, _| true);
        let checked = self.dispatch.fault.is_none() && !self.dispatch.debug;
        if let Some(stream) = self.streams.get_mut(target.stream).filter(|_| checked) {
            stream.expedite_tuples_of(tuple.layout());
        }
    }

    /// Emits `row` if `admit` says so, which sees it first and may change its lineage.
    #[inline(always)]
    pub(super) fn emit_if<R: Row>(
        &mut self,
        target: Target,
        row: R,
        admit: impl FnOnce(&Staged<'_, R>, &mut Lineage) -> bool,
    ) {
        let Self { streams, staging, dispatch, .. } = self;
        let staged = staging.stage(row);
        let row = staged.packed();
        let is_admitted = admit(&staged, &mut dispatch.lineage);
        let inline = R::SHAPE != Shape::DYNAMIC && row.is_inline();
        match streams.get_mut(target.stream) {
            _ if !is_admitted => {}
            Some(stream)
                if R::SHAPE != Shape::DYNAMIC
                    && stream.express == R::SHAPE
                    && target.direct.is_none()
                    && R::SHAPE.describes(row) =>
            {
                stream.emitted += 1;
                match stream.only_span {
                    Some(span) => send(stream, 0, span, dispatch, &staged),
                    None => fan_out(stream, dispatch, &staged.spill()),
                }
            }
            stream => {
                if R::SHAPE != Shape::DYNAMIC {
                    cold_path();
                }
                dispatch.emit_any(stream, target, R::SHAPE, staged.spill().packed());
            }
        }
        if !inline {
            staging.release();
        }
    }

    /// Puts a record on the dead-letter stream, with the present lineage.
    pub(crate) fn set_aside(&mut self, cause: &str, values: Map) {
        self.put_aside(&[DEAD_LETTERS], cause, values);
    }

    /// The same for a late one, which goes on the late stream if that is read.
    pub(super) fn set_aside_late(&mut self, cause: &str, values: Map) {
        self.dispatch.context.meters.late.add(1);
        self.put_aside(&[LATE, DEAD_LETTERS], cause, values);
    }

    /// Says whether the spout of the tuple in hand has claimed its failures.
    pub(super) fn tell_claimant(&self, cause: &str) -> bool {
        let Some(origin) = Origin::from_word(self.dispatch.lineage.origin) else { return false };
        let spout = self.dispatch.context.directory.spout_of(origin);
        let claimant = spout.and_then(|spout| spout.claimant.lock().clone());
        claimant.map(|claim| claim(origin, cause)).is_some()
    }

    #[cold]
    fn put_aside(&mut self, side_streams: &[&str], cause: &str, values: Map) {
        let context = self.dispatch.context.clone();
        let is_claimed = self.tell_claimant(cause);
        let origin = Origin::from_word(self.dispatch.lineage.origin);
        let origin = origin.map(|origin| context.locate(origin));
        context.meters.set_aside.add(1);
        let place = fmt::from_fn(|f| origin.iter().try_for_each(|origin| write!(f, "{origin}: ")));
        let record = fmt::from_fn(|f| {
            let (id, values) = (context.component(), format!("{values:?}"));
            write!(f, "{place}`{id}` set aside {values:.1000}: {cause}")
        });
        context.meters.incidents.note(context.now(), true, &record);
        let read = side_streams.iter().find_map(|&name| {
            self.streams
                .iter()
                .position(|stream| stream.schema().stream() == name && stream.has_readers())
        });
        if let Some(stream) = read.filter(|_| !self.closed) {
            return self.emit(
                Target { stream: stream as u32, direct: None },
                (cause, context.component(), origin, values),
            );
        }
        let is_tapped = |stream: &&mut OutStream| {
            !stream.taps.is_empty() && side_streams.contains(&stream.schema().stream())
        };
        for stream in self.streams.iter_mut().filter(is_tapped) {
            let row = (cause, context.component(), origin.clone(), values.clone());
            stream.feed_taps(self.staging.stage(row).packed(), context.task_index());
            self.staging.release();
        }
        if is_claimed {
            return;
        }
        context.meters.unread.add(1);
        let record = record.to_string();
        if context.is_behind_broker() && !self.closed {
            // Its tree can never complete now, so no ack gets out before the run has halted.
            self.dispatch.weight = self.dispatch.weight.wrapping_add(1);
            self.dispatch.lanes.overflow.get_or_insert(anyhow!(
                "{record}. Its broker would forget it, so the run stops; keep dead letters with \
                 `--set-aside FILE`, or with a bolt that reads them"
            ));
            return context.pulse.interrupt();
        }
        tracing::warn!(topology = context.topology(), "{record}");
        context.directory.note_unread(record);
    }

    /// A row of one of this component's streams, by field name.
    pub(super) fn name_values(&self, stream: u32, values: impl Iterator<Item = Value>) -> Map {
        let names = self
            .streams
            .iter()
            .nth(stream as usize)
            .into_iter()
            .flat_map(|stream| stream.schema().names());
        let numbers = (names.clone().count()..).map(|index| index.to_string());
        names.map(str::to_owned).chain(numbers).zip(values).collect()
    }

    /// The first error of an emit since the last call.
    #[inline]
    pub(crate) fn take_fault(&mut self) -> Result<()> {
        self.dispatch.fault.take().map_or(Ok(()), Err)
    }

    /// Fails if the task has buffered more than it may or would lose a message, which ends the run.
    #[inline]
    pub(crate) fn check_overflow(&mut self) -> Result<()> {
        self.dispatch.lanes.overflow.take().map_or(Ok(()), Err)
    }

    /// Moves conflated rows into the rings that have room for them, and says whether any had.
    #[inline]
    pub(super) fn release_conflated(&mut self) -> bool {
        let before = self.dispatch.conflating;
        if before > 0 {
            self.streams.iter_mut().for_each(|stream| self.dispatch.release_conflated(stream));
        }
        self.dispatch.conflating < before
    }

    /// Sends `time` to the receivers that wait for event time. Says whether that was news.
    #[inline(always)]
    pub(super) fn pass_watermark(&mut self, time: Timestamp) -> bool {
        let Dispatch { lanes, conflating, .. } = &mut self.dispatch;
        time > lanes.watermark && !self.closed && lanes.pass_watermark(time, *conflating > 0)
    }

    /// Whether the task must stop taking input. The time for which it must is measured here.
    #[inline]
    pub(crate) fn check_backed_up(&self) -> bool {
        let backed_up = self.dispatch.lanes.is_backed_up(self.dispatch.eager);
        self.dispatch.lanes.set_held_back(backed_up);
        backed_up
    }

    /// Whether everything that was emitted is in a ring.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.dispatch.lanes.is_empty() && self.dispatch.conflating == 0
    }

    /// Signals the end to every receiver. Nothing may wait to be conflated.
    pub(crate) fn close(&mut self, stopped: bool, newest: Timestamp) {
        self.closed = true;
        self.dispatch.lanes.signal(SegmentId::END, [stopped.into(), newest.as_nanos() as u64]);
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        self.closed
    }

    #[inline]
    pub(crate) fn emitted(&self) -> u64 {
        self.streams.iter().map(|stream| stream.emitted).sum()
    }

    #[inline]
    pub(crate) fn publish_counts(&self) {
        let meters = &self.dispatch.context.meters;
        let streams = self.streams.iter().filter(|stream| stream.declared);
        for (stream, ([emitted, transferred], earlier)) in
            streams.zip(meters.outputs.iter().zip(&self.earlier))
        {
            emitted.set(earlier[0] + stream.emitted);
            transferred.set(earlier[1] + stream.transferred());
        }
    }
}

/// Writes an express row for one route.
#[inline(always)]
fn send<R: Row>(
    stream: &mut OutStream,
    route: usize,
    span: Span,
    dispatch: &mut Dispatch,
    staged: &Staged<'_, R>,
) {
    let (row, first_lane, tasks) = (staged.packed(), span.first_lane as usize, span.tasks.get());
    let task = match KeyHasher::hash_field(row, span.key) {
        Some(hash) => spread(hash, tasks),
        None => {
            let router = &mut stream.routes[route].router;
            let slowly = |router| dispatch.pick(router, staged.spill().packed(), first_lane, tasks);
            match router.pick_quickly(tasks).or_else(|| slowly(router)) {
                Some(task) => task,
                None => return dispatch.fail(unhashable(&stream.unstored.schema)),
            }
        }
    };
    let (batch, full_bytes, write_lineage) = dispatch.express_lane(first_lane + task);
    if !batch.try_append(stream.segment, R::SHAPE, row, full_bytes, write_lineage) {
        cold_path();
        if let Some(layout) = &stream.layout {
            dispatch.write(first_lane + task, stream.segment, layout, staged.spill().packed());
        }
    }
}

#[inline(never)]
fn fan_out<R: Row>(stream: &mut OutStream, dispatch: &mut Dispatch, staged: &Staged<'_, R>) {
    for route in 0..stream.routes.len() {
        send(stream, route, stream.routes[route].span(), dispatch, staged);
    }
}
