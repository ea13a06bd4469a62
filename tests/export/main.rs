//! `eyewall export storm`. Run `tests/export/setup` first.

#![cfg(feature = "cli")]

mod bundle;
mod obstacles;
mod storm;
#[path = "../cli/support.rs"]
#[allow(dead_code)]
mod support;
mod task;
