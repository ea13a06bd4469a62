//! What the threads of a run share: the tasks, and who steps which.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::floor::Executor;
use crate::link::Bell;
use crate::runtime::Runner;
use crate::runtime::run::Run;

pub(super) struct Crew {
    pub(super) run: Arc<Run>,
    pub(super) runners: Vec<Runner>,
    /// By seat. A floor has at most one seat for each runner, and each runner has one in reserve.
    pub(super) bells: Arc<[Bell]>,
    /// Grows whenever a task or a thread has changed seats.
    roster: AtomicU64,
}

impl Crew {
    pub(super) fn new(run: Arc<Run>, runners: Vec<Runner>, bells: Arc<[Bell]>) -> Self {
        run.pins.lock().resize(bells.len(), None);
        Self { run, runners, bells, roster: AtomicU64::new(0) }
    }

    /// Closes the components of a run that could not start.
    pub(super) fn abort(&self) {
        self.run.halt();
        for runner in &self.runners {
            runner.step(0);
        }
    }

    #[inline]
    pub(super) fn roster(&self) -> u64 {
        self.roster.load(Ordering::Acquire)
    }

    pub(super) fn runners_of(&self, executor: &Executor) -> &[Runner] {
        &self.runners[executor.runners.clone()]
    }

    pub(super) fn seat_of(&self, executor: &Executor) -> usize {
        self.runners[executor.runners.start].door().seat()
    }

    pub(super) fn reserve_seat(&self, executor: &Executor) -> usize {
        self.runners.len() + executor.runners.start
    }

    /// The first runner of the executor whose reserve this seat is.
    pub(super) fn reserved_for(&self, seat: usize) -> Option<&Runner> {
        self.runners.get(seat.checked_sub(self.runners.len())?)
    }

    pub(super) fn seated_at(&self, seat: usize) -> impl Iterator<Item = usize> {
        (0..self.runners.len()).filter(move |&runner| self.runners[runner].door().seat() == seat)
    }

    pub(super) fn move_executors<'e>(
        &self,
        moves: impl IntoIterator<Item = (&'e Executor, usize)>,
    ) {
        for (executor, seat) in moves {
            self.runners_of(executor).iter().for_each(|runner| runner.door().move_to(seat));
        }
        self.roster.fetch_add(1, Ordering::Release);
        self.wake_all();
    }

    pub(super) fn wake_all(&self) {
        self.bells.iter().for_each(Bell::ring);
    }
}
