//! Runs a topology: builds its tasks and rings, and steps them on pinned threads or on the host's.

mod assemble;
mod builder;
mod epochs;
mod handle;
mod host;
mod report;
mod run;
mod runner;
mod running;
mod stepper;
pub(crate) mod system;
mod tap;
mod task;
mod threads;
mod timelines;
mod wiring;

pub use handle::Handle;
pub use host::{Completion, Inlet, Outlet, Refused};
pub use report::{Report, RunError};
pub use running::Running;
pub use stepper::Stepper;
pub use tap::Tap;

pub(crate) use runner::Runner;
pub(crate) use task::{Stall, Step, guard};
#[cfg(feature = "web")]
pub(crate) use threads::CoreNeeds;
#[cfg(feature = "web")]
pub(crate) use threads::{Reseating, usable_cores};
