//! Figures under Storm's names.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::monitor::words::uptime;
use crate::monitor::{Role, Summary, Tally, Timing, WINDOWS};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
pub(super) const ALL_TIME: &str = ":all-time";

pub(super) fn encoded(id: &str) -> String {
    utf8_percent_encode(id, RESERVED).to_string()
}

pub(super) fn millis(timing: Timing) -> String {
    format!("{:.3}", timing.mean() * 1e3)
}

/// The fields of all these objects.
pub(super) fn merged<const N: usize>(objects: [Value; N]) -> Value {
    let fields = |object| if let Value::Object(fields) = object { Some(fields) } else { None };
    objects.into_iter().filter_map(fields).flatten().collect()
}

pub(super) fn window_name(window: Option<u64>) -> String {
    window.map_or(ALL_TIME.to_owned(), |seconds| seconds.to_string())
}

pub(super) fn window_hint(window: Option<u64>) -> String {
    window.map_or("All time".to_owned(), |seconds| uptime(seconds as f64))
}

/// One row for each of Storm's windows, by its place in [`Component::windows`](crate::monitor::Component).
pub(super) fn by_window(row: impl Fn(usize) -> Value) -> Value {
    let windows = WINDOWS.map(Some).into_iter().chain([None]).enumerate();
    let name =
        |window| json!({ "window": window_name(window), "windowPretty": window_hint(window) });
    windows.map(|(at, window)| merged([name(window), row(at)])).collect()
}

pub(super) fn age(seconds: f64) -> Value {
    json!({ "uptime": uptime(seconds), "uptimeSeconds": seconds as u64 })
}

/// What a spout's roots came to, or what a bolt did with its input: acked, and failed.
pub(super) fn outcomes(role: Role, tally: &Tally) -> (u64, u64) {
    let counts = tally.counts;
    match role {
        Role::Spout => (counts.acked, counts.failed),
        _ => (counts.executed.saturating_sub(counts.rejected), counts.rejected),
    }
}

pub(super) fn stats(role: Role, tally: &Tally) -> Value {
    let (counts, (acked, failed)) = (tally.counts, outcomes(role, tally));
    let own = match role {
        Role::Spout => json!({ "completeLatency": millis(tally.settle) }),
        _ => json!({
            "executed": counts.executed,
            "executeLatency": millis(tally.execute),
            "processLatency": millis(tally.settle),
        }),
    };
    let common = json!({
        "emitted": counts.emitted,
        "transferred": counts.transferred,
        "acked": acked,
        "failed": failed,
    });
    merged([common, own])
}

pub(super) fn summary(summary: &Summary) -> Value {
    let own = json!({
        "id": summary.id,
        "encodedId": encoded(&summary.id),
        "name": summary.name,
        "status": summary.status,
        "tasksTotal": summary.tasks,
        "executorsTotal": summary.executors,
        "workersTotal": usize::from(summary.pid.is_some()),
        "replicationCount": 1,
        "assignedCpu": summary.cores.len() * 100,
        "bottleneck": summary.verdict.bottleneck,
        "failing": summary.verdict.failing,
    });
    merged([own, age(summary.uptime)])
}
