//! Evens out the work of the shared cores, one executor at a time.

use std::time::Duration;

use super::crew::Crew;
use super::floor::{Executor, Floor};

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
    pub(super) fn new(crew: &Crew, floor: &Floor) -> Self {
        let busy_ns = floor.executors.iter().map(|executor| busy_ns(crew, executor)).collect();
        Self { busy_ns, loads: vec![0.0; floor.executors.len()] }
    }

    /// Makes the best move, if any is worthwhile. `elapsed` is the time since the last call.
    pub(super) fn balance(&mut self, crew: &Crew, floor: &Floor, elapsed: Duration) -> Option<()> {
        for ((executor, before), load) in
            floor.executors.iter().zip(&mut self.busy_ns).zip(&mut self.loads)
        {
            let busy_ns = busy_ns(crew, executor);
            let latest =
                (busy_ns - std::mem::replace(before, busy_ns)) as f64 / elapsed.as_nanos() as f64;
            // Smoothed, so that one stall of the machine moves nothing.
            *load += (latest.min(1.0) - *load) / 2.0;
        }
        let seated_at = |seat| {
            (0..floor.executors.len()).filter(move |&at| crew.seat_of(&floor.executors[at]) == seat)
        };
        let shared = (0..floor.seats.len()).filter(|&seat| floor.seats[seat].shared);
        let seats = shared
            .map(|seat| (seat, seated_at(seat).map(|executor| self.loads[executor]).sum::<f64>()));
        let (busiest, most) =
            seats.clone().max_by(|a, b| a.1.total_cmp(&b.1)).filter(|&(_, load)| load > BUSY)?;
        let (idlest, least) = seats.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let relief =
            |executor: usize| self.loads[executor].min(most - least - self.loads[executor]);
        let movable =
            seated_at(busiest).filter(|&at| crew.runners_of(&floor.executors[at])[0].is_movable);
        let best = movable
            .max_by(|&a, &b| relief(a).total_cmp(&relief(b)))
            .filter(|&best| relief(best) > WORTHWHILE)?;
        crew.move_executors([(&floor.executors[best], idlest)]);
        Some(())
    }
}

fn busy_ns(crew: &Crew, executor: &Executor) -> u64 {
    crew.runners_of(executor).iter().map(|runner| runner.context.meters.busy_ns.get()).sum()
}
