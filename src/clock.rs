//! Real and simulated time.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use crate::tuple::Timestamp;

/// The time of one run. It never goes back: the real clock reads the wall once, at the start.
#[derive(Clone)]
pub(crate) enum Clock {
    Real { started: Instant, wall: Timestamp },
    Simulated(Arc<AtomicI64>),
}

impl Clock {
    pub(crate) fn real() -> Self {
        Self::Real { started: Instant::now(), wall: SystemTime::now().into() }
    }

    /// A clock that stands at 1970-01-01 until it is moved.
    pub(crate) fn simulated() -> Self {
        Self::Simulated(Arc::default())
    }

    #[inline]
    pub(crate) fn now(&self) -> Timestamp {
        match self {
            Self::Real { started, wall } => *wall + started.elapsed(),
            Self::Simulated(nanos) => Timestamp::from_nanos(nanos.load(Ordering::Relaxed)),
        }
    }

    pub(crate) fn is_real(&self) -> bool {
        matches!(self, Self::Real { .. })
    }

    /// Moves a simulated clock forward. The real one moves by itself.
    pub(crate) fn advance_to(&self, time: Timestamp) {
        if let Self::Simulated(nanos) = self {
            nanos.fetch_max(time.as_nanos(), Ordering::Relaxed);
        }
    }
}

/// One tick of a bolt's timer. See [`Bolt::tick`](crate::Bolt::tick).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tick {
    /// When the tick was due: a whole number of periods after the start, so ticks do not drift.
    pub due: Timestamp,
    /// How many ticks were skipped since the last one, because the task was busy or held back.
    pub missed: u64,
}

/// Fires at whole periods from its start, and skips what it has missed.
pub(crate) struct Ticker {
    period: Duration,
    next: Timestamp,
}

impl Ticker {
    pub(crate) fn new(period: Duration, now: Timestamp) -> Self {
        Self { period, next: now + period }
    }

    pub(crate) fn next(&self) -> Timestamp {
        self.next
    }

    #[inline]
    pub(crate) fn poll(&mut self, now: Timestamp) -> Option<Tick> {
        (now >= self.next).then(|| {
            let (late, period) = (now.since(self.next).as_nanos(), self.period.as_nanos());
            let due = now - Duration::from_nanos((late % period) as u64);
            self.next = due + self.period;
            Tick { due, missed: (late / period) as u64 }
        })
    }
}

/// How often to try again, and how long to wait first. Each wait is twice the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backoff {
    /// How many times to try again.
    pub limit: u32,
    /// The first wait.
    pub first: Duration,
    /// The longest wait.
    pub longest: Duration,
}

impl Backoff {
    /// Up to `limit` more tries, after waits that double from 10 ms to 1 s.
    pub const fn times(limit: u32) -> Self {
        Self { limit, first: Duration::from_millis(10), longest: Duration::from_secs(1) }
    }

    /// The wait before the next try when `retries` have been used, or `None` at the limit.
    pub fn delay(self, retries: u32) -> Option<Duration> {
        let doubled = self.first.saturating_mul(2_u32.saturating_pow(retries));
        (retries < self.limit).then(|| doubled.min(self.longest))
    }
}
