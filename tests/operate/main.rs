//! Watching and steering topologies: from Rust, over HTTP, in a browser and under the supervisor.

#![cfg(feature = "cli")]

mod browser;
mod commands;
mod rebalance;
mod rest;
mod safety;
mod supervisor;
mod support;
mod watching;
