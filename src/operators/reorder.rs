//! Puts tuples in the order of event time, whatever order they come in.
//!
//! What comes between two watermarks is sorted as one run, which is quick since each ring's tuples
//! are nearly in order. Runs are then merged through a heap.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::kept::{Kept, break_tie};
use super::keys::Keys;
use crate::tuple::{Origin, Schema, Timestamp, Tuple};
use crate::{Anchor, DEAD_LETTERS, Emitter, LATE, Saved};

const MOST_SPARE_RUNS: usize = 16;

/// A tuple whose turn has come, or that needs none.
pub(super) struct Arrival<'a> {
    pub(super) tuple: Tuple<'a>,
    pub(super) input: usize,
    pub(super) time: Timestamp,
    /// To be taken. It is lent, so that an arrival has nothing to drop and stays in registers.
    pub(super) anchor: &'a mut Option<Anchor>,
}

/// Fails unless every input has event time. `otherwise` is the user's other way out, if any.
pub(super) fn need_event_time(inputs: &[&Schema], otherwise: &str) -> Result<()> {
    match inputs.iter().find(|input| !input.has_event_time()) {
        Some(side) if [LATE, DEAD_LETTERS].contains(&side.stream()) => {
            bail!("{side} has no event time, since what is set aside comes in no order{otherwise}")
        }
        Some(untimed) => {
            bail!("{untimed} has no event time; declare `event_time` on its spout{otherwise}")
        }
        None => Ok(()),
    }
}

#[inline(always)]
pub(super) fn time_of(tuple: Tuple<'_>) -> Result<Timestamp> {
    tuple.time().ok_or_else(no_time)
}

/// Sets the tuple in hand aside if it is behind the watermark, and says whether it was.
#[inline(always)]
pub(super) fn is_late(
    tuple: Tuple<'_>,
    time: Timestamp,
    watermark: Timestamp,
    out: &mut Emitter,
) -> bool {
    if time < watermark {
        out.set_aside_late(
            format_args!("{time} is before the watermark, {watermark}"),
            tuple.spill(),
        );
    }
    time < watermark
}

#[cold]
fn no_time() -> anyhow::Error {
    anyhow!("it has no event time, since it was made from a tuple that had none")
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Entry {
    time: Timestamp,
    origin: Option<Origin>,
    rank: u32,
    row: u32,
}

impl Entry {
    #[inline(always)]
    fn order(&self, kept: &Kept, other: &Self, other_kept: &Kept) -> Ordering {
        let key = |entry: &Self| (entry.time, entry.rank, entry.origin);
        let tuple = |entry: &Self, kept| Kept::get(kept, entry.row as usize);
        key(self)
            .cmp(&key(other))
            .then_with(|| break_tie(tuple(self, kept), tuple(other, other_kept)))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Run {
    kept: Kept,
    entries: Vec<Entry>,
    next: usize,
}

impl Run {
    #[inline(always)]
    fn push(&mut self, entry: Entry, tuple: Tuple<'_>, input: usize, anchor: Option<Anchor>) {
        self.entries.push(Entry { row: self.entries.len() as u32, ..entry });
        self.kept.push(tuple, input, anchor);
    }
}

/// The run whose next tuple is the earliest is the greatest.
impl Ord for Run {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.entries[other.next].order(&other.kept, &self.entries[self.next], &self.kept)
    }
}

impl PartialOrd for Run {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Run {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Run {}

#[derive(Serialize, Deserialize)]
#[allow(clippy::vec_box)] // The heap moves its runs about, and a box is cheap to move.
pub(super) struct Reorder {
    unsorted: Box<Run>,
    earliest_unsorted: Timestamp,
    sorted: BinaryHeap<Box<Run>>,
    #[serde(skip)]
    spare: Vec<Box<Run>>,
    watermark: Timestamp,
}

impl Default for Reorder {
    fn default() -> Self {
        let (unsorted, sorted, spare) = Default::default();
        Self {
            unsorted,
            earliest_unsorted: Timestamp::MAX,
            sorted,
            spare,
            watermark: Timestamp::MIN,
        }
    }
}

impl Reorder {
    /// Keeps the tuple in hand, or sets it aside if it is late. Among equal times, a lower `rank`
    /// comes first. Unless it `holds` the tuple, returning acks it.
    #[inline]
    pub(super) fn push(
        &mut self,
        tuple: Tuple<'_>,
        rank: u32,
        holds: bool,
        out: &mut Emitter,
    ) -> Result<()> {
        let time = time_of(tuple)?;
        if is_late(tuple, time, self.watermark, out) {
            return Ok(());
        }
        let anchor = if holds { out.hold_if_tracked() } else { None };
        self.unsorted.push(
            Entry { time, origin: tuple.origin(), rank, row: 0 },
            tuple,
            out.input(),
            anchor,
        );
        self.earliest_unsorted = self.earliest_unsorted.min(time);
        Ok(())
    }

    /// Takes this task's tuples from a task of another run.
    pub(super) fn adopt(&mut self, old: &Self, keys: &Keys, saved: &Saved<'_>) {
        self.watermark = self.watermark.max(old.watermark);
        for run in old.sorted.iter().chain([&old.unsorted]) {
            for &entry in &run.entries[run.next..] {
                let (tuple, input) = run.kept.get(entry.row as usize);
                if keys.with(tuple, input, |key| saved.owns(key)) {
                    self.unsorted.push(entry, tuple, input, None);
                    self.earliest_unsorted = self.earliest_unsorted.min(entry.time);
                }
            }
        }
    }

    /// Hands on, in order, each tuple that is older than `watermark`, and all at the greatest time.
    #[inline]
    pub(super) fn release(
        &mut self,
        watermark: Timestamp,
        out: &mut Emitter,
        mut take: impl FnMut(Arrival<'_>, &mut Emitter),
    ) {
        self.watermark = watermark;
        let is_due = |time| time < watermark || watermark == Timestamp::MAX;
        if is_due(self.earliest_unsorted) && !self.unsorted.entries.is_empty() {
            self.sort();
        }
        while let Some(mut first) = self.sorted.peek_mut() {
            let entry = first.entries[first.next];
            if !is_due(entry.time) {
                break;
            }
            let (tuple, input, mut anchor) = first.kept.take(entry.row as usize);
            take(Arrival { tuple, input, time: entry.time, anchor: &mut anchor }, out);
            let left = &first.entries[first.next + 1..];
            // A few tuples far ahead must not keep the memory of their whole run.
            if left
                .first()
                .is_some_and(|next| is_due(next.time) || left.len() * 8 > first.entries.len())
            {
                first.next += 1;
                continue;
            }
            let mut run = PeekMut::pop(first);
            for &entry in &run.entries[run.next + 1..] {
                let (tuple, input, anchor) = run.kept.take(entry.row as usize);
                self.unsorted.push(entry, tuple, input, anchor);
                self.earliest_unsorted = self.earliest_unsorted.min(entry.time);
            }
            if self.spare.len() < MOST_SPARE_RUNS {
                run.kept.release(out);
                run.entries.shrink_to(run.entries.len() * 4);
                run.entries.clear();
                run.next = 0;
                self.spare.push(run);
            }
        }
    }

    fn sort(&mut self) {
        let mut run = std::mem::replace(&mut self.unsorted, self.spare.pop().unwrap_or_default());
        let Run { kept, entries, .. } = &mut *run;
        entries.sort_by(|first, second| first.order(kept, second, kept));
        self.sorted.push(run);
        self.earliest_unsorted = Timestamp::MAX;
    }
}
