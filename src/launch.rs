//! Starts a topology on its threads: by itself, or as the worker of the supervisor that it is under.

use crate::{Report, RunError, Running, Topology};

impl Topology {
    /// Runs the topology on pinned threads until its input ends.
    ///
    /// # Errors
    /// If it could not start, failed, or may have lost or repeated something. See [`RunError`].
    pub fn run(self) -> Result<Report, RunError> {
        self.start()?.wait()
    }

    /// Opens every component, starts the threads and returns.
    ///
    /// In a program that was given to `eyewall submit`, the first topology to start also takes the
    /// supervisor's orders, and drains on SIGTERM.
    ///
    /// # Errors
    /// If the topology has faults, a component cannot open, or a core cannot be had.
    pub fn start(self) -> Result<Running, RunError> {
        start(self)
    }
}

#[cfg(feature = "web")]
fn start(mut topology: Topology) -> Result<Running, RunError> {
    let enlistment = crate::control::Enlistment::of(&mut topology).map_err(RunError::Start)?;
    let mut running = Running::start(topology)?;
    if let Some(enlistment) = enlistment {
        let attendant = enlistment.attend(&running).map_err(RunError::Start)?;
        running.attendants.push(Box::new(attendant));
    }
    Ok(running)
}

#[cfg(not(feature = "web"))]
fn start(topology: Topology) -> Result<Running, RunError> {
    Running::start(topology)
}
