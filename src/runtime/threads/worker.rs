//! A thread that steps the tasks of one seat, and waits when none can move.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::cores::{self, Pin, SleepSensor};
use super::crew::Crew;
use super::placement::Seat;
use crate::link::{Armed, Idle, Pause};
use crate::metrics::Count;
use crate::runtime::task::guard;
use crate::runtime::{Stall, Step};
use crate::tuple::Timestamp;

/// Idle rounds between two questions to a strategy that says to spin. Each reads the clock.
const SPINS_PER_QUESTION: u32 = 64;
const NO_RUNNER: usize = usize::MAX;
/// A thread that is given this seat ends after its present step.
const NO_SEAT: usize = usize::MAX;

/// What the watchdog sees of a worker, and how it reassigns one.
#[repr(align(128))]
struct Duty {
    seat: AtomicUsize,
    stepping: AtomicUsize,
    steps: Count,
}

/// The watchdog's handle on a worker.
pub(super) struct Worker {
    duty: Arc<Duty>,
    pub(super) sensor: SleepSensor,
    pub(super) thread: JoinHandle<()>,
    /// The core that it was pinned to.
    pub(super) core: Option<usize>,
    /// The thread waits for a word on this, and ends if it is dropped without one.
    gate: Option<mpsc::Sender<()>>,
}

impl Worker {
    /// Starts a thread for `seat`, and waits until it is pinned. It does nothing until it is
    /// [released](Self::release), so that nothing runs if another's pin is refused.
    pub(super) fn hire(crew: &Arc<Crew>, seat: usize, place: &Seat) -> Result<Self> {
        let duty = Arc::new(Duty {
            seat: seat.into(),
            stepping: NO_RUNNER.into(),
            steps: Count::default(),
        });
        let ((ready, readiness), (gate, word)) = (mpsc::channel(), mpsc::channel());
        let (crew, own_duty, place) = (Arc::clone(crew), Arc::clone(&duty), place.clone());
        let name =
            place.core.map_or("eyewall-free".to_owned(), |core| format!("eyewall-cpu{core}"));
        let work = move || {
            let (pin, seated) = match take_seat(&crew, &place) {
                Ok(pin) => {
                    let core = pin.as_ref().map(|pin| pin.core);
                    (pin, Ok((SleepSensor::for_current_thread(), core)))
                }
                Err(refusal) => (None, Err(refusal)),
            };
            if ready.send(seated).is_ok() && word.recv().is_ok() {
                Shift {
                    crew: &crew,
                    duty: &own_duty,
                    pin,
                    seat,
                    may_get_more: place.core.is_some() || place.shared,
                    roster: None,
                    runners: Vec::new(),
                    stalls: Vec::new(),
                }
                .work();
            }
        };
        let thread =
            std::thread::Builder::new().name(name).spawn(work).context("cannot start a thread")?;
        let (sensor, core) = readiness.recv()??;
        Ok(Self { duty, sensor, thread, core, gate: Some(gate) })
    }

    pub(super) fn release(&mut self) {
        if let Some(gate) = self.gate.take() {
            // The thread is waiting for just this.
            let _ = gate.send(());
        }
    }

    /// As [`reassign`](Self::reassign), to no seat.
    pub(super) fn dismiss(&self) {
        self.reassign(NO_SEAT);
    }

    /// `None` once it is dismissed.
    pub(super) fn seat(&self) -> Option<usize> {
        Some(self.duty.seat.load(Ordering::Relaxed)).filter(|&seat| seat != NO_SEAT)
    }

    /// The worker takes its new seat when it sees that the roster has changed.
    pub(super) fn reassign(&self, seat: usize) {
        self.duty.seat.store(seat, Ordering::Relaxed);
    }

    pub(super) fn steps(&self) -> u64 {
        self.duty.steps.get()
    }

    /// The task that it is in the middle of stepping.
    pub(super) fn stepping(&self) -> Option<usize> {
        Some(self.duty.stepping.load(Ordering::Relaxed)).filter(|&runner| runner != NO_RUNNER)
    }
}

fn take_seat(crew: &Crew, place: &Seat) -> Result<Option<Pin>> {
    cores::sharpen_timers();
    crew.run.directory.has_strays.fetch_or(place.core.is_none(), Ordering::Relaxed);
    match place.core.map(|core| Pin::new(core, place.exclusive, place.priority)).transpose() {
        Err(refusal) if !place.named => {
            tracing::warn!(topology = crew.run.directory.name, "{refusal}; it runs unpinned");
            Ok(None)
        }
        result => result,
    }
}

