//! What tasks have done over a span of time.

use serde::{Deserialize, Serialize};

use crate::metrics::{Counts, Latency, Metrics, TaskMetrics};

/// Times are in seconds.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Tally {
    #[serde(flatten)]
    pub(crate) counts: Counts,
    /// By input: tuples executed.
    pub(crate) inputs: Vec<u64>,
    /// By output.
    pub(crate) emits: Vec<u64>,
    pub(crate) transfers: Vec<u64>,
    pub(crate) busy: f64,
    pub(crate) child_busy: f64,
    pub(crate) held_back: f64,
    pub(crate) execute: Timing,
    /// The process latency of a bolt, and the complete latency of a spout.
    pub(crate) settle: Timing,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Timing {
    pub(crate) count: u64,
    pub(crate) seconds: f64,
}

/// The counts of a whole run.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Totals {
    /// By its spouts.
    pub(crate) emitted: u64,
    /// The tuples that bolts failed, and the roots that timed out.
    pub(crate) failed: u64,
    pub(crate) set_aside: u64,
}

impl Totals {
    pub(super) fn of(metrics: &Metrics) -> Self {
        let spouts = metrics.tasks.iter().filter(|task| task.inputs.is_empty());
        let all = metrics.total();
        Self {
            emitted: spouts.map(|task| task.counts.emitted).sum(),
            failed: all.rejected + all.timed_out,
            set_aside: all.set_aside,
        }
    }
}

impl Timing {
    pub(super) fn of(latency: &Latency) -> Self {
        let count = latency.count();
        Self { count, seconds: latency.exact_mean_secs() * count as f64 }
    }

    pub(crate) fn mean(self) -> f64 {
        self.seconds / self.count.max(1) as f64
    }

    fn since(self, earlier: Self) -> Self {
        let seconds = (self.seconds - earlier.seconds).max(0.0);
        Self { count: self.count.saturating_sub(earlier.count), seconds }
    }

    fn and(self, other: Self) -> Self {
        Self { count: self.count + other.count, seconds: self.seconds + other.seconds }
    }
}

/// A task records only one of the two.
pub(super) fn settle_latency(task: &TaskMetrics) -> &Latency {
    if task.inputs.is_empty() { &task.complete_latency } else { &task.process_latency }
}

fn combine(ours: &[u64], theirs: &[u64], by: fn(u64, u64) -> u64) -> Vec<u64> {
    let theirs = theirs.iter().copied().chain(std::iter::repeat(0));
    ours.iter().zip(theirs).map(|(&ours, theirs)| by(ours, theirs)).collect()
}

impl Tally {
    pub(super) fn of(task: &TaskMetrics) -> Self {
        Self {
            counts: task.counts,
            inputs: task.inputs.iter().map(|input| input.executed).collect(),
            emits: task.outputs.iter().map(|output| output.emitted).collect(),
            transfers: task.outputs.iter().map(|output| output.transferred).collect(),
            busy: task.busy.as_secs_f64(),
            child_busy: task.child_busy.as_secs_f64(),
            held_back: task.held_back.as_secs_f64(),
            execute: Timing::of(&task.execute_latency),
            settle: Timing::of(settle_latency(task)),
        }
    }

    pub(super) fn since(&self, earlier: &Self) -> Self {
        Self {
            counts: self.counts.since(earlier.counts),
            inputs: combine(&self.inputs, &earlier.inputs, u64::saturating_sub),
            emits: combine(&self.emits, &earlier.emits, u64::saturating_sub),
            transfers: combine(&self.transfers, &earlier.transfers, u64::saturating_sub),
            busy: (self.busy - earlier.busy).max(0.0),
            child_busy: (self.child_busy - earlier.child_busy).max(0.0),
            held_back: (self.held_back - earlier.held_back).max(0.0),
            execute: self.execute.since(earlier.execute),
            settle: self.settle.since(earlier.settle),
        }
    }

    /// The sums by stream have a meaning only for tasks of one component.
    pub(crate) fn total<'t>(tallies: impl IntoIterator<Item = &'t Self>) -> Self {
        tallies.into_iter().fold(Self::default(), |sum, one| Self {
            counts: [sum.counts, one.counts].into_iter().sum(),
            inputs: combine(&one.inputs, &sum.inputs, u64::saturating_add),
            emits: combine(&one.emits, &sum.emits, u64::saturating_add),
            transfers: combine(&one.transfers, &sum.transfers, u64::saturating_add),
            busy: sum.busy + one.busy,
            child_busy: sum.child_busy + one.child_busy,
            held_back: sum.held_back + one.held_back,
            execute: sum.execute.and(one.execute),
            settle: sum.settle.and(one.settle),
        })
    }
}
