//! Epochs: cutting the stream with barriers, committing each cut, and rolling back to the last.

mod berth;
mod keeper;
mod recovery;

pub(super) use berth::{Berth, Handover};
pub(super) use keeper::Keeper;
pub(super) use recovery::{Checkpoints, Recovery};
