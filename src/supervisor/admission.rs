//! How a topology comes to the supervisor, and how it goes.

use std::fs::{self, File};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};

use super::job::{self, Job, Phase};
use super::log::Log;
use super::process::Licence;
use super::service::{Supervisor, TIME_TO_DRAIN};
use super::tender::Tender;
use crate::control::{
    Killed, Order, Posting, Reason, Record, Refusal, Reply, State, Submission, Submitted,
    private_folder, reply,
};

/// How long a submitter waits to hear that its topology runs. It may take longer, and still start.
const TRIAL: Duration = Duration::from_secs(20);
const MOST_NAME_BYTES: usize = 100;

impl Supervisor {
    pub(super) fn take_on(&self, job: Job) -> Result<Arc<Job>> {
        let job = Arc::new(job);
        self.roster.jobs.lock().push(Arc::clone(&job));
        let tender = Tender { job: Arc::clone(&job), roster: Arc::clone(&self.roster) };
        let thread = std::thread::Builder::new().name("eyewall-tender".to_owned());
        let spawned = thread.spawn(|| tender.tend()).inspect_err(|_| self.roster.remove(&job));
        spawned.map(|_| job).context("cannot start a thread")
    }

    /// The name is also that of a folder.
    pub(super) fn posting(&self, name: &str) -> Result<Posting, Refusal> {
        let is_fit = (1..=MOST_NAME_BYTES).contains(&name.len())
            && !name.starts_with(['.', '-'])
            && !name.contains(|letter: char| letter == '/' || letter.is_control());
        if !is_fit {
            return Err(Reason::Invalid.because(format!(
                "a name must have 1 to {MOST_NAME_BYTES} bytes, no `/` or control character, and \
                 no `.` or `-` first; give another with `--as`"
            )));
        }
        Ok(Posting(self.folder.join(name)))
    }

    pub(super) fn check_cores(&self, asked: usize) -> Result<(), Refusal> {
        match self.roster.usable.len() {
            usable if asked > usable => {
                Err(Reason::Invalid.because(format!("the supervisor has only {usable} core(s)")))
            }
            _ => Ok(()),
        }
    }

    fn admit(&self, submission: Submission) -> Result<Arc<Job>, Refusal> {
        let (name, posting) = (&submission.name, self.posting(&submission.name)?);
        self.check_cores(submission.cores)?;
        let mut submitted = self.submitted.lock();
        let Some(number) = submitted.as_mut() else {
            return Err(Reason::Unavailable.because("the supervisor is shutting down"));
        };
        let before = self.roster.all().into_iter().find(|job| job.name == *name);
        if let Some(before) = &before {
            if !matches!(before.standing.lock().phase, Phase::Finished(_)) {
                return Err(Reason::Invalid.because(format!(
                    "`{name}` is already submitted; kill it first, or give another name with `--as`"
                )));
            }
            self.forget(before)?;
        }
        private_folder(posting.0.clone())?;
        if submission.state == (State::Kept { is_fresh: true }) {
            if Licence::take(&posting)?.is_none() {
                return Err(Reason::Unavailable.because("its last worker is still draining"));
            }
            remove_state(&posting)?;
        }
        let _ = fs::remove_file(posting.outcome_file());
        *number += 1;
        let seconds = jiff::Timestamp::now().as_second();
        let record = Record {
            format: Record::FORMAT,
            id: format!("{name}-{number}-{seconds}"),
            number: *number,
            submission,
            executors: Default::default(),
            is_active: None,
            functions: Vec::new(),
            has_finished: false,
        };
        job::save(&posting, &record)?;
        Ok(self.take_on(Job::new(posting, record, true))?)
    }

    pub(super) fn submit(&self, submission: Submission) -> Reply {
        let posting = self.posting(&submission.name)?;
        let log = Log::of(&posting, false);
        let logged = log.len();
        let had_state =
            submission.state == State::Kept { is_fresh: false } && posting.kept_state().exists();
        let job = self.admit(submission)?;
        let mut standing =
            job.wait_until(TRIAL, |standing| standing.is_settled || !standing.is_on_trial);
        let was_on_trial = std::mem::take(&mut standing.is_on_trial);
        let has_failed = was_on_trial && matches!(standing.phase, Phase::Down { .. });
        let epoch = standing.epoch;
        drop(standing);
        if has_failed {
            self.while_listed(&job, || self.forget(&job))?;
            let mut said = log.read(Some(logged), 0).map(|part| part.text).unwrap_or_default();
            if had_state {
                said +=
                    "If it no longer fits the checkpoints of its last run, `--fresh` removes them.";
            }
            let message = format!("`{}` did not start:\n{}", job.name, said.trim_end());
            return Err(Reason::Broken.because(message));
        }
        self.roster.await_moves();
        reply(Submitted { summary: job.fresh_summary(), epoch })
    }

    pub(super) fn kill(&self, job: &Arc<Job>, wait: Option<Duration>) -> Reply {
        let timeout = wait.is_none().then(|| job.look(None).message_timeout).flatten();
        let time = Order::time_to_drain(wait, timeout.map(Duration::from_secs_f64));
        // First, so that it does not come back if the supervisor dies meanwhile.
        self.while_listed(job, || remove_record(job))?;
        job.stop_within(time);
        let standing = job.wait_until(time + TIME_TO_DRAIN, |standing| standing.is_settled);
        let has_state = standing.heard.as_ref().is_some_and(|heard| heard.has_state);
        let killed = Killed {
            was_forced: standing.stop.is_some_and(|stop| stop.was_forced),
            has_state: has_state && !standing.record.has_finished,
        };
        drop(standing);
        self.while_listed(job, || self.forget(job))?;
        reply(killed)
    }

    /// Once it is no longer listed, its folder may be that of a new topology of the same name.
    fn while_listed(&self, job: &Arc<Job>, clean_up: impl FnOnce() -> Result<()>) -> Result<()> {
        let _submitted = self.submitted.lock();
        let is_listed = self.roster.all().iter().any(|listed| Arc::ptr_eq(listed, job));
        if is_listed { clean_up() } else { Ok(()) }
    }

    /// Its logs stay. So does its state, unless there is nothing in it to go on from.
    fn forget(&self, job: &Arc<Job>) -> Result<()> {
        remove_record(job)?;
        if job.standing.lock().record.has_finished {
            remove_state(&job.posting)?;
        }
        self.roster.remove(job);
        Ok(())
    }
}

fn remove_record(job: &Job) -> Result<()> {
    let _standing = job.standing.lock();
    if job.posting.record_file().exists() {
        fs::remove_file(job.posting.record_file())?;
        File::open(&job.posting.0)?.sync_all()?;
    }
    Ok(())
}

fn remove_state(posting: &Posting) -> Result<()> {
    let state = posting.kept_state();
    if state.exists() {
        fs::remove_dir_all(&state).with_context(|| format!("cannot remove {}", state.display()))?;
    }
    Ok(())
}
