//! A task behind the claim that a thread takes for each step, so that it can change threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use try_lock::TryLock;

use super::run::Run;
use super::task::{Stall, Step, Task, Turn, fail, guard};
use crate::component::Context;
use crate::link::{Door, WaitStrategy};
use crate::topology::Placement;

#[repr(align(128))]
pub(crate) struct Runner {
    /// `None` once it has ended. The lock is the claim, and no thread waits for it.
    task: TryLock<Option<Box<dyn Task>>>,
    run: Arc<Run>,
    pub(super) declares_blocking: bool,
    /// Whether it declares that it blocks, or has been seen to.
    pub(super) may_block: AtomicBool,
    /// Whether the user left its place to the engine.
    pub(super) is_movable: bool,
    pub(crate) context: Context,
    pub(super) waits: [Arc<dyn WaitStrategy>; 3],
}

impl Runner {
    pub(super) fn new(
        task: Box<dyn Task>,
        run: Arc<Run>,
        waits: [Arc<dyn WaitStrategy>; 3],
        placement: &Placement,
    ) -> Self {
        Self {
            context: task.context().clone(),
            task: TryLock::new(Some(task)),
            run,
            declares_blocking: placement.blocking,
            may_block: AtomicBool::new(placement.blocking),
            is_movable: placement.cores.is_none() && !placement.exclusive && !placement.blocking,
            waits,
        }
    }

    pub(super) fn door(&self) -> &Door {
        &self.context.pulse.door
    }

    #[inline(always)]
    pub(crate) fn step(&self, most_calls: usize) -> Step {
        let Some(mut claim) = self.task.try_lock_explicit(Ordering::Acquire, Ordering::Release)
        else {
            // It has just been moved here, and its last thread will ring when it has let go.
            return Step::Stalled(Stall::INDEFINITE);
        };
        let Some(task) = &mut *claim else { return Step::Done };
        let turn = Turn { most_calls, may_block: self.may_block.load(Ordering::Relaxed) };
        match task.take_turn(turn, &self.run) {
            Step::Done => {
                self.retire(claim.take());
                Step::Moved
            }
            step => step,
        }
    }

    /// See [`Task::reload`]. Nothing else may be stepping it.
    pub(crate) fn reload(&self) -> anyhow::Result<()> {
        let mut claim = self.task.try_lock().expect("one thread steps every task");
        claim.iter_mut().try_for_each(|task| task.reload())
    }

    #[cold]
    fn retire(&self, task: Option<Box<dyn Task>>) {
        // Its batches may hold the last reference to a user's object, whose drop may panic.
        guard(|| drop(task)).unwrap_or_else(|panic| fail(&self.run, &self.context, panic));
        self.run.task_done();
    }
}
