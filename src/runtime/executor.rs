//! A group of tasks of one component that are placed together. A thread claims it for each step.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use try_lock::TryLock;

use super::run::Run;
use super::task::{Stall, Step, Task, Turn, guard};
use crate::component::Context;
use crate::link::{Door, Situation, WaitStrategy};
use crate::tuple::Timestamp;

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
    #[inline]
    pub(crate) fn step(&self, most_calls: usize) -> Step {
        let Some(mut tasks) = self.tasks.try_lock_explicit(Ordering::Acquire, Ordering::Release)
        else {
            // It has just been moved here, and its last thread has yet to let go.
            return Step::Stalled(Stall {
                situation: Situation::NoInput,
                until: Timestamp::MAX,
                polled: true,
            });
        };
        let turn = Turn { most_calls, may_block: self.may_block.load(Ordering::Relaxed) };
        let mut result = Step::Done;
        let mut index = 0;
        while let Some(task) = tasks.get_mut(index) {
            let step = self.step_task(&mut **task, turn);
            if let Step::Done = step {
                self.retire(&mut tasks, index);
            } else {
                index += 1;
            }
            result = match (result, step) {
                (Step::Done, stalled @ Step::Stalled(_)) => stalled,
                (Step::Stalled(one), Step::Stalled(other)) => Step::Stalled(Stall {
                    situation: if other.polled { other.situation } else { one.situation },
                    until: one.until.min(other.until),
                    polled: one.polled || other.polled,
                }),
                _ => Step::Moved,
            };
        }
        result
    }

    #[inline]
    fn step_task(&self, task: &mut dyn Task, turn: Turn) -> Step {
        if !task.context().pulse.is_halted() {
            match guard(|| task.step(turn)) {
                Ok(Ok(step)) => return step,
                Ok(Err(error)) | Err(error) => {
                    self.run.fail(error.context(format!("{} failed", task.context())))
                }
            }
        }
        self.report_panic(guard(|| task.halt()));
        Step::Done
    }

    #[cold]
    fn retire(&self, tasks: &mut Vec<Box<dyn Task>>, index: usize) {
        // Its batches may hold the last reference to a user's object, whose drop may panic.
        self.report_panic(guard(|| drop(tasks.remove(index))));
        if tasks.is_empty() {
            self.run.executor_done();
        }
    }

    fn report_panic(&self, result: Result<()>) {
        if let Err(panic) = result {
            self.run.fail(
                panic.context(format!("`{}` failed as it ended", self.contexts[0].component())),
            );
        }
    }
}
