//! One run of one grouping: a paced spout, and a bolt whose tasks take a set time over each tuple.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use parking_lot::Mutex;

use super::keys::Sequence;
use super::setting::{Load, Model, Rate};
use crate::lab::kit::{Delays, Paced, Stopwatch};
use crate::tuple::FieldSpec;
use crate::{
    Bolt, Configure, Context, Emitter, Ending, Grouping, Kind, Running, SpoutEmitter, Timestamp,
    Topology, Tuple,
};

pub(super) const KEY: &str = "key";

/// A batch holds this much work, and a task's ring eight batches. With the default size a queue
/// would take in much of a short run, and hide that one busy task holds the spout back.
const BATCH_WORK: Duration = Duration::from_millis(2);
const ROW_BYTES: u128 = 32;
/// The share of a run that is left out of its latency, as its threads are still starting.
const WARM_UP: f64 = 0.05;

#[derive(Clone)]
pub(super) struct Trial {
    pub(super) tuples_per_second: f64,
    pub(super) p50_ns: f64,
    pub(super) p99_ns: f64,
    pub(super) imbalance: f64,
    pub(super) replication: f64,
    pub(super) task_tuples: Vec<u64>,
}

pub(super) fn run(sequence: &Arc<Sequence>, load: Load, grouping: Grouping) -> Result<Trial> {
    run_in_batches(sequence, load, grouping, load.cost)
}

/// The tuples a second that go through the same queues if they cost nothing. It also warms up.
pub(super) fn ceiling(sequence: &Arc<Sequence>, load: Load) -> Result<f64> {
    let free = Load { cost: Duration::ZERO, rate: Rate::Unlimited, ..load };
    Ok(run_in_batches(sequence, free, Grouping::Shuffle, load.cost)?.tuples_per_second)
}

/// The batches are sized for tuples of `batch_cost`.
fn run_in_batches(
    sequence: &Arc<Sequence>,
    load: Load,
    grouping: Grouping,
    batch_cost: Duration,
) -> Result<Trial> {
    let (tuples, distinct) = (sequence.order.len(), sequence.distinct.len());
    let mut topology = Topology::new("groupings");
    let keys = Arc::clone(sequence);
    let spout = topology.spout("keys", move || {
        let (keys, mut sent) = (Arc::clone(&keys), 0);
        let emit = move |due: Timestamp, out: &mut SpoutEmitter| {
            let place = keys.order[sent];
            sent += 1;
            out.emit((&keys.distinct[place as usize], place, due, out.context().now()));
        };
        Paced::new(load.offered(), Duration::MAX, emit).at_most(tuples as u64)
    });
    let typed = [("key_number", Kind::Int), ("due", Kind::Timestamp), ("sent", Kind::Timestamp)]
        .map(Into::into);
    let spout = spout.outputs([FieldSpec::from(KEY)].into_iter().chain(typed));
    let rows = BATCH_WORK.as_nanos().checked_div(batch_cost.as_nanos());
    if let Some(bytes) = rows.map(|rows| rows.max(1) * ROW_BYTES).filter(|&bytes| bytes < 8 << 10) {
        spout.batch_bytes(bytes as usize);
    }

    let (delays, tallies) = (Delays::default(), Arc::<Mutex<Vec<Tally>>>::default());
    let warm_up = Duration::from_secs_f64(WARM_UP * tuples as f64 / load.offered());
    let shared = (delays.clone(), Arc::clone(&tallies));
    let worker = move || Worker {
        load,
        cost: load.cost,
        free_at: Timestamp::MIN,
        seen: vec![false; distinct],
        stopwatch: shared.0.stopwatch(warm_up),
        tally: Tally { task: 0, tuples: 0, keys: 0, first: Timestamp::MAX, last: Timestamp::MIN },
        tallies: Arc::clone(&shared.1),
    };
    // Servers share one thread, so that none is nearer to the spout than another.
    let executors = if load.model == Model::Servers { 1 } else { load.tasks };
    let bolt = topology.bolt("tasks", worker).parallelism(executors).tasks(load.tasks);
    bolt.subscribe("keys", grouping);
    Running::start(topology)?.wait()?;

    let mut tallies = std::mem::take(&mut *tallies.lock());
    tallies.sort_by_key(|tally| tally.task);
    let task_tuples = Vec::from_iter(tallies.iter().map(|tally| tally.tuples));
    let arrived: u64 = task_tuples.iter().sum();
    ensure!(
        arrived == tuples as u64,
        "{tuples} tuples were sent and {arrived} arrived; a grouping must choose one task for each"
    );
    let first = tallies.iter().map(|tally| tally.first).min().unwrap_or_default();
    let last = tallies.iter().map(|tally| tally.last).max().unwrap_or_default();
    let (busiest, latency) = (task_tuples.iter().max().copied().unwrap_or(0), delays.read());
    Ok(Trial {
        tuples_per_second: (tuples as f64 / last.since(first).as_secs_f64().max(1e-9)).round(),
        p50_ns: latency.percentile(50.0).as_nanos() as f64,
        p99_ns: latency.percentile(99.0).as_nanos() as f64,
        imbalance: (busiest * load.tasks as u64) as f64 / tuples as f64,
        replication: tallies.iter().map(|tally| tally.keys).sum::<u64>() as f64 / distinct as f64,
        task_tuples,
    })
}

#[derive(Clone, Copy)]
struct Tally {
    task: usize,
    tuples: u64,
    keys: u64,
    /// When its first tuple was due, and its last was done.
    first: Timestamp,
    last: Timestamp,
}

struct Worker {
    load: Load,
    cost: Duration,
    /// When a server will have done the tuples that it has taken.
    free_at: Timestamp,
    /// By the number of the key.
    seen: Vec<bool>,
    stopwatch: Stopwatch,
    tally: Tally,
    tallies: Arc<Mutex<Vec<Tally>>>,
}

impl Worker {
    /// Pays for a tuple that joined its queue at `sent`, and says when it is done.
    fn pay(&mut self, sent: Timestamp, out: &mut Emitter) -> Timestamp {
        let now = out.context().now();
        let done = now + self.cost;
        match self.load.model {
            Model::Cpu => while !self.cost.is_zero() && out.context().now() < done {},
            Model::Servers => {
                // By its own timetable, so that being woken late costs it latency and no capacity.
                self.free_at = self.free_at.max(sent) + self.cost;
                if self.free_at > now {
                    out.pause_input();
                    out.wake_at(self.free_at);
                }
            }
        }
        done
    }
}

impl Bolt for Worker {
    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.tally.task = context.task_index();
        if self.tally.task == 0 {
            self.cost = self.load.cost.mul_f64(self.load.slowdown);
        }
        Ok(())
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let (key, due): (usize, Timestamp) = (tuple.get(1)?, tuple.get(2)?);
        let done = self.pay(tuple.get(3)?, out);
        self.stopwatch.record(due, done);
        let tally = &mut self.tally;
        tally.tuples += 1;
        tally.keys += u64::from(!std::mem::replace(&mut self.seen[key], true));
        (tally.first, tally.last) = (tally.first.min(due), done);
        Ok(())
    }

    fn finish(&mut self, _: Ending, _: &mut Emitter) -> Result<()> {
        self.tallies.lock().push(self.tally);
        Ok(())
    }
}
