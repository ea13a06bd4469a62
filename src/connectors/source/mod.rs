//! Reads files and pipes. Bytes pass from an `input` through a `line_reader` and a `feed`, and reach
//! the `spout` as a `block` of whole records.

mod block;
mod bookmark;
mod builder;
mod decoder;
mod feed;
mod files;
mod input;
mod line_reader;
mod records;
mod rota;
mod spout;
mod tail;

pub use builder::Source;
#[cfg(feature = "cli")]
pub(crate) use builder::matches;
pub use records::Records;
pub use spout::FileSpout;
