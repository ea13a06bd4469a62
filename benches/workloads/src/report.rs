//! The result line that a side prints and the driver reads.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Digest;

/// What one run measured and computed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Report {
    /// Millions of records a second, median nanoseconds, or the quantity the workload names.
    pub figure: f64,
    /// The fingerprint of the result, for workloads that compute one.
    pub digest: Option<Digest>,
    /// The slow end of the distribution, for latency workloads.
    pub tail: Option<Percentiles>,
}

/// Latencies in nanoseconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Percentiles {
    pub p90: f64,
    pub p99: f64,
    pub p99_9: f64,
}

impl Report {
    /// A figure with no result to check.
    pub fn bare(figure: f64) -> Self {
        Self { figure, digest: None, tail: None }
    }

    /// The rate of a run that handled `records` in `elapsed`.
    pub fn throughput(records: u64, elapsed: Duration, digest: Digest) -> Self {
        Self {
            figure: records as f64 / elapsed.as_secs_f64() / 1e6,
            digest: Some(digest),
            tail: None,
        }
    }

    /// Prints the report as one line of JSON on standard output.
    pub fn print(&self) {
        let line = serde_json::to_string(self).expect("numbers always serialise");
        println!("{line}");
    }
}
