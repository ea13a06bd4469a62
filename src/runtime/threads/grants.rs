//! Asks the system for what a topology wishes of it, as the run starts.

use anyhow::Result;

use super::cores::{Confinement, allowed_cores};
use super::pool::cores_of_node;
use crate::runtime::system::Layout;
use crate::runtime::system::memory::{self, Hold};
use crate::runtime::system::priority::Realtime;
use crate::topology::Machine;

/// Keeps the calling thread on the topology's node while it builds the rings, opens the components
/// and starts the threads. So that memory is the node's, and every thread inherits its cores.
pub(super) fn enter_node(machine: &mut Machine) -> Result<Option<Confinement>> {
    let Some(node) = machine.node else { return Ok(None) };
    let local = machine.granted("numa_node", cores_of_node(node, Layout::of_this_machine()))?;
    machine.node = local.map(|_| node);
    let mut cores = allowed_cores();
    cores.retain(|core| local.is_some_and(|local| local.contains(core)));
    // If all of the node is isolated, it is only for the threads that name its cores.
    Ok(Confinement::new(&cores))
}

/// Forgets a priority that cannot be had, before a core is kept free for its sake.
pub(super) fn try_priority(machine: &mut Machine) -> Result<()> {
    if let Some(priority) = machine.priority {
        let answer = Realtime::try_out(priority).map(|()| priority);
        machine.priority = machine.granted("realtime_priority", answer)?;
    }
    Ok(())
}

/// What is granted lasts until the holds are dropped.
pub(super) fn hold_memory(machine: &Machine) -> Result<Vec<Hold>> {
    let mut holds = Vec::new();
    match machine.huge_pages {
        Some(true) => drop(machine.granted("huge_pages", memory::advise_huge_pages())?),
        Some(false) => holds.extend(machine.granted("huge_pages", memory::forbid_huge_pages())?),
        None => {}
    }
    if machine.locks_memory {
        holds.extend(machine.granted("lock_memory", memory::lock())?);
    }
    Ok(holds)
}
