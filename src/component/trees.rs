//! A spout task's table of open tuple trees. It gives each root exactly one outcome.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::time::Duration;

use super::ledger::Report;
use super::marks::{Mark, Marks};
use super::replay::{Copies, Kept};
use super::{Context, Target};
use crate::clock::Backoff;
use crate::tuple::{Heap, Lineage, Packed, Timestamp};

/// A spout task is not asked for more while the copies of its pending tuples take this much.
const MOST_PENDING_BYTES: usize = 64 << 20;

/// The settings of tracking.
#[derive(Clone, Copy)]
pub(crate) struct Tracking {
    pub(crate) enabled: bool,
    pub(crate) max_pending: usize,
    pub(crate) replays: Backoff,
}

/// A call that the spout is owed.
pub(crate) enum Outcome {
    Ack(u64),
    Fail(u64),
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Free,
    /// Some of its tuples are on their way.
    Active,
    /// Only anchors keep it open.
    Held,
    /// It has had its outcome. The slot is kept until no report on it can come.
    Failed,
    AwaitingReplay,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Tree {
    sum: u64,
    anchors: u32,
    /// Those of the anchors that hold the watermark back.
    time_anchors: u32,
    /// Kept until its tuples have all reached the bolts that wait for event time.
    mark: Mark,
    state: State,
    /// The `age` at which it was last emitted.
    born: u32,
    replays: u32,
    id: Option<u64>,
    pub(super) kept: Option<Kept>,
    /// If its latency is sampled: when it was emitted, and how many roots it stands for.
    sample: Option<(Timestamp, std::num::NonZeroU32)>,
}

pub(crate) struct Trees {
    pub(super) slots: Vec<Tree>,
    free: Vec<u32>,
    pub(super) copies: Copies,
    pub(super) tracking: Tracking,
    /// Roots that are active or await a replay. `max_pending` bounds these.
    pending: usize,
    pending_bytes: usize,
    held: usize,
    /// By time, then in the order of failure.
    replays: BinaryHeap<Reverse<(Timestamp, u64, u32)>>,
    /// Roots that will not be replayed again, and why they failed.
    pub(crate) given_up: VecDeque<(Kept, String, Option<u64>)>,
    pub(crate) outcomes: VecDeque<Outcome>,
    pub(super) marks: Marks,
    /// Under event time, the ids that have failed and that the spout may replay.
    pub(super) failed_ids: Vec<(u64, Mark)>,
    /// A coarse clock for timeouts, which the task advances.
    pub(crate) age: u32,
    /// The longest that a bolt has asked the spout to wait for an anchor, since this was taken.
    pub(crate) patience: Duration,
    /// The anchors that a bolt may release with no more input. Only those are worth waiting for.
    pub(crate) patient_anchors: usize,
    pub(crate) sample_next: bool,
    unsampled: u32,
    /// Whether the end has been signalled, after which nothing can be emitted.
    pub(crate) closed: bool,
    context: Context,
}

impl Trees {
    pub(crate) fn new(context: Context, tracking: Tracking) -> Self {
        Self {
            slots: Vec::new(),
            free: Vec::new(),
            copies: Copies::new(),
            tracking,
            pending: 0,
            pending_bytes: 0,
            held: 0,
            replays: BinaryHeap::new(),
            given_up: VecDeque::new(),
            outcomes: VecDeque::new(),
            marks: Marks::new(),
            failed_ids: Vec::new(),
            age: 0,
            patience: Duration::ZERO,
            patient_anchors: 0,
            sample_next: false,
            unsampled: 0,
            closed: false,
            context,
        }
    }

    #[inline]
    pub(crate) fn pending(&self) -> usize {
        self.pending
    }

    #[inline]
    pub(crate) fn held(&self) -> usize {
        self.held
    }

    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.pending >= self.tracking.max_pending || self.pending_bytes >= MOST_PENDING_BYTES
    }

    /// Whether any report can still come.
    #[inline]
    pub(crate) fn expects_reports(&self) -> bool {
        self.free.len() < self.slots.len()
    }

    /// The slot that the next tree will have.
    #[cfg(feature = "cli")]
    pub(crate) fn next_slot(&self) -> u32 {
        self.free.last().copied().unwrap_or(self.slots.len() as u32)
    }

