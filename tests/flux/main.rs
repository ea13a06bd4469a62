//! Flux files and streamparse projects, through the `eyewall` command.
#![cfg(feature = "cli")]

mod faults;
mod files;
mod joins;
mod shell;
mod streamparse;
mod support;
