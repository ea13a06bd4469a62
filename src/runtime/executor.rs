//! A group of tasks of one component that are placed together. A thread claims it for each step.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use try_lock::TryLock;

use super::run::Run;
use super::task::{Stall, Step, Task, Turn, fail, guard};
use crate::component::Context;
use crate::link::{Door, WaitStrategy};

#[repr(align(128))]
pub(crate) struct Executor {
    /// Those that have not ended. The lock is the claim, and no thread waits for it.
    tasks: TryLock<Vec<Box<dyn Task>>>,
    run: Arc<Run>,
    pub(super) declares_blocking: bool,
    /// Whether it declares that it blocks, or has been seen to.
    pub(super) may_block: AtomicBool,
    pub(crate) contexts: Vec<Context>,
    pub(super) waits: [Arc<dyn WaitStrategy>; 3],
}

impl Executor {
    pub(super) fn new(
        tasks: Vec<Box<dyn Task>>,
        run: Arc<Run>,
        waits: [Arc<dyn WaitStrategy>; 3],
        may_block: bool,
    ) -> Self {
        let contexts = tasks.iter().map(|task| task.context().clone()).collect();
        Self {
            tasks: TryLock::new(tasks),
            run,
            declares_blocking: may_block,
            may_block: AtomicBool::new(may_block),
            contexts,
            waits,
        }
    }

    pub(super) fn door(&self) -> &Door {
        &self.contexts[0].pulse.door
    }

    /// Steps each task once. It has moved if any did, and otherwise stalls as the most urgent does.
    #[inline(always)]
    pub(crate) fn step(&self, most_calls: usize) -> Step {
        let Some(mut tasks) = self.tasks.try_lock_explicit(Ordering::Acquire, Ordering::Release)
        else {
            // It has just been moved here, and its last thread will ring when it has let go.
            return Step::Stalled(Stall::INDEFINITE);
        };
        let turn = Turn { most_calls, may_block: self.may_block.load(Ordering::Relaxed) };
        let (mut moved, mut stall, mut index) = (false, Stall::INDEFINITE, 0);
        while let Some(task) = tasks.get_mut(index) {
            index += 1;
            match task.take_turn(turn, &self.run) {
                Step::Moved => moved = true,
                Step::Stalled(next) => stall = stall.and(next),
                Step::Done => {
                    (moved, index) = (true, index - 1);
                    self.retire(&mut tasks, index);
                }
            }
        }
        match (moved, tasks.is_empty()) {
            (true, _) => Step::Moved,
            (false, true) => Step::Done,
            (false, false) => Step::Stalled(stall),
        }
    }

    /// See [`Task::reload`]. Nothing else may be stepping it.
    pub(crate) fn reload(&self) -> anyhow::Result<()> {
        let mut tasks = self.tasks.try_lock().expect("one thread steps every executor");
        tasks.iter_mut().try_for_each(|task| task.reload())
    }

    #[cold]
    fn retire(&self, tasks: &mut Vec<Box<dyn Task>>, index: usize) {
        let context = tasks[index].context().clone();
        // Its batches may hold the last reference to a user's object, whose drop may panic.
        guard(|| drop(tasks.remove(index)))
            .unwrap_or_else(|panic| fail(&self.run, &context, panic));
        if tasks.is_empty() {
            self.run.executor_done();
        }
    }
}
