//! Watches a run: its rates and their history, and what holds it back.

mod history;
mod pace;
mod picture;
mod settings;
mod tally;
mod verdict;

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use parking_lot::Mutex;

pub(crate) use crate::metrics::words;
pub(crate) use history::{Point, WINDOWS};
pub(crate) use picture::{
    BUCKETS, Checkpoints, Component, Mishap, Picture, Role, Status, Summary, Task, capacity,
};
pub(crate) use tally::{Tally, Timing, Totals};
pub(crate) use verdict::Verdict;

use crate::Handle;
use history::History;

const PERIOD: Duration = Duration::from_secs(1);
/// A topology so large that a reading is dear is read less often.
const REST_PER_READING: u32 = 100;

pub(crate) struct Monitor {
    pub(crate) handle: Handle,
    history: Arc<Mutex<History>>,
    /// The thread that takes readings ends when this is dropped.
    _lifeline: Sender<()>,
}

impl Monitor {
    pub(crate) fn start(handle: Handle) -> Result<Self> {
        let history = Arc::new(Mutex::new(History::new(&handle)));
        let (lifeline, dropped) = mpsc::channel();
        let (run, kept) = (handle.clone(), Arc::clone(&history));
        let read_on = move || {
            let mut rest = PERIOD;
            while dropped.recv_timeout(rest) == Err(RecvTimeoutError::Timeout) && !run.is_finished()
            {
                let began = Instant::now();
                kept.lock().read(&run);
                rest = (began.elapsed() * REST_PER_READING).clamp(PERIOD, 10 * PERIOD);
            }
        };
        let thread = std::thread::Builder::new().name("eyewall-monitor".to_owned());
        thread.spawn(read_on).context("cannot start a thread")?;
        Ok(Self { handle, history, _lifeline: lifeline })
    }

    pub(crate) fn summary(&self) -> Summary {
        Summary::of(&self.handle, &self.history.lock())
    }

    /// Its tallies are of the last `window` seconds, or else of the whole run.
    pub(crate) fn picture(&self, window: Option<u64>) -> Picture {
        Picture::of(&self.handle, &self.history.lock(), window)
    }

    /// The readings of one component that are later than `after`, in milliseconds since 1970.
    pub(crate) fn series(&self, component: &str, after: i64) -> Vec<Point> {
        let mut ids = self.handle.any_context().components().map(|(id, _)| id);
        let at = ids.position(|id| id == component);
        at.map(|at| self.history.lock().series(at, after)).unwrap_or_default()
    }

    pub(crate) fn mishaps(&self) -> Vec<Mishap> {
        self.handle.incidents().iter().map(Mishap::from).collect()
    }
}
