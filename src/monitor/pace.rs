//! Readings of a run's metrics, and the rates between them.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Tally;
use super::tally::settle_latency;
use crate::metrics::{Latency, Metrics};

/// The longest wait that is told, since that of a task that has stopped has no end.
const LONGEST_WAIT: f64 = 3_600.0;

/// Where each component's tasks are among those of the metrics.
pub(super) type Spans = [Range<usize>];

pub(super) struct Reading {
    /// Seconds since the start.
    pub(super) at: f64,
    pub(super) tallies: Vec<Tally>,
    /// By task, over the rings that lead to it.
    inboxes: Vec<Queue>,
    /// By the components that write and read.
    links: BTreeMap<(usize, usize), Queue>,
    /// By component: the execute latency, and the process or complete latency.
    pub(super) latencies: Vec<[Latency; 2]>,
}

#[derive(Clone, Copy, Default)]
struct Queue {
    /// Of the fullest ring.
    fill: f64,
    queued: u64,
}

/// How a task or a component has gone in the last few seconds.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Pace {
    /// Tuples a second.
    pub(crate) executed: f64,
    pub(crate) emitted: f64,
    pub(crate) failed: f64,
    pub(crate) set_aside: f64,
    /// What those two are a part of: a bolt's input, or the records that a spout has read.
    #[serde(skip)]
    pub(super) handled: f64,
    /// The share of the time spent in its calls. A component's is that of its busiest executor.
    pub(crate) in_calls: f64,
    /// That, or the share for which its busiest child process worked, whichever is more.
    pub(crate) busy: f64,
    /// A share of the time. A component's is the mean of its tasks'.
    pub(crate) held_back: f64,
    /// Of the fullest ring that leads to it.
    pub(crate) fill: f64,
    pub(crate) queued: u64,
    /// The seconds that it would take to work off the shortest queue that it has had.
    pub(crate) wait: f64,
}

/// The median, the 99th and the 99.9th percentile in seconds, if there were samples.
pub(crate) type Percentiles = Option<[f64; 3]>;

pub(super) fn percentiles(latency: &Latency) -> Percentiles {
    let seconds = |percent| latency.percentile(percent).as_secs_f64();
    (latency.count() > 0).then(|| [50.0, 99.0, 99.9].map(seconds))
}

impl Reading {
    pub(super) fn new(metrics: &Metrics, spans: &Spans) -> Self {
        let mut owners = vec![0; metrics.tasks.len()];
        spans.iter().enumerate().for_each(|(component, span)| owners[span.clone()].fill(component));
        let mut inboxes = vec![Queue::default(); owners.len()];
        let mut links = BTreeMap::<_, Queue>::new();
        for ring in &metrics.rings {
            let [from, to] = [ring.from, ring.to].map(|task| task.0 as usize - 1);
            let link = links.entry((owners[from], owners[to])).or_default();
            for queue in [&mut inboxes[to], link] {
                (queue.fill, queue.queued) =
                    (queue.fill.max(ring.fill), queue.queued + ring.queued);
            }
        }
        let merged = |span: &Range<usize>| {
            let [mut execute, mut settle] = <[Latency; 2]>::default();
            for task in &metrics.tasks[span.clone()] {
                execute.merge(&task.execute_latency);
                settle.merge(settle_latency(task));
            }
            [execute, settle]
        };
        Self {
            at: metrics.elapsed.as_secs_f64(),
            tallies: metrics.tasks.iter().map(Tally::of).collect(),
            inboxes,
            links,
            latencies: spans.iter().map(merged).collect(),
        }
    }

    pub(super) fn percentiles_since(&self, earlier: &Self, component: usize) -> [Percentiles; 2] {
        let [ours, theirs] = [self, earlier].map(|reading| &reading.latencies[component]);
        [0, 1].map(|kind| percentiles(&ours[kind].since(&theirs[kind])))
    }
}

/// The last few readings, oldest first. There is always one.
pub(super) struct Stretch(pub(super) VecDeque<Reading>);

impl Stretch {
    pub(super) fn ends(&self) -> (&Reading, &Reading) {
        (&self.0[0], &self.0[self.0.len() - 1])
    }

    fn per_second(&self, amount: f64) -> f64 {
        let (first, last) = self.ends();
        if last.at > first.at { amount / (last.at - first.at) } else { 0.0 }
    }

    /// The first reading only marks the beginning of the stretch.
    fn queues(&self, of: impl Fn(&Reading) -> Queue) -> Vec<Queue> {
        self.0.iter().skip(1).map(of).collect()
    }

    pub(super) fn of_task(&self, task: usize) -> Pace {
        let (first, last) = self.ends();
        let done = last.tallies[task].since(&first.tallies[task]);
        let queues = self.queues(|reading| reading.inboxes[task]);
        let (executed, held_back) = (
            self.per_second(done.counts.executed as f64),
            self.per_second(done.held_back).min(1.0),
        );
        // One look at a queue may have met a tuple that was just passing.
        let shortest = queues.iter().map(|queue| queue.queued).min().filter(|_| queues.len() > 1);
        // An emit that waits for room counts as work too, and so does a child that is not read.
        let share = |seconds: f64| self.per_second(seconds).min(1.0 - held_back);
        let read = self.per_second((done.counts.emitted + done.counts.unread) as f64);
        Pace {
            executed,
            emitted: self.per_second(done.counts.emitted as f64),
            failed: self.per_second(done.counts.rejected as f64),
            set_aside: self.per_second(done.counts.set_aside as f64),
            handled: if done.inputs.is_empty() { read } else { executed },
            in_calls: share(done.busy),
            busy: share(done.busy.max(done.child_busy)),
            held_back,
            fill: mean_fill(&queues),
            queued: last.inboxes[task].queued,
            wait: match shortest {
                None | Some(0) => 0.0,
                Some(queued) => (queued as f64 / executed).min(LONGEST_WAIT),
            },
        }
    }

    /// The tuples a second on one input of a component, and the fill of its rings from `source`.
    pub(super) fn of_input(
        &self,
        spans: &Spans,
        (source, reader): (usize, usize),
        input: usize,
    ) -> (f64, f64) {
        let executed = |reading: &Reading| -> u64 {
            reading.tallies[spans[reader].clone()].iter().map(|task| task.inputs[input]).sum()
        };
        let (first, last) = self.ends();
        let link = |reading: &Reading| reading.links.get(&(source, reader)).copied();
        let fill = mean_fill(&self.queues(|reading| link(reading).unwrap_or_default()));
        (self.per_second(executed(last).saturating_sub(executed(first)) as f64), fill)
    }
}

fn mean_fill(queues: &[Queue]) -> f64 {
    queues.iter().fold(0.0, |sum, queue| sum + queue.fill) / queues.len().max(1) as f64
}
