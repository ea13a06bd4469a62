//! Topology files and the `eyewall` command, as a process.

#![cfg(feature = "cli")]

mod commands;
mod examples;
mod faults;
mod hazards;
mod limits;
mod parameters;
mod parts;
mod running;
mod support;
mod tutorial;
mod wiring;
