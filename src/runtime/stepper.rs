use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use super::assemble::{Assembly, Driver, assemble};
use super::host::OutletWatch;
use super::{Handle, Report, RunError, Runner, Stall, Step};
use crate::clock::Clock;
use crate::link::Bell;
use crate::topology::{Plan, Topology};
use crate::tuple::Timestamp;

/// A topology that the host's own thread steps. No thread is started, and placement and wait
/// strategies do not apply. It has every method of [`Handle`]. Dropping it kills the topology.
///
/// ```
/// use eyewall::prelude::*;
///
/// let mut topology = Topology::new("echo");
/// topology.inlet("in").outputs(["n"]);
/// topology.outlet("out").shuffle("in");
/// let mut stepper = topology.stepper()?;
/// let (mut inlet, mut outlet) = (stepper.inlet("in")?, stepper.outlet("out")?);
///
/// inlet.try_push((42,))?;
/// while stepper.step() {}
/// assert_eq!(outlet.try_recv().unwrap().get::<i64>(0)?, 42);
/// drop(inlet);
/// stepper.finish()?;
/// # Ok::<(), eyewall::Error>(())
/// ```
#[must_use = "dropping it kills the topology"]
pub struct Stepper {
    handle: Handle,
    pub(crate) runners: Vec<Runner>,
    bells: Arc<[Bell]>,
    /// What the last step found the tasks waiting for.
    stall: Stall,
}

impl Topology {
    /// Opens every component, for the calling thread to step.
    ///
    /// # Errors
    /// If the topology has faults, or a component cannot open.
    pub fn stepper(self) -> Result<Stepper, RunError> {
        Stepper::new(self, Clock::real())
    }
}

impl Stepper {
    const OUTLET_PATIENCE: Duration = Duration::from_secs(1);
    const POLL_EVERY: Duration = Duration::from_millis(1);

    pub(crate) fn new(topology: Topology, clock: Clock) -> Result<Self, RunError> {
        let driver = Driver { clock, bells: Arc::new([Bell::default()]), is_threaded: false };
        let Assembly { run, runners, ports } =
            assemble(Plan::new(topology)?, &driver).map_err(RunError::Start)?;
        Ok(Self {
            handle: Handle::new(run, ports, None),
            runners,
            bells: driver.bells,
            stall: Stall::INDEFINITE,
        })
    }

    /// Gives each task a slice of about 100 µs at most, upstream first. Says whether any moved.
    pub fn step(&mut self) -> bool {
        let mut moved = false;
        self.stall = Stall::INDEFINITE;
        for runner in &self.runners {
            match runner.step(usize::MAX) {
                Step::Moved => moved = true,
                Step::Stalled(stall) => self.stall = self.stall.and(stall),
                Step::Done => {}
            }
        }
        moved
    }

    /// After a step that did not move: how long until a tick, a replay or a spout needs the next.
    /// `None` if only a push, a read or a waker can change anything.
    pub fn next_step_in(&self) -> Option<Duration> {
        let timer = (self.stall.until != Timestamp::MAX)
            .then(|| self.stall.until.since(self.run.directory.clock.now()));
        timer.into_iter().chain(self.stall.is_polled().then_some(Self::POLL_EVERY)).min()
    }

    /// Closes the inlets and steps until the run has ended, sleeping while nothing can move.
    ///
    /// An outlet that stays full for a second fails the run. To read one that may fill, close the
    /// inlets and call `step` until `is_finished`, and only then this.
    ///
    /// # Errors
    /// If it could not start, failed, or may have lost or repeated something. See [`RunError`].
    pub fn finish(mut self) -> Result<Report, RunError> {
        drop(self.take_ports());
        self.close_inlets();
        let (bells, run) = (Arc::clone(&self.bells), Arc::clone(&self.run));
        let mut outlets = OutletWatch::new(Self::OUTLET_PATIENCE);
        while !self.is_finished() {
            if let Some(outlet) = outlets.neglected(&run) {
                self.fail(anyhow::anyhow!(
                    "`finish` cannot end while the outlet `{outlet}` is full; read it between steps"
                ));
            }
            if !self.step() {
                let armed = bells[0].arm();
                if !self.step() {
                    armed.wait(
                        self.next_step_in().into_iter().chain([Self::OUTLET_PATIENCE / 4]).min(),
                    );
                }
            }
        }
        self.conclude()
    }
}

impl Deref for Stepper {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Stepper {
    fn drop(&mut self) {
        self.kill();
        self.step();
        self.run.directory.join_helpers(None);
    }
}
