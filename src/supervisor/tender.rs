//! The thread that starts one topology's worker, watches it, and starts it again.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::confine::confine;
use super::job::{Job, Phase};
use super::log::Log;
use super::process::{Licence, Process};
use super::roster::Roster;
use crate::Backoff;
use crate::control::{Begun, Order, Outcome, Reason};

const BACKOFF: Backoff = Backoff {
    limit: u32::MAX,
    first: Duration::from_millis(250),
    longest: Duration::from_secs(30),
};
/// A worker that has lived this long starts the back-off afresh.
const HEALTHY: Duration = Duration::from_secs(60);
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A worker that has not answered for this long is killed, as in Storm.
const SILENCE: Duration = Duration::from_secs(30);
/// Time enough to restore a large state. One that hangs as it opens has no socket to be silent at.
const LONGEST_START: Duration = Duration::from_secs(600);
/// A worker that is killed leaves no picture, so one is taken this often.
const PICTURE_EVERY: Duration = Duration::from_secs(5);
/// The exit code of `eyewall run` for a whole run that has set records aside.
const SET_ASIDE: i32 = 3;
const GLANCE: Duration = Duration::from_millis(20);

pub(super) struct Tender {
    pub(super) job: Arc<Job>,
    pub(super) roster: Arc<Roster>,
}

/// How a worker ended, each in words.
enum Ending {
    Complete(String),
    Cut(String),
}

impl Tender {
    pub(super) fn tend(self) {
        let (job, mut failures) = (&self.job, 0);
        loop {
            let began = Instant::now();
            let ending =
                self.run_worker().unwrap_or_else(|error| Ending::Cut(format!("{error:#}")));
            let how = match ending {
                Ending::Complete(how) => break self.finish(how),
                Ending::Cut(how) => how,
            };
            failures = if began.elapsed() < HEALTHY { failures + 1 } else { 1 };
            let delay = BACKOFF.delay(failures - 1).unwrap_or(BACKOFF.longest);
            let is_last = job.update(|standing| {
                let is_last = standing.stop.is_some() || standing.is_on_trial;
                let next_start = (!is_last).then(|| Instant::now() + delay);
                (standing.phase, standing.pid) =
                    (Phase::Down { how: how.clone(), next_start }, None);
                is_last
            });
            job.note(&if is_last { how } else { format!("{how}; the next starts in {delay:?}") });
            if is_last || self.is_stopped_within(delay) {
                break;
            }
            job.update(|standing| standing.restarts += 1);
        }
        job.update(|standing| standing.is_settled = true);
    }

    fn is_stopped_within(&self, time: Duration) -> bool {
        self.job.wait_until(time, |standing| standing.stop.is_some()).stop.is_some()
    }

    fn finish(&self, how: String) {
        let job = &self.job;
        if !job.standing.lock().record.has_finished {
            job.note(&format!("it has finished: {how}"));
            if let Err(error) = job.amend(|record| record.has_finished = true) {
                tracing::error!("{error:#}");
            }
        }
        let (picture, mishaps) =
            job.outcome().map(|last| (last.picture, last.mishaps)).unwrap_or_default();
        job.update(|standing| {
            standing.heard = picture.as_ref().map(|picture| picture.summary.clone());
            standing.keep(picture, mishaps);
            standing.heard.iter_mut().for_each(|heard| heard.needs = Default::default());
            (standing.phase, standing.pid, standing.cores) =
                (Phase::Finished(how), None, Vec::new());
        });
        self.roster.share_cores();
    }

    fn run_worker(&self) -> Result<Ending> {
        let job = &self.job;
        let licence = loop {
            match Licence::take(&job.posting)? {
                Some(licence) => break licence,
                None if self.is_stopped_within(GLANCE) => {
                    return Ok(Ending::Cut(
                        "an earlier supervisor's worker still drains".to_owned(),
                    ));
                }
                None => {}
            }
        };
        let (record, is_first) = job.update(|standing| {
            (standing.record.clone(), standing.restarts == 0 && !standing.is_on_trial)
        });
        // The last worker may have reached the end while there was no supervisor to see it.
        if record.has_finished || is_first && job.outcome().is_some_and(|last| last.is_complete) {
            return Ok(Ending::Complete(
                "its last worker ended before this supervisor started".to_owned(),
            ));
        }
        let mut process = Process::spawn(&job.posting, &record.submission, licence)?;
        job.note(&format!("worker {} has started", process.id()));
        job.update(|standing| {
            (standing.phase, standing.pid) = (Phase::Starting, Some(process.id()))
        });

        let status = self.watch(&mut process);
        let ending = self.judge(process.id(), status);
        if matches!(ending, Ending::Cut(_)) {
            let _ = fs::remove_file(job.posting.outcome_file());
        }
        Ok(ending)
    }

