//! The clock of the windowed workloads, in milliseconds since the Unix epoch.
//!
//! Every source covers the whole run in order of time, so nothing is late at a lag of zero.

/// The time of each source's first record. A window of every workload starts here.
pub const START_MS: i64 = 1_700_000_000_000;

/// The start of the tumbling window that holds `time_ms`. A window excludes its end.
#[inline]
pub fn window_start(time_ms: i64, window_ms: i64) -> i64 {
    time_ms - time_ms.rem_euclid(window_ms)
}

/// The time of the record at `index` of a source that has `per_ms` records a millisecond.
#[inline]
pub(crate) fn time_ms(index: u64, per_ms: u64) -> i64 {
    START_MS + (index / per_ms) as i64
}
