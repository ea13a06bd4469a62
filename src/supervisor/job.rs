//! One submitted topology: what is wanted of it, and how it stands.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Condvar, Mutex, MutexGuard};
use serde::de::DeserializeOwned;

use super::log::Log;
use crate::control::{
    Listing, Order, Outcome, Posting, Reason, Record, Refusal, Remote, Reply, Request, Service,
    write_private,
};
use crate::monitor::{Mishap, Picture, Status, Summary, Verdict};
use crate::runtime::CoreNeeds;

/// How long a worker gets to show itself. Whoever watches all must not wait long for one.
const TIME_TO_SHOW: Duration = Duration::from_secs(2);
pub(super) const QUICK_ANSWER: Duration = Duration::from_millis(250);

pub(super) struct Job {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) posting: Posting,
    pub(super) worker: Arc<dyn Service>,
    pub(super) standing: Mutex<Standing>,
    /// Notified when anything in `standing` has changed that another thread may wait for.
    pub(super) changed: Condvar,
    /// Held from reading what is wanted until the worker has been told, so that it hears the latest.
    pub(super) telling: Mutex<()>,
}

pub(super) struct Standing {
    pub(super) record: Record,
    pub(super) phase: Phase,
    pub(super) pid: Option<u32>,
    pub(super) restarts: u32,
    /// The last word of any of its workers, while it has more to do.
    pub(super) heard: Option<Summary>,
    /// What is shown while no worker answers.
    picture: Option<Picture>,
    mishaps: Vec<Mishap>,
    /// Whether its worker has missed the last heartbeat.
    pub(super) is_silent: bool,
    /// The checkpoint that its last worker has started from.
    pub(super) epoch: Option<u64>,
    pub(super) allotted: Vec<usize>,
    /// Those that the worker is on.
    pub(super) cores: Vec<usize>,
    pub(super) stop: Option<Stop>,
    /// Whether its submitter still waits to hear that it can start.
    pub(super) is_on_trial: bool,
    /// Whether no thread tends it any more.
    pub(super) is_settled: bool,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Phase {
    Starting,
    Running,
    /// Each with how the last worker ended.
    Down {
        how: String,
        next_start: Option<Instant>,
    },
    Finished(String),
}

#[derive(Clone, Copy)]
pub(super) struct Stop {
    pub(super) deadline: Instant,
    pub(super) was_forced: bool,
}

impl Standing {
    pub(super) fn needs(&self) -> CoreNeeds {
        self.heard.as_ref().map(|heard| heard.needs.clone()).unwrap_or_default()
    }

    /// The counts stay true of a worker that has gone, and the rates do not.
    pub(super) fn keep(&mut self, mut picture: Option<Picture>, mishaps: Vec<Mishap>) {
        for component in picture.iter_mut().flat_map(|picture| &mut picture.components) {
            component.pace = Default::default();
            component.tasks.iter_mut().for_each(|task| task.pace = Default::default());
            component.inputs.iter_mut().for_each(|input| (input.rate, input.fill) = (0.0, 0.0));
        }
        (self.picture, self.mishaps) = (picture, mishaps);
    }
}

impl Job {
    pub(super) fn new(posting: Posting, record: Record, is_on_trial: bool) -> Self {
        Self {
            id: record.id.clone(),
            name: record.submission.name.clone(),
            worker: Arc::new(Remote::at(posting.socket())),
            posting,
            standing: Mutex::new(Standing {
                record,
                phase: Phase::Starting,
                pid: None,
                restarts: 0,
                heard: None,
                picture: None,
                mishaps: Vec::new(),
                is_silent: false,
                epoch: None,
                allotted: Vec::new(),
                cores: Vec::new(),
                stop: None,
                is_on_trial,
                is_settled: false,
            }),
            changed: Condvar::new(),
            telling: Mutex::default(),
        }
    }

    pub(super) fn update<T>(&self, change: impl FnOnce(&mut Standing) -> T) -> T {
        let result = change(&mut self.standing.lock());
        self.changed.notify_all();
        result
    }

    /// Changes the record, on disk first. One that a kill has removed is not written again.
    pub(super) fn amend(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut standing = self.standing.lock();
        let mut record = standing.record.clone();
        change(&mut record);
        if self.posting.record_file().exists() {
            save(&self.posting, &record)?;
        }
        standing.record = record;
        Ok(())
    }

    pub(super) fn wait_until(
        &self,
        at_most: Duration,
        is_over: impl Fn(&Standing) -> bool,
    ) -> MutexGuard<'_, Standing> {
        let mut standing = self.standing.lock();
        self.changed.wait_while_for(&mut standing, |standing| !is_over(standing), at_most);
        standing
    }

    /// Asks the worker to drain, and has it killed if that takes longer than `time`.
    pub(super) fn stop_within(&self, time: Duration) {
        let deadline = Instant::now() + time;
        self.update(|standing| {
            let stop = standing.stop.get_or_insert(Stop { deadline, was_forced: false });
            stop.deadline = stop.deadline.min(deadline);
        });
    }