    fn judge(&self, pid: u32, status: ExitStatus) -> Ending {
        let job = &self.job;
        let how = match status.signal() {
            Some(signal) => format!("worker {pid} was killed by signal {signal}"),
            None => format!("worker {pid} exited with code {}", status.code().unwrap_or(-1)),
        };
        let Some(Outcome { is_complete, is_clean, picture, mishaps }) = job.outcome() else {
            let standing = job.standing.lock();
            let is_expected = standing.is_on_trial || standing.heard.is_some();
            return match status.success() && standing.stop.is_none() {
                // A script's code says nothing of the run in it.
                true if job.posting.claim_file().exists() => {
                    Ending::Cut(format!("{how} before its topology had ended"))
                }
                true if is_expected => Ending::Cut(format!("{how} and had started no topology")),
                true => Ending::Complete(how),
                false => Ending::Cut(how),
            };
        };
        // An error's text may quote a tuple, so only its place is for everyone to see.
        let error = mishaps.iter().find(|mishap| !mishap.is_dead_letter);
        let culprit = error
            .filter(|_| !is_clean || !status.success())
            .map(|error| format!(" after an error in `{}`", error.component));
        job.update(|standing| standing.keep(picture, mishaps));
        // A program may fail in what it does after the run. But one that reports the run's
        // blemishes in its code would do so again.
        let has_done =
            status.code().is_some_and(|code| code == 0 || code == SET_ASIDE || !is_clean);
        match is_complete {
            true if has_done => Ending::Complete(how),
            true => Ending::Cut(format!("{how} after its topology had ended")),
            false => Ending::Cut(how + &culprit.unwrap_or_default()),
        }
    }

    fn watch(&self, process: &mut Process) -> ExitStatus {
        let job = &self.job;
        let began = Instant::now();
        let (mut asked_at, mut answered_at, mut is_draining) = (began, began, false);
        let (mut opening_since, mut pictured_at) = (None, None::<Instant>);
        loop {
            let stop = job.wait_until(GLANCE, |_| false).stop;
            let is_overdue = stop.is_some_and(|stop| stop.deadline <= Instant::now());
            // A script that started the worker may end at the signal, while the worker drains on.
            let has_left = || Licence::take(&job.posting).map_or(true, |free| free.is_some());
            if let Some(status) = process.exit_status()
                && (!is_draining || is_overdue || has_left())
            {
                return status;
            }
            // Most workers listen within moments, and one that is slow is asked ever less often.
            let rest =
                if job.is_running() { HEARTBEAT } else { HEARTBEAT.min(began.elapsed() / 10) };
            if is_overdue {
                job.update(|standing| {
                    standing.stop.iter_mut().for_each(|stop| stop.was_forced = true)
                });
                process.kill();
            } else if stop.is_some() {
                if !std::mem::replace(&mut is_draining, true) {
                    process.ask_to_drain();
                }
            } else if asked_at.elapsed() >= rest {
                asked_at = Instant::now();
                let is_silent = !self.take_pulse(process.id());
                job.update(|standing| standing.is_silent = is_silent);
                if !is_silent {
                    answered_at = Instant::now();
                }
                let is_opening = !job.is_running() && job.posting.claim_file().exists();
                if answered_at.elapsed() > SILENCE {
                    job.note(&format!("worker {} has not answered for {SILENCE:?}", process.id()));
                    process.kill();
                } else if is_opening
                    && opening_since.get_or_insert(asked_at).elapsed() > LONGEST_START
                {
                    job.note(&format!(
                        "worker {} has not opened within {LONGEST_START:?}",
                        process.id()
                    ));
                    process.kill();
                } else if !is_silent && pictured_at.is_none_or(|at| at.elapsed() >= PICTURE_EVERY) {
                    pictured_at = self.take_picture().map(|()| asked_at);
                }
            } else if job.is_running() && job.update(|standing| standing.cores != standing.allotted)
            {
                let cores = self.take_cores(process.id());
                // If it does not hear this it is dying, or will be killed for its silence.
                drop(job.tell(Order::Move { cores: cores.clone() }));
                job.update(|standing| standing.cores = cores);
            }
        }
    }

    /// Returns false if the worker listens but does not answer.
    fn take_pulse(&self, pid: u32) -> bool {
        let job = &self.job;
        if let Err(error) = Log::of(&job.posting, false).rotate_if_large() {
            tracing::warn!("cannot rotate the log of `{}`: {error}", job.name);
        }
        let heard = match job.hear(HEARTBEAT) {
            Ok(heard) => heard,
            Err(refusal) => return refusal.reason != Reason::TimedOut,
        };
        let needs_others = job.update(|standing| {
            let before = standing.needs();
            standing.heard = heard;
            standing.needs() != before
        });
        if needs_others {
            self.roster.share_cores();
        }
        if !job.is_running() {
            self.begin(pid);
        }
        true
    }

    fn take_picture(&self) -> Option<()> {
        let picture = self.job.glance(Order::Look { window: None })?;
        let mishaps = self.job.glance(Order::Mishaps)?;
        self.job.update(|standing| standing.keep(Some(picture), mishaps));
        Some(())
    }

    fn begin(&self, pid: u32) {
        let (job, cores) = (&self.job, self.take_cores(pid));
        let _telling = job.telling.lock();
        let (record, heard) =
            job.update(|standing| (standing.record.clone(), standing.heard.clone()));
        let (executors, is_active) = (record.executors, record.is_active);
        let order = Order::Begin { cores: cores.clone(), executors, is_active };
        let Some(Begun { functions, epoch }) =
            heard.and_then(|heard| job.worker.order(&heard.id, order).ok())
        else {
            return;
        };
        if functions != record.functions
            && let Err(error) = job.amend(|record| record.functions = functions)
        {
            tracing::error!("{error:#}");
        }
        job.update(|standing| {
            (standing.phase, standing.cores) = (Phase::Running, cores);
            (standing.is_on_trial, standing.epoch) = (false, Some(epoch));
        });
    }

    /// Confines the worker to what it has been allotted and what it names, and returns the former.
    fn take_cores(&self, pid: u32) -> Vec<usize> {
        let (allotted, needs) =
            self.job.update(|standing| (standing.allotted.clone(), standing.needs()));
        // Cores that are named may be isolated, and are for the executors that name them.
        confine(pid, if allotted.is_empty() { &needs.named } else { &allotted });
        allotted
    }
}
