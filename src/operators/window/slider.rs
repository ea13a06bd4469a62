//! The panes in one key's sliding window.
//!
//! Nothing is rescanned. An aggregate that can be taken back keeps one running total. Any other
//! uses two stacks: each pane of the front holds the summary of itself and the rest of the front,
//! and the total is that of the panes behind. When the front runs out, those are flipped into it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::contents::{Bounds, Contents, Extent, Firing, Group, Slot};
use super::heirs::Heir;
use crate::{Emitter, ValueRef};

#[derive(Serialize, Deserialize)]
pub(super) struct Slider {
    /// Oldest first, each with the time or position at which it begins.
    panes: VecDeque<(i64, Group)>,
    /// Those that have left, and wait to be shown at the next firing.
    pub(super) expired: Vec<Slot>,
    /// How many of the oldest are the front.
    front: usize,
    /// How many of the newest have been in no firing.
    pub(super) fresh: usize,
    pub(super) total: Slot,
    pub(super) rows: u64,
}

impl Slider {
    pub(super) fn new(contents: &mut impl Contents) -> Self {
        Self {
            panes: VecDeque::new(),
            expired: Vec::new(),
            front: 0,
            fresh: 0,
            total: contents.open(),
            rows: 0,
        }
    }

    /// A copy of `old`, with slots of this task.
    pub(super) fn adopted(old: &Self, heir: &mut Heir<'_, impl Contents>) -> Self {
        Self {
            panes: old.panes.iter().map(|&(start, group)| (start, heir.group(group))).collect(),
            expired: old.expired.iter().map(|&slot| heir.slot(slot)).collect(),
            total: heir.slot(old.total),
            ..*old
        }
    }

    /// Adds the panes of `old`. Only a join has one slider in several tasks, and it keeps no totals.
    pub(super) fn join(&mut self, old: &Self, heir: &mut Heir<'_, impl Contents>) {
        for &(start, group) in &old.panes {
            match self.panes.binary_search_by_key(&start, |pane| pane.0) {
                Ok(place) => heir.merge(group, &mut self.panes[place].1),
                Err(place) => self.panes.insert(place, (start, heir.group(group))),
            }
        }
        self.rows += old.rows;
    }

    pub(super) fn len(&self) -> usize {
        self.panes.len()
    }

    pub(super) fn slot(&self, place: usize) -> Slot {
        self.panes[place].1.slot
    }

    /// The pane that holds the summary of the front.
    pub(super) fn head(&self) -> Option<Slot> {
        (self.front > 0).then(|| self.slot(0))
    }

    #[inline]
    pub(super) fn push(&mut self, start: i64, group: Group, contents: &mut impl Contents) {
        contents.enter(self.total, group.slot);
        self.panes.push_back((start, group));
        (self.fresh, self.rows) = (self.fresh + 1, self.rows + group.rows);
    }

    /// Takes out the panes that begin before `start`.
    #[inline]
    pub(super) fn evict<C: Contents>(&mut self, start: i128, contents: &mut C, out: &mut Emitter) {
        while let Some(&(_, group)) = self.panes.front().filter(|pane| i128::from(pane.0) < start) {
            if self.front == 0 {
                contents.flip(self.total, self.panes.iter().rev().map(|pane| pane.1.slot));
                self.front = self.len();
            }
            contents.leave(self.total, group.slot);
            if C::SEES_EXPIRED && self.fresh < self.len() {
                self.expired.push(group.slot);
            } else {
                contents.close(group.slot, out);
            }
            self.panes.pop_front();
            (self.front, self.fresh) = (self.front - 1, self.fresh.min(self.len()));
            self.rows -= group.rows;
        }
    }

    #[inline]
    pub(super) fn fire(
        &mut self,
        bounds: Bounds,
        key: ValueRef<'_>,
        contents: &mut impl Contents,
        out: &mut Emitter,
    ) {
        if self.len() + self.expired.len() > 0 {
            contents.fire(&Firing { bounds, key, extent: Extent::Sliding(self) }, out);
        }
        self.expired.drain(..).for_each(|slot| contents.close(slot, out));
        self.fresh = 0;
    }

    pub(super) fn close(&mut self, contents: &mut impl Contents, out: &mut Emitter) {
        self.panes.drain(..).for_each(|(_, group)| contents.close(group.slot, out));
        self.expired.drain(..).chain([self.total]).for_each(|slot| contents.close(slot, out));
    }
}
