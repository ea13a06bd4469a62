//! Steps tasks in an order, and by amounts, that a seed decides.

use crate::runtime::{Runner, Stall, Step};
use crate::tuple::Timestamp;

pub(super) struct Scheduler {
    random: fastrand::Rng,
    order: Vec<usize>,
    /// By task: it is not stepped before this time.
    pub(super) stalled_until: Vec<Timestamp>,
}

impl Scheduler {
    pub(super) fn new(runners: usize, seed: u64) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            order: (0..runners).collect(),
            stalled_until: vec![Timestamp::MIN; runners],
        }
    }

    /// Steps tasks at random until one moves. Returns what they wait for if none does.
    pub(super) fn step(&mut self, runners: &[Runner], now: Timestamp) -> Option<Stall> {
        let mut quiet = Stall::INDEFINITE;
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
            match runners[index].step(self.random.usize(1..=most_calls)) {
                Step::Moved => return None,
                Step::Stalled(stall) => quiet = quiet.and(stall),
                Step::Done => {}
            }
        }
        Some(quiet)
    }
}
