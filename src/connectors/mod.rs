//! Built-in sources and sinks, written on the public API.

#[cfg(any(feature = "sockets", feature = "web"))]
pub(crate) mod address;
mod claims;
mod generator;
mod iter;
mod rate;
#[cfg(feature = "formats")]
mod sink;
mod source;
mod wrapper;

pub use generator::{Generate, Generator};
pub use iter::IterSpout;
pub use rate::RateLimit;
#[cfg(feature = "formats")]
pub use sink::Sink;
pub use source::{FileSpout, Records, Source};

#[cfg(feature = "cli")]
pub(crate) use source::matches;
pub(crate) use wrapper::forward_to_spout;
