//! What every thread of one run shares.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Error;
use parking_lot::Mutex;

use super::task::guard;
use crate::component::{Context, Directory};
use crate::link::{Bell, Gauge};
use crate::metrics::{
    Counts, EpochMetrics, Incident, InputMetrics, Metrics, RingMetrics, StreamMetrics, TaskMetrics,
};
use crate::tuple::{TaskId, Timestamp};

pub(super) type Gauges = Vec<(TaskId, Arc<Gauge>)>;

/// One task, seen from outside.
#[derive(Clone)]
pub(super) struct Probe {
    pub(super) context: Context,
    /// The rings that lead into it, each with the task that writes. A rollback replaces them.
    pub(super) inputs: Arc<Mutex<Gauges>>,
    pub(super) is_outlet: bool,
}

impl Probe {
    fn is_open_outlet(&self) -> bool {
        self.is_outlet && !self.inputs.lock().iter().any(|(_, gauge)| gauge.is_abandoned())
    }

    pub(super) fn queued(&self) -> u64 {
        self.inputs.lock().iter().map(|(_, gauge)| gauge.queued()).sum()
    }
}

pub(super) struct Run {
    pub(super) directory: Arc<Directory>,
    /// In the order of task ids.
    pub(super) probes: Vec<Probe>,
    pub(super) accepts_replays: bool,
    /// Rung when the run ends or is halted, and when an emit starts to wait for room.
    pub(super) bell: Arc<Bell>,
    /// By seat: the core that its thread is pinned to.
    pub(super) pins: Mutex<Vec<Option<usize>>>,
    pub(super) failure: Mutex<Option<Error>>,
    active: AtomicBool,
    draining: AtomicBool,
    cut_short: AtomicBool,
    halted: AtomicBool,
    live_tasks: AtomicUsize,
    pub(super) started: Timestamp,
    ended: OnceLock<Timestamp>,
}

impl Run {
    pub(super) fn new(
        directory: Arc<Directory>,
        probes: Vec<Probe>,
        accepts_replays: bool,
        is_active: bool,
    ) -> Self {
        Self {
            started: directory.clock.now(),
            live_tasks: probes.iter().filter(|probe| !probe.is_outlet).count().into(),
            directory,
            probes,
            accepts_replays,
            bell: Arc::default(),
            pins: Mutex::default(),
            failure: Mutex::default(),
            active: AtomicBool::new(is_active),
            draining: AtomicBool::new(false),
            cut_short: AtomicBool::new(false),
            halted: AtomicBool::new(false),
            ended: OnceLock::new(),
        }
    }

    #[inline]
    pub(super) fn is_active(&self) -> bool {
        self.active.load(Ordering::Acquire)
    }

    pub(super) fn set_active(&self, active: bool) {
        self.active.store(active, Ordering::Release);
        self.alert_spouts();
    }

    #[inline]
    pub(super) fn is_draining(&self) -> bool {
        self.draining.load(Ordering::Acquire)
    }

    pub(super) fn drain(&self) {
        self.draining.store(true, Ordering::Release);
        self.alert_spouts();
    }

    /// Notes that the drain has stopped a spout before the end of its input.
    pub(super) fn cut_short(&self) {
        self.cut_short.store(true, Ordering::Relaxed);
    }

    pub(super) fn was_cut_short(&self) -> bool {
        self.cut_short.load(Ordering::Relaxed)
    }

    fn alert_spouts(&self) {
        for probe in self.probes.iter().filter(|probe| probe.context.entry().spout_number.is_some())
        {
            probe.context.pulse.interrupt();
            probe.context.pulse.door.knock();
        }
    }

    pub(super) fn is_halted(&self) -> bool {
        self.halted.load(Ordering::Acquire)
    }

    /// Stops every task after its present call. A run that has ended stays as it ended.
    pub(super) fn halt(&self) {
        if !self.is_finished() {
            self.halted.store(true, Ordering::Release);
            self.probes.iter().for_each(|probe| probe.context.pulse.halt());
            self.bell.ring();
        }
    }

    /// Halts the run, and keeps the first cause.
    pub(super) fn fail(&self, error: Error) {
        let text = format!("{error:#}");
        self.failure.lock().get_or_insert(error);
        self.halt();
        // Last, and guarded, since a subscriber is the user's code.
        let _ = guard(|| tracing::error!(topology = self.directory.name, "{text}"));
    }

    #[inline]
    pub(super) fn is_finished(&self) -> bool {
        self.ended.get().is_some()
    }

    pub(super) fn task_done(&self) {
        if self.live_tasks.fetch_sub(1, Ordering::AcqRel) == 1 {
            self.finish();
        }
    }

    /// Marks the run as ended, whether or not every task has.
    pub(super) fn finish(&self) {
        self.ended.get_or_init(|| self.directory.clock.now());
        self.bell.ring();
    }

