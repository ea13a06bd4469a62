//! The engine's core, through its public API.

mod cores;
mod examples;
mod file_spout;
mod flow;
mod groupings;
mod lifecycle;
mod support;
mod ticks;
mod validation;
mod values;
mod waits;
