//! What a run does when a supervisor has started its process.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::Result;
use tempfile::NamedTempFile;

use super::{Agent, Interrupted, Interrupts, Listener, Outcome, Posting, write_private};
use crate::{Handle, Topology};

/// The first run of the process is the submitted one.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Never dropped, so the file is locked for as long as the process lives.
static CLAIM: LazyLock<Option<(Posting, File)>> = LazyLock::new(|| {
    let posting = Posting(std::env::var_os(Posting::VARIABLE)?.into());
    let mut draft = NamedTempFile::new_in(&posting.0).ok()?;
    writeln!(draft, "{}", std::process::id()).and_then(|()| draft.as_file().lock()).ok()?;
    let file = draft.persist_noclobber(posting.claim_file()).ok()?;
    Some((posting, file))
});

pub(crate) struct Enlistment {
    posting: Posting,
    interrupts: Interrupts,
    starts_active: bool,
}

/// Answers the supervisor. Dropping it, after the run, leaves the outcome.
pub(crate) struct Attendant {
    posting: Posting,
    agent: Arc<Agent>,
    interrupted: Interrupted,
    _listener: Listener,
}

impl Posting {
    /// A worker's children inherit its environment too, so it is the first process's to ask.
    pub(crate) fn of_this_process() -> Option<Self> {
        CLAIM.as_ref().map(|(posting, _)| posting.clone())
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
        let interrupts = Interrupts::catch()?;
        let record = posting.record()?;
        topology.deployment = Some(record.id);
        if let Some(folder) = posting.state(&record.submission) {
            topology.state(folder);
        }
        // It must not touch its input, nor others' cores, before it has been told its own.
        let starts_active = !std::mem::replace(&mut topology.starts_inactive, true);
        Ok(Some(Self { posting, interrupts, starts_active }))
    }

    /// Returns when the supervisor has placed the run.
    pub(crate) fn attend(self, handle: &Handle) -> Result<Attendant> {
        let Self { posting, interrupts, starts_active } = self;
        let agent = Arc::new(Agent::start(handle.clone())?.starting_active(starts_active));
        let interrupted = interrupts.drain(handle.clone(), "draining")?;
        let listener = Listener::beside_run(posting.socket(), Arc::clone(&agent) as _)?;
        while !agent.has_begun() && !handle.is_ending() && !handle.is_finished() {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(Attendant { posting, agent, interrupted, _listener: listener })
    }
}

impl Drop for Attendant {
    fn drop(&mut self) {
        let run = self.agent.handle();
        let was_stopped = run.was_halted() || self.interrupted.at_all();
        let outcome = Outcome {
            is_complete: run.has_run_through() || !was_stopped,
            is_clean: run.conclude().is_ok(),
            picture: Some(self.agent.picture(None)),
            mishaps: self.agent.mishaps(),
        };
        let json = serde_json::to_vec(&outcome).map_err(anyhow::Error::from);
        if let Err(error) = json.and_then(|json| write_private(&self.posting.outcome_file(), &json))
        {
            tracing::error!("{error:#}");
        }
    }
}