    /// The tasks with tuples that were emitted and will not be executed, and how many. Meaningful
    /// once the run has ended.
    pub(super) fn abandoned(&self) -> impl Iterator<Item = (&Probe, u64)> {
        let lost = |probe: &Probe| {
            probe.context.meters.conflating.get()
                + if probe.is_open_outlet() { 0 } else { probe.queued() }
        };
        self.probes.iter().map(move |probe| (probe, lost(probe))).filter(|&(_, lost)| lost > 0)
    }

    /// An outlet that holds the topology back until its host reads it, and how much that has read.
    pub(super) fn full_outlet(&self) -> Option<(&str, u64)> {
        let is_full = |probe: &&Probe| {
            probe.is_open_outlet()
                && probe.inputs.lock().iter().any(|(_, gauge)| gauge.fill() >= 1.0)
        };
        let context = &self.probes.iter().find(is_full)?.context;
        Some((context.component(), context.meters.executed()))
    }

    /// It stands still once the run has ended.
    pub(super) fn now(&self) -> Timestamp {
        self.ended.get().copied().unwrap_or_else(|| self.directory.clock.now())
    }

    pub(super) fn core_of(&self, probe: &Probe) -> Option<usize> {
        let core = self.pins.lock().get(probe.context.pulse.door.seat()).copied().flatten();
        core.filter(|_| !probe.is_outlet)
    }

    pub(super) fn metrics(&self) -> Metrics {
        let now = self.now();
        let rings = self.probes.iter().flat_map(|probe| {
            let to = probe.context.task();
            probe.inputs.lock().clone().into_iter().map(move |(from, gauge)| RingMetrics {
                from,
                to,
                fill: gauge.fill(),
                queued: gauge.queued(),
            })
        });
        let last_commit = self.directory.board.as_ref().and_then(|board| *board.last_commit.lock());
        Metrics {
            elapsed: now.since(self.started),
            tasks: self.probes.iter().map(|probe| self.task_metrics(probe, now)).collect(),
            rings: rings.collect(),
            epochs: self.directory.board.as_ref().map(|board| EpochMetrics {
                committed: board.committed.load(Ordering::Acquire),
                rollbacks: board.rollbacks(),
                longest_pause: Duration::from_nanos(board.longest_pause_ns.load(Ordering::Relaxed)),
                since_commit: last_commit.map(|(at, _)| now.since(at)),
                last_write: last_commit.map(|(_, took)| took),
            }),
        }
    }

    pub(super) fn incidents(&self) -> Vec<Incident> {
        let contexts = self.probes.iter().map(|probe| &probe.context);
        let mut all = Vec::from_iter(
            contexts.flat_map(|task| task.meters.incidents.list(task.component(), task.task())),
        );
        all.sort_by_key(|incident| std::cmp::Reverse(incident.time));
        all
    }

    fn task_metrics(&self, probe: &Probe, now: Timestamp) -> TaskMetrics {
        let (context, meters) = (&probe.context, &*probe.context.meters);
        let inputs: Vec<_> = (context.inputs().zip(&meters.inputs))
            .map(|(schema, executed)| InputMetrics {
                component: schema.component().to_owned(),
                stream: schema.stream().to_owned(),
                executed: executed.get(),
            })
            .collect();
        let outputs: Vec<_> = (context.outputs().zip(&meters.outputs))
            .map(|(schema, [emitted, transferred])| StreamMetrics {
                stream: schema.stream().to_owned(),
                emitted: emitted.get(),
                transferred: transferred.get(),
            })
            .collect();
        TaskMetrics {
            task: context.task(),
            component: context.component().to_owned(),
            executor: context.entry().executor_of(context.task_index()),
            core: self.core_of(probe),
            counts: Counts {
                emitted: outputs.iter().map(|output| output.emitted).sum(),
                transferred: outputs.iter().map(|output| output.transferred).sum(),
                executed: inputs.iter().map(|input| input.executed).sum(),
                acked: meters.acked.get(),
                failed: meters.failed.get(),
                rejected: meters.rejected.get(),
                timed_out: meters.timed_out.get(),
                pending: meters.pending.get(),
                replayed: meters.replayed.get(),
                set_aside: meters.set_aside.get(),
                unread: meters.unread.get(),
                late: meters.late.get(),
                strays: meters.strays.get(),
                dropped: meters.dropped.get(),
                conflated: meters.conflated.get(),
                restarts: meters.restarts.get(),
            },
            inputs,
            outputs,
            busy: Duration::from_nanos(meters.busy_ns.get()),
            child_busy: meters.child_busy.total(now),
            held_back: meters.held_back.total(now),
            watermark: meters.watermark.get(),
            execute_latency: meters.execute.read(),
            process_latency: meters.process.read(),
            complete_latency: meters.complete.read(),
            counters: meters.custom_counts(),
            lags: meters.lags.lock().clone(),
        }
    }
}
