use std::collections::BTreeMap;
use std::time::Duration;

use super::Latency;
use crate::tuple::{TaskId, Timestamp, suggestion};

/// The state of a run at one moment.
///
/// A task publishes its counts after each step, so they are exact whenever it is idle or done.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Metrics {
    /// The time since the run began.
    pub elapsed: Duration,
    /// Every task, in the order of their ids.
    pub tasks: Vec<TaskMetrics>,
    /// Every ring that carries tuples.
    pub rings: Vec<RingMetrics>,
    /// `None` if the run has no epochs.
    pub epochs: Option<EpochMetrics>,
}

/// How the checkpoints have gone.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct EpochMetrics {
    /// The last epoch that is committed, in this run or an earlier one.
    pub committed: u64,
    /// How often this run has gone back to that.
    pub rollbacks: u64,
    /// The longest that a task has taken to encode its state.
    pub longest_pause: Duration,
    /// The time since this run's last commit.
    pub since_commit: Option<Duration>,
    /// How long that took to write.
    pub last_write: Option<Duration>,
}

impl Metrics {
    /// The tasks of one component.
    pub fn tasks_of<'a>(&'a self, component: &'a str) -> impl Iterator<Item = &'a TaskMetrics> {
        self.tasks.iter().filter(move |task| task.component == component)
    }

    /// The counts of one component, over all its tasks.
    ///
    /// # Panics
    /// If there is no such component, since zeros would hide the mistake.
    pub fn counts(&self, component: &str) -> Counts {
        let ids = self.tasks.iter().map(|task| task.component.as_str());
        assert!(
            ids.clone().any(|id| id == component),
            "there is no component `{component}`{}",
            suggestion(component, ids)
        );
        self.tasks_of(component).map(|task| task.counts).sum()
    }

    /// The counts of the whole topology.
    pub fn total(&self) -> Counts {
        self.tasks.iter().map(|task| task.counts).sum()
    }

    /// The sum of your own counters called `name`, over every task.
    pub fn counter(&self, name: &str) -> u64 {
        self.tasks.iter().filter_map(|task| task.counters.get(name)).sum()
    }
}

macro_rules! counts {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        /// Exact counts, of one task or summed over several.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        #[non_exhaustive]
        pub struct Counts {
            $($(#[$doc])* pub $name: u64,)+
        }

        impl Counts {
            /// What has been counted since `earlier`. `pending` is a level, and stays as it is.
            pub fn since(self, earlier: Self) -> Self {
                let grown = Self { $($name: self.$name.saturating_sub(earlier.$name),)+ };
                Self { pending: self.pending, ..grown }
            }
        }

        impl std::iter::Sum for Counts {
            fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
                all.fold(Self::default(), |sum, one| Self { $($name: sum.$name + one.$name,)+ })
            }
        }
    };
}

counts! {
    /// Tuples emitted, on all streams.
    emitted,
    /// Copies of them put into rings: one for each task that a grouping chose.
    transferred,
    /// Tuples that a bolt executed, or that a host read from an outlet.
    executed,
    /// Roots whose whole tree completed.
    acked,
    /// Times that a root failed. Each may have caused a duplicate.
    failed,
    /// Those of the failures that were timeouts.
    timed_out,
    /// Tuples that a bolt failed, or panicked on.
    rejected,
    /// Roots that have no outcome yet.
    pending,
    /// Roots that the engine emitted again.
    replayed,
    /// Records put on the dead-letter stream or the late one.
    set_aside,
    /// Those of them that no bolt subscribes to, and that were only logged.
    unread,
    /// Those of the records set aside that were late.
    late,
    /// Tuples whose event time was too far ahead to be believed. They were sent on.
    strays,
    /// Tuples dropped at a full ring, on an edge that asked for that.
    dropped,
    /// Tuples replaced by a newer one with the same key, on an edge that asked for that.
    conflated,
    /// Times that a task was restarted after a panic.
    restarts,
}

/// One task's share of the [`Metrics`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TaskMetrics {
    /// The task's id.
    pub task: TaskId,
    /// Its component's id.
    pub component: String,
    /// Its executor's place among those of the component, from zero.
    pub executor: usize,
    /// The core that its thread is pinned to, as read back from the system.
    pub core: Option<usize>,
    /// Its counts.
    pub counts: Counts,
    /// What it executed from each stream that it reads.
    pub inputs: Vec<InputMetrics>,
    /// What it emitted on each of its streams.
    pub outputs: Vec<StreamMetrics>,
    /// The time that it spent working, estimated from samples.
    pub busy: Duration,
    /// For a shell bolt, the time for which its child had tuples to get through.
    pub child_busy: Duration,
    /// The time that it took no input because a ring was full.
    pub held_back: Duration,
    /// The event time that it has reached, if a window or a join waits for that.
    pub watermark: Option<Timestamp>,
    /// The time in one call of `execute` or `next_tuple`.
    pub execute_latency: Latency,
    /// For a bolt, the time from the start of `execute` to the tuple's ack.
    pub process_latency: Latency,
    /// For a spout, the time from a root's emit to its ack.
    pub complete_latency: Latency,
    /// Your own counters.
    pub counters: BTreeMap<String, u64>,
    /// For a spout, what it has [reported](crate::Context::report_lag).
    pub lags: Vec<Lag>,
}

/// How far a spout is through one partition of a log.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Lag {
    /// The log's name.
    pub topic: String,
    /// The partition's number in it.
    pub partition: i32,
    /// The offset before which everything has been handled.
    pub done: i64,
    /// The offset of the log's end.
    pub head: i64,
}

impl Lag {
    /// The offsets between the two.
    pub fn behind(&self) -> u64 {
        self.head.saturating_sub(self.done).max(0) as u64
    }
}

/// One input stream of a task.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputMetrics {
    /// The component that emits the stream.
    pub component: String,
    /// The stream's name.
    pub stream: String,
    /// Tuples executed.
    pub executed: u64,
}

/// One output stream of a task.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StreamMetrics {
    /// The stream's name.
    pub stream: String,
    /// Tuples emitted.
    pub emitted: u64,
    /// Copies put into rings.
    pub transferred: u64,
}

/// The ring from one task to another.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RingMetrics {
    /// The task that writes.
    pub from: TaskId,
    /// The task that reads.
    pub to: TaskId,
    /// How full it is, from 0 to 1.
    pub fill: f64,
    /// Tuples that were written and have not been executed.
    pub queued: u64,
}
