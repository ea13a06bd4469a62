//! Exact counts and latency histograms, and the snapshot in which any thread can read them.

mod counter;
mod incident;
mod latency;
mod snapshot;
#[cfg(any(feature = "web", feature = "lab"))]
pub(crate) mod words;

pub use counter::Counter;
pub use incident::Incident;
pub use latency::Latency;
pub use snapshot::{
    Counts, EpochMetrics, InputMetrics, Lag, Metrics, RingMetrics, StreamMetrics, TaskMetrics,
};

pub(crate) use counter::{Count, Meters};
#[cfg(feature = "lab")]
pub(crate) use latency::Recorder;