    /// Counts the latency of the tree in `slot` from `due` and not from its emit, or not at all.
    #[cfg(feature = "cli")]
    pub(crate) fn time_from(&mut self, slot: u32, due: Option<Timestamp>) {
        if let Some(tree) = self.slots.get_mut(slot as usize) {
            tree.sample = due.map(|due| (due, std::num::NonZeroU32::MIN));
        }
    }

    /// Opens a tree with nothing in it yet.
    #[inline]
    pub(super) fn plant(&mut self, id: Option<u64>) -> u32 {
        self.unsampled = self.unsampled.saturating_add(1);
        let sample = if self.sample_next { self.take_sample() } else { None };
        self.pending += 1;
        self.occupy(Tree { state: State::Active, born: self.age, id, sample, ..Tree::default() })
    }

    /// Keeps a copy of the tuple of a tree that was just planted.
    #[inline]
    pub(super) fn keep(&mut self, slot: u32, row: Packed<'_>, target: Target, lineage: &Lineage) {
        let kept = self.copies.keep(row, target, lineage);
        self.pending_bytes += kept.bytes as usize;
        self.slots[slot as usize].kept = Some(kept);
    }

    /// Holds the watermark back for a tree that was just planted, so that a replay is not late.
    #[inline]
    pub(super) fn hold_time(&mut self, slot: u32) {
        self.slots[slot as usize].mark = self.marks.take();
    }

    /// Changes a tree's state, and the counts with it.
    #[inline(always)]
    fn set_state(&mut self, slot: u32, state: State) {
        let tree = &mut self.slots[slot as usize];
        let bytes = tree.kept.map_or(0, |kept| kept.bytes as usize);
        match std::mem::replace(&mut tree.state, state) {
            State::Active | State::AwaitingReplay => {
                (self.pending, self.pending_bytes) = (self.pending - 1, self.pending_bytes - bytes)
            }
            State::Held => self.held -= 1,
            State::Free | State::Failed => {}
        }
        match state {
            State::Active | State::AwaitingReplay => {
                tree.born = self.age;
                (self.pending, self.pending_bytes) = (self.pending + 1, self.pending_bytes + bytes);
            }
            State::Held => self.held += 1,
            State::Free => self.free.push(slot),
            State::Failed => {}
        }
    }

    #[cold]
    fn take_sample(&mut self) -> Option<(Timestamp, std::num::NonZeroU32)> {
        self.sample_next = false;
        Some((self.context.now(), std::mem::take(&mut self.unsampled).try_into().ok()?))
    }

    #[inline]
    fn occupy(&mut self, tree: Tree) -> u32 {
        let slot = self.free.pop().unwrap_or_else(|| {
            self.slots.push(Tree::default());
            self.slots.len() as u32 - 1
        });
        self.slots[slot as usize] = tree;
        slot
    }

