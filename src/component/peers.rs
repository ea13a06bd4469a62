//! Keeps the spout tasks that feed one window or join near each other in event time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use super::Context;
use crate::tuple::{TaskId, Timestamp};

/// How long a task waits for another that stands still, before it says so.
const WARN_AFTER: Duration = Duration::from_secs(10);

/// How far one spout task has got. Only that task writes it. Nothing is ordered by it: a stale
/// value makes a peer wait a little longer.
#[repr(align(128))]
pub(crate) struct Progress {
    task: TaskId,
    time: AtomicI64,
    /// False while it is idle, and once it has ended.
    is_live: AtomicBool,
}

impl Progress {
    pub(crate) fn new(task: TaskId) -> Self {
        Self { task, time: AtomicI64::new(i64::MIN), is_live: AtomicBool::new(true) }
    }

    fn time(&self) -> Timestamp {
        Timestamp::from_nanos(self.time.load(Ordering::Relaxed))
    }
}

pub(crate) struct Peers {
    own: Arc<Progress>,
    others: Vec<Arc<Progress>>,
    max_lead: u64,
    /// Each time that this task has reached and the slowest has not, with the tuples emitted by then.
    trail: VecDeque<(Timestamp, u64)>,
    /// The tuples emitted by the last time that the slowest has reached.
    level: u64,
    /// While paused: the slowest task's time, and when to warn that it has not moved.
    waiting: Option<(Timestamp, Timestamp)>,
}

impl Peers {
    pub(crate) fn new(own: Arc<Progress>, others: Vec<Arc<Progress>>, max_lead: u64) -> Self {
        Self { own, others, max_lead, trail: VecDeque::new(), level: 0, waiting: None }
    }

    pub(super) fn publish(&self, time: Timestamp, is_live: bool) {
        self.own.time.store(time.as_nanos(), Ordering::Relaxed);
        self.own.is_live.store(is_live, Ordering::Relaxed);
    }

    pub(super) fn slowest(&self) -> Option<(Timestamp, TaskId)> {
        let live = self.others.iter().filter(|peer| peer.is_live.load(Ordering::Relaxed));
        live.map(|peer| (peer.time(), peer.task)).min()
    }

    pub(super) fn fastest(&self) -> Timestamp {
        self.others.iter().map(|peer| peer.time()).max().unwrap_or(Timestamp::MIN)
    }

    /// Whether this task, at `time` after `emitted` tuples, must wait for the slowest.
    pub(super) fn is_too_far_ahead(
        &mut self,
        time: Timestamp,
        emitted: u64,
        context: &Context,
    ) -> bool {
        let Some((slowest, task)) = self.slowest().filter(|slowest| slowest.0 < time) else {
            self.trail.clear();
            (self.level, self.waiting) = (emitted, None);
            return false;
        };
        if self.trail.back().is_none_or(|last| last.0 < time) {
            self.trail.push_back((time, emitted));
        }
        while let Some((_, level)) = self.trail.pop_front_if(|reached| reached.0 <= slowest) {
            self.level = level;
        }
        let is_ahead = emitted - self.level > self.max_lead;
        if is_ahead {
            self.watch(slowest, task, context);
        }
        is_ahead
    }

    fn watch(&mut self, slowest: Timestamp, task: TaskId, context: &Context) {
        let now = context.now();
        match &mut self.waiting {
            Some((time, warn_at)) if *time == slowest => {
                if *warn_at <= now {
                    *warn_at = Timestamp::MAX;
                    let peer = context.component_of(task).unwrap_or_default();
                    tracing::warn!(
                        topology = context.topology(),
                        "{context} waits for `{peer}` (task {task}), whose event time stands still; \
                         if that source can fall silent, give it `idle_after`"
                    );
                }
            }
            _ => self.waiting = Some((slowest, now + WARN_AFTER)),
        }
    }
}
