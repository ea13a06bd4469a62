//! Takes a window's tuples and its time to the part that deals with its form.

use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::contents::{Bounds, Contents, Slot};
use super::counted::{self, Counted};
use super::grid::{Grid, narrow};
use super::heirs::Heir;
use super::panes::{self, Panes};
use super::sessions::Sessions;
use super::{Form, Span, Window};
use crate::operators::keys::Keys;
use crate::operators::reorder::{Arrival, Reorder, is_late, time_of};
use crate::{Context, Emitter, Saved, State, States, Timestamp, Tuple, ValueRef};

/// Later than the end of any window.
const END_OF_TIME: i128 = 1 << 100;

#[derive(Clone, Copy, Default)]
pub(super) struct Timing {
    pub(super) is_event_time: bool,
    /// One if a window includes its end. That is the usual rule, for times a nanosecond earlier.
    pub(super) shift: i64,
}

impl Timing {
    /// What a window emits has the last time that is in it.
    pub(super) fn bounds(self, start: Option<i128>, end: i128) -> Bounds {
        let time = |point| Timestamp::from_nanos(narrow(point));
        Bounds {
            start: start.map(time),
            end: time(end),
            time: self.is_event_time.then(|| time(end - 1 + i128::from(self.shift))),
        }
    }
}

#[derive(Clone, Copy)]
enum Rule {
    Panes(panes::Rule),
    Sessions { gap: i64 },
    Counted(counted::Rule),
}

/// Only the parts for the window's form are used.
#[derive(Default, Serialize, Deserialize)]
struct Open {
    panes: Panes,
    sessions: Sessions,
    counted: Counted,
    unordered: Reorder,
    watermark: Option<Timestamp>,
    /// On processing time, when the bolt has asked to be woken.
    alarm: Option<Timestamp>,
}

#[derive(Clone)]
pub(in crate::operators) struct Windower {
    pub(in crate::operators) window: Window,
    rule: Rule,
    timing: Timing,
    keys: Keys,
    open: State<Open>,
}

impl Windower {
    pub(in crate::operators) fn new(window: Window) -> Self {
        let nanos = |duration: Duration| duration.as_nanos() as i128;
        let grid = |length, slide| Grid { length, slide, offset: nanos(window.offset) };
        let rule = match window.form {
            Form::Session { gap } => Rule::Sessions { gap: narrow(nanos(gap)) },
            Form::Sliding { length, slide } => match (length, slide) {
                (Span::Duration(length), Span::Duration(slide)) => Rule::Panes(panes::Rule {
                    grid: grid(nanos(length), nanos(slide)),
                    fires_panes: false,
                }),
                (Span::Count(length), Span::Count(slide)) => {
                    Rule::Counted(counted::Rule::CountByCount(grid(length.into(), slide.into())))
                }
                (Span::Count(length), Span::Duration(slide)) => {
                    Rule::Counted(counted::Rule::CountByTime {
                        length,
                        grid: grid(0, nanos(slide)),
                    })
                }
                (Span::Duration(length), Span::Count(slide)) => {
                    Rule::Counted(counted::Rule::TimeByCount {
                        length: narrow(nanos(length)),
                        slide,
                    })
                }
            },
        };
        let (timing, keys, open) = Default::default();
        Self { window, rule, timing, keys, open }
    }

    /// Makes each pane fire by itself, at the time at which it begins.
    pub(super) fn fire_panes(&mut self) {
        if let Rule::Panes(rule) = &mut self.rule {
            rule.fires_panes = true;
        }
    }

    pub(in crate::operators) fn prepare(&mut self, context: &Context, keys: Keys) {
        let inputs = &Vec::from_iter(context.inputs());
        let shift = (self.window.includes_end && self.window.slides_by_time()).into();
        (self.timing, self.keys) =
            (Timing { is_event_time: self.window.is_timed(inputs), shift }, keys);
        // Windows that have been restored need their alarm set again.
        if context.has_epochs() && !self.timing.is_event_time {
            context.waker().wake();
        }
    }

    pub(super) fn is_event_time(&self) -> bool {
        self.timing.is_event_time
    }

