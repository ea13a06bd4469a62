//! Built-in sources, written on the public API.

mod file;
mod iter;
mod line_reader;

pub use file::FileSpout;
pub use iter::IterSpout;
