use anyhow::{Result, ensure};

use crate::component::{Context, Next, Spout, SpoutEmitter};
use crate::state::{State, States};
use crate::tuple::Row;

/// Emits the rows of an iterator, reliably, and ends with it. Declare its `outputs` on the builder.
///
/// With several tasks, each makes the same iterator and emits its own share of the rows, so every
/// row is emitted once. With event time the first task emits them all, to keep their order. A row's
/// origin is its place in the iterator, from 1. A checkpoint keeps that place, so the iterator must be
/// the same in each run.
///
/// ```
/// use eyewall::prelude::*;
///
/// let mut topology = Topology::new("greetings");
/// topology.spout("names", || IterSpout::new([("Ada",), ("Grace",)])).outputs(["name"]);
/// ```
pub struct IterSpout<I> {
    /// `None` for a task with no share.
    rows: Option<std::iter::Fuse<I>>,
    /// That of the last row that was emitted.
    position: State<u64>,
    /// Rows to pass over before the next that is this task's, and between each two after it.
    skip: usize,
    others: usize,
}

impl<I: Iterator<Item: Row>> IterSpout<I> {
    /// A spout for `rows`.
    pub fn new(rows: impl IntoIterator<IntoIter = I>) -> Self {
        Self { rows: Some(rows.into_iter().fuse()), position: State::default(), skip: 0, others: 0 }
    }
}

impl<I: Iterator<Item: Row> + Send + 'static> Spout for IterSpout<I> {
    fn open(&mut self, context: &Context) -> Result<()> {
        match share(context) {
            Some((first, stride)) => (self.skip, self.others) = (first, stride - 1),
            None => self.rows = None,
        }
        Ok(())
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.add("position", &mut self.position);
    }

    fn init_state(&mut self, _: u64) -> Result<()> {
        if let Some((rows, last)) = self.rows.as_mut().zip(self.position.checked_sub(1)) {
            ensure!(rows.nth(last as usize).is_some(), "it has fewer rows than at the checkpoint");
            self.skip = self.others;
        }
        Ok(())
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let Some(row) = self.rows.as_mut().and_then(|rows| rows.nth(self.skip)) else {
            return Ok(Next::Done);
        };
        *self.position += std::mem::replace(&mut self.skip, self.others) as u64 + 1;
        out.reliable().origin(0, *self.position).emit(row);
        Ok(Next::Ready)
    }
}

/// The first row of a sequence that is this task's, and the distance to each next, if it has any.
pub(super) fn share(context: &Context) -> Option<(usize, usize)> {
    let tasks = if context.has_event_time() { 1 } else { context.task_count() };
    (context.task_index() < tasks).then_some((context.task_index(), tasks))
}
