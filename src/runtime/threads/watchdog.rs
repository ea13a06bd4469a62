//! Keeps a call that blocks from stalling its neighbours, rebalances, and sees every thread out.
//!
//! The thread that is stuck keeps that one executor, on loan, and a fresh thread takes over the
//! seat. The executor goes back once it has been calm for a while.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use parking_lot::Mutex;

use super::balance::Balancer;
use super::crew::Crew;
use super::floor::{CoreNeeds, Floor};
use super::placement::Seat;
use super::rebalance::{Request, Reseating};
use super::worker::Worker;
use crate::runtime::host::OutletWatch;
use crate::runtime::system::priority::Realtime;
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
    /// The runner that it was stepping at the last look, and the number of that step.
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
    floor: Floor,
    needs: Arc<Mutex<CoreNeeds>>,
    /// By runner. That of an executor is at its first.
    loans: Vec<Loan>,
    balancer: Balancer,
}

impl Watched {
    fn new(worker: Worker) -> Self {
        Self { worker, seen: None, looks_asleep: 0, looks_stuck: 0 }
    }

    fn look(&mut self, crew: &Crew, floor: &Floor) -> Option<(usize, Trouble)> {
        let seen = self.worker.stepping().map(|runner| (runner, self.worker.steps()));
        let before = std::mem::replace(&mut self.seen, seen);
        let (index, _) = seen?;
        // The tasks of an executor take turns, and may each sleep in theirs.
        let is_sibling = |other: usize| floor.executor_of(other) == floor.executor_of(index);
        let same = before.is_some_and(|(other, _)| is_sibling(other));
        let asleep =
            self.worker.sensor.is_asleep() && self.worker.stepping().is_some_and(is_sibling);
        self.looks_asleep = if asleep { u32::from(same) * self.looks_asleep + 1 } else { 0 };
        let overran = before == seen;
        self.looks_stuck = if overran { self.looks_stuck + 1 } else { 0 };
        if overran {
            crew.runners[index].context.pulse.interrupt_overrun();
        }
        if self.looks_asleep >= LOOKS_ASLEEP {
            Some((index, Trouble::Asleep))
        } else {
            (self.looks_stuck >= LOOKS_STUCK).then_some((index, Trouble::LongCall))
        }
    }

    fn waiting_for_room(&self, crew: &Crew) -> Option<(usize, Trouble)> {
        let runner = self.worker.stepping()?;
        crew.runners[runner].context.pulse.is_parked().then_some((runner, Trouble::WaitingForRoom))
    }
}

fn hire_all(crew: &Arc<Crew>, floor: &Floor) -> Result<Vec<Watched>> {
    let seats = floor.seats.iter().enumerate();
    seats.map(|(seat, place)| Worker::hire(crew, seat, place).map(Watched::new)).collect()
}

impl Watchdog {
    /// Starts a worker for each seat. They wait for [`watch`](Self::watch).
    pub(super) fn hire(
        crew: &Arc<Crew>,
        floor: Floor,
        needs: Arc<Mutex<CoreNeeds>>,
    ) -> Result<Self> {
        let loan = Loan {
            home: 0,
            troubled_at: Instant::now(),
            calm_needed: FIRST_CALM / 2,
            named_in_log: false,
        };
        let watchdog = Self {
            workers: hire_all(crew, &floor)?,
            crew: Arc::clone(crew),
            loans: vec![loan; crew.runners.len()],
            balancer: Balancer::new(crew, &floor),
            floor,
            needs,
        };
        watchdog.take_seats();
        Ok(watchdog)
    }

    /// Moves every task to the floor, whose workers are the last that were hired.
    fn take_seats(&self) {
        let Self { crew, floor, .. } = self;
        for executor in &floor.executors {
            let component = crew.runners_of(executor)[0].context.entry();
            component.executors.store(executor.peers, Ordering::Relaxed);
        }
        let hired = &self.workers[self.workers.len() - floor.seats.len()..];
        for (seat, Watched { worker, .. }) in hired.iter().enumerate() {
            crew.run.pins.lock()[seat] = worker.core;
        }
        *self.needs.lock() = floor.needs();
        crew.move_executors(floor.executors.iter().map(|executor| (executor, executor.first_seat)));
    }

    fn release_workers(&mut self) {
        self.workers.iter_mut().for_each(|watched| watched.worker.release());
    }

