use std::fmt;
use std::time::Duration;

use hdrhistogram::Histogram;
use parking_lot::Mutex;

const LONGEST_NS: u64 = 3_600_000_000_000;

/// A histogram of durations up to an hour, exact to 1%.
///
/// Slow calls are all timed. Fast ones are sampled, and each sample stands for the calls since the
/// one before.
#[derive(Clone, Default)]
pub struct Latency(Option<Histogram<u64>>);

impl Latency {
    /// The number of calls that the samples stand for.
    pub fn count(&self) -> u64 {
        self.0.as_ref().map_or(0, Histogram::len)
    }

    /// The duration that `percent` (0 to 100) of the calls did not exceed. Zero with no samples.
    pub fn percentile(&self, percent: f64) -> Duration {
        Duration::from_nanos(self.0.as_ref().map_or(0, |nanos| nanos.value_at_percentile(percent)))
    }

    /// The mean duration. Zero with no samples.
    pub fn mean(&self) -> Duration {
        Duration::from_secs_f64(self.exact_mean_secs())
    }

    /// Not rounded to nanoseconds, so that sums made from it never fall.
    pub(crate) fn exact_mean_secs(&self) -> f64 {
        self.0.as_ref().map_or(0.0, Histogram::mean) / 1e9
    }

    /// The number of calls that took no longer than `limit`.
    pub fn count_within(&self, limit: Duration) -> u64 {
        let limit = u64::try_from(limit.as_nanos()).unwrap_or(u64::MAX);
        self.0.as_ref().map_or(0, |nanos| nanos.count_between(0, limit))
    }

    /// The samples that have come since `earlier`, which is from an earlier snapshot of the same.
    pub fn since(&self, earlier: &Self) -> Self {
        let mut fresh = self.clone();
        if let (Some(ours), Some(theirs)) = (&mut fresh.0, &earlier.0)
            && ours.subtract(theirs).is_err()
        {
            return Self::default();
        }
        fresh
    }

    /// Adds the samples of `other`, such as another task's.
    pub fn merge(&mut self, other: &Self) {
        match (&mut self.0, &other.0) {
            (Some(ours), Some(theirs)) => *ours += theirs,
            (None, theirs) => self.0.clone_from(theirs),
            (_, None) => {}
        }
    }
}

impl fmt::Debug for Latency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [p50, p99, max] = [50.0, 99.0, 100.0].map(|percent| self.percentile(percent));
        write!(f, "median {p50:?}, p99 {p99:?}, max {max:?}")
    }
}

/// The writing end of a [`Latency`]. It takes no memory until it is used.
#[derive(Default)]
pub(crate) struct Recorder(Mutex<Latency>);

impl Recorder {
    /// Records `duration` for `calls` calls. A task never waits for a reader: it skips the sample.
    pub(crate) fn record(&self, duration: Duration, calls: u64) {
        if let Some(mut latency) = self.0.try_lock() {
            let empty = || Histogram::new_with_max(LONGEST_NS, 2).expect("the bounds are valid");
            latency
                .0
                .get_or_insert_with(empty)
                .saturating_record_n(duration.as_nanos() as u64, calls);
        }
    }

    pub(crate) fn read(&self) -> Latency {
        self.0.lock().clone()
    }
}
