//! A run in words.

use std::path::Path;

use indicatif::HumanCount;

use crate::{Metrics, Report};

pub(super) struct Summary<'a> {
    pub(super) is_supervised: bool,
    pub(super) spouts: Vec<String>,
    /// What `--set-aside` keeps, and where.
    pub(super) keeper: Option<(Vec<Kept>, &'a Path)>,
}

/// A component whose dead letters are kept.
pub(super) struct Kept {
    pub(super) id: String,
    pub(super) with_late: bool,
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

impl Summary<'_> {
    /// The records that were set aside, and that none of the topology's own bolts read.
    pub(super) fn unhandled(&self, metrics: &Metrics) -> u64 {
        let kept = self.keeper.iter().flat_map(|(kept, _)| kept).map(|kept| {
            let counts = metrics.counts(&kept.id);
            counts.set_aside - if kept.with_late { 0 } else { counts.late }
        });
        metrics.total().unread + kept.sum::<u64>()
    }

    pub(super) fn progress(&self, metrics: &Metrics) -> String {
        let total = metrics.total();
        let tasks = self.spouts.iter().flat_map(|spout| metrics.tasks_of(spout));
        let read: u64 = tasks
            .map(|task| {
                let own = task.outputs.iter().filter(|out| {
                    ![crate::DEAD_LETTERS, crate::LATE].contains(&out.stream.as_str())
                });
                let emitted: u64 = own.map(|out| out.emitted).sum();
                emitted.saturating_sub(task.counts.replayed) + task.counts.set_aside
            })
            .sum();
        let seconds = metrics.elapsed.as_secs_f64();
        let mut line = format!("read {} in {seconds:.2} s", counted(read, "record"));
        if seconds >= 0.5 {
            line += &format!(" ({} a second)", HumanCount((read as f64 / seconds).round() as u64));
        }
        let notes = [
            (total.set_aside.saturating_sub(total.late), "set aside"),
            (total.late, "late"),
            (total.strays, "ahead of the clock by more than `max_ahead`"),
            (total.replayed, "replayed"),
            (metrics.epochs.map_or(0, |epochs| epochs.rollbacks), "rolled back"),
            (total.dropped, "dropped"),
            (total.conflated, "conflated"),
        ];
        for (count, what) in notes.into_iter().filter(|(count, _)| *count > 0) {
            line += &format!(", {} {what}", HumanCount(count));
        }
        line
    }

    pub(super) fn closing(&self, report: &Report) -> String {
        let (total, unhandled) = (report.metrics.total(), self.unhandled(&report.metrics));
        let left_out = counted(unhandled, "record");
        let left_out = match &self.keeper {
            Some((_, file)) => {
                format!("The results leave out {left_out}, kept in {}.", file.display())
            }
            None => format!(
                "The results leave out {left_out}. `--set-aside FILE` keeps each, with its cause."
            ),
        };
        let sequel = match self.is_supervised {
            true => "Its next worker goes on from here.",
            false => "Run it again to go on.",
        };
        let remarks = [
            (
                report.had_finished,
                "This job had finished. To run it afresh, remove its state folder.".to_owned(),
            ),
            (
                report.drained && report.is_saved,
                format!("It was stopped before its input ended. {sequel}"),
            ),
            (
                report.repeats > 0,
                format!("{} may have printed results twice.", counted(report.repeats, "rollback")),
            ),
            (
                report.drained && !report.is_saved,
                "It was stopped before its input ended, so its last results are partial."
                    .to_owned(),
            ),
            (unhandled > 0, left_out),
            (
                total.failed > 0,
                format!(
                    "{} of a tuple may have caused duplicates.",
                    counted(total.failed, "failure")
                ),
            ),
            (
                total.restarts > 0,
                format!("{} of a task lost its state.", counted(total.restarts, "restart")),
            ),
            (report.abandoned > 0, format!("It abandoned {}.", counted(report.abandoned, "tuple"))),
        ];
        let remarks = remarks.into_iter().filter(|(holds, _)| *holds);
        let first = format!("{}: {}", report.topology, self.progress(&report.metrics));
        remarks.fold(first, |text, (_, remark)| text + "\n" + &remark)
    }
}