    /// Applies a segment of reports.
    pub(crate) fn apply(&mut self, words: &[u64], heap: &Heap) {
        for &[first, second] in words.as_chunks().0 {
            match Report::parse(first) {
                (Report::Settle, slot) => self.settle(slot, second),
                (report @ (Report::Hold | Report::HoldTime), slot) => {
                    let tree = &mut self.slots[slot as usize];
                    tree.anchors += 1;
                    tree.time_anchors += u32::from(matches!(report, Report::HoldTime));
                    self.patient_anchors += usize::from(second > 0);
                    self.patience = self.patience.max(Duration::from_nanos(second));
                }
                (Report::Release, slot) => {
                    let tree = &mut self.slots[slot as usize];
                    tree.anchors -= 1;
                    tree.time_anchors -= second as u32 & 1;
                    self.patient_anchors -= second as usize >> 1;
                    self.review(slot);
                }
                (Report::Fail, slot) => {
                    self.fail(slot, &heap.shared_values()[second as usize].to_string())
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn settle(&mut self, slot: u32, change: u64) {
        let tree = &mut self.slots[slot as usize];
        tree.sum = tree.sum.wrapping_add(change);
        if tree.sum == 0 || tree.state == State::Held {
            self.review(slot);
        }
    }

    #[inline]
    fn review(&mut self, slot: u32) {
        let tree = &mut self.slots[slot as usize];
        if tree.mark != Mark::NONE && tree.sum == 0 && tree.time_anchors == 0 {
            self.marks.release(std::mem::take(&mut tree.mark));
        }
        match (tree.sum, tree.anchors, tree.state) {
            (0, 0, State::Failed) => self.set_state(slot, State::Free),
            (0, 0, _) => self.complete(slot),
            (0, _, State::Active) => self.set_state(slot, State::Held),
            (1.., _, State::Held) => self.set_state(slot, State::Active),
            _ => {}
        }
    }

    #[inline]
    fn complete(&mut self, slot: u32) {
        self.set_state(slot, State::Free);
        let tree = &self.slots[slot as usize];
        self.context.meters.acked.add(1);
        if let Some(id) = tree.id {
            self.outcomes.push_back(Outcome::Ack(id));
        }
        if let Some(kept) = tree.kept {
            self.copies.discard(kept);
        }
        if let Some((emitted, roots)) = tree.sample {
            self.context
                .meters
                .complete
                .record(self.context.now().since(emitted), roots.get().into());
        }
    }

    /// Gives a root its failure, unless it has had an outcome.
    #[cold]
    pub(super) fn fail(&mut self, slot: u32, cause: &str) {
        let tree = self.slots[slot as usize];
        if !matches!(tree.state, State::Active | State::Held) {
            return;
        }
        self.set_state(slot, State::Failed);
        self.context.meters.failed.add(1);
        tracing::debug!("a tuple of {} failed: {cause}", self.context);
        let (mut mark, delay) = (
            std::mem::take(&mut self.slots[slot as usize].mark),
            self.tracking.replays.delay(tree.replays),
        );
        if let Some(time) =
            tree.kept.and_then(|kept| kept.time.get()).filter(|_| mark == Mark::NONE)
        {
            if !self.marks.would_cover(time) {
                return self.give_up(
                    Tree { mark, ..tree },
                    &format!("{cause}, and its event time had passed"),
                );
            }
            mark = self.marks.take();
        }
        let tree = Tree { mark, ..tree };
        match delay.filter(|_| tree.kept.is_some() && !self.closed) {
            Some(delay) => {
                let replays = tree.replays + 1;
                let slot = self.occupy(Tree {
                    sum: 0,
                    anchors: 0,
                    time_anchors: 0,
                    state: State::Free,
                    replays,
                    ..tree
                });
                self.set_state(slot, State::AwaitingReplay);
                self.replays.push(Reverse((
                    self.context.now() + delay,
                    self.context.meters.failed.get(),
                    slot,
                )));
            }
            None => self.give_up(tree, cause),
        }
    }

    fn give_up(&mut self, tree: Tree, cause: &str) {
        // A broker's message gets its outcome from its dead letter.
        let is_passed_on = self.context.is_behind_broker() && tree.kept.is_some() && !self.closed;
        self.outcomes.extend(tree.id.filter(|_| !is_passed_on).map(Outcome::Fail));
        match tree.id.filter(|_| tree.kept.is_none() && self.context.has_event_time()) {
            Some(id) => self.failed_ids.push((id, tree.mark)),
            None => self.marks.release(tree.mark),
        }
        if let Some(kept) = tree.kept {
            let cause = format!("gave up after {} replay(s); {cause}", tree.replays);
            self.given_up.push_back((kept, cause, tree.id.filter(|_| is_passed_on)));
        }
    }

    /// Fails the active roots that were emitted at least `ages` ago.
    pub(crate) fn time_out(&mut self, ages: u32, cause: &str) {
        for slot in 0..self.slots.len() {
            let tree = &self.slots[slot];
            if tree.state == State::Active && self.age.wrapping_sub(tree.born) >= ages {
                self.context.meters.timed_out.add(1);
                self.fail(slot as u32, cause);
            }
        }
    }

    /// Fails every root that has no outcome, with no more replays.
    pub(crate) fn fail_all(&mut self, cause: &str) {
        self.closed = true;
        self.outcomes
            .extend(self.given_up.iter_mut().filter_map(|(.., id)| id.take().map(Outcome::Fail)));
        while let Some(Reverse((_, _, slot))) = self.replays.pop() {
            self.set_state(slot, State::Free);
            self.give_up(self.slots[slot as usize], cause);
        }
        (0..self.slots.len() as u32).for_each(|slot| self.fail(slot, cause));
    }

    #[inline]
    pub(crate) fn next_replay(&self) -> Option<Timestamp> {
        self.replays.peek().map(|next| next.0.0)
    }

    /// Reopens the tree of a replay that is due.
    pub(super) fn take_replay(&mut self, now: Timestamp) -> Option<u32> {
        self.next_replay().filter(|&due| due <= now)?;
        let Reverse((_, _, slot)) = self.replays.pop()?;
        self.set_state(slot, State::Active);
        self.context.meters.replayed.add(1);
        Some(slot)
    }
}
