//! `/metrics`.

use std::fmt;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, NoLabelSet, prometheus_text};
use prometheus_client::metrics::MetricType::{self, Counter, Gauge};
use prometheus_client::registry::Registry;

use super::failure::Failure;
use super::site::Shared;
use crate::control::Order;
use crate::metrics::Lag;
use crate::monitor::{BUCKETS, Checkpoints, Component, Picture, Role, Status, Task};

type Labels = Vec<(&'static str, String)>;
/// A name, its type, its help, and how to read it from a `T` that has it.
type Metric<T> = (&'static str, MetricType, &'static str, fn(&T) -> Option<f64>);

const STATUSES: [Status; 7] = [
    Status::Starting,
    Status::Active,
    Status::Inactive,
    Status::Rebalancing,
    Status::Killed,
    Status::Restarting,
    Status::Finished,
];

#[rustfmt::skip] // A table reads best at one row a line.
const OF_TOPOLOGY: [Metric<Picture>; 5] = [
    ("topology_up", Gauge, "Whether its worker runs", |of| Some(f64::from(matches!(of.summary.status, Status::Active | Status::Inactive | Status::Rebalancing)))),
    ("topology_active", Gauge, "Whether its spouts are asked for tuples", |of| Some(f64::from(of.summary.status == Status::Active))),
    ("topology_uptime_seconds", Gauge, "The time for which it has run", |of| Some(of.summary.uptime)),
    ("topology_cores", Gauge, "The cores that it has", |of| Some(of.summary.cores.len() as f64)),
    ("worker_restarts", Counter, "Workers that the supervisor has replaced", |of| Some(of.summary.restarts.into())),
];

#[rustfmt::skip]
const OF_CHECKPOINTS: [Metric<Checkpoints>; 5] = [
    ("checkpoint_epoch", Gauge, "The last epoch that is committed", |of| Some(of.committed as f64)),
    ("checkpoint_age_seconds", Gauge, "The time since the last commit", |of| of.since_commit),
    ("checkpoint_write_seconds", Gauge, "How long the last commit took", |of| of.last_write),
    ("checkpoint_longest_pause_seconds", Gauge, "The longest that a task took to encode its state", |of| Some(of.longest_pause)),
    ("rollbacks", Counter, "Returns to the last commit", |of| Some(of.rollbacks as f64)),
];

#[rustfmt::skip]
const OF_TASK: [Metric<Task>; 18] = [
    ("emitted", Counter, "Tuples emitted", |of| Some(of.tally.counts.emitted as f64)),
    ("transferred", Counter, "Copies of them put into rings", |of| Some(of.tally.counts.transferred as f64)),
    ("executed", Counter, "Tuples executed", |of| Some(of.tally.counts.executed as f64)),
    ("acked", Counter, "Roots whose trees completed", |of| Some(of.tally.counts.acked as f64)),
    ("failed", Counter, "Failures of a spout's roots", |of| Some(of.tally.counts.failed as f64)),
    ("rejected", Counter, "Tuples that a bolt failed", |of| Some(of.tally.counts.rejected as f64)),
    ("replayed", Counter, "Roots emitted again", |of| Some(of.tally.counts.replayed as f64)),
    ("set_aside", Counter, "Dead letters, late ones included", |of| Some(of.tally.counts.set_aside as f64)),
    ("late", Counter, "Tuples that were late", |of| Some(of.tally.counts.late as f64)),
    ("dropped", Counter, "Tuples dropped at a full ring", |of| Some(of.tally.counts.dropped as f64)),
    ("conflated", Counter, "Tuples replaced by a newer one", |of| Some(of.tally.counts.conflated as f64)),
    ("task_restarts", Counter, "Restarts of a task or its child", |of| Some(of.tally.counts.restarts as f64)),
    ("busy_seconds", Counter, "Time at work", |of| Some(of.tally.busy)),
    ("held_back_seconds", Counter, "Time spent waiting for a full ring", |of| Some(of.tally.held_back)),
    ("pending", Gauge, "Roots that have no outcome yet", |of| Some(of.tally.counts.pending as f64)),
    ("queued", Gauge, "Tuples in the rings that lead to it", |of| Some(of.pace.queued as f64)),
    ("ring_fill_ratio", Gauge, "How full the fullest of those is", |of| Some(of.pace.fill)),
    ("watermark_seconds", Gauge, "The event time that it has reached", |of| of.watermark.map(|millis| millis as f64 / 1e3)),
];

pub(super) async fn scrape(State(site): Shared) -> Result<impl IntoResponse, Failure> {
    // All are asked before any is awaited, so that slow workers do not add up.
    let topologies = site.list().await?.topologies;
    let looks = topologies
        .iter()
        .map(|summary| site.order::<Picture>(&summary.id, Order::Look { window: None }));
    let mut pictures = Vec::new();
    for look in Vec::from_iter(looks) {
        // It may have been killed since it was listed.
        pictures.extend(look.await.ok());
    }
    let (mut registry, mut text) = (Registry::with_prefix("eyewall"), String::new());
    registry.register_collector(Box::new(Scrape(pictures)));
    prometheus_text::encode(&mut text, &registry)
        .map_err(|error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error))?;
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

struct Scrape(Vec<Picture>);

impl fmt::Debug for Scrape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Scrape")
    }
}

