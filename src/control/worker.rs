//! What a run does when a supervisor has started its process.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use super::{Agent, Listener, Outcome, Posting, write_private};
use crate::{Handle, Topology};

/// The first run of the process is the submitted one.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub(crate) struct Enlistment {
    posting: Posting,
    signals: Signals,
    /// Set in the handler itself, so that it is known before any drain that the signal causes.
    is_signalled: Arc<AtomicBool>,
    wants_to_be_active: bool,
}

/// Answers the supervisor. Dropping it, after the run, leaves the outcome.
pub(crate) struct Attendant {
    posting: Posting,
    agent: Arc<Agent>,
    is_signalled: Arc<AtomicBool>,
    _listener: Listener,
}

impl Posting {
    /// A worker's children inherit its environment too, but have other standard inputs.
    pub(crate) fn of_this_process() -> Option<Self> {
        let posting = Self(std::env::var_os(Self::VARIABLE)?.into());
        let (lock, input) =
            (posting.lock_file().metadata().ok()?, rustix::fs::fstat(std::io::stdin()).ok()?);
        (lock.dev() == input.st_dev && lock.ino() == input.st_ino).then_some(posting)
    }
}

impl Enlistment {
    /// Readies `topology` for its supervisor, if there is one.
    pub(crate) fn of(topology: &mut Topology) -> Result<Option<Self>> {
        let Some(posting) =
            Posting::of_this_process().filter(|_| !IS_TAKEN.swap(true, Ordering::Relaxed))
        else {
            return Ok(None);
        };
        let is_signalled = Arc::default();
        for signal in [SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&is_signalled))?;
        }
        let signals = Signals::new([SIGINT, SIGTERM])?;
        let record = posting.record()?;
        topology.deployment = Some(record.id);
        if let Some(folder) = posting.state(&record.submission) {
            topology.state(folder);
        }
        // It must not touch its input, nor others' cores, before it has been told its own.
        let wants_to_be_active = !std::mem::replace(&mut topology.starts_inactive, true);
        Ok(Some(Self { posting, signals, is_signalled, wants_to_be_active }))
    }

    /// Returns when the supervisor has placed the run.
    pub(crate) fn attend(self, handle: &Handle) -> Result<Attendant> {
        let Self { posting, mut signals, is_signalled, wants_to_be_active } = self;
        let run = handle.clone();
        let thread = std::thread::Builder::new().name("eyewall-signal".to_owned());
        let drain = move || signals.forever().take(1).for_each(|_| run.drain());
        thread.spawn(drain).context("cannot start a thread")?;

        let agent = Arc::new(Agent::start(handle.clone())?);
        let listener = Listener::start(posting.socket(), Arc::clone(&agent) as _)?;
        while agent.begun.get().is_none() && !handle.is_ending() && !handle.is_finished() {
            std::thread::sleep(Duration::from_millis(1));
        }
        if wants_to_be_active && agent.begun.get() == Some(&true) {
            handle.activate();
        }
        Ok(Attendant { posting, agent, is_signalled, _listener: listener })
    }
}

impl Drop for Attendant {
    fn drop(&mut self) {
        let run = self.agent.handle();
        let was_stopped = run.was_halted() || self.is_signalled.load(Ordering::Relaxed);
        let outcome = Outcome {
            is_complete: run.has_run_through() || !was_stopped,
            picture: Some(self.agent.picture(None)),
        };
        let json = serde_json::to_vec(&outcome).map_err(anyhow::Error::from);
        if let Err(error) = json.and_then(|json| write_private(&self.posting.outcome_file(), &json))
        {
            tracing::error!("{error:#}");
        }
    }
}
