//! What every task of a run can look up about the others.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::thread::JoinHandle;
use std::time::Duration;

use ahash::AHashMap;
use parking_lot::Mutex;

use super::{Board, Samples};
use crate::clock::{Backoff, Clock};
use crate::grouping::Grouping;
use crate::tuple::{Origin, Schema, TaskId, Value};

pub(crate) struct Directory {
    pub(crate) name: String,
    pub(crate) components: Vec<Entry>,
    pub(crate) clock: Clock,
    pub(super) made_from: Vec<PathBuf>,
    pub(super) deployment: String,
    /// Threads that finish the work of a task after its end.
    pub(super) helpers: Mutex<Vec<(TaskId, JoinHandle<()>)>>,
    /// Whether the run has had a thread with no core of its own, such as a helper.
    pub(crate) has_strays: AtomicBool,
    /// `None` if the run has no epochs.
    pub(crate) board: Option<Arc<Board>>,
    /// By spout number and partition.
    pub(super) partition_names: Mutex<AHashMap<(usize, usize), String>>,
    pub(super) shared: Shared,
    /// The first records that were set aside with nothing to read them.
    unread: Mutex<Vec<String>>,
}

/// One component.
pub(crate) struct Entry {
    pub(crate) id: String,
    pub(crate) tasks: Vec<TaskId>,
    pub(crate) inputs: Vec<Arc<Schema>>,
    /// That of each input.
    pub(crate) groupings: Vec<Grouping>,
    /// Whether each input is a feedback edge.
    #[cfg_attr(not(feature = "web"), expect(dead_code))]
    pub(crate) feedback: Vec<bool>,
    pub(crate) outputs: Vec<Arc<Schema>>,
    pub(crate) targets: Vec<String>,
    pub(crate) settings: BTreeMap<String, Value>,
    pub(crate) tick: Option<Duration>,
    pub(crate) message_timeout: Option<Duration>,
    pub(crate) restarts: Backoff,
    /// Its place among the spouts, which is what an origin holds.
    pub(crate) spout_number: Option<usize>,
    pub(crate) shared: Shared,
    pub(crate) claimant: Mutex<Option<Claimant>>,
    /// Whether it, or a spout upstream, [consumes](super::Declaration::consumes).
    pub(crate) is_behind_broker: bool,
    /// Whether a bolt downstream accumulates state.
    pub(crate) feeds_state: bool,
    /// How many it has now. Zero for an outlet.
    pub(crate) executors: AtomicUsize,
    pub(crate) taps: Mutex<Vec<Weak<Samples>>>,
}

impl Entry {
    /// The executor that runs the task at `index`. Each runs a range of tasks.
    pub(crate) fn executor_of(&self, index: usize) -> usize {
        index * self.executors.load(Ordering::Relaxed) / self.tasks.len()
    }
}

/// Is told of a record that is set aside, and why, by its origin in one spout.
pub(crate) type Claimant = Arc<dyn Fn(Origin, &str) + Send + Sync>;

/// At most one value of each type.
pub(super) type Shared = Mutex<AHashMap<TypeId, Arc<dyn Any + Send + Sync>>>;

impl Directory {
    const MOST_UNREAD_KEPT: usize = 100;

    pub(crate) fn new(
        name: String,
        components: Vec<Entry>,
        clock: Clock,
        made_from: Vec<PathBuf>,
        deployment: Option<String>,
        board: Option<Arc<Board>>,
    ) -> Self {
        Self {
            name,
            components,
            clock,
            made_from,
            deployment: deployment.unwrap_or_else(|| format!("run-{:016x}", fastrand::u64(..))),
            helpers: Mutex::default(),
            has_strays: AtomicBool::new(false),
            board,
            partition_names: Mutex::default(),
            shared: Mutex::default(),
            unread: Mutex::default(),
        }
    }

    /// Waits for the helpers of one task, or of all. Their tasks must have ended.
    pub(crate) fn join_helpers(&self, of: Option<TaskId>) {
        let is_chosen = |(task, _): &mut (TaskId, _)| of.is_none_or(|of| of == *task);
        let chosen = Vec::from_iter(self.helpers.lock().extract_if(.., is_chosen));
        // A panic has gone to the process's hook.
        chosen.into_iter().for_each(|(_, helper)| drop(helper.join()));
    }

    pub(super) fn spout_of(&self, origin: Origin) -> Option<&Entry> {
        self.components.iter().find(|entry| entry.spout_number == Some(origin.spout()))
    }

    pub(super) fn locate(&self, origin: Origin) -> String {
        let (partition, position) = (origin.partition(), origin.position());
        if let Some(name) = self.partition_names.lock().get(&(origin.spout(), partition)) {
            return format!("{name}:{position}");
        }
        let spout = self.spout_of(origin);
        format!("{}[{partition}]:{position}", spout.map_or("", |entry| &entry.id))
    }

    pub(super) fn note_unread(&self, record: String) {
        let mut unread = self.unread.lock();
        // A rollback sets the same record aside again.
        if unread.len() < Self::MOST_UNREAD_KEPT
            && !(self.board.is_some() && unread.contains(&record))
        {
            unread.push(record);
        }
    }

    pub(crate) fn unread(&self) -> Vec<String> {
        self.unread.lock().clone()
    }
}
