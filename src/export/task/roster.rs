//! Matches Storm's tasks with the plan's. Their ids differ, since Storm's ackers have some too.

use std::collections::HashMap;

use anyhow::{Context as _, Result, ensure};

use super::protocol::Handshake;
use crate::TaskId;
use crate::topology::Plan;

pub(super) struct Roster {
    /// The hosted component, and its hosted task's place among its tasks.
    pub(super) component: usize,
    pub(super) index: usize,
    /// By Storm's id.
    pub(super) tasks: HashMap<i64, TaskId>,
}

impl Roster {
    pub(super) fn new(plan: &Plan, handshake: Handshake) -> Result<Self> {
        let (mut tasks, mut own) = (HashMap::new(), None);
        for (component, planned) in plan.components.iter().enumerate() {
            let theirs = handshake.components.iter().filter(|(_, id)| **id == planned.id);
            let theirs = Vec::from_iter(theirs.map(|(&task, _)| task));
            ensure!(
                theirs.len() == planned.tasks.len(),
                "`{}` has {} task(s) on Storm and {} in the topology file; change that and export again",
                planned.id,
                theirs.len(),
                planned.tasks.len()
            );
            let index = theirs.iter().position(|&task| task == i64::from(handshake.task));
            own = own.or(index.map(|index| (component, index)));
            tasks.extend(theirs.into_iter().zip(planned.tasks.iter().copied()));
        }
        let (component, index) =
            own.context("this task is of no component of the topology file")?;
        Ok(Self { component, index, tasks })
    }
}
