//! Timeouts watch the progress of tasks, not the age of tuples, so a long queue causes no replays.

use std::time::Duration;

use crate::clock::Ticker;
use crate::component::Trees;
use crate::runtime::run::Probe;
use crate::tuple::Timestamp;

const CHECKS_IN_A_TIMEOUT: u32 = 4;

/// One spout task's watch on the tasks downstream of it.
pub(in crate::runtime) struct Timeout {
    timeout: Duration,
    ticker: Ticker,
    watched: Vec<Watched>,
}

struct Watched {
    probe: Probe,
    progress: (u64, u64),
    /// How many checks in a row have found it with input, and no further on.
    stuck_checks: u32,
}

impl Timeout {
    pub(in crate::runtime) fn new(
        timeout: Duration,
        downstream: impl Iterator<Item = Probe>,
        now: Timestamp,
    ) -> Self {
        let watched =
            downstream.map(|probe| Watched { probe, progress: (0, 0), stuck_checks: 0 }).collect();
        Self { timeout, ticker: Ticker::new(timeout / CHECKS_IN_A_TIMEOUT, now), watched }
    }

    pub(super) fn next_check(&self) -> Timestamp {
        self.ticker.next()
    }

    /// Makes a check if one is due, and says whether it did.
    #[inline]
    pub(super) fn poll(&mut self, now: Timestamp, trees: &mut Trees) -> bool {
        if self.ticker.poll(now).is_none() {
            return false;
        }
        trees.age = trees.age.wrapping_add(1);
        for watched in &mut self.watched {
            let context = &watched.probe.context;
            let progress = context.pulse.progress();
            let waits = watched.probe.inputs.lock().iter().any(|(_, gauge)| gauge.has_work())
                && !context.meters.held_back.is_running();
            let stuck = waits && progress == watched.progress;
            (watched.progress, watched.stuck_checks) =
                (progress, if stuck { watched.stuck_checks + 1 } else { 0 });
            if watched.stuck_checks > CHECKS_IN_A_TIMEOUT {
                let cause = format!("{context} has made no progress for {:?}", self.timeout);
                if watched.stuck_checks == CHECKS_IN_A_TIMEOUT + 1 {
                    context.note_error(&cause);
                }
                trees.time_out(CHECKS_IN_A_TIMEOUT + 1, &cause);
            }
        }
        true
    }
}
