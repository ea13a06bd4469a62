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
use crate::control::{Listing, Order, Reason, Remote, Request, Service};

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
                let next =
                    if is_last { String::new() } else { format!("; the next starts in {delay:?}") };
                (standing.phase, standing.pid) = (Phase::Down(format!("{how}{next}")), None);
                is_last
            });
            if let Phase::Down(text) = { job.standing.lock().phase.clone() } {
                job.note(&text);
            }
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
        let last = job.outcome().and_then(|outcome| outcome.picture);
        job.update(|standing| {
            standing.heard = last.map(|picture| picture.summary);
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
            return Ok(Ending::Complete("that was before this supervisor started".to_owned()));
        }
        let _ = fs::remove_file(job.posting.outcome_file());
        let mut process = Process::spawn(&job.posting, &record.submission, licence)?;
        job.note(&format!("worker {} has started", process.id()));
        job.update(|standing| {
            (standing.phase, standing.pid) = (Phase::Starting, Some(process.id()))
        });

        let status = self.watch(&mut process);
        let how = match status.signal() {
            Some(signal) => format!("worker {} was killed by signal {signal}", process.id()),
            None => {
                format!("worker {} exited with code {}", process.id(), status.code().unwrap_or(-1))
            }
        };
        let is_complete = match job.outcome() {
            // Its program may have had more to do after the run.
            Some(outcome) => outcome.is_complete && status.signal().is_none(),
            None => status.success() && job.standing.lock().stop.is_none(),
        };
        if !is_complete {
            let _ = fs::remove_file(job.posting.outcome_file());
        }
        Ok(if is_complete { Ending::Complete(how) } else { Ending::Cut(how) })
    }

    fn watch(&self, process: &mut Process) -> ExitStatus {
        let job = &self.job;
        let (mut asked_at, mut answered_at, mut is_draining) =
            (Instant::now(), Instant::now(), false);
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
            if is_overdue {
                job.update(|standing| {
                    standing.stop.iter_mut().for_each(|stop| stop.was_forced = true)
                });
                process.kill();
            } else if stop.is_some() {
                if !std::mem::replace(&mut is_draining, true) {
                    process.ask_to_drain();
                }
            } else if !job.is_running() || asked_at.elapsed() >= HEARTBEAT {
                asked_at = Instant::now();
                if self.take_pulse(process.id()) {
                    answered_at = Instant::now();
                } else if answered_at.elapsed() > SILENCE {
                    job.note(&format!("worker {} has not answered for {SILENCE:?}", process.id()));
                    process.kill();
                }
            } else if job.update(|standing| standing.cores != standing.allotted) {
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
        let worker: &dyn Service = &Remote::at(job.posting.socket()).within(HEARTBEAT);
        let heard = match worker.ask::<Listing>(Request::List) {
            Ok(mut listing) => listing.topologies.pop(),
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

    fn begin(&self, pid: u32) {
        let (job, cores) = (&self.job, self.take_cores(pid));
        let _telling = job.telling.lock();
        let (record, heard) =
            job.update(|standing| (standing.record.clone(), standing.heard.clone()));
        let (executors, is_active) = (record.executors, record.is_active);
        let order = Order::Begin { cores: cores.clone(), executors, is_active };
        if heard.is_some_and(|heard| job.worker.order::<()>(&heard.id, order).is_ok()) {
            job.update(|standing| {
                (standing.phase, standing.cores, standing.is_on_trial) =
                    (Phase::Running, cores, false);
            });
        }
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
