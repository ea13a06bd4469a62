//! How late the ticks of a 100 µs timer come.

use std::time::Duration;

use crate::{Report, latency};

pub const PERIOD: Duration = Duration::from_micros(100);

/// The median and the tail of `lateness`, in nanoseconds.
pub fn report(lateness: &[Duration]) -> Report {
    let mut nanos = latency::histogram();
    lateness.iter().for_each(|late| nanos.saturating_record(late.as_nanos() as u64));
    latency::percentiles(&nanos)
}
