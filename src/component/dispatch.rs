//! The general path of an emit: checks, any grouping, and rows of any shape.

use std::sync::Arc;

use anyhow::{Context as _, Error, Result, anyhow, bail, ensure};

use super::{Choice, Context, OutStream, Shed, SpecialRoute, Target};
use crate::grouping::{Load, Router};
use crate::link::{Lane, Lanes};
use crate::tuple::{
    Batch, Carried, DEAD_LETTERS, DEFAULT_STREAM, KeyHasher, Layout, LayoutBook, Lineage, Packed,
    Roots, Schema, SegmentId, Shape, TaskId, spread, suggestion,
};

/// Everything that an emit touches besides its stream and its row.
#[repr(C)]
pub(crate) struct Dispatch {
    pub(super) carried: Carried,
    /// What the next row inherits.
    pub(crate) lineage: Lineage,
    /// The sum of the weights of the rows written since it was last taken.
    pub(super) weight: u64,
    pub(crate) lanes: Lanes,
    pub(crate) context: Context,
    book: Arc<LayoutBook>,
    pub(super) fault: Option<Error>,
    /// Changes to tuple trees that conflation has made.
    pub(super) corrections: Vec<(Roots, u64)>,
    pub(super) conflating: usize,
    pub(super) random: fastrand::Rng,
    chosen: Vec<TaskId>,
    pub(super) debug: bool,
    /// Send after every emit, because the component may block before it returns.
    pub(crate) eager: bool,
}

#[cold]
pub(super) fn unhashable(schema: &Schema) -> Error {
    anyhow!("{schema} is grouped by a field that holds an object, which has no hash")
}

impl Dispatch {
    pub(super) fn new(context: Context, lanes: Lanes, book: Arc<LayoutBook>, debug: bool) -> Self {
        Self {
            carried: Carried::NOTHING,
            lineage: Lineage::default(),
            weight: 0,
            lanes,
            random: fastrand::Rng::with_seed(context.task().0.into()),
            context,
            book,
            fault: None,
            corrections: Vec::new(),
            conflating: 0,
            chosen: Vec::new(),
            debug,
            eager: false,
        }
    }

    /// Records an error, which the task acts on when the present call returns.
    #[cold]
    pub(super) fn fail(&mut self, fault: Error) {
        self.fault.get_or_insert(fault);
        self.context.pulse.interrupt();
    }

    #[cold]
    pub(super) fn undeclared(&mut self, stream: &str) {
        let declared =
            self.context.outputs().map(Schema::stream).filter(|&name| name != DEAD_LETTERS);
        let hint = match suggestion(stream, declared.collect::<Vec<_>>().into_iter()) {
            hint if hint.is_empty() => "; declare it with `outputs` or `stream`".to_owned(),
            hint => hint,
        };
        self.fail(anyhow!(
            "`{}` emitted on the undeclared stream `{stream}`{hint}",
            self.context.component()
        ));
    }

    /// What an express write needs: a lane's batch, the size at which it is full, and a function
    /// that writes the lineage, adds the row's weight and counts the words.
    #[inline(always)]
    pub(super) fn express_lane(
        &mut self,
        index: usize,
    ) -> (&mut Batch, usize, impl FnOnce(&mut [u64; Lineage::MOST_WORDS]) -> Option<usize>) {
        let Self { lanes, carried, lineage, weight, .. } = self;
        let Lane { batch, weight: row_weight, .. } = &mut lanes.lanes[index];
        let write_lineage = |trailer: &mut _| {
            if *carried == Carried::NOTHING {
                return Some(0);
            }
            let words = lineage.store_simple(*carried, trailer)?;
            *weight = weight.wrapping_add(*row_weight);
            Some(words)
        };
        (batch, lanes.limits.batch_bytes, write_lineage)
    }

    /// The index of the task that `router` chooses, among those whose lanes begin at `first_lane`.
    #[inline(never)]
    pub(super) fn pick(
        &self,
        router: &mut Router,
        row: Packed<'_>,
        first_lane: usize,
        tasks: usize,
    ) -> Option<usize> {
        let seat = self.context.pulse.door.seat();
        router.pick(row, tasks, |task| {
            let lane = &self.lanes.lanes[first_lane + task];
            let reader = lane.reader();
            Load {
                queued: lane.backlog(),
                tuple_ns: reader.call_ns.get(),
                remote: reader.seat() != seat,
            }
        })
    }

    #[inline(never)]
    pub(super) fn emit_any(
        &mut self,
        stream: Option<&mut OutStream>,
        target: Target,
        shape: Shape,
        row: Packed<'_>,
    ) {
        // Where there is no stream, the search for it has recorded a fault.
        let Some(stream) = stream else { return };
        let is_known = stream.takes_any_shape
            && target.direct.is_none()
            && (shape == Shape::DYNAMIC || shape == stream.misfit)
            && stream.layout.as_ref().is_some_and(|layout| layout.fits(row));
        let sent = if is_known {
            self.send_plainly(stream, row)
        } else {
            self.route(stream, target.direct, shape, row)
        };
        sent.unwrap_or_else(|fault| self.fail(fault));
    }