    pub(super) fn outcome(&self) -> Option<Outcome> {
        serde_json::from_slice(&fs::read(self.posting.outcome_file()).ok()?).ok()
    }

    pub(super) fn note(&self, text: &str) {
        tracing::info!("`{}`: {text}", self.name);
        Log::of(&self.posting, false).note(text);
    }

    pub(super) fn is_running(&self) -> bool {
        self.standing.lock().phase == Phase::Running
    }

    /// The worker knows itself by the name in its program, and not by the one that it has here.
    fn worker_id(&self) -> Option<String> {
        let standing = self.standing.lock();
        let heard = standing.heard.as_ref().filter(|_| standing.phase == Phase::Running);
        heard.map(|heard| heard.id.clone())
    }

    pub(super) fn tell(&self, order: Order) -> Reply {
        self.worker.order(&self.worker_id().ok_or_else(|| self.not_running())?, order)
    }

    /// As [`tell`](Self::tell), for what can be done without.
    pub(super) fn glance<T: DeserializeOwned>(&self, order: Order) -> Option<T> {
        let patience = if self.standing.lock().is_silent { QUICK_ANSWER } else { TIME_TO_SHOW };
        let worker: &dyn Service = &Remote::at(self.posting.socket()).within(patience);
        worker.order(&self.worker_id()?, order).ok()
    }

    pub(super) fn look(&self, window: Option<u64>) -> Picture {
        let live: Option<Picture> = self.glance(Order::Look { window });
        let summary = self.summary(live.as_ref().map(|picture| picture.summary.clone()));
        let picture = live.or_else(|| self.standing.lock().picture.clone());
        Picture { summary, ..picture.unwrap_or_default() }
    }

    pub(super) fn mishaps(&self) -> Vec<Mishap> {
        self.glance(Order::Mishaps).unwrap_or_else(|| self.standing.lock().mishaps.clone())
    }

    /// What the worker says of itself, if it does so in time.
    pub(super) fn hear(&self, patience: Duration) -> Result<Option<Summary>, Refusal> {
        let worker: &dyn Service = &Remote::at(self.posting.socket()).within(patience);
        Ok(worker.ask::<Listing>(Request::List)?.topologies.pop())
    }

    pub(super) fn fresh_summary(&self) -> Summary {
        self.summary(self.is_running().then(|| self.hear(QUICK_ANSWER).ok()?).flatten())
    }

    pub(super) fn not_running(&self) -> Refusal {
        let status = self.summary(None).status;
        Reason::Unavailable
            .because(format!("`{}` has no worker at work; it is {status}", self.name))
    }

    /// The worker's own summary, or else its last, with what only the supervisor knows.
    pub(super) fn summary(&self, fresh: Option<Summary>) -> Summary {
        let standing = self.standing.lock();
        let is_silent = standing.is_silent && fresh.is_none();
        let own = fresh.or_else(|| standing.heard.clone()).unwrap_or_default();
        let idle = |status, headline: &str, detail: &str| Summary {
            status,
            rate: 0.0,
            uptime: if matches!(status, Status::Finished | Status::Killed) {
                own.uptime
            } else {
                0.0
            },
            verdict: Verdict { detail: sentence(detail), ..Verdict::plain(headline) },
            ..own.clone()
        };
        let summary = match &standing.phase {
            _ if standing.stop.is_some() => idle(Status::Killed, "It is draining", ""),
            Phase::Running if is_silent => {
                Summary { uptime: own.uptime, ..idle(own.status, "Its worker does not answer", "") }
            }
            Phase::Running => own.clone(),
            Phase::Starting => idle(Status::Starting, "Its worker is starting", ""),
            Phase::Down { how, next_start } => {
                let left = next_start.map(|at| at.saturating_duration_since(Instant::now()));
                let next = left
                    .map(|left| format!("; the next starts in {} s", left.as_secs_f64().ceil()));
                let detail = format!("{how}{}. Its log says more", next.unwrap_or_default());
                idle(Status::Restarting, "Its worker is down", &detail)
            }
            Phase::Finished(how) => idle(Status::Finished, "It has finished", how),
        };
        let mut cores = [standing.cores.clone(), standing.needs().named].concat();
        cores.sort_unstable();
        cores.dedup();
        let (id, name) = (self.id.clone(), self.name.clone());
        // They differ if a script has started the worker.
        let pid = if standing.phase == Phase::Running { own.pid } else { standing.pid };
        Summary { id, name, pid, restarts: standing.restarts, cores, ..summary }
    }
}

fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let first = letters.next();
    first.map(|first| format!("{}{}.", first.to_uppercase(), letters.as_str())).unwrap_or_default()
}

pub(super) fn save(posting: &Posting, record: &Record) -> Result<()> {
    write_private(&posting.record_file(), &serde_json::to_vec_pretty(record)?)
}
