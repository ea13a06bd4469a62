//! Trident: streams of batches, with state that counts each tuple exactly once.
//!
//! A batch is an epoch of the topology, and its transaction id is the epoch's number.
//!
//! ```
//! use eyewall::prelude::*;
//! use eyewall::trident::{Count, MapState, Trident};
//!
//! let mut topology = Topology::new("words");
//! topology.spout("lines", || FileSpout::lines("Cargo.toml"));
//!
//! let trident = Trident::new();
//! trident
//!     .stream("lines")
//!     .flat_map(["word"], |line, out| {
//!         line.get::<&str>("line")?.split_whitespace().for_each(|word| out.emit((word,)));
//!         Ok(())
//!     })
//!     .group_by(["word"])
//!     .persistent_aggregate("counts", MapState::memory(), "count", Count);
//! trident.add_to(&mut topology)?;
//! topology.run()?;
//! # Ok::<(), eyewall::Error>(())
//! ```

// `stream` and `aggregating` are the fluent API, and build a `graph`. That puts neighbouring
// operations into one tree of `node`s, and each `stage` is a bolt that runs such trees.

mod aggregating;
mod aggregator;
mod batches;
mod combiner;
mod graph;
mod join;
mod map_state;
mod node;
mod operations;
mod persist;
mod stage;
mod stream;
mod table;

pub use aggregating::TridentState;
pub use aggregator::Aggregator;
pub use batches::{Batch, Batches};
pub use combiner::{Combiner, Count, Max, Min, Sum};
pub use graph::Trident;
pub use map_state::{Entry, MapState, MapStore, MemoryStore, Rule};
pub use node::Collector;
pub use stream::Stream;