    /// Writes a row that fits the stream's layout, for each plain route.
    #[inline(always)]
    fn send_plainly(&mut self, stream: &mut OutStream, row: Packed<'_>) -> Result<()> {
        stream.emitted += 1;
        let layout = stream.layout.as_deref().expect("an admitted row has a layout");
        for route in &mut stream.routes {
            let span = route.span();
            let (first_lane, tasks) = (span.first_lane as usize, span.tasks.get());
            let task = (KeyHasher::hash_field(row, span.key).map(|hash| spread(hash, tasks)))
                .or_else(|| route.router.pick_quickly(tasks))
                .or_else(|| self.pick(&mut route.router, row, first_lane, tasks));
            let lane = first_lane + task.ok_or_else(|| unhashable(&layout.schema))?;
            let is_written = !self.eager && {
                let (batch, full_bytes, write_lineage) = self.express_lane(lane);
                batch.try_append_any(stream.segment, layout, row, full_bytes, write_lineage)
            };
            if !is_written {
                self.write(lane, stream.segment, layout, row);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn route(
        &mut self,
        stream: &mut OutStream,
        direct: Option<TaskId>,
        shape: Shape,
        row: Packed<'_>,
    ) -> Result<()> {
        if !stream.declared {
            self.undeclared(DEFAULT_STREAM);
            return Ok(());
        }
        match (stream.direct, direct) {
            (true, None) => bail!("{} is direct, so an emit must name a task", stream.schema()),
            (false, Some(_)) => {
                bail!("{} is not direct, so an emit cannot name a task", stream.schema())
            }
            (true, Some(task)) => {
                let subscribes = stream.special.iter().any(|route| route.tasks.contains(&task));
                ensure!(subscribes, "task {task} does not subscribe to {}", stream.schema());
            }
            (false, None) => {}
        }
        stream.admit(row, shape, self.carried, &self.book)?;
        if !stream.taps.is_empty() {
            stream.feed_taps(row, self.context.task_index());
        }
        if self.debug {
            let (task, tuple) = (self.context.task().0, row.as_tuple(&stream.unstored));
            tracing::info!(task, "emit on {}: {tuple:?}", stream.schema());
        } else {
            stream.expedite(shape);
        }
        self.send_plainly(stream, row)?;
        let OutStream { special, layout: Some(layout), unstored, segment, .. } = stream else {
            unreachable!("an admitted row has a layout");
        };
        for route in special {
            self.choose(route, direct, row, unstored)?;
            for position in 0..self.chosen.len() {
                let task = (self.chosen[position].0 - route.tasks[0].0) as usize;
                let lane = route.first_lane + task;
                let kept_back = match &mut route.shed {
                    None => false,
                    Some(Shed::Drop) => self.drop_if_full(lane, layout),
                    Some(Shed::Conflate(conflators)) => {
                        self.conflate_if_full(lane, &mut conflators[task], row, unstored)
                    }
                };
                if !kept_back {
                    self.write(lane, *segment, layout, row);
                    stream.special_copies += 1;
                }
            }
        }
        if self.conflating > 0 {
            self.bound_conflated(stream);
        }
        Ok(())
    }

    fn choose(
        &mut self,
        route: &mut SpecialRoute,
        direct: Option<TaskId>,
        row: Packed<'_>,
        unstored: &Layout,
    ) -> Result<()> {
        let (schema, tasks) = (&unstored.schema, &route.tasks);
        self.chosen.clear();
        match &mut route.choice {
            Choice::Routed(router) => {
                let task = self.pick(router, row, route.first_lane, tasks.len());
                self.chosen.push(tasks[task.ok_or_else(|| unhashable(schema))?]);
            }
            Choice::Direct => self.chosen.extend(direct.filter(|task| tasks.contains(task))),
            Choice::Custom(grouping) => {
                let chose = grouping.choose(row.as_tuple(unstored), tasks, &mut self.chosen);
                chose.with_context(|| format!("a custom grouping of {schema} failed"))?;
                if let Some(stranger) =
                    self.chosen.iter().find(|task| tasks.binary_search(task).is_err())
                {
                    bail!(
                        "a custom grouping of {schema} chose task {stranger}, which is not one of its own"
                    );
                }
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn write(
        &mut self,
        index: usize,
        segment: SegmentId,
        layout: &Layout,
        row: Packed<'_>,
    ) {
        let lane = self.lanes.prepare(index, segment, layout.stride);
        lane.batch.append(layout, row, &self.lineage);
        self.weight = self.weight.wrapping_add(lane.weight);
        if self.eager {
            self.lanes.flush();
        }
    }
}
