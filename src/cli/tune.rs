//! `eyewall tune`.

use super::{Exit, Stop};
use crate::manifest::Parts;

#[derive(clap::Args)]
pub(super) struct Options {}

pub(super) fn run(_: &Options, _: &Parts) -> Result<Exit, Stop> {
    Ok(Exit::Handled)
}
