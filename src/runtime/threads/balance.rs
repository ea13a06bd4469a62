//! Evens out the work of the shared cores, one executor at a time.

use std::time::Duration;

use super::crew::Crew;

/// A core that is less busy than this is no bottleneck, and a move would only cost cache misses.
const BUSY: f64 = 0.7;
/// The least share of a core that a move must take off the busiest.
const WORTHWHILE: f64 = 0.015;

pub(super) struct Balancer {
    /// By executor: its time at work as of the last look, and its share of a core since the one before.
    busy_ns: Vec<u64>,
    loads: Vec<f64>,
}

impl Balancer {
    pub(super) fn new(executors: usize) -> Self {
        Self { busy_ns: vec![0; executors], loads: vec![0.0; executors] }
    }

    /// Makes the best move, if any is worthwhile. `elapsed` is the time since the last call.
    pub(super) fn balance(&mut self, crew: &Crew, elapsed: Duration) -> Option<()> {
        for ((executor, before), load) in
            crew.executors.iter().zip(&mut self.busy_ns).zip(&mut self.loads)
        {
            let busy_ns = executor.contexts.iter().map(|task| task.meters.busy_ns.get()).sum();
            let latest =
                (busy_ns - std::mem::replace(before, busy_ns)) as f64 / elapsed.as_nanos() as f64;
            // Smoothed, so that one stall of the machine moves nothing.
            *load += (latest.min(1.0) - *load) / 2.0;
        }
        let shared = (0..crew.seats.len()).filter(|&seat| crew.seats[seat].shared);
        let seats = shared.map(|seat| {
            (seat, crew.seated_at(seat).map(|executor| self.loads[executor]).sum::<f64>())
        });
        let (busiest, most) =
            seats.clone().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, load)| load > BUSY)?;
        let (idlest, least) = seats.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let relief =
            |executor: usize| self.loads[executor].min(most - least - self.loads[executor]);
        let movable = crew.seated_at(busiest).filter(|&executor| crew.movable[executor]);
        let best = movable
            .max_by(|&a, &b| relief(a).total_cmp(&relief(b)))
            .filter(|&best| relief(best) > WORTHWHILE)?;
        crew.move_executor(best, idlest);
        Some(())
    }
}
