//! The path of an emit, from a Rust tuple to the batches of its receivers.
//!
//! A row whose shape the stream has seen before takes the express path, which is inlined into the
//! caller: a hash, a bounds check and a store for each word. Any other row takes the general path.

use std::sync::Arc;

use anyhow::Result;

use super::dispatch::{Dispatch, pick, unhashable};
use super::{Context, OutStream};
use crate::link::Lanes;
use crate::tuple::{
    Carried, DEAD_LETTERS, DEFAULT_STREAM, LayoutBook, Map, Origin, Packed, Row, SegmentId, Shape,
    Staging, TaskId, Value,
};

/// Where an emit goes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Target {
    /// An index into the component's outputs. The default stream, if there is one, is first.
    pub(super) stream: u32,
    pub(super) direct: Option<TaskId>,
}

impl Target {
    /// A stream that was not found, for which a fault is on record.
    const NOWHERE: u32 = u32::MAX;
}

#[repr(C)]
pub(crate) struct Outbox {
    streams: Box<[OutStream]>,
    /// Zero, or else past the end, so that an emit on an undeclared default stream finds nothing.
    default_stream: u32,
    pub(crate) dispatch: Dispatch,
    pub(crate) staging: Staging,
    closed: bool,
}

impl Outbox {
    pub(crate) fn new(
        context: Context,
        streams: Vec<OutStream>,
        lanes: Lanes,
        book: Arc<LayoutBook>,
        debug: bool,
    ) -> Self {
        let has_default =
            streams.first().is_some_and(|first| first.schema().stream() == DEFAULT_STREAM);
        Self {
            default_stream: if has_default { 0 } else { streams.len() as u32 },
            streams: streams.into(),
            staging: Staging::default(),
            closed: false,
            dispatch: Dispatch::new(context, lanes, book, debug),
        }
    }

    #[inline(always)]
    pub(crate) fn default_target(&self) -> Target {
        Target { stream: self.default_stream, direct: None }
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
            self.streams.iter_mut().for_each(|stream| stream.express = Shape::NONE);
        }
    }

    /// Emits `row`, and first shows it to `keep`.
    #[inline(always)]
    pub(crate) fn emit<R: Row>(&mut self, target: Target, row: R, keep: impl FnOnce(Packed<'_>)) {
        let Self { streams, staging, dispatch, .. } = self;
        let staged = staging.stage(row);
        let row = staged.packed();
        keep(row);
        let inline = R::SHAPE != Shape::DYNAMIC && row.is_inline();
        match streams.get_mut(target.stream as usize) {
            Some(stream)
                if R::SHAPE != Shape::DYNAMIC
                    && stream.express == R::SHAPE
                    && target.direct.is_none()
                    && R::SHAPE.describes(row) =>
            {
                stream.emitted += 1;
                for route in &mut stream.routes {
                    let Some(index) = pick(
                        &mut route.router,
                        row,
                        route.first_lane,
                        route.tasks,
                        &dispatch.lanes,
                    ) else {
                        dispatch.fail(unhashable(&stream.unstored.schema));
                        continue;
                    };
                    let lane = &mut dispatch.lanes.lanes[index];
                    if inline
                        && lane.batch.try_append(
                            stream.segment,
                            R::SHAPE,
                            row,
                            dispatch.carried,
                            &dispatch.lineage,
                        )
                    {
                        if dispatch.carried != Carried::NOTHING {
                            dispatch.weight = dispatch.weight.wrapping_add(lane.weight);
                        }
                    } else if let Some(layout) = &stream.layout {
                        dispatch.write(index, stream.segment, layout, staged.spill().packed());
                    }
                }
            }
            stream => dispatch.emit_any(stream, target, R::SHAPE, staged.spill().packed()),
        }
        if !inline {
            staging.release();
        }
    }

    /// Puts a record on the dead-letter stream, with the present lineage.
    #[cold]
    pub(crate) fn set_aside(&mut self, cause: &str, values: Map) {
        let context = self.dispatch.context.clone();
        let origin =
            Origin::from_word(self.dispatch.lineage.origin).map(|origin| context.locate(origin));
        let stream = self.find_stream(DEAD_LETTERS);
        context.meters.set_aside.add(1);
        if self.streams[stream as usize].has_readers() && !self.closed {
            return self.emit(
                Target { stream, direct: None },
                (cause, context.component(), origin, values),
                |_| {},
            );
        }
        context.meters.unread.add(1);
        let place = origin.map(|origin| format!("{origin}: ")).unwrap_or_default();
        let record = format!(
            "{place}`{}` set aside {:.1000}: {cause}",
            context.component(),
            format!("{values:?}")
        );
        tracing::warn!(topology = context.topology(), "{record}");
        context.directory.note_unread(record);
    }

    /// A row of one of this component's streams, by field name.
    pub(super) fn name_values(&self, stream: u32, values: impl Iterator<Item = Value>) -> Map {
        let names = self
            .streams
            .get(stream as usize)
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

    /// Fails if the task has buffered more than it may, which ends the run.
    #[inline]
    pub(crate) fn check_overflow(&mut self) -> Result<()> {
        self.dispatch.lanes.overflow.take().map_or(Ok(()), Err)
    }

    /// Moves conflated rows into the rings that have room for them.
    #[inline]
    pub(super) fn release_conflated(&mut self) {
        if self.dispatch.conflating > 0 {
            for stream in &mut self.streams {
                self.dispatch.release_conflated(stream);
            }
        }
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
    pub(crate) fn close(&mut self, stopped: bool) {
        self.closed = true;
        self.dispatch.lanes.signal(SegmentId::END, [stopped.into()]);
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
        for (stream, [emitted, transferred]) in self.streams.iter().zip(&meters.outputs) {
            emitted.set(stream.emitted);
            transferred.set(stream.transferred());
        }
    }
}
