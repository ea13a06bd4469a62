//! Formats, sources and sinks.

#![cfg(feature = "formats")]

mod csv;
mod fuzz;
mod json;
mod logs;
mod made_up;
mod sinks;
mod sources;
mod support;
mod tail;
mod values;
