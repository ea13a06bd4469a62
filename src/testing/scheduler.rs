//! Steps executors in an order, and by amounts, that a seed decides.

use crate::runtime::{Executor, Step};
use crate::tuple::Timestamp;

/// What a round in which nothing moved is waiting for.
#[derive(Clone, Copy)]
pub(super) struct Quiet {
    pub(super) until: Timestamp,
    pub(super) polled: bool,
}

pub(super) struct Scheduler {
    random: fastrand::Rng,
    order: Vec<usize>,
    /// By executor: it is not stepped before this time.
    pub(super) stalled_until: Vec<Timestamp>,
}

impl Scheduler {
    pub(super) fn new(executors: usize, seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            order: (0..executors).collect(),
            stalled_until: vec![Timestamp::MIN; executors],
        }
    }

    /// Steps executors at random until one moves. Returns what they wait for if none does.
    pub(super) fn step(&mut self, executors: &[Executor], now: Timestamp) -> Option<Quiet> {
        // A task that reports no move may still free one that came before it in the round, as when
        // it reads the end signal that empties a loop. A thread would be woken by the knock.
        self.round(executors, now)?;
        self.round(executors, now)
    }

    fn round(&mut self, executors: &[Executor], now: Timestamp) -> Option<Quiet> {
        let mut quiet = Quiet { until: Timestamp::MAX, polled: false };
        // Mostly the last order, so that one task can run far ahead of the others.
        if self.random.u8(..3) == 0 {
            self.random.shuffle(&mut self.order);
        }
        for &index in &self.order {
            if now < self.stalled_until[index] {
                quiet.until = quiet.until.min(self.stalled_until[index]);
                continue;
            }
            let most_calls = 1 << self.random.u8(..8);
            match executors[index].step(self.random.usize(1..=most_calls)) {
                Step::Moved => return None,
                Step::Stalled(stall) => {
                    quiet = Quiet {
                        until: quiet.until.min(stall.until),
                        polled: quiet.polled || stall.polled,
                    }
                }
                Step::Done => {}
            }
        }
        Some(quiet)
    }
}
