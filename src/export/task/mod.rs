//! One task of a component, as the child of a Storm worker.
//!
//! The engine runs the component as ever, between stand-ins for its neighbours. So its ticks,
//! replays, restarts and dead letters are those of a local run, and Storm only carries the tuples.

mod bolt;
mod feeder;
mod outgoing;
mod protocol;
mod roster;
mod spout;
mod stand_ins;

use anyhow::Result;

use self::protocol::Say;
use self::roster::Roster;
use super::job::Job;
use crate::manifest::Parts;
use crate::topology::Plan;
use crate::{RunError, Running};

/// Speaks multilang on standard input and output until Storm closes them.
///
/// # Errors
/// If the component cannot go on. Storm then restarts the worker.
pub(crate) fn host(parts: &Parts) -> Result<()> {
    let (mut input, mut output) = protocol::connect()?;
    let handshake = protocol::shake_hands(&mut input, &mut output)?;
    let plan = Plan::new(Job::load(parts)?)?;
    let roster = Roster::new(&plan, handshake)?;
    if plan.components[roster.component].is_source {
        spout::host(plan, &roster, input, output)
    } else {
        bolt::host(plan, roster, input, output)
    }
}

/// Waits for the end of the component's input, and gives what Storm should be told of it.
fn conclude(running: Running) -> Result<Say> {
    const ENDED: &str = "the input has ended";
    match running.wait() {
        Ok(_) => Ok(Say::Log { msg: ENDED.to_owned() }),
        Err(RunError::Incomplete(report)) => Ok(Say::Error { msg: format!("{ENDED}; {report}") }),
        Err(error) => Err(error.into()),
    }
}
