//! The supervisor's answers, and its own start and end.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use parking_lot::Mutex;

use super::job::{self, Job, Phase};
use super::log::Log;
use super::process::Licence;
use super::roster::Roster;
use super::tender::Tender;
use crate::control::{
    Home, Killed, Listing, Order, Posting, Reason, Rebalance, Record, Refusal, Remote, Reply,
    Request, Service, State, Submission, private_folder, reply,
};
use crate::format::secrets::mask;
use crate::monitor::{Picture, Summary};
use crate::runtime::usable_cores;

/// How long a submitter waits to hear that its topology runs. It may take longer, and still start.
const TRIAL: Duration = Duration::from_secs(20);
const TIME_TO_DRAIN: Duration = Duration::from_secs(30);
const TIME_TO_MOVE: Duration = Duration::from_secs(2);
const QUICK_ANSWER: Duration = Duration::from_millis(250);
const MOST_NAME_BYTES: usize = 100;

pub(crate) struct Supervisor {
    folder: PathBuf,
    roster: Arc<Roster>,
    /// How many topologies have been submitted, or `None` once it takes no more.
    submitted: Mutex<Option<u64>>,
    started: Instant,
    _lock: File,
}

impl Supervisor {
    /// Takes `home` over, and starts nothing yet.
    pub(crate) fn open(home: &Home) -> Result<Self> {
        let folder = private_folder(home.path().join("topologies"))?;
        let lock = File::open(&folder)?;
        ensure!(
            lock.try_lock().is_ok(),
            "a supervisor is already running in {}",
            home.path().display()
        );
        let mut usable = usable_cores();
        usable.sort_unstable();
        let roster = Arc::new(Roster { usable, jobs: Mutex::default() });
        Ok(Self {
            folder,
            roster,
            submitted: Mutex::new(Some(0)),
            started: Instant::now(),
            _lock: lock,
        })
    }

    /// Brings back the topologies that were submitted before. One that cannot be read stays on disk.
    pub(crate) fn resume(&self) -> Result<()> {
        let postings = fs::read_dir(&self.folder)?.flatten().map(|entry| Posting(entry.path()));
        let mut found = Vec::new();
        for posting in postings.filter(|posting| posting.record_file().exists()) {
            match posting.record() {
                Ok(record) if posting.0 == self.folder.join(&record.submission.name) => {
                    found.push((posting, record))
                }
                Ok(_) => tracing::warn!("{} is a copy, so it is not run", posting.0.display()),
                Err(error) => tracing::error!("{error:#}"),
            }
        }
        found.sort_by_key(|(_, record)| record.number);
        *self.submitted.lock() = Some(found.last().map_or(0, |(_, record)| record.number));
        found.into_iter().try_for_each(|(posting, record)| {
            self.take_on(Job::new(posting, record, false)).map(drop)
        })
    }

    /// Drains every topology, to come back at the next start. Gives up on that when `is_hurried`.
    pub(crate) fn shut_down(&self, mut is_hurried: impl FnMut() -> bool) {
        self.submitted.lock().take();
        let jobs = self.roster.all();
        jobs.iter().for_each(|job| job.stop_within(TIME_TO_DRAIN));
        for job in &jobs {
            while !job.wait_until(QUICK_ANSWER, |standing| standing.is_settled).is_settled {
                if is_hurried() {
                    jobs.iter().for_each(|job| job.stop_within(Duration::ZERO));
                }
            }
        }
    }

    fn take_on(&self, job: Job) -> Result<Arc<Job>> {
        let job = Arc::new(job);
        self.roster.jobs.lock().push(Arc::clone(&job));
        let tender = Tender { job: Arc::clone(&job), roster: Arc::clone(&self.roster) };
        let thread = std::thread::Builder::new().name("eyewall-tender".to_owned());
        let spawned = thread.spawn(|| tender.tend()).inspect_err(|_| self.roster.remove(&job));
        spawned.map(|_| job).context("cannot start a thread")
    }

    /// The name is also that of a folder.
    fn posting(&self, name: &str) -> Result<Posting, Refusal> {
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

    fn check_cores(&self, asked: usize) -> Result<(), Refusal> {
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
            is_active: true,
            has_finished: false,
        };
        job::save(&posting, &record)?;
        Ok(self.take_on(Job::new(posting, record, true))?)
    }

