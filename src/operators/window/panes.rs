//! Windows whose length and slide are durations. Tuples may come in any order.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::contents::{Contents, Group, Slab, Slot};
use super::grid::{Grid, narrow};
use super::heirs::Heir;
use super::slider::Slider;
use super::windower::Timing;
use crate::operators::reorder::Arrival;
use crate::{Emitter, Key, KeyMap, Timestamp, ValueRef};

#[derive(Clone, Copy)]
pub(super) struct Rule {
    pub(super) grid: Grid,
    /// Whether each pane fires by itself, as in pre-aggregation.
    pub(super) fires_panes: bool,
}

/// Beyond this many, a pane's groups do not fit in the cache.
const MANY_GROUPS: usize = 16_384;

/// One pane's groups.
#[derive(Default, Serialize, Deserialize)]
struct Groups {
    by_key: KeyMap<Group>,
    /// That of a window with no key.
    only: Option<Group>,
}

impl Groups {
    fn drain(&mut self, mut take: impl FnMut(ValueRef<'_>, Group)) {
        let groups = self.by_key.iter().map(|(key, &group)| (key, group));
        let groups = groups.chain(self.only.take().map(|group| (ValueRef::Null, group)));
        if self.by_key.len() < MANY_GROUPS {
            groups.for_each(|(key, group)| take(key, group));
        } else {
            // Their contents are then read, and the slots used again, in the order of memory.
            let mut groups: Vec<_> = groups.collect();
            groups.sort_unstable_by_key(|(_, group)| group.slot);
            groups.into_iter().for_each(|(key, group)| take(key, group));
        }
        self.by_key.trim();
        self.by_key.clear();
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Panes {
    /// By start. Only panes with tuples exist, so a gap in time costs nothing.
    open: BTreeMap<i64, Slot>,
    groups: Slab<Groups>,
    /// The pane of the last tuple.
    #[serde(skip)]
    last: (Range<i64>, Slot),
    /// The end of the last window that time has passed.
    passed: Option<i128>,
    sliders: KeyMap<Slider>,
    /// While there are sliders, the end of their next window.
    next_end: i128,
}

impl Panes {
    #[inline(always)]
    pub(super) fn is_in_last_pane(&self, time: i64) -> bool {
        self.last.0.contains(&time)
    }

    /// Makes the pane of `time` the last one, and says whether any window covers it. If one of
    /// them has fired, the error is its end.
    #[inline]
    pub(super) fn find_pane(&mut self, time: i64, grid: Grid) -> Result<bool, Timestamp> {
        if self.is_in_last_pane(time) {
            return Ok(true);
        }
        let (pane, is_covered) = grid.pane(time.into());
        if !is_covered {
            return Ok(false);
        }
        if self.passed.is_some_and(|passed| pane.start < passed) {
            return Err(Timestamp::from_nanos(narrow(grid.end_after(time.into()))));
        }
        let slot = *self.open.entry(narrow(pane.start)).or_insert_with(|| self.groups.open());
        self.last = (narrow(pane.start)..narrow(pane.end), slot);
        Ok(true)
    }

    /// Adds a tuple to the last pane.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        key: Option<Key<'_>>,
        arrival: Arrival<'_>,
        contents: &mut impl Contents,
    ) -> Result<()> {
        let groups = &mut self.groups[self.last.1];
        let group = match key {
            Some(key) => groups.by_key.entry_with(key, || Group::open(contents)),
            None => groups.only.get_or_insert_with(|| Group::open(contents)),
        };
        group.rows += contents.add(group.slot, arrival)?;
        Ok(())
    }

    pub(super) fn adopt(&mut self, mut old: Self, heir: &mut Heir<'_, impl Contents>) {
        for (start, slot) in old.open {
            let old = old.groups.close(slot);
            let groups = *self.open.entry(start).or_insert_with(|| self.groups.open());
            let Groups { by_key, only } = &mut self.groups[groups];
            for (key, &group) in old.by_key.iter() {
                if heir.owns(key) {
                    let own = by_key.entry_with(key.into(), || heir.empty_group());
                    heir.merge(group, own);
                }
            }
            if let Some(group) = old.only.filter(|_| heir.owns(ValueRef::Null)) {
                let own = only.get_or_insert_with(|| heir.empty_group());
                heir.merge(group, own);
            }
        }
        for (key, slider) in old.sliders.iter() {
            match self.sliders.get_mut(key.into()) {
                _ if !heir.owns(key) => continue,
                Some(own) => own.join(slider, heir),
                None => _ = self.sliders.insert(key.into(), Slider::adopted(slider, heir)),
            }
            self.next_end = old.next_end;
        }
        self.passed = self.passed.into_iter().chain(old.passed).min();
    }

    /// The end of the next window that has something to fire.
    pub(super) fn due(&self, grid: Grid) -> Option<i128> {
        match self.sliders.is_empty() {
            true => self.open.first_key_value().map(|(&start, _)| grid.end_after(start.into())),
            false => Some(self.next_end),
        }
    }

    /// Fires the windows that end at or before `time`.
    pub(super) fn advance<C: Contents>(
        &mut self,
        time: i128,
        rule: Rule,
        timing: Timing,
        contents: &mut C,
        out: &mut Emitter,
    ) {
        let grid = rule.grid;
        let passed = Some(grid.end_at_or_before(time));
        if passed <= self.passed {
            return;
        }
        (self.passed, self.last) = (passed, Default::default());
        let needs_no_sliders = rule.fires_panes || grid.is_disjoint() && !C::SEES_EXPIRED;
        while let Some(end) = self.due(grid).filter(|&end| end <= time) {
            let bounds = timing.bounds(Some(end - grid.length), end);
            while let Some(pane) =
                self.open.first_entry().filter(|pane| i128::from(*pane.key()) < end)
            {
                let (start, slot) = pane.remove_entry();
                let groups = self.groups.close(slot);
                let bounds = if rule.fires_panes {
                    timing.bounds(None, i128::from(start) + 1)
                } else {
                    bounds
                };
                groups.drain(|key, group| {
                    if needs_no_sliders || group.rows == 0 {
                        group.fire(bounds, key, contents, out);
                    } else {
                        self.sliders
                            .entry_with(key.into(), || Slider::new(contents))
                            .push(start, group, contents);
                    }
                });
            }
            self.sliders.retain(|key, slider| {
                slider.evict(end - grid.length, contents, out);
                slider.fire(bounds, key, contents, out);
                if slider.rows == 0 {
                    slider.close(contents, out);
                }
                slider.rows > 0
            });
            self.sliders.trim();
            self.next_end = end + grid.slide;
        }
    }
}
