//! A run at one moment, as the page, the API and the commands show it. Times are in seconds, and
//! moments in milliseconds since 1970.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::Ordering;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::history::History;
use super::pace::{Pace, Percentiles, Reading, percentiles};
use super::{Tally, Totals, Verdict, WINDOWS, settings};
use crate::component::Entry;
use crate::format::secrets::mask;
use crate::metrics::{Incident, Lag, Latency, Metrics};
use crate::runtime::CoreNeeds;
use crate::{Handle, Timestamp};

/// The upper bounds of the histograms' buckets.
pub(crate) const BUCKETS: [f64; 18] = [
    1e-7, 3e-7, 1e-6, 3e-6, 1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0,
    10.0, 30.0,
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Status {
    #[default]
    Starting,
    Active,
    Inactive,
    Rebalancing,
    /// It is draining, or was stopped before its input ended.
    Killed,
    Restarting,
    Finished,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    pub(crate) id: String,
    pub(crate) name: String,
    pub(crate) status: Status,
    pub(crate) uptime: f64,
    pub(crate) tasks: usize,
    pub(crate) executors: usize,
    pub(crate) pid: Option<u32>,
    pub(crate) cores: Vec<usize>,
    pub(crate) needs: CoreNeeds,
    pub(crate) has_state: bool,
    /// How often a supervisor has started its worker again.
    pub(crate) restarts: u32,
    /// The tuples a second that its spouts emit.
    pub(crate) rate: f64,
    #[serde(default)]
    pub(crate) totals: Totals,
    pub(crate) verdict: Verdict,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Picture {
    #[serde(flatten)]
    pub(crate) summary: Summary,
    pub(crate) time: i64,
    pub(crate) message_timeout: Option<f64>,
    pub(crate) components: Vec<Component>,
    pub(crate) checkpoints: Option<Checkpoints>,
    pub(crate) configuration: BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Spout,
    #[default]
    Bolt,
    Outlet,
    System,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Component {
    pub(crate) id: String,
    pub(crate) role: Role,
    pub(crate) executors: usize,
    pub(crate) inputs: Vec<Input>,
    pub(crate) outputs: Vec<String>,
    pub(crate) tasks: Vec<Task>,
    pub(crate) pace: Pace,
    /// Of the last few seconds, or of the whole run once that is over.
    pub(crate) execute: Percentiles,
    pub(crate) settle: Percentiles,
    /// Of the window that was asked for.
    pub(crate) tally: Tally,
    /// Of each of [`WINDOWS`], and then of the whole run.
    pub(crate) windows: Vec<Tally>,
    /// The share of the last ten minutes for which its busiest executor or child has worked.
    pub(crate) capacity: f64,
    /// For the execute and the settle latency of the whole run: the calls within each of [`BUCKETS`].
    pub(crate) histograms: [Vec<u64>; 2],
    /// When it was. Its text may quote a tuple, so that is asked for apart.
    pub(crate) last_error: Option<i64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Input {
    pub(crate) component: String,
    pub(crate) stream: String,
    pub(crate) grouping: String,
    pub(crate) key: Vec<String>,
    #[serde(default)]
    pub(crate) feedback: bool,
    pub(crate) rate: f64,
    pub(crate) fill: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Task {
    pub(crate) id: u32,
    pub(crate) executor: usize,
    pub(crate) core: Option<usize>,
    pub(crate) pace: Pace,
    pub(crate) watermark: Option<i64>,
    pub(crate) counters: BTreeMap<String, u64>,
    pub(crate) lags: Vec<Lag>,
    pub(crate) tally: Tally,
    /// The shares of the last ten minutes for which it, and its child process, have worked.
    pub(crate) capacity: f64,
    #[serde(default, rename = "childCapacity")]
    pub(crate) child_capacity: f64,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Checkpoints {
    pub(crate) committed: u64,
    pub(crate) rollbacks: u64,
    pub(crate) longest_pause: f64,
    pub(crate) since_commit: Option<f64>,
    pub(crate) last_write: Option<f64>,
}

/// An [`Incident`], with its secrets masked.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Mishap {
    pub(crate) time: i64,
    pub(crate) component: String,
    pub(crate) task: u32,
    pub(crate) is_dead_letter: bool,
    pub(crate) text: String,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_uppercase())
    }
}

impl From<&Incident> for Mishap {
    fn from(incident: &Incident) -> Self {
        Self {
            time: incident.time.as_millis(),
            component: incident.component.clone(),
            task: incident.task.0,
            is_dead_letter: incident.is_dead_letter,
            text: mask(&incident.text),
        }
    }
}

fn role(entry: &Entry) -> Role {
    match entry.spout_number {
        Some(_) => Role::Spout,
        None if entry.executors.load(Ordering::Relaxed) == 0 => Role::Outlet,
        None if entry.inputs.is_empty() && entry.outputs.is_empty() => Role::System,
        None => Role::Bolt,
    }
}

impl Summary {
    pub(super) fn of(handle: &Handle, history: &History) -> Self {
        let directory = &handle.any_context().directory;
        let own = directory.components.iter().filter(|entry| role(entry) != Role::System);
        let (status, verdict) = match handle.is_finished() {
            true if handle.has_run_through() => {
                (Status::Finished, Verdict::plain("Its input has ended"))
            }
            true => (Status::Killed, Verdict::plain("It has been stopped")),
            false if handle.is_ending() => (Status::Killed, Verdict::plain("It is draining")),
            false if handle.is_active() => (Status::Active, history.verdict.clone()),
            false if history.verdict.suspect().is_some() => {
                (Status::Inactive, history.verdict.clone())
            }
            false => (Status::Inactive, Verdict::plain("Its spouts are paused")),
        };
        Self {
            id: format!("{}-1-{}", directory.name, history.started.as_millis() / 1_000),
            name: directory.name.clone(),
            status,
            uptime: handle.elapsed().as_secs_f64(),
            tasks: own.clone().map(|entry| entry.tasks.len()).sum(),
            executors: own.map(|entry| entry.executors.load(Ordering::Relaxed)).sum(),
            pid: Some(std::process::id()),
            cores: handle.pinned_cores(),
            needs: handle.core_needs(),
            has_state: directory.board.as_ref().is_some_and(|board| board.is_durable),
            restarts: 0,
            rate: if handle.is_finished() { 0.0 } else { history.rate },
            totals: if handle.is_finished() {
                Totals::of(&handle.metrics())
            } else {
                history.totals
            },
            verdict,
        }
    }

    /// How much it needs a look. Zero if all is well.
    pub(crate) fn trouble(&self) -> u8 {
        match self.status {
            Status::Restarting => 3,
            _ if self.verdict.failing.is_some() => 2,
            _ => self.verdict.bottleneck.is_some().into(),
        }
    }
}

/// The components with their paces, and as yet no tallies.
pub(super) fn paced_components(
    handle: &Handle,
    metrics: &Metrics,
    history: &History,
) -> Vec<Component> {
    let History { spans, stretch, .. } = history;
    let entries = &handle.any_context().directory.components;
    let is_live = !handle.is_finished();
    let task = |at: usize| Task {
        id: metrics.tasks[at].task.0,
        executor: metrics.tasks[at].executor,
        core: metrics.tasks[at].core,
        pace: if is_live { stretch.of_task(at) } else { Pace::default() },
        watermark: metrics.tasks[at].watermark.map(Timestamp::as_millis),
        counters: metrics.tasks[at].counters.clone(),
        lags: metrics.tasks[at].lags.clone(),
        ..Task::default()
    };
    let component = |(at, entry): (usize, &Entry)| {
        let input = |index: usize| {
            let (schema, grouping) = (&entry.inputs[index], &entry.groupings[index]);
            let source = entries.iter().position(|source| source.id == schema.component());
            let flow = source.map(|source| stretch.of_input(spans, (source, at), index));
            let (rate, fill) = flow.filter(|_| is_live).unwrap_or_default();
            Input {
                component: schema.component().to_owned(),
                stream: schema.stream().to_owned(),
                grouping: grouping.name().to_owned(),
                key: grouping.key().unwrap_or_default().to_vec(),
                feedback: entry.feedback[index],
                rate,
                fill,
            }
        };
        let (first, last) = stretch.ends();
        let [execute, settle] = last.percentiles_since(first, at);
        let tasks = Vec::from_iter(spans[at].clone().map(task));
        Component {
            id: entry.id.clone(),
            role: role(entry),
            executors: entry.executors.load(Ordering::Relaxed),
            inputs: (0..entry.inputs.len()).map(input).collect(),
            outputs: entry.outputs.iter().map(|schema| schema.stream().to_owned()).collect(),
            pace: joint_pace(&tasks),
            tasks,
            execute,
            settle,
            ..Component::default()
        }
    };
    entries.iter().enumerate().map(component).collect()
}

pub(super) fn joint_pace(tasks: &[Task]) -> Pace {
    let sum = |of: fn(&Pace) -> f64| tasks.iter().map(|task| of(&task.pace)).sum::<f64>();
    let most = |of: fn(&Pace) -> f64| tasks.iter().map(|task| of(&task.pace)).fold(0.0, f64::max);
    let in_calls = of_busiest_executor(tasks, |task| task.pace.in_calls);
    Pace {
        executed: sum(|pace| pace.executed),
        emitted: sum(|pace| pace.emitted),
        failed: sum(|pace| pace.failed),
        set_aside: sum(|pace| pace.set_aside),
        handled: sum(|pace| pace.handled),
        in_calls,
        busy: most(|pace| pace.busy).max(in_calls),
        held_back: sum(|pace| pace.held_back) / tasks.len() as f64,
        fill: most(|pace| pace.fill),
        queued: tasks.iter().map(|task| task.pace.queued).sum(),
        wait: most(|pace| pace.wait),
    }
}

/// The tasks of an executor take turns, while their children work side by side.
pub(crate) fn capacity(tasks: &[Task]) -> f64 {
    let own = of_busiest_executor(tasks, |task| task.capacity);
    tasks.iter().map(|task| task.child_capacity).fold(own, f64::max)
}

fn of_busiest_executor(tasks: &[Task], share: fn(&Task) -> f64) -> f64 {
    let shares = by_executor(tasks).map(|tasks| tasks.iter().map(share).sum());
    shares.fold(0.0, f64::max).min(1.0)
}

fn by_executor(tasks: &[Task]) -> impl Iterator<Item = &[Task]> {
    tasks.chunk_by(|a, b| a.executor == b.executor)
}

fn histogram(latency: &Latency) -> Vec<u64> {
    BUCKETS.map(|bound| latency.count_within(Duration::from_secs_f64(bound))).into()
}

impl Picture {
    pub(super) fn of(handle: &Handle, history: &History, window: Option<u64>) -> Self {
        let (metrics, incidents) = (handle.metrics(), handle.incidents());
        let now = Reading::new(&metrics, &history.spans);
        let (_, asked) = history.within(&now, window);
        let windows = WINDOWS.map(Some).into_iter().chain([None]);
        let windows = Vec::from_iter(windows.map(|window| history.within(&now, window)));

        let mut components = paced_components(handle, &metrics, history);
        for ((component, span), latencies) in
            components.iter_mut().zip(&history.spans).zip(&now.latencies)
        {
            let total = |tallies: &[Tally]| Tally::total(&tallies[span.clone()]);
            component.tally = total(&asked);
            component.windows = windows.iter().map(|(_, tallies)| total(tallies)).collect();
            let (seconds, recent) = &windows[0];
            for (task, at) in component.tasks.iter_mut().zip(span.clone()) {
                let Tally { busy, child_busy, held_back, .. } = recent[at];
                task.tally = asked[at].clone();
                [task.capacity, task.child_capacity] = [busy, child_busy.min(seconds - held_back)]
                    .map(|time| time / seconds.max(1e-9));
            }
            component.capacity = capacity(&component.tasks);
            if handle.is_finished() {
                [component.execute, component.settle] = latencies.each_ref().map(percentiles);
            }
            component.histograms = latencies.each_ref().map(histogram);
            let mut errors = incidents.iter().filter(|incident| !incident.is_dead_letter);
            let error = errors.find(|incident| incident.component == component.id);
            component.last_error = error.map(|incident| incident.time.as_millis());
        }

        let (context, seconds) = (handle.any_context(), |time: Duration| time.as_secs_f64());
        Self {
            summary: Summary::of(handle, history),
            time: context.now().as_millis(),
            message_timeout: handle.message_timeout().map(seconds),
            components,
            checkpoints: metrics.epochs.map(|epochs| Checkpoints {
                committed: epochs.committed,
                rollbacks: epochs.rollbacks,
                longest_pause: seconds(epochs.longest_pause),
                since_commit: epochs.since_commit.map(seconds),
                last_write: epochs.last_write.map(seconds),
            }),
            configuration: settings::configuration(&context.directory.components),
        }
    }

    /// Those that the user has declared.
    pub(crate) fn own_components(&self) -> impl Iterator<Item = &Component> + Clone {
        self.components.iter().filter(|component| component.role != Role::System)
    }
}

impl Component {
    /// The tasks of each executor.
    pub(crate) fn by_executor(&self) -> impl Iterator<Item = &[Task]> {
        by_executor(&self.tasks)
    }
}
