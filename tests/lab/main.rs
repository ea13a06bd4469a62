//! The lab's commands, as users call them.
#![cfg(feature = "cli")]

mod doctor;
mod groupings;
mod profiles;
#[path = "../cli/support.rs"]
#[allow(dead_code, reason = "shared with the tests of the command")]
mod support;
mod tune;
mod waits;
