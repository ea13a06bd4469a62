//! What the threads of a run share: the executors, and who steps which.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::placement::Seat;
use crate::link::Bell;
use crate::runtime::Executor;
use crate::runtime::run::Run;
use crate::topology::Placement;

pub(super) struct Crew {
    pub(super) run: Arc<Run>,
    pub(super) executors: Vec<Executor>,
    /// By executor: whether the user left its place to the engine.
    pub(super) movable: Vec<bool>,
    /// One for each of `seats`, and then one in reserve for each executor.
    pub(super) bells: Arc<[Bell]>,
    pub(super) seats: Vec<Seat>,
    /// Grows whenever an executor or a thread has changed seats.
    roster: AtomicU64,
    /// Set once every thread has its pin, so that nothing runs if one is refused.
    gate: OnceLock<()>,
}

impl Crew {
    pub(super) fn new(
        run: Arc<Run>,
        executors: impl Iterator<Item = (Executor, Placement)>,
        bells: Arc<[Bell]>,
        seats: Vec<Seat>,
    ) -> Self {
        let is_movable =
            |wish: Placement| wish.cores.is_none() && !wish.exclusive && !wish.blocking;
        let (executors, movable) =
            executors.map(|(executor, wish)| (executor, is_movable(wish))).unzip();
        run.pins.lock().resize(bells.len(), None);
        Self {
            run,
            executors,
            movable,
            bells,
            seats,
            roster: AtomicU64::new(0),
            gate: OnceLock::new(),
        }
    }

    pub(super) fn open_gate(&self) {
        self.gate.get_or_init(|| ());
    }

    pub(super) fn pass_gate(&self) {
        self.gate.wait();
    }

    /// Closes the components of a run that could not start, and lets its threads end.
    pub(super) fn abort(&self) {
        self.run.halt();
        for executor in &self.executors {
            executor.step(0);
        }
        self.open_gate();
    }

    #[inline]
    pub(super) fn roster(&self) -> u64 {
        self.roster.load(Ordering::Acquire)
    }

    pub(super) fn reserve_seat(&self, executor: usize) -> usize {
        self.seats.len() + executor
    }

    pub(super) fn seated_at(&self, seat: usize) -> impl Iterator<Item = usize> {
        (0..self.executors.len())
            .filter(move |&executor| self.executors[executor].door().seat() == seat)
    }

    pub(super) fn move_executor(&self, executor: usize, seat: usize) {
        self.executors[executor].door().move_to(seat);
        self.roster.fetch_add(1, Ordering::Release);
        self.wake_all();
    }

    pub(super) fn wake_all(&self) {
        self.bells.iter().for_each(Bell::ring);
    }
}
