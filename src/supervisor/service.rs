//! The supervisor's own start and end.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::job::{Job, QUICK_ANSWER};
use super::roster::Roster;
use crate::control::{Home, Posting, private_folder};
use crate::runtime::usable_cores;

pub(super) const TIME_TO_DRAIN: Duration = Duration::from_secs(30);

pub(crate) struct Supervisor {
    pub(super) folder: PathBuf,
    pub(super) roster: Arc<Roster>,
    /// How many topologies have been submitted, or `None` once it takes no more.
    pub(super) submitted: Mutex<Option<u64>>,
    pub(super) started: Instant,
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
}
