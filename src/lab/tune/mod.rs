//! `eyewall tune`: a search for better settings, on rehearsals of a topology file.
#![cfg(feature = "cli")]

// `stage` makes one run of a `candidate`, with `metered` spouts and a `stub` for sinks. `search`
// goes through the `knobs`, and `findings` says what fresh runs make of its result.

mod candidate;
mod findings;
mod goal;
mod knobs;
mod metered;
mod output;
mod sample;
mod search;
mod stage;
mod structure;
mod stub;

pub(crate) use findings::Findings;
pub(crate) use goal::Goal;
pub(crate) use output::Output;
pub(crate) use sample::Unfit;
pub(crate) use search::{Request, tune};
