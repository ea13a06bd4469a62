//! How other threads ask the watchdog for a new floor.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};

use anyhow::{Context as _, Result};
use parking_lot::Mutex;

use super::CoreNeeds;
use crate::runtime::Handle;

#[derive(Default)]
pub(crate) struct Reseating {
    /// By component. The others keep the number that they have.
    pub(crate) executors: BTreeMap<String, usize>,
    /// In place of the usable ones.
    pub(crate) cores: Option<Vec<usize>>,
    /// Only find out whether it can be done.
    pub(crate) is_trial: bool,
}

pub(super) type Request = (Reseating, Sender<Result<()>>);

/// The handles' side.
#[derive(Clone)]
pub(in crate::runtime) struct Desk {
    requests: Sender<Request>,
    pub(in crate::runtime) needs: Arc<Mutex<CoreNeeds>>,
}

impl Desk {
    pub(super) fn new() -> (Self, Receiver<Request>) {
        let (requests, inbox) = mpsc::channel();
        (Self { requests, needs: Arc::default() }, inbox)
    }
}

impl Handle {
    /// Gives each of these components that many executors, and spreads all executors over the cores
    /// afresh. Tasks move with their rings and their state, between two steps, so no tuple is lost,
    /// repeated or reordered. It returns when the new threads are at work.
    ///
    /// # Errors
    /// If a component has fewer [`tasks`](crate::Declarer::tasks) than that, if the cores do not
    /// suffice, or if the run has ended or has no threads. Nothing has changed then.
    pub fn rebalance<'a>(
        &self,
        executors: impl IntoIterator<Item = (&'a str, usize)>,
    ) -> Result<()> {
        let executors = executors.into_iter().map(|(id, count)| (id.to_owned(), count)).collect();
        self.reseat(Reseating { executors, ..Reseating::default() })
    }

    pub(crate) fn reseat(&self, change: Reseating) -> Result<()> {
        let desk = self.desk.as_ref().context("a stepper has no threads to rebalance")?;
        let (reply, outcome) = mpsc::channel();
        // If the watchdog has gone, so does `reply`.
        drop(desk.requests.send((change, reply)));
        self.run.bell.ring();
        outcome.recv().ok().context("the topology has ended")?
    }
}
