//! The hop: paced records go from the first core to the second, where they are timed.

use crate::Digest;
use crate::latency::Load;

/// Slow enough that every record travels alone.
const RECORDS_PER_SECOND: i64 = 100_000;

/// The offered load: one second of records at scale 1.
pub fn load(scale: f64) -> Load {
    Load::new(RECORDS_PER_SECOND, scale)
}

/// The right answer: every value arrives unchanged and in order.
pub fn reference(scale: f64) -> Digest {
    load(scale).reference(|value| value)
}
