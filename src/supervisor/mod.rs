//! Runs each submitted topology in a worker process of its own, and keeps it running.

mod admission;
mod allot;
mod confine;
mod job;
mod log;
mod process;
mod roster;
mod routing;
mod service;
mod tender;

pub(crate) use service::Supervisor;
