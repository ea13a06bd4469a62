//! Keeps a call that blocks from stalling its neighbours, and sees every thread out.
//!
//! The thread that is stuck keeps that one executor, on loan, and a fresh thread takes over the
//! seat. The executor goes back once it has been calm for a while.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use super::balance::Balancer;
use super::crew::Crew;
use super::placement::Seat;
use super::worker::Worker;
use crate::runtime::host::OutletWatch;
use crate::runtime::task::guard;

const PERIOD: Duration = Duration::from_millis(20);
/// How many looks in a row must find a call asleep, or in the same step, before it is moved.
const LOOKS_ASLEEP: u32 = 2;
const LOOKS_STUCK: u32 = 5;
/// Doubles with each loan, so that an executor that keeps blocking soon stays where it is.
const FIRST_CALM: Duration = Duration::from_secs(1);
const OUTLET_PATIENCE: Duration = Duration::from_secs(5);
/// How long a halted run waits for calls that are under way.
const GRACE: Duration = Duration::from_secs(5);

struct Watched {
    worker: Worker,
    /// The executor that it was stepping at the last look, and the number of that step.
    seen: Option<(usize, u64)>,
    looks_asleep: u32,
    looks_stuck: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Trouble {
    Asleep,
    LongCall,
    WaitingForRoom,
}

#[derive(Clone)]
struct Loan {
    home: usize,
    troubled_at: Instant,
    calm_needed: Duration,
    named_in_log: bool,
}

pub(super) struct Watchdog {
    crew: Arc<Crew>,
    workers: Vec<Watched>,
    /// By executor.
    loans: Vec<Loan>,
    balancer: Balancer,
}

impl Watched {
    fn new(worker: Worker) -> Self {
        Self { worker, seen: None, looks_asleep: 0, looks_stuck: 0 }
    }

    fn look(&mut self, crew: &Crew) -> Option<(usize, Trouble)> {
        let seen = self.worker.stepping().map(|executor| (executor, self.worker.steps()));
        let before = std::mem::replace(&mut self.seen, seen);
        let (index, _) = seen?;
        let (executor, same) =
            (&crew.executors[index], before.is_some_and(|(other, _)| other == index));
        let asleep = self.worker.sensor.is_asleep() && self.worker.stepping() == Some(index);
        self.looks_asleep = if asleep { u32::from(same) * self.looks_asleep + 1 } else { 0 };
        let overran = before == seen;
        self.looks_stuck = if overran { self.looks_stuck + 1 } else { 0 };
        if overran {
            executor.contexts.iter().for_each(|task| task.pulse.interrupt_overrun());
        }
        if self.looks_asleep >= LOOKS_ASLEEP {
            Some((index, Trouble::Asleep))
        } else {
            (self.looks_stuck >= LOOKS_STUCK).then_some((index, Trouble::LongCall))
        }
    }

    fn waiting_for_room(&self, crew: &Crew) -> Option<(usize, Trouble)> {
        let executor = self.worker.stepping()?;
        let parked = crew.executors[executor].contexts.iter().any(|task| task.pulse.is_parked());
        parked.then_some((executor, Trouble::WaitingForRoom))
    }
}

impl Watchdog {
    /// Starts a worker for each seat.
    pub(super) fn hire(crew: &Arc<Crew>) -> Result<Self> {
        let workers = (0..crew.seats.len())
            .map(|seat| Worker::hire(crew, seat).map(Watched::new))
            .collect::<Result<_>>()?;
        let loan = Loan {
            home: 0,
            troubled_at: Instant::now(),
            calm_needed: FIRST_CALM / 2,
            named_in_log: false,
        };
        let executors = crew.executors.len();
        Ok(Self {
            crew: Arc::clone(crew),
            workers,
            loans: vec![loan; executors],
            balancer: Balancer::new(executors),
        })
    }

