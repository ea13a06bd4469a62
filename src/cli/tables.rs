//! Topologies and their components, as rows for people and as JSON.

use comfy_table::{CellAlignment, Table, presets};
use serde_json::{Value, json};

use super::harmless;
use crate::monitor::words::{amount, percent, seconds, uptime};
use crate::monitor::{Component, Picture, Role, Summary};

pub(super) const COLUMNS: [&str; 12] = [
    "COMPONENT",
    "EXEC/TASKS",
    "CORES",
    "IN/S",
    "OUT/S",
    "BUSY",
    "HELD",
    "RINGS",
    "P50",
    "P99",
    "FAILED",
    "SET ASIDE",
];

fn one_line(text: &str) -> String {
    harmless(text).replace(['\n', '\t'], " ")
}

/// As the kernel writes them: `0-3,6`.
pub(super) fn cores(cores: &[usize]) -> String {
    let runs = cores.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    if cores.is_empty() { "-".to_owned() } else { Vec::from_iter(runs).join(",") }
}

fn cores_of(component: &Component) -> Vec<usize> {
    let cores = component.tasks.iter().filter_map(|task| task.core);
    std::collections::BTreeSet::from_iter(cores).into_iter().collect()
}

/// The columns of `numbers` are aligned to the right.
fn render<const N: usize>(
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    numbers: std::ops::Range<usize>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if numbers.contains(&at) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt() + "\n"
}

pub(super) fn list(all: &[Summary]) -> String {
    let header = [
        "NAME",
        "STATUS",
        "UPTIME",
        "PID",
        "CORES",
        "EXEC/TASKS",
        "RESTARTS",
        "TUPLES/S",
        "BOTTLENECK",
    ];
    let row = |summary: &Summary| {
        [
            one_line(&summary.name),
            summary.status.to_string(),
            uptime(summary.uptime),
            summary.pid.map_or("-".to_owned(), |pid| pid.to_string()),
            cores(&summary.cores),
            format!("{}/{}", summary.executors, summary.tasks),
            summary.restarts.to_string(),
            amount(summary.rate),
            one_line(summary.verdict.bottleneck.as_deref().unwrap_or("-")),
        ]
    };
    if all.is_empty() {
        "No topology is running.\n".to_owned()
    } else {
        render(header, all.iter().map(row), 2..8)
    }
}

pub(super) fn listed(summary: &Summary) -> Value {
    json!({
        "name": summary.name,
        "id": summary.id,
        "status": summary.status,
        "uptimeSeconds": summary.uptime as u64,
        "pid": summary.pid,
        "cores": summary.cores,
        "executors": summary.executors,
        "tasks": summary.tasks,
        "restarts": summary.restarts,
        "hasState": summary.has_state,
        "tuplesPerSecond": summary.rate,
        "bottleneck": summary.verdict.bottleneck,
    })
}

pub(super) fn row(component: &Component) -> [String; COLUMNS.len()] {
    let (pace, counts) = (component.pace, component.tally.counts);
    let of_input = |text: String| if component.role == Role::Spout { "-".to_owned() } else { text };
    let latency = |at: usize| component.execute.map_or("-".to_owned(), |all| seconds(all[at]));
    [
        one_line(&component.id),
        format!("{}/{}", component.executors, component.tasks.len()),
        cores(&cores_of(component)),
        of_input(amount(pace.executed)),
        amount(pace.emitted),
        percent(pace.busy),
        percent(pace.held_back),
        of_input(percent(pace.fill)),
        latency(0),
        latency(1),
        amount((counts.failed + counts.rejected) as f64),
        amount(counts.set_aside as f64),
    ]
}

pub(super) fn heading(picture: &Picture) -> String {
    let Summary { name, status, .. } = &picture.summary;
    let (age, cores) = (uptime(picture.summary.uptime), cores(&picture.summary.cores));
    let epoch = picture.checkpoints.as_ref().map(|own| format!(", epoch {}", own.committed));
    one_line(&format!("{name}: {status}, up {age}, core(s) {cores}{}", epoch.unwrap_or_default()))
}

pub(super) fn verdict(summary: &Summary) -> String {
    let verdict = &summary.verdict;
    one_line(format!("{}. {}", verdict.headline, verdict.detail).trim_end())
}

pub(super) fn stats(picture: &Picture) -> String {
    let rows = picture.own_components().map(row);
    let table = if picture.components.is_empty() {
        String::new()
    } else {
        render(COLUMNS, rows, 1..COLUMNS.len())
    };
    format!("{}\n{}\n\n{table}", heading(picture), verdict(&picture.summary))
}

pub(super) fn stats_json(picture: &Picture) -> Value {
    let percentiles = |of: Option<[f64; 3]>| {
        of.map(|[p50, p99, p999]| json!({ "p50": p50, "p99": p99, "p999": p999 }))
    };
    let component = |component: &Component| {
        let tasks = component.tasks.iter().map(|task| {
            json!({
                "id": task.id,
                "executor": task.executor,
                "core": task.core,
                "now": task.pace,
                "counts": task.tally.counts,
                "counters": task.counters,
                "watermark": task.watermark,
                "lags": task.lags,
            })
        });
        let settle =
            if component.role == Role::Spout { "completeLatency" } else { "processLatency" };
        json!({
            "id": component.id,
            "role": component.role,
            "executors": component.executors,
            "now": component.pace,
            "counts": component.tally.counts,
            "executeLatency": percentiles(component.execute),
            settle: percentiles(component.settle),
            "tasks": Vec::from_iter(tasks),
        })
    };
    let mut stats = listed(&picture.summary);
    stats["verdict"] = verdict(&picture.summary).into();
    stats["checkpoints"] = json!(picture.checkpoints);
    stats["components"] = picture.own_components().map(component).collect();
    stats
}
