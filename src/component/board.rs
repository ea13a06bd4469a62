//! What the tasks of a run with epochs share with the keeper, which cuts and commits them.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;

use crate::link::Pulse;
use crate::state::Snapshot;
use crate::tuple::{TaskId, Timestamp};

#[derive(Default)]
pub(crate) struct Board {
    /// Whether checkpoints outlive the process, and where.
    pub(crate) is_durable: bool,
    pub(crate) folder: Option<PathBuf>,
    /// Whether the job had finished in an earlier run, so that there is nothing new to write.
    pub(crate) is_sealed: bool,
    /// Spouts end each epoch up to this one.
    pub(crate) requested: AtomicU64,
    pub(crate) committed: AtomicU64,
    /// Grows when a rollback begins and when it is complete, so it is odd during one.
    phase: AtomicU64,
    pub(crate) is_hurried: AtomicBool,
    /// Set when every task is done, and no rollback can follow.
    pub(crate) is_over: AtomicBool,
    /// Whether something is sent out before its epoch is committed.
    pub(crate) may_repeat: AtomicBool,
    pub(crate) longest_pause_ns: AtomicU64,
    /// When it was, and how long it took.
    pub(crate) last_commit: Mutex<Option<(Timestamp, Duration)>>,
    pub(crate) post: Mutex<Post>,
    /// Every task's. The keeper's is last.
    pub(crate) pulses: OnceLock<Vec<Arc<Pulse>>>,
}

/// What the keeper has been told since the last rollback. It is under one lock, so a snapshot from
/// after a failure is never seen without that failure.
#[derive(Default)]
pub(crate) struct Post {
    pub(crate) cuts: Vec<Cut>,
    /// Why it must roll back.
    pub(crate) failure: Option<String>,
    /// How many tasks have let go of everything for that.
    pub(crate) vacated: usize,
    pub(crate) done: usize,
}

/// One task at the end of one epoch.
pub(crate) struct Cut {
    pub(crate) task: TaskId,
    pub(crate) epoch: u64,
    /// If so, it stands for every later epoch too.
    pub(crate) is_last: bool,
    pub(crate) snapshot: Snapshot,
}

impl Board {
    pub(crate) fn new(folder: Option<PathBuf>, is_sealed: bool) -> Self {
        Self { is_durable: folder.is_some(), folder, is_sealed, ..Self::default() }
    }

    #[inline]
    pub(crate) fn phase(&self) -> u64 {
        self.phase.load(Ordering::Acquire)
    }

    /// If so, no barrier and no end may be passed on: what follows would take its epoch for whole.
    pub(crate) fn has_failed(&self) -> bool {
        self.post.lock().failure.is_some()
    }

    pub(crate) fn rollbacks(&self) -> u64 {
        self.phase().div_ceil(2)
    }

    pub(crate) fn tell_keeper(&self, tell: impl FnOnce(&mut Post)) {
        tell(&mut self.post.lock());
        self.knock_keeper();
    }

    pub(crate) fn knock_keeper(&self) {
        self.pulses().last().into_iter().for_each(|keeper| keeper.door.knock());
    }

    pub(crate) fn knock_all(&self) {
        self.pulses().iter().for_each(|pulse| pulse.door.knock());
    }

    pub(super) fn fail(&self, failure: String) {
        self.tell_keeper(|post| _ = post.failure.get_or_insert(failure));
    }

    /// Only the keeper does, between commits, so that spouts know which of their ids to fail.
    pub(crate) fn begin_rollback(&self) {
        self.phase.fetch_add(1, Ordering::AcqRel);
        self.pulses().iter().for_each(|pulse| pulse.interrupt());
        self.knock_all();
    }

    /// Ends a rollback, once every task has its successor.
    pub(crate) fn resume(&self) {
        let mut post = self.post.lock();
        *post = Post::default();
        self.phase.fetch_add(1, Ordering::AcqRel);
        drop(post);
        self.knock_all();
    }

    fn pulses(&self) -> &[Arc<Pulse>] {
        self.pulses.get().map_or(&[], Vec::as_slice)
    }
}
