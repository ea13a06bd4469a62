use std::ops::Deref;
use std::thread::JoinHandle;
use std::time::Duration;

use super::{Handle, Report, RunError, threads};
use crate::topology::{Plan, Topology};

/// A topology that runs on threads of its own. It has every method of [`Handle`].
///
/// Dropping it kills the topology and waits for its threads.
///
/// ```
/// use eyewall::prelude::*;
///
/// let mut topology = Topology::new("endless");
/// topology.spout("numbers", || IterSpout::new((0_i64..).map(|n| (n,)))).outputs(["n"]);
/// topology.bolt_fn("sink", |_, _| Ok(())).shuffle("numbers");
///
/// let running = topology.start()?;
/// running.wait_for(Duration::from_millis(10));
/// running.drain();
/// let total = running.wait()?.metrics.total();
/// assert_eq!(total.executed, total.emitted);
/// # Ok::<(), eyewall::Error>(())
/// ```
#[must_use = "dropping it kills the topology"]
pub struct Running {
    handle: Handle,
    /// Outlives every other thread of the run.
    watchdog: Option<JoinHandle<()>>,
    /// Dropped once the run has ended.
    pub(crate) attendants: Vec<Box<dyn Send + Sync>>,
}

impl Running {
    pub(crate) fn start(topology: Topology) -> Result<Self, RunError> {
        Self::of_plan(Plan::new(topology)?)
    }

    pub(crate) fn of_plan(plan: Plan) -> Result<Self, RunError> {
        let (handle, watchdog) =
            threads::start(plan, threads::offered_cores).map_err(RunError::Start)?;
        Ok(Self { handle, watchdog: Some(watchdog), attendants: Vec::new() })
    }

    /// Waits until the run has ended. Inlets and outlets that nobody has taken are closed first.
    ///
    /// After a kill or a failure, a call that has still not returned 5 s later is left behind on
    /// its thread, and the error names it.
    ///
    /// # Errors
    /// If it could not start, failed, or may have lost or repeated something. See [`RunError`].
    pub fn wait(mut self) -> Result<Report, RunError> {
        self.join();
        self.handle.conclude()
    }

    /// Waits for at most `timeout`, and says whether the run has ended.
    pub fn wait_for(&self, timeout: Duration) -> bool {
        self.run.bell.wait_for(Some(timeout), || self.is_finished().then_some(())).is_some()
    }

    fn join(&mut self) {
        drop(self.take_ports());
        if self.watchdog.take().is_some_and(|watchdog| watchdog.join().is_err()) {
            self.run.fail(anyhow::anyhow!("the watchdog thread panicked"));
        }
        self.run.directory.join_helpers(None);
    }
}

impl Deref for Running {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.handle
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.kill();
        self.join();
        self.attendants.clear();
    }
}