    pub(in crate::operators) fn state<'a>(&'a mut self, states: &mut States<'a>) {
        if matches!(self.rule, Rule::Counted(_)) && self.timing.is_event_time {
            states.holds_tuples();
        }
        states.depends_on(self.window.terms()).add("windows", &mut self.open);
    }

    /// Takes this task's windows from a task of another run. The contents must then add what each
    /// old slot had to the new one that it is paired with. If they `sift` it by key themselves, every
    /// window is taken.
    pub(in crate::operators) fn adopt(
        &mut self,
        saved: &mut Saved<'_>,
        contents: &mut impl Contents,
        sifts: bool,
    ) -> Result<Vec<(Slot, Slot)>> {
        let (old, open): (Open, _) = (saved.take("windows")?, &mut *self.open);
        let owns = |key: ValueRef<'_>| sifts || saved.owns(key.into());
        let mut heir = Heir::new(contents, &owns);
        open.panes.adopt(old.panes, &mut heir);
        open.sessions.adopt(&old.sessions, &mut heir);
        open.counted.adopt(old.counted, &mut heir);
        open.unordered.adopt(&old.unordered, &self.keys, saved);
        open.watermark = open.watermark.max(old.watermark);
        Ok(heir.moves)
    }

    #[inline(always)]
    pub(in crate::operators) fn add<C: Contents>(
        &mut self,
        tuple: Tuple<'_>,
        contents: &mut C,
        out: &mut Emitter,
    ) -> Result<()> {
        // The commonest cases by far are kept apart, so that they alone are inlined.
        if let Some(time) = tuple.time()
            && self.timing.is_event_time
            && self.open.panes.is_in_last_pane(time.as_nanos() - self.timing.shift)
        {
            if self.keys.is_empty() {
                return arrive::<C>(
                    tuple,
                    time,
                    out,
                    #[inline(always)]
                    |arrival, _| self.open.panes.add(None, arrival, contents),
                );
            } else if let Some(key) = self.keys.short(tuple, out.input()) {
                return arrive::<C>(
                    tuple,
                    time,
                    out,
                    #[inline(always)]
                    |arrival, _| self.open.panes.add(Some(key), arrival, contents),
                );
            }
        }
        self.add_slowly(tuple.spill(), contents, out)
    }

    #[inline(never)]
    fn add_slowly<C: Contents>(
        &mut self,
        tuple: Tuple<'_>,
        contents: &mut C,
        out: &mut Emitter,
    ) -> Result<()> {
        if self.timing.is_event_time {
            return self.place(tuple, time_of(tuple)?, contents, out);
        }
        let now = out.arrival();
        if self.open.alarm.is_some_and(|alarm| alarm <= now) {
            self.tell_time(now, contents, out);
        }
        let placed = self.place(tuple, now, contents, out);
        if self.open.alarm.is_none() {
            self.set_alarm(out);
        }
        placed
    }

    #[inline(always)]
    fn place<C: Contents>(
        &mut self,
        tuple: Tuple<'_>,
        time: Timestamp,
        contents: &mut C,
        out: &mut Emitter,
    ) -> Result<()> {
        let (open, timing) = (&mut *self.open, self.timing);
        match self.rule {
            Rule::Panes(rule) => {
                match open.panes.find_pane(time.as_nanos() - timing.shift, rule.grid) {
                    Ok(true) => {}
                    Ok(false) => return Ok(()),
                    Err(end) => {
                        out.set_aside_late(
                            format_args!("the window of {time} that ends at {end} has fired"),
                            tuple,
                        );
                        return Ok(());
                    }
                }
            }
            Rule::Sessions { .. }
                if is_late(tuple, time, open.watermark.unwrap_or(Timestamp::MIN), out) =>
            {
                return Ok(());
            }
            Rule::Counted(_) if timing.is_event_time => {
                return open.unordered.push(tuple, 0, C::HOLDS_TUPLES, out);
            }
            Rule::Sessions { .. } | Rule::Counted(_) => {}
        }
        arrive::<C>(tuple, time, out, |arrival, out| {
            self.keys.with(tuple, arrival.input, |key| match self.rule {
                Rule::Panes(_) => {
                    open.panes.add((!self.keys.is_empty()).then_some(key), arrival, contents)
                }
                Rule::Sessions { gap } => open.sessions.add(key, arrival, gap, contents, out),
                Rule::Counted(rule) => open.counted.add(key, arrival, rule, timing, contents, out),
            })
        })
    }

    /// Fires the windows that are complete at `time`, which is the watermark or the clock's.
    pub(in crate::operators) fn advance(
        &mut self,
        time: Timestamp,
        contents: &mut impl Contents,
        out: &mut Emitter,
    ) {
        let (open, timing) = (&mut *self.open, self.timing);
        let point = if time == Timestamp::MAX {
            END_OF_TIME
        } else {
            i128::from(time.as_nanos()) - i128::from(timing.shift)
        };
        open.watermark = Some(time);
        match self.rule {
            Rule::Panes(rule) => open.panes.advance(point, rule, timing, contents, out),
            Rule::Sessions { .. } => open.sessions.advance(point, timing, contents, out),
            Rule::Counted(rule) => {
                open.unordered.release(time, out, |arrival, out| {
                    let tuple = arrival.tuple;
                    let added = self.keys.with(tuple, arrival.input, |key| {
                        open.counted.add(key, arrival, rule, timing, contents, out)
                    });
                    added.unwrap_or_else(|error| {
                        out.set_aside_kept(format_args!("{error:#}"), tuple)
                    });
                });
                open.counted.advance(point, rule, timing, contents, out);
            }
        }
    }

    pub(in crate::operators) fn wake(&mut self, contents: &mut impl Contents, out: &mut Emitter) {
        if !self.timing.is_event_time {
            self.tell_time(out.arrival(), contents, out);
        }
    }

    fn tell_time(&mut self, now: Timestamp, contents: &mut impl Contents, out: &mut Emitter) {
        self.advance(now, contents, out);
        self.set_alarm(out);
    }

    /// A later tuple never makes anything due sooner, so the alarm stands until it goes off.
    fn set_alarm(&mut self, out: &mut Emitter) {
        let due = match self.rule {
            Rule::Panes(rule) => self.open.panes.due(rule.grid),
            Rule::Sessions { .. } => self.open.sessions.due(),
            Rule::Counted(_) => self.open.counted.due(),
        };
        self.open.alarm =
            due.map(|due| Timestamp::from_nanos(narrow(due + i128::from(self.timing.shift))));
        self.open.alarm.into_iter().for_each(|alarm| out.wake_at(alarm));
    }

    /// Fires every window that is open.
    pub(in crate::operators) fn finish(&mut self, contents: &mut impl Contents, out: &mut Emitter) {
        self.advance(Timestamp::MAX, contents, out);
        if let Rule::Counted(rule) = self.rule {
            self.open.counted.finish(rule, self.timing, contents, out);
        }
    }
}

/// Hands the tuple in hand to `take`, with an anchor if the contents hold tuples.
#[inline(always)]
fn arrive<C: Contents>(
    tuple: Tuple<'_>,
    time: Timestamp,
    out: &mut Emitter,
    take: impl FnOnce(Arrival<'_>, &mut Emitter) -> Result<()>,
) -> Result<()> {
    let anchor = &mut if C::HOLDS_TUPLES { out.hold_if_tracked() } else { None };
    take(Arrival { tuple, input: out.input(), time, anchor }, out)
}

/// The hooks by which a bolt's `windower` learns the time, given the field with its contents.
macro_rules! follow_time {
    ($contents:ident) => {
        fn watermark(&mut self, time: $crate::Timestamp, out: &mut Emitter) -> Result<()> {
            self.windower.advance(time, &mut self.$contents, out);
            Ok(())
        }

        fn wake(&mut self, out: &mut Emitter) -> Result<()> {
            self.windower.wake(&mut self.$contents, out);
            Ok(())
        }

        fn finish(&mut self, _: $crate::Ending, out: &mut Emitter) -> Result<()> {
            self.windower.finish(&mut self.$contents, out);
            Ok(())
        }
    };
}

pub(in crate::operators) use follow_time;
