//! Runs a topology: builds its tasks and rings, and steps them on pinned threads or on the host's.

mod assemble;
mod builder;
mod epochs;
mod executor;
mod handle;
mod host;
mod report;
mod run;
mod running;
mod stepper;
mod task;
mod threads;
mod timelines;
mod wiring;

pub use handle::Handle;
pub use host::{Completion, Inlet, Outlet, Refused};
pub use report::{Report, RunError};
pub use running::Running;
pub use stepper::Stepper;

pub(crate) use executor::Executor;
pub(crate) use task::{Stall, Step, guard};