struct Shift<'c> {
    crew: &'c Crew,
    duty: &'c Duty,
    pin: Option<Pin>,
    seat: usize,
    /// A shared seat may be given more tasks, so its thread stays until the run ends.
    may_get_more: bool,
    roster: Option<u64>,
    runners: Vec<usize>,
    stalls: Vec<(usize, Stall)>,
}

impl Shift<'_> {
    fn work(mut self) {
        let crew = self.crew;
        let mut idle_since = None;
        let mut armed = None;
        let mut spins = 0;
        // What the strategies said when the thread last ran out of work, so as not to ask at once.
        let mut first_spins = 0;
        while self.is_needed() {
            if self.round() {
                (idle_since, armed, spins) = (None, None, first_spins);
            } else if spins > 0 {
                spins -= 1;
            } else {
                let now = crew.run.directory.clock.now();
                let elapsed = now.since(*idle_since.get_or_insert(now));
                let (pause, timeout) = self.choose_pause(now, elapsed);
                match (pause, armed.take()) {
                    (Pause::Spin, _) if self.has_core_to_itself() => spins = SPINS_PER_QUESTION,
                    (Pause::Spin | Pause::Yield, _) => std::thread::yield_now(),
                    // Arm, look for work once more, and only then sleep.
                    (_, None) => armed = Some(crew.bells[self.seat].arm()),
                    (_, Some(armed)) => Armed::wait(armed, timeout),
                }
                if elapsed.is_zero() {
                    first_spins = spins;
                }
            }
        }
    }

    fn has_core_to_itself(&self) -> bool {
        let has_strays = self.crew.run.directory.has_strays.load(Ordering::Relaxed);
        self.pin.as_ref().is_some_and(|pin| !(pin.is_shared() || has_strays && pin.is_crowded()))
    }

    #[inline]
    fn is_needed(&self) -> bool {
        !self.runners.is_empty()
            || self.roster.is_none()
            || self.may_get_more && !self.crew.run.is_finished()
    }

    /// Steps each task once, and says whether any moved.
    #[inline]
    fn round(&mut self) -> bool {
        let mut moved = false;
        let mut position = 0;
        self.stalls.clear();
        loop {
            let roster = self.crew.roster();
            if self.roster != Some(roster) {
                self.follow_roster(roster);
                moved = true;
                break;
            }
            let Some(&runner) = self.runners.get(position) else { break };
            self.duty.stepping.store(runner, Ordering::Relaxed);
            self.duty.steps.add(1);
            position += 1;
            match self.crew.runners[runner].step(usize::MAX) {
                Step::Moved => moved = true,
                Step::Stalled(stall) => self.stalls.push((runner, stall)),
                Step::Done => {
                    position -= 1;
                    self.runners.remove(position);
                }
            }
        }
        self.duty.stepping.store(NO_RUNNER, Ordering::Relaxed);
        moved
    }

    #[cold]
    fn follow_roster(&mut self, roster: u64) {
        self.roster = Some(roster);
        // This thread may just have let go of a task that was moved away, or have sent to
        // one without a knock.
        self.crew.wake_all();
        let seat = self.duty.seat.load(Ordering::Relaxed);
        self.may_get_more &= std::mem::replace(&mut self.seat, seat) == seat;
        self.runners.clear();
        self.runners.reserve(self.crew.runners.len());
        self.runners.extend(self.crew.seated_at(self.seat));
        self.stalls.reserve(self.crew.runners.len());
        // A thread that went with an executor that blocks leaves the core, unless that was named.
        if let Some(runner) = self.crew.reserved_for(seat) {
            if runner.is_movable {
                self.pin = None;
            }
            self.crew.run.pins.lock()[self.seat] = self.pin.as_ref().map(|pin| pin.core);
        }
    }

    /// The most eager pause that a stalled task asks for, and how long a sleep may last.
    fn choose_pause(&self, now: Timestamp, elapsed: Duration) -> (Pause, Option<Duration>) {
        let mut chosen = Pause::Block;
        for &(runner, stall) in &self.stalls {
            let (situation, until, polled) = (stall.situation(), stall.until, stall.is_polled());
            let strategy = &self.crew.runners[runner].waits[situation as usize];
            let pause = guard(|| strategy.pause(Idle { situation, elapsed, polled }))
                .unwrap_or_else(|panic| {
                    self.crew.run.fail(panic.context("a wait strategy failed"));
                    Pause::Yield
                });
            chosen = chosen.min(if polled && pause == Pause::Block {
                Pause::Park(Pause::LONGEST_POLL)
            } else {
                pause
            });
            if !strategy.may_sleep() {
                chosen = chosen.min(Pause::Yield);
            }
            if until != Timestamp::MAX {
                chosen = chosen.min(Pause::Park(until.since(now)));
            }
        }
        (chosen, if let Pause::Park(longest) = chosen { Some(longest) } else { None })
    }
}
