//! One task's part of a checkpoint, on its way to the store and back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What the engine itself keeps of a task. It is part of the store's format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct About {
    /// What must stay the same for the state to mean the same, in words.
    pub(crate) shape: String,
    /// From [`Share::grouping`](super::Share::grouping).
    pub(crate) places: Vec<usize>,
    /// Whether it has reached the end of its input, and so is never run again.
    pub(crate) has_ended: bool,
    /// The records set aside, those that nothing read, and the late ones.
    pub(crate) counts: [u64; 3],
    /// A spout's event time, encoded.
    pub(crate) timeline: Vec<u8>,
}

pub(crate) enum Change {
    Replace(Vec<u8>),
    /// More records of a [log](super::log).
    Append(Vec<u8>),
}

pub(crate) struct Snapshot {
    pub(crate) about: About,
    pub(crate) handles: Vec<(String, Change)>,
}

#[derive(Default)]
pub(crate) struct Stored {
    pub(crate) about: About,
    pub(crate) handles: BTreeMap<String, Vec<u8>>,
}
