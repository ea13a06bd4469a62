//! The task that asks for barriers, writes checkpoints and rolls back. It has a thread of its own.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use parking_lot::Mutex;

use super::{Checkpoints, Handover};
use crate::component::{Board, Context, Cut};
use crate::link::Situation;
use crate::runtime::builder::{Builder, open_all};
use crate::runtime::task::{Stall, Step, Task, Turn};
use crate::tuple::{TaskId, Timestamp};

/// One is being written while the next is on its way.
const MOST_IN_FLIGHT: u64 = 2;

pub(in crate::runtime) struct Keeper {
    board: Arc<Board>,
    /// Dropped at the end, so that the folder is free once the run has ended.
    checkpoints: Checkpoints,
    builder: Builder,
    /// In the order in which the builder makes tasks.
    handovers: Vec<(TaskId, Arc<Mutex<Handover>>)>,
    /// By task id.
    progress: Vec<Progress>,
    period: Duration,
    next_epoch_at: Timestamp,
    /// Since the last commit.
    rollbacks: u32,
    resume_at: Option<Timestamp>,
    context: Context,
}

#[derive(Default)]
struct Progress {
    uncommitted: VecDeque<Cut>,
    /// Whether its last cut is committed.
    has_ended: bool,
}

impl Keeper {
    pub(in crate::runtime) fn new(
        checkpoints: Checkpoints,
        builder: Builder,
        handovers: Vec<(TaskId, Arc<Mutex<Handover>>)>,
    ) -> Self {
        let context = builder.run.probes.last().expect("the keeper is a task").context.clone();
        let period = builder.plan.epochs.period();
        Self {
            board: context.directory.board.clone().expect("the run has epochs"),
            progress: builder.run.probes.iter().map(|_| Progress::default()).collect(),
            next_epoch_at: context.now() + period,
            checkpoints,
            builder,
            handovers,
            period,
            rollbacks: 0,
            resume_at: None,
            context,
        }
    }

    fn committed(&self) -> u64 {
        self.board.committed.load(Ordering::Acquire)
    }

    /// Commits the next epoch if every task has ended it, and says whether it did.
    fn commit(&mut self) -> Result<bool> {
        let epoch = self.committed() + 1;
        let tasks = || self.handovers.iter().map(|(task, _)| &self.progress[task.0 as usize]);
        if tasks().any(|task| task.uncommitted.is_empty() && !task.has_ended)
            || tasks().all(|task| task.has_ended)
        {
            return Ok(false);
        }
        let mut snapshot = |task: &TaskId| {
            let progress = &mut self.progress[task.0 as usize];
            let cut = progress.uncommitted.pop_front()?;
            debug_assert_eq!(cut.epoch, epoch);
            progress.has_ended = cut.is_last;
            Some(cut.snapshot)
        };
        let components = (self.builder.plan.saving())
            .map(|planned| (planned.id.clone(), planned.tasks.iter().map(&mut snapshot).collect()));
        let began = self.context.now();
        match self.board.is_sealed {
            true => components.for_each(drop),
            false => self.checkpoints.commit(epoch, components)?,
        }
        let now = self.context.now();
        *self.board.last_commit.lock() = Some((now, now.since(began)));
        self.rollbacks = 0;
        self.board.committed.store(epoch, Ordering::Release);
        self.board.knock_all();
        Ok(true)
    }

    fn request(&mut self) -> Step {
        let (now, requested) = (self.context.now(), self.board.requested.load(Ordering::Acquire));
        if requested >= self.committed() + MOST_IN_FLIGHT {
            return Step::Stalled(Stall::INDEFINITE);
        }
        if !self.board.is_hurried.swap(false, Ordering::AcqRel) && now < self.next_epoch_at {
            return Step::Stalled(Stall::new(Situation::NoInput, self.next_epoch_at));
        }
        self.next_epoch_at = now + self.period;
        self.board.requested.store(requested + 1, Ordering::Release);
        self.board.knock_all();
        Step::Moved
    }

    fn roll_back(&mut self, failure: &str, is_vacant: bool) -> Result<Step> {
        let now = self.context.now();
        let Some(resume_at) = self.resume_at else {
            let Some(delay) = self.context.entry().restarts.delay(self.rollbacks) else {
                bail!("{failure}, after {} rollback(s) to the same epoch", self.rollbacks);
            };
            let (topology, epoch) = (self.context.topology(), self.checkpoints.epoch());
            tracing::warn!(topology, "{failure}; rolling back to epoch {epoch}");
            (self.rollbacks, self.resume_at) = (self.rollbacks + 1, Some(now + delay));
            self.board.begin_rollback();
            return Ok(Step::Moved);
        };
        if !is_vacant || now < resume_at {
            let until = if is_vacant { resume_at } else { Timestamp::MAX };
            return Ok(Step::Stalled(Stall::new(Situation::NoInput, until)));
        }
        self.rebuild().with_context(|| format!("{failure}, and the rollback failed"))?;
        (self.resume_at, self.next_epoch_at) = (None, self.context.now() + self.period);
        self.board.resume();
        Ok(Step::Moved)
    }

    fn rebuild(&mut self) -> Result<()> {
        self.progress.fill_with(Progress::default);
        self.board.requested.store(self.checkpoints.epoch(), Ordering::Release);
        self.board.committed.store(self.checkpoints.epoch(), Ordering::Release);
        let recovery = self.checkpoints.recover(&self.builder.plan)?;
        let survivors = self
            .handovers
            .iter()
            .filter_map(|(task, handover)| Some((*task, handover.lock().survivor.take()?)));
        let mut tasks = self.builder.build_again(survivors.collect(), &recovery)?;
        drop(recovery);
        open_all(&mut tasks)?;
        for (task, (_, handover)) in tasks.into_iter().zip(&self.handovers) {
            handover.lock().successor = Some(task);
        }
        Ok(())
    }
}

impl Task for Keeper {
    fn context(&self) -> &Context {
        &self.context
    }

    fn open(&mut self) -> Result<()> {
        Ok(())
    }

    fn step(&mut self, _: Turn) -> Result<Step> {
        let mut post = self.board.post.lock();
        if let Some(failure) = post.failure.clone() {
            let is_vacant = post.vacated == self.handovers.len();
            drop(post);
            return self.roll_back(&failure, is_vacant);
        }
        if post.done == self.handovers.len() {
            self.board.is_over.store(true, Ordering::Release);
            self.board.knock_all();
            return Ok(Step::Done);
        }
        for cut in post.cuts.drain(..) {
            self.progress[cut.task.0 as usize].uncommitted.push_back(cut);
        }
        drop(post);
        let requested = self.request();
        Ok(if self.commit()? { Step::Moved } else { requested })
    }

    fn halt(&mut self) {}
}