    pub(super) fn watch(mut self) {
        let run = Arc::clone(&self.crew.run);
        let mut last_look = Instant::now();
        let mut halted_at = None;
        let mut outlets = OutletWatch::new(OUTLET_PATIENCE);
        loop {
            let armed = run.bell.arm();
            if run.is_finished() {
                break;
            }
            if run.is_halted() && halted_at.get_or_insert_with(Instant::now).elapsed() > GRACE {
                return self.leave_behind();
            }
            let elapsed = last_look.elapsed();
            let is_time = elapsed >= PERIOD;
            if let Err(error) = guard(|| self.relieve(is_time)).flatten() {
                run.fail(error);
            }
            if is_time {
                last_look = Instant::now();
                self.end_loans();
                if let Some(outlet) = outlets.neglected(&run) {
                    let topology = &run.directory.name;
                    let _ = guard(|| {
                        tracing::warn!(
                            topology,
                            "the outlet `{outlet}` is full and unread, which holds the topology back"
                        )
                    });
                }
                self.balancer.balance(&self.crew, elapsed);
            }
            armed.wait(Some(PERIOD.saturating_sub(last_look.elapsed())));
        }
        self.crew.wake_all();
        self.workers.into_iter().for_each(|watched| drop(watched.worker.thread.join()));
    }

    fn relieve(&mut self, is_time: bool) -> Result<()> {
        for ended in self.workers.extract_if(.., |watched| watched.worker.thread.is_finished()) {
            ended.worker.thread.join().map_err(|_| anyhow!("a worker thread panicked"))?;
        }
        for index in 0..self.workers.len() {
            let watched = &mut self.workers[index];
            let trouble = watched
                .waiting_for_room(&self.crew)
                .or_else(|| is_time.then(|| watched.look(&self.crew))?);
            if let Some((executor, trouble)) = trouble {
                self.isolate(index, executor, trouble)?;
            }
        }
        Ok(())
    }

    fn isolate(&mut self, worker: usize, index: usize, trouble: Trouble) -> Result<()> {
        let crew = &self.crew;
        let (executor, loan, seat) =
            (&crew.executors[index], &mut self.loans[index], self.workers[worker].worker.seat());
        loan.troubled_at = Instant::now();
        let falls_asleep =
            trouble == Trouble::Asleep && !executor.may_block.swap(true, Ordering::Relaxed);
        let has_company =
            |place: &Seat| place.shared || crew.seated_at(seat).any(|other| other != index);
        let leaves = crew.seats.get(seat).is_some_and(has_company);
        if leaves || falls_asleep {
            loan.calm_needed = loan.calm_needed.saturating_mul(2);
        }
        if leaves {
            loan.home = seat;
            self.workers[worker].worker.reassign(crew.reserve_seat(index));
            crew.move_executor(index, crew.reserve_seat(index));
            self.workers.push(Watched::new(Worker::hire(crew, seat)?));
        }
        if falls_asleep && !std::mem::replace(&mut loan.named_in_log, true) {
            let task = &executor.contexts[0];
            tracing::warn!(
                topology = task.topology(),
                "`{}` sleeps or waits inside a call, which stalls its core; declare it `blocking`",
                task.component()
            );
        }
        Ok(())
    }

    fn end_loans(&mut self) {
        for (index, (executor, loan)) in self.crew.executors.iter().zip(&self.loans).enumerate() {
            let (reserve, calm) =
                (self.crew.reserve_seat(index), loan.troubled_at.elapsed() > loan.calm_needed);
            if calm && !executor.declares_blocking && executor.may_block.load(Ordering::Relaxed) {
                executor.may_block.store(false, Ordering::Relaxed);
            }
            // The thread that was to keep it may have gone on to another executor just before.
            let keeps = |watched: &Watched| {
                watched.worker.seat() == reserve
                    && watched.worker.stepping().is_none_or(|other| other == index)
            };
            if executor.door().seat() == reserve && (calm || !self.workers.iter().any(keeps)) {
                self.crew.move_executor(index, loan.home);
            }
        }
    }

    /// Ends the run without the calls that will not return, and names them.
    fn leave_behind(self) {
        let run = &self.crew.run;
        let stuck = self.workers.iter().filter_map(|watched| watched.worker.stepping());
        let names: Vec<_> = stuck
            .map(|executor| format!("`{}`", self.crew.executors[executor].contexts[0].component()))
            .collect();
        let stuck = format!(
            "a call of {} had not returned {GRACE:?} after the run was halted",
            names.join(", ")
        );
        let mut failure = run.failure.lock();
        *failure = Some(match failure.take() {
            Some(cause) => anyhow!("{cause:#}; and {stuck}"),
            None => anyhow!(stuck),
        });
        drop(failure);
        run.finish();
        self.crew.wake_all();
    }
}