    /// Replaces every thread, once all the new ones have their pins. That ends the loans too.
    fn rebalance(&mut self, change: &Reseating) -> Result<()> {
        let floor = self.floor.changed(change)?;
        if !change.is_trial {
            let hired = hire_all(&self.crew, &floor)?;
            self.workers.iter().for_each(|watched| watched.worker.dismiss());
            self.workers.extend(hired);
            (self.balancer, self.floor) = (Balancer::new(&self.crew, &floor), floor);
            self.take_seats();
            self.release_workers();
        }
        Ok(())
    }

    pub(super) fn watch(mut self, requests: Receiver<Request>) {
        // So it never queues behind a worker. If that is refused, it still has the spare core.
        let _priority = self.floor.priority().map(Realtime::new);
        self.release_workers();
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
            for (change, reply) in requests.try_iter() {
                drop(reply.send(guard(|| self.rebalance(&change)).flatten()));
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
                self.balancer.balance(&self.crew, &self.floor, elapsed);
            }
            armed.wait(Some(PERIOD.saturating_sub(last_look.elapsed())));
        }
        drop(requests);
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
                .or_else(|| is_time.then(|| watched.look(&self.crew, &self.floor))?);
            if let Some((runner, trouble)) = trouble {
                self.isolate(index, runner, trouble)?;
            }
        }
        Ok(())
    }

    fn isolate(&mut self, worker: usize, runner: usize, trouble: Trouble) -> Result<()> {
        let Self { crew, floor, .. } = self;
        let executor = &floor.executors[floor.executor_of(runner)];
        let (loan, own_seat) =
            (&mut self.loans[executor.runners.start], self.workers[worker].worker.seat());
        // A call that outlasts a rebalance runs beside its new seat's thread, which it would
        // take for its own, and so never wake. It must leave that seat too.
        let seat = own_seat.unwrap_or_else(|| crew.seat_of(executor));
        loan.troubled_at = Instant::now();
        let mut falls_asleep = false;
        for runner in crew.runners_of(executor).iter().filter(|_| trouble == Trouble::Asleep) {
            falls_asleep |= !runner.may_block.swap(true, Ordering::Relaxed);
        }
        let has_company = |place: &&Seat| {
            place.shared || crew.seated_at(seat).any(|other| !executor.runners.contains(&other))
        };
        let left = floor.seats.get(seat).filter(has_company);
        if left.is_some() || falls_asleep {
            loan.calm_needed = loan.calm_needed.saturating_mul(2);
        }
        if let Some(place) = left {
            loan.home = seat;
            self.workers[worker].worker.reassign(crew.reserve_seat(executor));
            crew.move_executors([(executor, crew.reserve_seat(executor))]);
            if own_seat.is_some() {
                let successor =
                    self.workers.push_mut(Watched::new(Worker::hire(crew, seat, place)?));
                crew.run.pins.lock()[seat] = successor.worker.core;
                successor.worker.release();
            }
        }
        if falls_asleep && !std::mem::replace(&mut loan.named_in_log, true) {
            let task = &crew.runners[runner].context;
            tracing::warn!(
                topology = task.topology(),
                "`{}` sleeps or waits inside a call, which stalls its core; declare it `blocking`",
                task.component()
            );
        }
        Ok(())
    }

    fn end_loans(&mut self) {
        let crew = &self.crew;
        for executor in &self.floor.executors {
            let loan = &self.loans[executor.runners.start];
            let (reserve, calm) =
                (crew.reserve_seat(executor), loan.troubled_at.elapsed() > loan.calm_needed);
            for runner in crew.runners_of(executor) {
                if calm && !runner.declares_blocking && runner.may_block.load(Ordering::Relaxed) {
                    runner.may_block.store(false, Ordering::Relaxed);
                }
            }
            // The thread that was to keep it may have gone on to another executor just before.
            let keeps = |watched: &Watched| {
                watched.worker.seat() == Some(reserve)
                    && watched.worker.stepping().is_none_or(|own| executor.runners.contains(&own))
            };
            if crew.seat_of(executor) == reserve && (calm || !self.workers.iter().any(keeps)) {
                crew.move_executors([(executor, loan.home)]);
            }
        }
    }

    /// Ends the run without the calls that will not return, and names them.
    fn leave_behind(self) {
        let run = &self.crew.run;
        let stuck = self.workers.iter().filter_map(|watched| watched.worker.stepping());
        let names: Vec<_> = stuck
            .map(|runner| format!("`{}`", self.crew.runners[runner].context.component()))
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
