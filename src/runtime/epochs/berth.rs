//! A task's place in its executor, which a rollback fills with a new task.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::Result;
use parking_lot::Mutex;

use crate::component::{AnySpout, Board, Context};
use crate::runtime::task::{Stall, Step, Task, Turn};

/// What passes between a berth and the keeper in a rollback.
#[derive(Default)]
pub(in crate::runtime) struct Handover {
    /// A spout that cannot be made again.
    pub(super) survivor: Option<Box<dyn AnySpout>>,
    pub(super) successor: Option<Box<dyn Task>>,
}

pub(in crate::runtime) struct Berth {
    /// `None` during a rollback, and once the task is done.
    task: Option<Box<dyn Task>>,
    phase: u64,
    board: Arc<Board>,
    handover: Arc<Mutex<Handover>>,
    context: Context,
}

impl Berth {
    pub(in crate::runtime) fn new(
        task: Box<dyn Task>,
        board: Arc<Board>,
        handover: Arc<Mutex<Handover>>,
    ) -> Self {
        Self { context: task.context().clone(), task: Some(task), phase: 0, board, handover }
    }

    #[cold]
    fn follow_phase(&mut self, phase: u64) {
        self.phase = phase;
        self.task = self.task.take().or_else(|| self.handover.lock().successor.take());
        if phase % 2 == 1 {
            if let Some(survivor) = self.task.take().and_then(Task::roll_back) {
                self.handover.lock().survivor = Some(survivor);
            }
            self.board.tell_keeper(|post| post.vacated += 1);
        }
    }
}

impl Task for Berth {
    fn context(&self) -> &Context {
        &self.context
    }

    fn open(&mut self) -> Result<()> {
        self.task.as_mut().map_or(Ok(()), |task| task.open())
    }

    fn step(&mut self, turn: Turn) -> Result<Step> {
        let phase = self.board.phase();
        if phase != self.phase {
            self.follow_phase(phase);
            return Ok(Step::Moved);
        }
        Ok(match self.task.as_mut().map(|task| task.step(turn)).transpose()? {
            Some(Step::Done) => {
                self.task = None;
                self.board.tell_keeper(|post| post.done += 1);
                Step::Moved
            }
            Some(step) => step,
            None if self.board.is_over.load(Ordering::Acquire) => Step::Done,
            None => Step::Stalled(Stall::INDEFINITE),
        })
    }

    fn reload(&mut self) -> Result<()> {
        anyhow::bail!("a topology with epochs reloads its state when it rolls back")
    }

    fn halt(&mut self) {
        let successor = self.handover.lock().successor.take();
        self.task.take().or(successor).into_iter().for_each(|mut task| task.halt());
    }
}
