//! Windows whose length or slide is a count. Tuples must come in order.

use std::collections::VecDeque;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::contents::{Bounds, Contents, Group};
use super::grid::{Grid, narrow};
use super::heirs::Heir;
use super::slider::Slider;
use super::windower::Timing;
use crate::operators::reorder::Arrival;
use crate::{Emitter, Key, KeyMap, Timestamp, Value, ValueRef};

#[derive(Clone, Copy)]
pub(super) enum Rule {
    /// On a grid of positions.
    CountByCount(Grid),
    /// Only the slide and the offset of the grid count.
    CountByTime {
        length: u64,
        grid: Grid,
    },
    TimeByCount {
        length: i64,
        slide: u64,
    },
}

/// One key's tuples.
#[derive(Serialize, Deserialize)]
struct Run {
    slider: Slider,
    /// The pane that is being filled, after the position at which it begins.
    filling: Option<(i64, Group)>,
    seen: u64,
    /// Those since the last firing.
    unfired: u64,
    newest: i64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Counted {
    runs: KeyMap<Run>,
    /// For a slide by time: the keys with new tuples, and the end of their next window.
    waiting: Vec<Value>,
    next_end: i128,
    /// For a length of time: when the last tuple of each firing expires, and its key, in order.
    expiries: VecDeque<(i128, Value)>,
}

impl Counted {
    pub(super) fn add<C: Contents>(
        &mut self,
        key: Key<'_>,
        arrival: Arrival<'_>,
        rule: Rule,
        timing: Timing,
        contents: &mut C,
        out: &mut Emitter,
    ) -> Result<()> {
        let time = arrival.time.as_nanos();
        self.advance(i128::from(time - timing.shift), rule, timing, contents, out);
        let run = self.runs.entry_with(key, || Run {
            slider: Slider::new(contents),
            filling: None,
            seen: 0,
            unfired: 0,
            newest: time,
        });
        if let Err(refusal) = run.take(rule, arrival, contents, out) {
            if run.seen == 0 {
                run.slider.close(contents, out);
                self.runs.remove(key);
            }
            return Err(refusal);
        }
        let slide = match rule {
            Rule::CountByCount(grid) => grid.slide as u64,
            Rule::CountByTime { grid, .. } => {
                if self.waiting.is_empty() {
                    self.next_end = grid.end_after((time - timing.shift).into());
                }
                self.waiting.extend((run.unfired == 0).then(|| key.to_value()));
                u64::MAX
            }
            Rule::TimeByCount { slide, .. } => slide,
        };
        (run.seen, run.unfired, run.newest) = (run.seen + 1, run.unfired + 1, time);
        if run.unfired == slide {
            if let Rule::TimeByCount { length, .. } = rule {
                self.expiries.push_back((i128::from(time) + i128::from(length), key.to_value()));
            }
            let time = timing.is_event_time.then_some(Timestamp::from_nanos(time));
            key.with_value(|key| run.fire(rule, key, time, contents, out));
            if matches!(rule, Rule::CountByCount(grid) if grid.is_disjoint()) && !C::SEES_EXPIRED {
                run.slider.close(contents, out);
                self.runs.remove(key);
            }
        }
        Ok(())
    }

    pub(super) fn adopt(&mut self, old: Self, heir: &mut Heir<'_, impl Contents>) {
        for (key, run) in old.runs.iter() {
            if heir.owns(key) {
                let filling = run.filling.map(|(start, group)| (start, heir.group(group)));
                let slider = Slider::adopted(&run.slider, heir);
                self.runs.insert(key.into(), Run { slider, filling, ..*run });
            }
        }
        for key in old.waiting.into_iter().filter(|key| heir.owns(key.as_ref())) {
            self.waiting.push(key);
            self.next_end = old.next_end;
        }
        self.expiries.extend(old.expiries.into_iter().filter(|(_, key)| heir.owns(key.as_ref())));
        self.expiries.make_contiguous().sort_by_key(|expiry| expiry.0);
    }

    #[inline]
    pub(super) fn due(&self) -> Option<i128> {
        let expiry = self.expiries.front().map(|expiry| expiry.0);
        expiry.or((!self.waiting.is_empty()).then_some(self.next_end))
    }

