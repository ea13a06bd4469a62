//! `eyewall doctor`.

use super::{Exit, Stop};

#[derive(clap::Args)]
pub(super) struct Options {}

pub(super) fn run(_: &Options) -> Result<Exit, Stop> {
    Ok(Exit::Handled)
}
