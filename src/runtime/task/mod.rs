//! A task is a step that does not block. Threads, hosts and the simulator all drive the same one.

mod bolt;
mod instance;
mod pace;
mod spout;
mod timeout;

use anyhow::Result;

pub(super) use bolt::BoltTask;
pub(super) use instance::{Instance, guard};
pub(super) use spout::SpoutTask;
pub(super) use timeout::Timeout;

use crate::component::Context;
use crate::link::Situation;
use crate::tuple::Timestamp;

pub(super) trait Task: Send {
    fn context(&self) -> &Context;

    /// Calls `open` or `prepare`.
    fn open(&mut self) -> Result<()>;

    /// Does a slice of work. An error fails the run.
    fn step(&mut self, turn: Turn) -> Result<Step>;

    /// Ends the task now, in place of any more steps.
    fn halt(&mut self);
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
    pub(crate) situation: Situation,
    pub(crate) until: Timestamp,
    pub(crate) polled: bool,
}

impl Step {
    #[inline]
    fn unless_moved(moved: bool, situation: Situation, until: Timestamp) -> Self {
        if moved { Self::Moved } else { Self::Stalled(Stall { situation, until, polled: false }) }
    }
}
