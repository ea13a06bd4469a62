//! A task is a step that does not block. Threads, hosts and the simulator all drive the same one.

mod bolt;
mod instance;
mod pace;
mod saver;
mod spout;
mod timeout;

use anyhow::Result;

pub(super) use bolt::BoltTask;
pub(super) use instance::Instance;
pub(crate) use instance::guard;
pub(super) use saver::Saver;
pub(super) use spout::SpoutTask;
pub(super) use timeout::Timeout;

use super::run::Run;
use crate::component::{AnySpout, Context};
use crate::link::Situation;
use crate::tuple::Timestamp;

pub(super) trait Task: Send {
    fn context(&self) -> &Context;

    /// Calls `open` or `prepare`.
    fn open(&mut self) -> Result<()>;

    /// Does a slice of work. An error fails the run.
    fn step(&mut self, turn: Turn) -> Result<Step>;

    /// Moves the component's state, encoded, to a new instance.
    fn reload(&mut self) -> Result<()> {
        Ok(())
    }

    /// Ends the task for a rollback. Returns its spout, if that cannot be made again.
    fn roll_back(mut self: Box<Self>) -> Option<Box<dyn AnySpout>> {
        self.halt();
        None
    }

    /// Ends the task now, in place of any more steps.
    fn halt(&mut self);

    /// A step, or the halt if the run has been halted or this step fails it. It is the one dynamic
    /// call of a turn, and its result fits in registers.
    fn take_turn(&mut self, turn: Turn, run: &Run) -> Step {
        if !self.context().pulse.is_halted() {
            match guard(|| self.step(turn)) {
                Ok(Ok(step)) => return step,
                Ok(Err(error)) | Err(error) => fail(run, self.context(), error),
            }
        }
        std::hint::cold_path();
        guard(|| self.halt()).unwrap_or_else(|panic| fail(run, self.context(), panic));
        Step::Done
    }
}

#[cold]
pub(super) fn fail(run: &Run, task: &Context, error: anyhow::Error) {
    task.note_error(format_args!("{error:#}"));
    run.fail(error.context(format!("{task} failed")));
}

/// What the driver allows one step.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) most_calls: usize,
    /// The component may block, so it makes one call a step and sends what it emits at once.
    pub(super) may_block: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Step {
    Moved,
    Stalled(Stall),
    Done,
}

/// Why a task did not move, and what other than a knock will change that.
#[derive(Clone, Copy)]
pub(crate) struct Stall {
    pub(crate) until: Timestamp,
    /// `None` for an idle spout that must be polled.
    situation: Option<Situation>,
}

impl Stall {
    /// Only a knock will change anything.
    pub(crate) const INDEFINITE: Self = Self::new(Situation::NoInput, Timestamp::MAX);

    pub(crate) const fn new(situation: Situation, until: Timestamp) -> Self {
        Self { until, situation: Some(situation) }
    }

    pub(super) fn polled(until: Timestamp) -> Self {
        Self { until, situation: None }
    }

    pub(super) fn situation(self) -> Situation {
        self.situation.unwrap_or(Situation::SpoutIdle)
    }

    pub(crate) fn is_polled(self) -> bool {
        self.situation.is_none()
    }

    /// The stall of two tasks together.
    #[inline]
    pub(crate) fn and(self, other: Self) -> Self {
        Self { until: self.until.min(other.until), situation: self.situation.and(other.situation) }
    }
}

impl Step {
    fn or_moved(self, moved: bool) -> Self {
        if moved && matches!(self, Self::Stalled(_)) { Self::Moved } else { self }
    }

    #[inline]
    fn unless_moved(moved: bool, situation: Situation, until: Timestamp) -> Self {
        if moved { Self::Moved } else { Self::Stalled(Stall::new(situation, until)) }
    }
}