    /// Does what is due by `time`, before which every tuple has been added.
    pub(super) fn advance<C: Contents>(
        &mut self,
        time: i128,
        rule: Rule,
        timing: Timing,
        contents: &mut C,
        out: &mut Emitter,
    ) {
        if self.due().is_none_or(|due| due > time) {
            return;
        }
        for key in self.waiting.drain(..) {
            let run = self.runs.get_mut((&key).into()).expect("a key with new tuples has a run");
            run.slider.fire(timing.bounds(None, self.next_end), key.as_ref(), contents, out);
            run.unfired = 0;
        }
        let Rule::TimeByCount { length, .. } = rule else { return };
        while let Some((end, key)) = self.expiries.pop_front_if(|expiry| expiry.0 <= time) {
            let start = end - i128::from(length);
            let is_spent = |run: &&mut Run| run.unfired == 0 && i128::from(run.newest) == start;
            if let Some(run) = self.runs.get_mut((&key).into()).filter(is_spent) {
                // Its window includes its end, as any that slides by a count does.
                let bounds = Timing { shift: 1, ..timing }.bounds(Some(start), end);
                run.slider.evict(start + 1, contents, out);
                run.slider.fire(bounds, key.as_ref(), contents, out);
                run.slider.close(contents, out);
                self.runs.remove((&key).into());
            }
        }
    }

    /// Fires the windows that still wait for more tuples, and lets go of everything.
    pub(super) fn finish(
        &mut self,
        rule: Rule,
        timing: Timing,
        contents: &mut impl Contents,
        out: &mut Emitter,
    ) {
        // Their own times have passed the watermark. The time of the end of input has not.
        let time = out.time().filter(|_| timing.is_event_time);
        self.runs.retain(|key, run| {
            if run.unfired > 0 {
                run.fire(
                    rule,
                    key,
                    time.map(|time| time.max(Timestamp::from_nanos(run.newest))),
                    contents,
                    out,
                );
            }
            run.slider.close(contents, out);
            false
        });
    }
}

impl Run {
    fn take(
        &mut self,
        rule: Rule,
        arrival: Arrival<'_>,
        contents: &mut impl Contents,
        out: &mut Emitter,
    ) -> Result<()> {
        // Unless both are counts, any tuple may be the first of a window, so each is a pane.
        let (place, length) = match rule {
            Rule::CountByCount(grid) => return self.fill(grid, arrival, contents, out),
            Rule::CountByTime { length, .. } => (self.seen as i64, i128::from(length)),
            Rule::TimeByCount { length, .. } => (arrival.time.as_nanos(), i128::from(length)),
        };
        self.slider.push(place, Group::of(arrival, contents, out)?, contents);
        self.slider.evict(i128::from(place) + 1 - length, contents, out);
        Ok(())
    }

    fn fill(
        &mut self,
        grid: Grid,
        arrival: Arrival<'_>,
        contents: &mut impl Contents,
        out: &mut Emitter,
    ) -> Result<()> {
        // Counted from the last firing: where a window begins, and where one ends.
        let (cut, slide) =
            (grid.slide as u64 - grid.length as u64 % grid.slide as u64, grid.slide as u64);
        match &mut self.filling {
            Some((_, group)) => group.rows += contents.add(group.slot, arrival)?,
            None if grid.length < grid.slide && self.unfired < cut => {
                arrival.anchor.take().into_iter().for_each(|anchor| anchor.ack(out))
            }
            None => self.filling = Some((self.seen as i64, Group::of(arrival, contents, out)?)),
        }
        if [cut, slide].contains(&(self.unfired + 1)) {
            self.seal(contents);
        }
        Ok(())
    }

    fn seal(&mut self, contents: &mut impl Contents) {
        if let Some((start, group)) = self.filling.take() {
            self.slider.push(start, group, contents);
        }
    }

    /// Fires a window that slides by count.
    fn fire(
        &mut self,
        rule: Rule,
        key: ValueRef<'_>,
        time: Option<Timestamp>,
        contents: &mut impl Contents,
        out: &mut Emitter,
    ) {
        let mut start = None;
        match rule {
            Rule::CountByCount(grid) => {
                self.seal(contents);
                self.slider.evict(
                    i128::from(self.seen - self.unfired) + grid.slide - grid.length,
                    contents,
                    out,
                );
            }
            Rule::TimeByCount { length, .. } => {
                start = Some(Timestamp::from_nanos(narrow(
                    i128::from(self.newest) - i128::from(length),
                )))
            }
            Rule::CountByTime { .. } => {}
        }
        self.slider.fire(
            Bounds { start, end: Timestamp::from_nanos(self.newest), time },
            key,
            contents,
            out,
        );
        self.unfired = 0;
    }
}