    fn submit(&self, submission: Submission) -> Reply {
        let logged = Log::of(&self.posting(&submission.name)?, false).len();
        let job = self.admit(submission)?;
        let mut standing =
            job.wait_until(TRIAL, |standing| standing.is_settled || !standing.is_on_trial);
        let was_on_trial = std::mem::take(&mut standing.is_on_trial);
        let has_failed = was_on_trial && matches!(standing.phase, Phase::Down(_));
        drop(standing);
        if has_failed {
            self.forget(&job)?;
            let log = Log::of(&job.posting, false).read(Some(logged), 0);
            let said = log.map(|part| part.text).unwrap_or_default();
            return Err(Reason::Broken.because(format!(
                "`{}` did not start:\n{}",
                job.name,
                said.trim_end()
            )));
        }
        self.await_moves();
        reply(self.fresh_summary(&job))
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

    fn await_moves(&self) {
        for job in self.roster.all() {
            drop(job.wait_until(TIME_TO_MOVE, |standing| {
                standing.phase != Phase::Running
                    || standing.stop.is_some()
                    || standing.cores == standing.allotted
            }));
        }
    }

    fn fresh_summary(&self, job: &Job) -> Summary {
        let worker: &dyn Service = &Remote::at(job.posting.socket()).within(QUICK_ANSWER);
        let listing = job.is_running().then(|| worker.ask::<Listing>(Request::List).ok()).flatten();
        job.summary(listing.and_then(|mut listing| listing.topologies.pop()))
    }

    fn look(&self, job: &Job, window: Option<u64>) -> Picture {
        let live = job
            .tell(Order::Look { window })
            .ok()
            .and_then(|json| serde_json::from_value(json).ok());
        let picture: Option<Picture> = live.or_else(|| job.outcome()?.picture);
        let summary = job.summary(picture.as_ref().map(|picture| picture.summary.clone()));
        Picture { summary, ..picture.unwrap_or_default() }
    }

    fn activate(&self, job: &Job, is_on: bool) -> Reply {
        let _telling = job.telling.lock();
        match { job.standing.lock().phase.clone() } {
            Phase::Running => drop(job.tell(Order::Activate(is_on))?),
            Phase::Finished(_) => return Err(job.not_running()),
            Phase::Starting | Phase::Down(_) => {}
        }
        reply(job.amend(|record| record.is_active = is_on)?)
    }

    fn rebalance(&self, job: &Job, change: Rebalance) -> Reply {
        let before = job.standing.lock().record.submission.cores;
        let cores = change.cores.unwrap_or(before);
        let give = |cores: usize| {
            job.update(|standing| standing.record.submission.cores = cores);
            self.roster.share_cores();
            self.await_moves();
        };
        if cores != before {
            self.check_cores(cores)?;
            give(cores);
        }
        let order = Order::Rebalance(Rebalance { cores: None, ..change.clone() });
        job.tell(order).inspect_err(|_| give(before))?;
        reply(job.amend(|record| record.executors.extend(change.executors))?)
    }

    fn kill(&self, job: &Arc<Job>, wait: Option<Duration>) -> Reply {
        let timeout = wait.is_none().then(|| self.look(job, None).message_timeout).flatten();
        let time = Order::time_to_drain(wait, timeout.map(Duration::from_secs_f64));
        // First, so that it does not come back if the supervisor dies meanwhile.
        remove_record(job)?;
        job.stop_within(time);
        let standing = job.wait_until(time + TIME_TO_DRAIN, |standing| standing.is_settled);
        let has_state = standing.heard.as_ref().is_some_and(|heard| heard.has_state);
        let killed = Killed {
            was_forced: standing.stop.is_some_and(|stop| stop.was_forced),
            has_state: has_state && !standing.record.has_finished,
        };
        drop(standing);
        // Under this lock, and once, so that it touches no new topology of the same name.
        let _submitted = self.submitted.lock();
        if self.roster.all().iter().any(|listed| Arc::ptr_eq(listed, job)) {
            self.forget(job)?;
        }
        reply(killed)
    }

    fn obey(&self, wanted: &str, order: Order) -> Reply {
        order.check()?;
        let job = self.roster.find(wanted);
        if let Order::Log { is_output, from, lines } = order {
            // Those of a topology that has been killed can be read too.
            let posting =
                job.as_ref().map(|job| job.posting.clone()).or_else(|_| self.posting(wanted));
            let log = posting.ok().map(|posting| Log::of(&posting, is_output)).filter(Log::exists);
            let Some(log) = log else {
                return Err(job.map_or_else(|refusal| refusal, |job| job.not_running()));
            };
            let mut part = log.read(from, lines).context("cannot read the log")?;
            if !is_output {
                part.text = part.text.lines().map(|line| mask(line) + "\n").collect();
            }
            return reply(part);
        }
        let job = job?;
        match order {
            Order::Look { window } => reply(self.look(&job, window)),
            Order::Activate(is_on) => self.activate(&job, is_on),
            Order::Rebalance(change) => self.rebalance(&job, change),
            Order::Kill { wait } => self.kill(&job, wait),
            Order::Series { .. } | Order::Mishaps => job.tell(order).or_else(|_| reply([(); 0])),
            _ => job.tell(order),
        }
    }

    fn call(&self, function: &str, request: &Request) -> Reply {
        let mut is_any_down = false;
        for job in self.roster.all() {
            match job.is_running().then(|| job.worker.answer(request.clone())) {
                Some(Err(Refusal { reason: Reason::Unknown, .. })) => {}
                Some(answer) => return answer,
                None => is_any_down |= !matches!(job.standing.lock().phase, Phase::Finished(_)),
            }
        }
        // A caller should try again if the function may be that of a worker that is restarting.
        let reason = if is_any_down { Reason::Unavailable } else { Reason::Unknown };
        Err(reason.because(format!("no running topology has the function `{function:.60}`")))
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

impl Service for Supervisor {
    fn answer(&self, request: Request) -> Reply {
        match request {
            Request::List => reply(Listing {
                is_supervisor: true,
                uptime: self.started.elapsed().as_secs_f64(),
                cores: self.roster.usable.clone(),
                topologies: self.roster.all().iter().map(|job| self.fresh_summary(job)).collect(),
            }),
            Request::Submit(submission) => self.submit(submission),
            Request::Call { ref function, .. } => self.call(function, &request),
            Request::To(wanted, order) => self.obey(&wanted, order),
        }
    }
}
