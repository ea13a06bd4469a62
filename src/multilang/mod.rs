//! Spouts and bolts in child processes, which speak Storm's multilang protocol.
//!
//! ```no_run
//! use eyewall::multilang::{Program, ShellBolt};
//! use eyewall::prelude::*;
//!
//! let mut topology = Topology::new("words");
//! topology.spout("lines", || FileSpout::lines("book.txt"));
//! topology
//!     .bolt("split", || ShellBolt::new(Program::new(["python3", "split.py"])))
//!     .outputs(["word"])
//!     .shuffle("lines");
//! topology.run()?;
//! # Ok::<(), eyewall::Error>(())
//! ```

mod bolt;
mod child;
mod frames;
mod handshake;
mod journal;
mod json;
mod message;
mod pipes;
mod process;
mod program;
mod spout;
mod supervisor;

pub use bolt::ShellBolt;
pub use program::Program;
pub use spout::ShellSpout;

#[cfg(feature = "cli")]
pub(crate) use message::END;
