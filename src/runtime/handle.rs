use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::host::{Gate, Ports, take_port};
use super::run::Run;
use super::threads::Desk;
use super::{Inlet, Outlet, Report, RunError};
use crate::component::Context;
use crate::metrics::{Incident, Metrics};

/// Controls and observes a topology from any thread. No method waits, except for the result of a
/// [`call`](Self::call) or a [`rebalance`](Self::rebalance).
///
/// [`Running`](super::Running) and [`Stepper`](super::Stepper) dereference to it, and
/// `running.handle()` is a clone for another thread.
#[derive(Clone)]
pub struct Handle {
    pub(super) run: Arc<Run>,
    ports: Arc<Mutex<Ports>>,
    gates: Arc<[Arc<Gate>]>,
    /// `None` under a stepper.
    pub(super) desk: Option<Desk>,
}

impl Handle {
    pub(super) fn new(run: Arc<Run>, ports: Ports, desk: Option<Desk>) -> Self {
        let gates = ports.inlets.iter().map(|inlet| Arc::clone(&inlet.gate)).collect();
        Self { run, ports: Arc::new(Mutex::new(ports)), gates, desk }
    }

    /// A handle to keep, or to send to another thread.
    pub fn handle(&self) -> Self {
        self.clone()
    }

    /// Takes the host's end of an inlet.
    ///
    /// # Errors
    /// If there is no such inlet, or it has been taken.
    pub fn inlet(&self, id: &str) -> Result<Inlet> {
        take_port(&mut self.ports.lock().inlets, "inlet", id, Inlet::id)
    }

    /// Takes the host's end of an outlet.
    ///
    /// # Errors
    /// If there is no such outlet, or it has been taken.
    pub fn outlet(&self, id: &str) -> Result<Outlet> {
        take_port(&mut self.ports.lock().outlets, "outlet", id, Outlet::id)
    }

    /// Stops asking spouts for tuples. What they have emitted flows on, and they still get acks.
    pub fn deactivate(&self) {
        self.run.set_active(false);
    }

    /// Undoes [`deactivate`](Self::deactivate).
    pub fn activate(&self) {
        self.run.set_active(true);
    }

    /// Whether spouts are being asked for tuples: it is neither deactivated nor draining.
    pub fn is_active(&self) -> bool {
        self.run.is_active() && !self.run.is_draining()
    }

    /// Ends the run gracefully: spouts stop, what they have emitted is handled, and bolts finish.
    /// Inlets refuse pushes from now on.
    pub fn drain(&self) {
        self.run.drain();
        // An inlet's spout may be held back for long, and the host must not wait for it.
        self.gates.iter().for_each(|gate| gate.refuse());
    }

    /// Ends the run after the calls under way. Tuples in flight are abandoned, pending roots fail,
    /// and bolts get `cleanup` without `finish`.
    pub fn kill(&self) {
        self.run.halt();
    }

    /// Whether every task has ended.
    pub fn is_finished(&self) -> bool {
        self.run.is_finished()
    }

    /// A snapshot of the metrics. It holds no task up.
    pub fn metrics(&self) -> Metrics {
        self.run.metrics()
    }

    /// The latest errors and dead letters, newest first. Each task keeps ten of each, and notes at
    /// most that many dead letters in a second.
    pub fn incidents(&self) -> Vec<Incident> {
        self.run.incidents()
    }

    /// The ports that nobody has taken. Dropping them keeps them from holding the run up.
    pub(crate) fn take_ports(&self) -> (Vec<Inlet>, Vec<Outlet>) {
        let Ports { inlets, outlets } = std::mem::take(&mut *self.ports.lock());
        (inlets, outlets)
    }

    pub(super) fn close_inlets(&self) {
        self.gates.iter().for_each(|gate| gate.shut());
    }

    /// For what every task of the run shares.
    pub(crate) fn any_context(&self) -> &Context {
        &self.run.probes[0].context
    }

    pub(crate) fn executed(&self) -> u64 {
        self.run.probes.iter().map(|probe| probe.context.meters.executed()).sum()
    }

    pub(crate) fn fail(&self, error: anyhow::Error) {
        self.run.fail(error);
    }

    pub(crate) fn conclude(&self) -> Result<Report, RunError> {
        Report::conclude(&self.run)
    }
}

/// What those who watch a run need besides its metrics.
#[cfg(feature = "web")]
impl Handle {
    pub(crate) fn is_ending(&self) -> bool {
        self.run.is_draining() || self.run.is_halted()
    }

    pub(crate) fn was_halted(&self) -> bool {
        self.run.is_halted()
    }

    /// Whether it has ended, and neither a kill, a failure nor a drain cut its input short.
    pub(crate) fn has_run_through(&self) -> bool {
        self.is_finished() && !self.run.is_halted() && !self.run.was_cut_short()
    }

    pub(crate) fn elapsed(&self) -> std::time::Duration {
        self.run.now().since(self.run.started)
    }

    /// The longest of any component.
    pub(crate) fn message_timeout(&self) -> Option<std::time::Duration> {
        self.run.directory.components.iter().filter_map(|entry| entry.message_timeout).max()
    }

    pub(crate) fn pinned_cores(&self) -> Vec<usize> {
        let cores = self.run.probes.iter().filter_map(|probe| self.run.core_of(probe));
        std::collections::BTreeSet::from_iter(cores).into_iter().collect()
    }

    pub(crate) fn core_needs(&self) -> super::CoreNeeds {
        self.desk.as_ref().map(|desk| desk.needs.lock().clone()).unwrap_or_default()
    }
}
