//! Outcomes as a table for people and as JSON for programs.

use comfy_table::presets::ASCII_MARKDOWN;
use comfy_table::{CellAlignment, Table};
use serde_json::{Value, json};

use crate::comparison::Comparison;
use crate::outcome::{Outcome, Sample};

pub fn json(outcome: &Outcome) -> Value {
    let comparison = outcome.comparison;
    json!({
        "workload": comparison.workload,
        "peer": comparison.peer_name(),
        "ratio": outcome.ratio,
        "target": comparison.target,
        "met": outcome.met(),
        "better": if comparison.measure.higher_is_better() { "higher" } else { "lower" },
        "unit": comparison.measure.unit(),
        "figure": outcome.subject.figure,
        "peer_figure": outcome.baseline.figure,
        "tail_ns": outcome.subject.tail,
        "peer_tail_ns": outcome.baseline.tail,
        "pairs": outcome.pairs,
    })
}

/// A Markdown table, with a row more for each tail percentile of a latency comparison.
pub fn table(outcomes: &[Outcome]) -> Table {
    let mut table = Table::new();
    table
        .load_style(ASCII_MARKDOWN)
        .set_header(["Workload", "Against", "Unit", "Eyewall", "Peer", "Ratio", "Target", "Met"]);
    for outcome in outcomes {
        table.add_row(main_row(outcome));
        table.add_rows(tail_rows(outcome.subject, outcome.baseline));
    }
    for numbers in table.column_iter_mut().skip(3) {
        numbers.set_cell_alignment(CellAlignment::Right);
    }
    table
}

fn main_row(outcome: &Outcome) -> [String; 8] {
    let comparison = outcome.comparison;
    let verdict = outcome.met().map(|met| if met { "yes" } else { "NO" });
    [
        comparison.workload.to_owned(),
        comparison.peer_name(),
        comparison.measure.unit().to_owned(),
        figure(outcome.subject.figure),
        figure(outcome.baseline.figure),
        format!("{:.3}", outcome.ratio),
        target(comparison),
        verdict.unwrap_or_default().to_owned(),
    ]
}

fn tail_rows(subject: Sample, baseline: Sample) -> Vec<[String; 5]> {
    let (Some(ours), Some(theirs)) = (subject.tail, baseline.tail) else {
        return Vec::new();
    };
    let row = |unit: &str, ours, theirs| {
        let blank = String::new;
        [blank(), blank(), unit.into(), figure(ours), figure(theirs)]
    };
    vec![row("ns, p99", ours.p99, theirs.p99), row("ns, p99.9", ours.p99_9, theirs.p99_9)]
}

fn figure(value: f64) -> String {
    let decimals = match value {
        ..10.0 => 2,
        10.0..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

fn target(comparison: &Comparison) -> String {
    comparison
        .target
        .map_or_else(String::new, |target| format!("{} {target}", comparison.bound().symbol()))
}
