//! `eyewall bench waits`.

use crate::cli::{Exit, Stop};

#[derive(clap::Args)]
pub(in crate::cli) struct Options {}

pub(super) fn run(_: &Options) -> Result<Exit, Stop> {
    Ok(Exit::Handled)
}
