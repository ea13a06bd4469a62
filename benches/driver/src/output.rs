//! Outcomes as a table for people and as JSON for programs.

use comfy_table::presets::ASCII_MARKDOWN;
use comfy_table::{CellAlignment, Table};
use serde_json::{Value, json};

use crate::comparison::Comparison;
use crate::outcome::{Outcome, Row, Sample};

pub fn json(row: &Row) -> Value {
    match row {
        Row::Measured(outcome) => measured_json(outcome),
        Row::NotMeasured { comparison, reason } => json!({
            "workload": comparison.workload,
            "peer": comparison.peer_name(),
            "ratio": null,
            "target": comparison.target,
            "better": better(comparison),
            "unit": comparison.measure.unit(),
            "not_measured": reason,
        }),
    }
}

fn better(comparison: &Comparison) -> &'static str {
    if comparison.measure.higher_is_better() { "higher" } else { "lower" }
}

fn measured_json(outcome: &Outcome) -> Value {
    let comparison = outcome.comparison;
    json!({
        "workload": comparison.workload,
        "peer": comparison.peer_name(),
        "ratio": outcome.ratio,
        "target": comparison.target,
        "met": outcome.met(),
        "better": better(comparison),
        "unit": comparison.measure.unit(),
        "figure": outcome.subject.figure,
        "peer_figure": outcome.baseline.figure,
        "tail_ns": outcome.subject.tail,
        "peer_tail_ns": outcome.baseline.tail,
        "pairs": outcome.pairs,
    })
}

/// A Markdown table, with a row more for each tail percentile of a latency comparison.
pub fn table(rows: &[Row]) -> Table {
    let mut table = Table::new();
    table
        .load_style(ASCII_MARKDOWN)
        .set_header(["Workload", "Against", "Unit", "Eyewall", "Peer", "Ratio", "Target", "Met"]);
    for row in rows {
        match row {
            Row::Measured(outcome) => table
                .add_row(main_row(outcome))
                .add_rows(tail_rows(outcome.subject, outcome.baseline)),
            Row::NotMeasured { comparison, .. } => table.add_row(unmeasured_row(comparison)),
        };
    }
    for numbers in table.column_iter_mut().skip(3) {
        numbers.set_cell_alignment(CellAlignment::Right);
    }
    table
}

/// A line for each row that was not measured, with the reason.
pub fn notes(rows: &[Row]) -> impl Iterator<Item = String> {
    rows.iter().filter_map(|row| match row {
        Row::Measured(_) => None,
        Row::NotMeasured { comparison, reason } => {
            Some(format!("Not measured: {comparison}: {reason}"))
        }
    })
}

fn unmeasured_row(comparison: &Comparison) -> [String; 7] {
    [
        comparison.workload.to_owned(),
        comparison.peer_name(),
        comparison.measure.unit().to_owned(),
        String::new(),
        String::new(),
        "not measured".to_owned(),
        target(comparison),
    ]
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

pub fn figure(value: f64) -> String {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalogue;

    #[test]
    fn a_row_that_was_not_measured_says_so_and_why() {
        let comparison = &catalogue::comparisons()[0];
        let rows = [Row::NotMeasured { comparison, reason: "cannot run mvn".to_owned() }];
        assert!(table(&rows).to_string().contains("| not measured |"));
        assert!(notes(&rows).next().unwrap().ends_with(": cannot run mvn"));
        assert_eq!(json(&rows[0])["not_measured"], "cannot run mvn");
    }
}
