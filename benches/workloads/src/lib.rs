//! What every side of a comparison shares: the inputs, the logic that runs inside the engine, the
//! command line and the result line. Nothing here depends on an engine.
//!
//! A side parses [`Args`], runs the [`Workload`] it names and prints one [`Report`].

pub mod access_log;
pub mod ad_windows;
pub mod connectors;
pub mod cores;
pub mod event_time;
pub mod hop;
pub mod keyed_sum;
pub mod latency;
pub mod loaded_path;
pub mod tick_jitter;
pub mod window_join;
pub mod word_count;

mod args;
mod digest;
mod report;
mod scramble;
mod share;

pub use args::{Args, Workload};
pub use digest::Digest;
pub use report::{Percentiles, Report};
pub use share::share;
