//! Topologies and their components, as rows for people and as JSON.

use comfy_table::{CellAlignment, Table, presets};
use serde_json::{Value, json};

use super::harmless;
use crate::monitor::words::{amount, percent, seconds, uptime};
use crate::monitor::{Component, Picture, Role, Status, Summary};
use crate::runtime::system::layout::list_cores;

pub(super) const COLUMNS: usize = 13;

/// The rates of a finished topology are all zero, so its totals take their place.
fn has_totals(picture: &Picture) -> bool {
    picture.summary.status == Status::Finished
}

pub(super) fn columns(picture: &Picture) -> [&'static str; COLUMNS] {
    let [input, output] = if has_totals(picture) { ["IN", "OUT"] } else { ["IN/S", "OUT/S"] };
    [
        "COMPONENT",
        "EXEC/TASKS",
        "CORES",
        input,
        output,
        "BUSY",
        "HELD",
        "RINGS",
        "FAILED",
        "SET ASIDE",
        "EXEC P50",
        "PROC P50",
        "PROC P99",
    ]
}

fn one_line(text: &str) -> String {
    harmless(text).replace(['\n', '\t'], " ")
}

/// As the kernel writes them: `0-3,6`.
pub(super) fn cores(cores: &[usize]) -> String {
    if cores.is_empty() { "-".to_owned() } else { list_cores(cores) }
}

fn cores_of(component: &Component) -> Vec<usize> {
    let cores = component.tasks.iter().filter_map(|task| task.core);
    std::collections::BTreeSet::from_iter(cores).into_iter().collect()
}

/// The columns of `numbers` are aligned to the right.
pub(super) fn render<const N: usize>(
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
        "FAILED",
        "SET ASIDE",
        "TROUBLE",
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
            amount(summary.totals.failed as f64),
            amount(summary.totals.set_aside as f64),
            one_line(if summary.trouble() > 0 { &summary.verdict.headline } else { "-" }),
        ]
    };
    if all.is_empty() {
        "No topology is running.\n".to_owned()
    } else {
        render(header, all.iter().map(row), 2..10)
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
        "failing": summary.verdict.failing,
        "totals": summary.totals,
    })
}

pub(super) fn rows(picture: &Picture) -> impl Iterator<Item = [String; COLUMNS]> {
    picture.own_components().map(|component| row(component, has_totals(picture)))
}

fn row(component: &Component, has_totals: bool) -> [String; COLUMNS] {
    let (pace, counts) = (component.pace, component.tally.counts);
    let of_input = |text: String| if component.role == Role::Spout { "-".to_owned() } else { text };
    let latency = |of: Option<[f64; 3]>, at: usize| of.map_or("-".to_owned(), |of| seconds(of[at]));
    let (input, output, busy) = match has_totals {
        true => (counts.executed as f64, counts.emitted as f64, component.capacity),
        false => (pace.executed, pace.emitted, pace.busy),
    };
    [
        one_line(&component.id),
        format!("{}/{}", component.executors, component.tasks.len()),
        cores(&cores_of(component)),
        of_input(amount(input)),
        amount(output),
        percent(busy),
        percent(pace.held_back),
        of_input(percent(pace.fill)),
        amount((counts.failed + counts.rejected) as f64),
        amount(counts.set_aside as f64),
        latency(component.execute, 0),
        latency(component.settle, 0),
        latency(component.settle, 1),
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
    let table = if picture.components.is_empty() {
        String::new()
    } else {
        render(columns(picture), rows(picture), 1..COLUMNS)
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
