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
mod rota;
mod spout;
mod table;
mod tail;

pub use builder::Source;
pub use spout::FileSpout;
pub use table::Table;
