//! `eyewall bench`.

mod groupings;
mod waits;

use super::{Exit, Stop};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Compare the groupings that share load, on the same keys
    Groupings(Box<groupings::Options>),
    /// Compare the wait strategies: latency against CPU use
    Waits(waits::Options),
}

impl Command {
    pub(super) fn run(self) -> Result<Exit, Stop> {
        match self {
            Self::Groupings(options) => groupings::run(&options),
            Self::Waits(options) => waits::run(&options),
        }
    }
}
