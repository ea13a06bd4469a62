use std::collections::BTreeSet;
use std::fmt;
use std::sync::atomic::Ordering;

use super::run::{Probe, Run};
use crate::component::Board;
use crate::metrics::Metrics;
use crate::topology::Invalid;

/// How a run ended. Its `Display` is a summary that names whatever was not handled.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// The topology's name.
    pub topology: String,
    /// The final metrics, with the counts of what was set aside, replayed and restarted.
    pub metrics: Metrics,
    /// Whether the run was drained before its input ended.
    pub drained: bool,
    /// Whether it has a state folder, from which the next run goes on.
    pub is_saved: bool,
    /// Whether an earlier run with that folder had finished the job, so that this one did nothing.
    pub had_finished: bool,
    /// Whether it was killed, or halted by a failure.
    pub killed: bool,
    /// Tuples that were emitted and never executed.
    pub abandoned: u64,
    /// The first hundred records that were set aside with no bolt to read them, in words.
    pub unread: Vec<String>,
    abandoned_at: BTreeSet<String>,
    accepts_replays: bool,
    /// The rollbacks, if anything had gone out before them.
    pub(crate) repeats: u64,
}

impl Report {
    const RECORDS_SHOWN: usize = 5;

    pub(super) fn conclude(run: &Run) -> Result<Self, RunError> {
        let place = |(probe, _): (&Probe, u64)| match probe.context.component() {
            id if probe.is_outlet => format!("the outlet `{id}`, which was dropped or never taken"),
            id => format!("`{id}`"),
        };
        let board = run.directory.board.as_deref();
        let may_repeat = |board: &&Board| board.may_repeat.load(Ordering::Relaxed);
        let report = Self {
            is_saved: board.is_some_and(|board| board.is_durable),
            had_finished: board.is_some_and(|board| board.is_sealed),
            repeats: board.filter(may_repeat).map_or(0, Board::rollbacks),
            topology: run.directory.name.clone(),
            metrics: run.metrics(),
            drained: run.was_cut_short(),
            killed: run.is_halted(),
            abandoned: run.abandoned().map(|(_, tuples)| tuples).sum(),
            abandoned_at: run.abandoned().map(place).collect(),
            unread: run.directory.unread(),
            accepts_replays: run.accepts_replays,
        };
        match run.failure.lock().take() {
            Some(cause) => Err(RunError::Failed { cause, report: Box::new(report) }),
            None if report.blemishes().is_empty() => Ok(report),
            None => Err(RunError::Incomplete(Box::new(report))),
        }
    }

    /// Each reason why the run is not a plain success.
    fn blemishes(&self) -> Vec<String> {
        let total = self.metrics.total();
        let failed = if self.accepts_replays { 0 } else { total.failed };
        let counted = [
            (total.unread, "record(s) set aside that no bolt reads from `DEAD_LETTERS`".to_owned()),
            (
                failed,
                format!(
                    "failure(s) of a root{}",
                    if total.replayed > 0 { ", so there may be duplicates" } else { "" }
                ),
            ),
            (
                if self.accepts_replays { 0 } else { self.repeats },
                "rollback(s), so an outlet or a pipe may have had duplicates".to_owned(),
            ),
            (total.restarts, "task restart(s), with loss of state".to_owned()),
            (
                self.abandoned,
                format!(
                    "tuple(s) abandoned at {}",
                    Vec::from_iter(self.abandoned_at.clone()).join(", ")
                ),
            ),
        ];
        let counted = counted
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"));
        self.killed.then(|| "it was killed".to_owned()).into_iter().chain(counted).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (total, elapsed) = (self.metrics.total(), self.metrics.elapsed);
        write!(
            f,
            "topology `{}` executed {} tuple(s) in {elapsed:.1?}",
            self.topology, total.executed
        )?;
        let notes = [
            (total.acked, "acked"),
            (total.replayed, "replayed"),
            (total.set_aside - total.late.min(total.set_aside), "set aside"),
            (total.late, "late"),
            (total.strays, "ahead of the clock by more than `max_ahead`"),
            (self.metrics.epochs.map_or(0, |epochs| epochs.rollbacks), "rollback(s)"),
            (total.dropped, "dropped"),
            (total.conflated, "conflated"),
        ];
        notes
            .iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, what)| write!(f, ", {count} {what}"))?;
        if self.drained && self.is_saved {
            f.write_str("; it was drained, and its next run goes on from there")?;
        } else if self.drained {
            f.write_str(
                "; it was drained before its input ended, so its last results are partial",
            )?;
        }
        let blemishes = self.blemishes();
        if !blemishes.is_empty() {
            write!(f, ", but: {}", blemishes.join("; "))?;
        }
        self.unread
            .iter()
            .take(Self::RECORDS_SHOWN)
            .try_for_each(|record| write!(f, "\n  {record}"))
    }
}

/// Why a run is not a plain success.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The topology has faults, and nothing ran.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// A component could not open, or a core could not be had, and nothing ran.
    #[error("{0:#}")]
    Start(anyhow::Error),
    /// An error halted the run.
    #[error("{cause:#}")]
    Failed {
        /// The first error.
        cause: anyhow::Error,
        /// How far the run had got.
        report: Box<Report>,
    },
    /// The run ended, but a record was set aside unread, a root failed, a task restarted, a tuple
    /// was abandoned, or it was killed.
    #[error("{0}")]
    Incomplete(Box<Report>),
}

impl RunError {
    /// The report, if anything ran.
    pub fn report(&self) -> Option<&Report> {
        match self {
            Self::Failed { report, .. } | Self::Incomplete(report) => Some(report),
            Self::Invalid(_) | Self::Start(_) => None,
        }
    }

    /// Accepts an incomplete run, as in `topology.run().or_else(RunError::allow_incomplete)?`.
    ///
    /// # Errors
    /// Any other error, as it is.
    pub fn allow_incomplete(self) -> Result<Report, Self> {
        match self {
            Self::Incomplete(report) => Ok(*report),
            other => Err(other),
        }
    }
}

/// As `Display`, so that `unwrap` and a `main` that returns it say what happened.
impl fmt::Debug for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
