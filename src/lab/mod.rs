//! Experiments on the real engine: which grouping, which wait, which settings, and what the machine allows.

pub(crate) mod doctor;
pub mod groupings;
pub(crate) mod kit;
pub(crate) mod tune;
pub(crate) mod waits;
