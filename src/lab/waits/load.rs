//! What loads the engine from outside: a generator, and busy neighbours. Their CPU time is known,
//! so that it is not charged to the engine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use core_affinity::CoreId;

use crate::Inlet;
use crate::clock::Clock;
use crate::lab::kit::cpu;

/// Threads that never rest. Like other programs, they are pinned without the engine's knowledge.
#[derive(Default)]
pub(super) struct Neighbours {
    shared: Arc<(AtomicBool, AtomicU64)>,
    threads: Vec<JoinHandle<()>>,
}

impl Neighbours {
    pub(super) fn start(count: usize, cores: &[usize]) -> Result<Self> {
        let mut all = Self::default();
        for &id in cores.iter().cycle().take(count) {
            let shared = Arc::clone(&all.shared);
            let work = move || {
                let ((is_over, used_ns), mut counted) = (&*shared, Duration::ZERO);
                core_affinity::set_for_current(CoreId { id });
                while !is_over.load(Ordering::Relaxed) {
                    // Each look at the thread's clock lets the scheduler in, so they are few.
                    let began = Instant::now();
                    while began.elapsed() < Duration::from_millis(1) {}
                    let used = cpu::of_thread();
                    let fresh = used - std::mem::replace(&mut counted, used);
                    used_ns.fetch_add(fresh.as_nanos() as u64, Ordering::Relaxed);
                }
            };
            all.threads.push(thread::Builder::new().spawn(work).context("cannot start a thread")?);
        }
        Ok(all)
    }
}

impl Drop for Neighbours {
    fn drop(&mut self) {
        self.shared.0.store(true, Ordering::Relaxed);
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

/// The clocks at one moment, as the thread that makes or watches the load reads them.
pub(super) struct Reading {
    at: Instant,
    own: Duration,
    /// All that the process has used, but for this thread and the neighbours.
    engine: Duration,
    neighbours: Duration,
    tuples: u64,
}

/// What went on between two readings, for each second.
pub(super) struct Usage {
    pub(super) tuples: f64,
    /// That of the thread that took the readings.
    pub(super) own: f64,
    pub(super) engine: f64,
    pub(super) neighbours: f64,
}

impl Reading {
    pub(super) fn now(neighbours: &Neighbours, tuples: u64) -> Self {
        let neighbours = Duration::from_nanos(neighbours.shared.1.load(Ordering::Relaxed));
        let own = cpu::of_thread();
        let engine = cpu::of_process().saturating_sub(own + neighbours);
        Self { at: Instant::now(), own, engine, neighbours, tuples }
    }

    pub(super) fn since(&self, earlier: &Self) -> Usage {
        let elapsed = self.at - earlier.at;
        Usage {
            tuples: (self.tuples - earlier.tuples) as f64 / elapsed.as_secs_f64(),
            own: (self.own - earlier.own).div_duration_f64(elapsed),
            engine: self.engine.saturating_sub(earlier.engine).div_duration_f64(elapsed),
            neighbours: (self.neighbours - earlier.neighbours).div_duration_f64(elapsed),
        }
    }
}

/// Pushes tuples at random, independent times, as many clients would. Evenly spaced ones would all
/// find a progressive wait in the same phase.
pub(super) struct Generator {
    inlet: Inlet,
    clock: Clock,
    per_second: f64,
    random: fastrand::Rng,
    /// With no core of its own it sleeps, so as not to keep the engine off theirs.
    spins: bool,
    pub(super) sent: u64,
}

impl Generator {
    /// Pins the calling thread to `core`.
    pub(super) fn new(
        inlet: Inlet,
        clock: Clock,
        per_second: f64,
        seed: u64,
        core: Option<usize>,
    ) -> Self {
        let spins = core.is_some_and(|id| core_affinity::set_for_current(CoreId { id }));
        Self { inlet, clock, per_second, random: fastrand::Rng::with_seed(seed), spins, sent: 0 }
    }

    /// Each tuple holds the time at which it was due, so a generator that is held back hides no
    /// delay.
    pub(super) fn offer(&mut self, length: Duration) -> Result<()> {
        let began = self.clock.now();
        let (end, mut seconds) = (began + length, 0.0);
        loop {
            seconds -= (1.0 - self.random.f64()).ln() / self.per_second;
            let due = end.min(began + Duration::from_secs_f64(seconds));
            let mut now = self.clock.now();
            while now < due {
                if !self.spins {
                    thread::sleep(due.since(now));
                }
                now = self.clock.now();
            }
            if now >= end {
                return Ok(());
            }
            self.inlet.push((due,)).ok().context("the topology has ended")?;
            self.sent += 1;
        }
    }
}