fn and(labels: &Labels, name: &'static str, value: impl ToString) -> Labels {
    labels.iter().cloned().chain([(name, value.to_string())]).collect()
}

fn encode_all<T>(
    encoder: &mut DescriptorEncoder<'_>,
    metrics: &[Metric<T>],
    sources: &[(Labels, &T)],
) -> fmt::Result {
    for &(name, kind, help, read) in metrics {
        let mut family = encoder.encode_descriptor(name, help, None, kind)?;
        for (labels, value) in sources.iter().filter_map(|(labels, of)| Some((labels, read(of)?))) {
            let mut sample = family.encode_family(labels)?;
            match kind {
                Counter => sample.encode_counter::<NoLabelSet, _, f64>(&value, None)?,
                _ => sample.encode_gauge(&value)?,
            }
        }
    }
    Ok(())
}

fn encode_latencies(
    encoder: &mut DescriptorEncoder<'_>,
    components: &[(Labels, &Component)],
) -> fmt::Result {
    let kinds = [
        ("execute_latency_seconds", "The time in a call of execute or next_tuple", None),
        ("process_latency_seconds", "The time from execute to the ack", Some(Role::Bolt)),
        ("complete_latency_seconds", "The time from a root's emit to its ack", Some(Role::Spout)),
    ];
    for (name, help, role) in kinds {
        let mut family = encoder.encode_descriptor(name, help, None, MetricType::Histogram)?;
        for (labels, of) in
            components.iter().filter(|(_, of)| role.is_none_or(|role| of.role == role))
        {
            let [execute, settle] = &of.histograms;
            let (timing, within) =
                role.map_or((of.tally.execute, execute), |_| (of.tally.settle, settle));
            // The encoder adds the buckets up itself.
            let totals = within.iter().copied().chain([timing.count]);
            let counts =
                totals.scan(0, |below, total| Some(total - std::mem::replace(below, total)));
            let buckets = Vec::from_iter(BUCKETS.into_iter().chain([f64::INFINITY]).zip(counts));
            let mut sample = family.encode_family(labels)?;
            sample.encode_histogram::<NoLabelSet>(timing.seconds, timing.count, &buckets, None)?;
        }
    }
    Ok(())
}

impl Collector for Scrape {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let (mut topologies, mut checkpoints, mut components) =
            (Vec::new(), Vec::new(), Vec::new());
        let (mut verdicts, mut tasks, mut counters) = (Vec::new(), Vec::new(), Vec::new());
        let mut lags = Vec::new();
        let (mut statuses, flag) = (Vec::new(), |is: bool| if is { &1.0 } else { &0.0 });
        for picture in &self.0 {
            let labels = vec![("topology", picture.summary.name.clone())];
            for component in picture.own_components() {
                let labels = and(&labels, "component", &component.id);
                for task in &component.tasks {
                    let place = |lag: &Lag| {
                        and(&and(&labels, "topic", &lag.topic), "partition", lag.partition)
                    };
                    lags.extend(task.lags.iter().map(|lag| (place(lag), lag)));
                    let labels = and(&labels, "task", task.id);
                    counters.extend(
                        task.counters
                            .iter()
                            .map(|(name, count)| (and(&labels, "name", name), count)),
                    );
                    tasks.push((labels, task));
                }
                let is_named = picture.summary.verdict.bottleneck.as_ref() == Some(&component.id);
                verdicts.push((labels.clone(), flag(is_named)));
                components.push((labels, component));
            }
            statuses.extend(STATUSES.map(|status| {
                (and(&labels, "status", status), flag(status == picture.summary.status))
            }));
            checkpoints.extend(picture.checkpoints.as_ref().map(|own| (labels.clone(), own)));
            topologies.push((labels, picture));
        }
        let bottleneck: Metric<f64> =
            ("bottleneck", Gauge, "Whether it limits its topology", |is| Some(*is));
        let status: Metric<f64> =
            ("topology_status", Gauge, "Whether it has this status", |is| Some(*is));
        let custom: Metric<u64> =
            ("custom", Counter, "A component's own counters", |count| Some(*count as f64));
        encode_all(&mut encoder, &OF_TOPOLOGY, &topologies)?;
        encode_all(&mut encoder, &[status], &statuses)?;
        encode_all(&mut encoder, &OF_CHECKPOINTS, &checkpoints)?;
        encode_all(&mut encoder, &[bottleneck], &verdicts)?;
        encode_all(&mut encoder, &OF_TASK, &tasks)?;
        encode_all(&mut encoder, &[custom], &counters)?;
        let lag: Metric<Lag> =
            ("spout_lag", Gauge, "Offsets that a spout has yet to finish", |lag| {
                Some(lag.behind() as f64)
            });
        encode_all(&mut encoder, &[lag], &lags)?;
        encode_latencies(&mut encoder, &components)
    }
}
