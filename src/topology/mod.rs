//! The builder, settings and validation: what runs.

mod builder;
mod declarer;
mod epochs;
mod fault;
mod graph;
mod machine;
#[cfg(feature = "cli")]
mod outline;
mod plan;
mod resolve;
#[cfg(feature = "manifest")]
mod revise;
mod settings;
mod validate;

pub use builder::Topology;
pub use declarer::{Declarer, StreamId};
pub use fault::{Fault, Invalid};
pub use settings::Configure;

pub(crate) use builder::{Body, Factory, Made};
pub(crate) use declarer::Placement;
pub(crate) use epochs::Epochs;
pub(crate) use machine::Machine;
#[cfg(feature = "cli")]
pub(crate) use outline::{Arrow, Vertex};
pub(crate) use plan::{Edge, Plan, Planned};
pub(crate) use settings::Settings;
