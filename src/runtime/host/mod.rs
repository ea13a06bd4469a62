//! The ends of a topology that a host program holds.

mod inlet;
mod inlet_log;
mod inlet_spout;
mod outlet;
mod outlet_watch;

use anyhow::{Result, anyhow};

pub use inlet::{Completion, Inlet, Refused};
pub use outlet::Outlet;

pub(super) use inlet::inlet;
pub(super) use inlet_spout::{Gate, closed_inlet};
pub(super) use outlet::Successors;
pub(super) use outlet_watch::OutletWatch;

/// The inlets and outlets that the host has not taken yet.
#[derive(Default)]
pub(super) struct Ports {
    pub(super) inlets: Vec<Inlet>,
    pub(super) outlets: Vec<Outlet>,
}

pub(super) fn take_port<P>(
    ports: &mut Vec<P>,
    kind: &str,
    id: &str,
    id_of: fn(&P) -> &str,
) -> Result<P> {
    let Some(index) = ports.iter().position(|port| id_of(port) == id) else {
        let hint = crate::tuple::suggestion(id, ports.iter().map(id_of));
        return Err(anyhow!("there is no {kind} `{id}`, or it has been taken{hint}"));
    };
    Ok(ports.remove(index))
}
