//! Pacing and recording for the latency workloads.
//!
//! Records are offered at a fixed rate and timed from when they were due, not from when they were
//! sent, so a stall counts against every record that it delays.

use std::sync::LazyLock;
use std::time::Instant;

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

use crate::{Digest, Percentiles, Report};

const NANOS_PER_SECOND: i64 = 1_000_000_000;
const SIGNIFICANT_DIGITS: u8 = 3;
/// The first tenth of a run is not timed: threads are still starting and caches are cold.
const WARM_UP_DIVISOR: i64 = 10;

/// Nanoseconds on a clock that all threads share.
#[inline]
fn now() -> i64 {
    static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);
    EPOCH.elapsed().as_nanos() as i64
}

/// The record that travels.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Probe {
    /// When the record should have been sent. It must arrive unchanged.
    pub due: i64,
    /// The payload: the record's sequence number, until a stage changes it.
    pub value: i64,
}

/// How many records are offered, and how fast.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    interval: i64,
    records: i64,
}

impl Load {
    pub(crate) fn new(records_per_second: i64, seconds: f64) -> Self {
        Self {
            interval: NANOS_PER_SECOND / records_per_second,
            records: (records_per_second as f64 * seconds) as i64,
        }
    }

    pub fn pacer(self) -> Pacer {
        Pacer { load: self, start: None, sent: 0 }
    }

    pub fn recorder(self) -> Recorder {
        Recorder { load: self, latencies: histogram(), arrivals: Arrivals::default() }
    }

    /// The digest of a run in which every value passes through `path` and arrives in order.
    pub(crate) fn reference(self, path: impl Fn(i64) -> i64) -> Digest {
        let mut arrivals = Arrivals::default();
        (0..self.records).for_each(|value| arrivals.add(path(value)));
        Digest::of([arrivals])
    }
}

/// Releases each record when it is due. The schedule starts at the first call.
#[derive(Debug)]
pub struct Pacer {
    load: Load,
    start: Option<i64>,
    sent: i64,
}

impl Pacer {
    /// The next record, if there is one and it is due.
    #[inline]
    pub fn poll(&mut self) -> Option<Probe> {
        if self.is_done() {
            return None;
        }
        let now = now();
        let value = self.sent;
        let due = *self.start.get_or_insert(now) + value * self.load.interval;
        (due <= now).then(|| {
            self.sent += 1;
            Probe { due, value }
        })
    }

    /// Spins until the next record is due; `None` after the last.
    #[inline]
    pub fn wait(&mut self) -> Option<Probe> {
        while !self.is_done() {
            if let Some(probe) = self.poll() {
                return Some(probe);
            }
        }
        None
    }

    #[inline]
    pub fn is_done(&self) -> bool {
        self.sent == self.load.records
    }
}

/// Times records as they arrive.
#[derive(Clone, Debug)]
pub struct Recorder {
    load: Load,
    latencies: Histogram<u64>,
    arrivals: Arrivals,
}

impl Recorder {
    #[inline]
    pub fn record(&mut self, probe: Probe) {
        let latency = now() - probe.due;
        if self.arrivals.count >= self.load.records / WARM_UP_DIVISOR {
            self.latencies.saturating_record(latency.max(0) as u64);
        }
        self.arrivals.add(probe.value);
    }

    /// Whether every record has arrived.
    #[inline]
    pub fn is_done(&self) -> bool {
        self.arrivals.count >= self.load.records
    }

    /// The median and the tail, in nanoseconds.
    pub fn report(&self) -> Report {
        Report { digest: Some(Digest::of([self.arrivals])), ..percentiles(&self.latencies) }
    }
}

/// Fixed bounds, so that recording never allocates.
pub(crate) fn histogram() -> Histogram<u64> {
    let nanos = Histogram::new_with_max(60 * NANOS_PER_SECOND as u64, SIGNIFICANT_DIGITS);
    nanos.expect("the bounds are valid")
}

pub(crate) fn percentiles(nanos: &Histogram<u64>) -> Report {
    let [median, p90, p99, p99_9] =
        [50.0, 90.0, 99.0, 99.9].map(|percent| nanos.value_at_percentile(percent) as f64);
    Report { tail: Some(Percentiles { p90, p99, p99_9 }), ..Report::bare(median) }
}

/// A summary of the values seen, which changes if one is lost, altered or out of order.
#[derive(Clone, Copy, Debug, Default, Hash)]
struct Arrivals {
    count: i64,
    checksum: i64,
}

impl Arrivals {
    #[inline]
    fn add(&mut self, value: i64) {
        self.count += 1;
        self.checksum = self.checksum.wrapping_mul(31).wrapping_add(value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_sender_keeps_the_schedule() {
        let mut pacer = Load::new(1_000_000, 0.001).pacer();
        let first = pacer.wait().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(1));
        assert_eq!(pacer.poll().unwrap().due - first.due, 1_000);
    }

    #[test]
    fn a_complete_run_matches_the_reference() {
        let load = Load::new(1_000_000, 0.001);
        let (mut pacer, mut recorder) = (load.pacer(), load.recorder());
        while let Some(probe) = pacer.wait() {
            assert!(!recorder.is_done());
            recorder.record(probe);
        }
        assert!(recorder.is_done());
        assert_eq!(recorder.report().digest, Some(load.reference(|v| v)));
    }
}
