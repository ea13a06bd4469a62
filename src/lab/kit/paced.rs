//! Load at a set rate, and latency from the time at which each tuple should have been sent.
//!
//! A spout that is held back sends late. If tuples were timed from when they left it, a stall would
//! count against one tuple and not against all that were due meanwhile (coordinated omission).

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use crate::component::{Context, Next, Spout, SpoutEmitter};
use crate::metrics::{Latency, Recorder};
use crate::tuple::Timestamp;

/// A spout that calls `emit` at even intervals, with the time at which that call was due.
pub(crate) struct Paced<F> {
    per_second: f64,
    length: Duration,
    most: u64,
    emit: F,
    started: Option<Timestamp>,
    /// The number of this task's next tuple, among those of all the tasks.
    next: u64,
    tasks: u64,
    /// The last reading of the clock. Tuples that were due by then need no other.
    now: Timestamp,
}

impl<F: FnMut(Timestamp, &mut SpoutEmitter) + Send + 'static> Paced<F> {
    /// Offers `per_second` tuples over all its tasks, and ends after `length` even if it is behind.
    /// At an infinite rate it sends whenever there is room, and a tuple is due as it is sent.
    pub(crate) fn new(per_second: f64, length: Duration, emit: F) -> Self {
        let (most, now) = (u64::MAX, Timestamp::MIN);
        Self { per_second, length, most, emit, started: None, next: 0, tasks: 1, now }
    }

    /// Ends after this many tuples, over all its tasks, if that is sooner.
    pub(crate) fn at_most(self, tuples: u64) -> Self {
        Self { most: tuples, ..self }
    }
}

impl<F: FnMut(Timestamp, &mut SpoutEmitter) + Send + 'static> Spout for Paced<F> {
    fn open(&mut self, context: &Context) -> Result<()> {
        ensure!(self.per_second > 0.0, "the rate is {}; it must be above zero", self.per_second);
        (self.next, self.tasks) = (context.task_index() as u64, context.task_count() as u64);
        Ok(())
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        /// A task that is behind reads the clock once in so many tuples.
        const UNTIMED: u64 = 16;

        let started = *self.started.get_or_insert_with(|| out.context().now());
        let after = Duration::from_nanos((self.next as f64 * 1e9 / self.per_second) as u64);
        let (due, end) = (started + after, started + self.length);
        if due > self.now || (self.next / self.tasks).is_multiple_of(UNTIMED) {
            self.now = out.context().now();
        }
        if self.next >= self.most || due >= end || self.now >= end {
            return Ok(Next::Done);
        }
        if due > self.now {
            return Ok(Next::Sleep(due.since(self.now)));
        }
        self.next += self.tasks;
        (self.emit)(if self.per_second.is_finite() { due } else { self.now }, out);
        Ok(Next::Ready)
    }
}

/// The latencies of all the tasks that receive paced tuples. Clones share them.
#[derive(Clone, Default)]
pub(crate) struct Delays(Arc<Mutex<Vec<Arc<Recorder>>>>);

impl Delays {
    /// For one task. It leaves out the tuples that were due within `warm_up` of its first.
    pub(crate) fn stopwatch(&self, warm_up: Duration) -> Stopwatch {
        let recorder = Arc::<Recorder>::default();
        self.0.lock().push(Arc::clone(&recorder));
        Stopwatch { recorder, warm_up, from: None }
    }

    /// To be read once the run has ended, since a task skips a sample rather than wait for a reader.
    pub(crate) fn read(&self) -> Latency {
        let mut all = Latency::default();
        self.0.lock().iter().for_each(|recorder| all.merge(&recorder.read()));
        all
    }
}

/// One task's part of [`Delays`].
pub(crate) struct Stopwatch {
    recorder: Arc<Recorder>,
    warm_up: Duration,
    from: Option<Timestamp>,
}

impl Stopwatch {
    /// Records a tuple that should have been sent at `due`, and was dealt with at `done`.
    #[inline]
    pub(crate) fn record(&mut self, due: Timestamp, done: Timestamp) {
        if due >= *self.from.get_or_insert(due + self.warm_up) {
            self.recorder.record(done.since(due), 1);
        }
    }
}
