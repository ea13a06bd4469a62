//! Checkpoints: state, sources and sinks through stops, crashes, rollbacks and changes.

#![cfg(feature = "cli")]

mod epochs;
mod files;
mod handles;
mod kills;
mod operators;
mod store;
mod support;
