use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;

use super::incident::Incidents;
use super::latency::Recorder;
use crate::tuple::Timestamp;

/// A number with one writer at a time, so adding to it is a plain load and store.
#[derive(Debug, Default)]
pub(crate) struct Count(AtomicU64);

impl Count {
    #[inline(always)]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    #[inline(always)]
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Ordering::Relaxed);
    }

    #[inline(always)]
    pub(crate) fn add(&self, more: u64) {
        self.set(self.get().wrapping_add(more));
    }
}

/// A counter of your own, from [`Context::counter`](crate::Context::counter). It shows in
/// [`Metrics`](super::Metrics) under its name. A default one counts, but shows nowhere.
#[derive(Debug, Default)]
pub struct Counter(Arc<Count>);

impl Counter {
    /// Adds `more`.
    #[inline]
    pub fn add(&mut self, more: u64) {
        self.0.add(more);
    }

    /// Adds one.
    #[inline]
    pub fn increment(&mut self) {
        self.add(1);
    }
}

/// Adds up the spans for which something is so, the present one included.
#[derive(Default)]
pub(crate) struct Stopwatch {
    past_ns: Count,
    /// The time at which it was started, plus one. Zero while it is stopped.
    since: Count,
    /// The most that a reader has seen. One that reads during a stop would else see it fall.
    shown_ns: AtomicU64,
}

impl Stopwatch {
    #[inline]
    pub(crate) fn is_running(&self) -> bool {
        self.since.get() != 0
    }

    /// Reads the clock only if this starts or stops it.
    #[inline(always)]
    pub(crate) fn set_running(&self, running: bool, now: impl FnOnce() -> Timestamp) {
        match (self.is_running(), running) {
            (false, true) => self.since.set(now().as_nanos() as u64 + 1),
            (true, false) => {
                let total = self.sum(now());
                self.since.set(0);
                self.past_ns.set(total.as_nanos() as u64);
            }
            _ => {}
        }
    }

    pub(crate) fn total(&self, now: Timestamp) -> Duration {
        let nanos = self.sum(now).as_nanos() as u64;
        Duration::from_nanos(self.shown_ns.fetch_max(nanos, Ordering::Relaxed).max(nanos))
    }

    fn sum(&self, now: Timestamp) -> Duration {
        let past = Duration::from_nanos(self.past_ns.get());
        let since = self.since.get().checked_sub(1);
        past + since.map_or(Duration::ZERO, |since| now.since(Timestamp::from_nanos(since as i64)))
    }
}

/// The event time that a task has reached. It is kept from the least time, so zero is none.
#[derive(Default)]
pub(crate) struct Watermark(Count);

impl Watermark {
    /// The end of input is no time to show, and leaves the last one.
    #[inline]
    pub(crate) fn set(&self, time: Timestamp) {
        if time != Timestamp::MAX {
            self.0.set(time.as_nanos().abs_diff(i64::MIN));
        }
    }

    pub(crate) fn get(&self) -> Option<Timestamp> {
        let time = Timestamp::from_nanos(i64::MIN.wrapping_add_unsigned(self.0.get()));
        (time > Timestamp::MIN).then_some(time)
    }
}

/// What one task measures. Only that task writes to it.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Meters {
    pub(crate) acked: Count,
    pub(crate) failed: Count,
    pub(crate) rejected: Count,
    pub(crate) pending: Count,
    pub(crate) timed_out: Count,
    pub(crate) replayed: Count,
    pub(crate) set_aside: Count,
    pub(crate) unread: Count,
    pub(crate) late: Count,
    pub(crate) strays: Count,
    pub(crate) dropped: Count,
    pub(crate) conflated: Count,
    /// Tuples that wait to be conflated, and so are in no ring yet.
    pub(crate) conflating: Count,
    pub(crate) restarts: Count,
    pub(crate) busy_ns: Count,
    pub(crate) child_busy: Stopwatch,
    pub(crate) held_back: Stopwatch,
    pub(crate) watermark: Watermark,
    /// For each output stream: tuples emitted, and copies delivered.
    pub(crate) outputs: Box<[[Count; 2]]>,
    /// For each input stream: tuples executed.
    pub(crate) inputs: Box<[Count]>,
    pub(crate) execute: Recorder,
    pub(crate) process: Recorder,
    pub(crate) complete: Recorder,
    pub(crate) incidents: Incidents,
    pub(crate) lags: Mutex<Vec<super::Lag>>,
    custom: Mutex<Vec<(String, Arc<Count>)>>,
}

impl Meters {
    pub(crate) fn new(inputs: usize, outputs: usize) -> Self {
        Self {
            inputs: (0..inputs).map(|_| Count::default()).collect(),
            outputs: (0..outputs).map(|_| Default::default()).collect(),
            ..Self::default()
        }
    }

    pub(crate) fn executed(&self) -> u64 {
        self.inputs.iter().map(Count::get).sum()
    }

    /// Each handle gets a count of its own, so that each count keeps its single writer.
    pub(crate) fn counter(&self, name: &str) -> Counter {
        let mut custom = self.custom.lock();
        let unused =
            custom.iter().find(|(known, count)| known == name && Arc::strong_count(count) == 1);
        if let Some((_, count)) = unused {
            return Counter(Arc::clone(count));
        }
        let count = Arc::<Count>::default();
        custom.push((name.to_owned(), Arc::clone(&count)));
        Counter(count)
    }

    pub(crate) fn custom_counts(&self) -> BTreeMap<String, u64> {
        let mut totals = BTreeMap::<String, u64>::new();
        for (name, count) in self.custom.lock().iter() {
            *totals.entry(name.clone()).or_default() += count.get();
        }
        totals
    }
}
