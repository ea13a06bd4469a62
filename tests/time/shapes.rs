//! The naive model of each form of window: list the windows, and scan the input for each.

use std::collections::{BTreeMap, BTreeSet};

use eyewall::prelude::*;
use proptest::prelude::*;

use crate::feeds::Event;
use crate::support::{MS, ms};

/// Windows that end at `offset` past each multiple of `slide`, in milliseconds.
#[derive(Clone, Copy, Debug)]
pub struct Ends {
    slide: i64,
    offset: i64,
    is_included: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Time { length: i64, ends: Ends },
    Session { gap: i64 },
    Count { length: usize, slide: usize },
    CountByTime { length: usize, ends: Ends },
    TimeByCount { length: i64, slide: usize },
}

fn ends() -> impl Strategy<Value = Ends> {
    (1..9_i64, prop_oneof![Just(0), 0..20_i64], any::<bool>())
        .prop_map(|(slide, offset, is_included)| Ends { slide, offset, is_included })
}

/// Those whose length and slide are durations.
pub fn fixed_shapes() -> impl Strategy<Value = Shape> {
    prop_oneof![
        1 => ends().prop_map(|ends| Shape::Time { length: ends.slide, ends }),
        3 => (1..20_i64, ends()).prop_map(|(length, ends)| Shape::Time { length, ends }),
    ]
}

pub fn shapes() -> impl Strategy<Value = Shape> {
    prop_oneof![
        2 => fixed_shapes(),
        1 => (1..9_i64).prop_map(|gap| Shape::Session { gap }),
        1 => (1..8_usize, 1..6_usize).prop_map(|(length, slide)| Shape::Count { length, slide }),
        1 => (1..8_usize, ends()).prop_map(|(length, ends)| Shape::CountByTime { length, ends }),
        1 => (1..20_i64, 1..5_usize).prop_map(|(length, slide)| Shape::TimeByCount { length, slide }),
    ]
}

/// One window of one key. Its times are nanoseconds.
pub struct Frame<'a> {
    pub key: Vec<Value>,
    pub start: Option<i64>,
    pub end: i64,
    /// That of what it emits.
    pub time: i64,
    pub events: Vec<&'a Event>,
    /// Those of the key's window before it.
    pub before: Vec<&'a Event>,
}

impl Frame<'_> {
    pub fn bounds(&self) -> Vec<Value> {
        values![self.start.map(Timestamp::from_nanos), Timestamp::from_nanos(self.end)]
    }

    /// The row of an aggregation with these results.
    pub fn row(&self, results: Vec<Value>) -> Event {
        Event { time: self.time, values: [self.bounds(), self.key.clone(), results].concat() }
    }
}

impl Ends {
    fn window(self, length: impl Into<eyewall::operators::Span>) -> Window {
        let window = Window::sliding(length, ms(self.slide as u64)).offset(ms(self.offset as u64));
        if self.is_included { window.includes_end() } else { window }
    }

    fn is_before(self, event: &Event, edge: i64) -> bool {
        event.time < edge || self.is_included && event.time == edge
    }

    /// The ends from the first that `event` is before.
    fn after(self, event: &Event) -> impl Iterator<Item = i64> {
        let (slide, offset) = (self.slide * MS, self.offset * MS);
        let first = (event.time - offset).div_euclid(slide);
        (first..).map(move |n| n * slide + offset).filter(move |&end| self.is_before(event, end))
    }

    fn last_time(self, end: i64) -> i64 {
        if self.is_included { end } else { end - 1 }
    }
}

impl Shape {
    pub fn window(self) -> Window {
        match self {
            Self::Time { length, ends } => ends.window(ms(length as u64)),
            Self::Session { gap } => Window::session(ms(gap as u64)),
            Self::Count { length, slide } => Window::sliding(length as u64, slide as u64),
            Self::CountByTime { length, ends } => ends.window(length as u64),
            Self::TimeByCount { length, slide } => Window::sliding(ms(length as u64), slide as u64),
        }
    }

    pub fn slides_by_time(self) -> bool {
        !matches!(self, Self::Count { .. } | Self::TimeByCount { .. })
    }

    /// The windows of `events` that have tuples. The events are in order.
    pub fn frames(self, events: &[Event], key: impl Fn(&Event) -> Vec<Value>) -> Vec<Frame<'_>> {
        let mut frames = self.frames_and_emptied(events, key);
        frames.retain(|frame| !frame.events.is_empty());
        frames
    }

    /// Also each empty window that follows one with tuples.
    pub fn frames_and_emptied(
        self,
        events: &[Event],
        key: impl Fn(&Event) -> Vec<Value>,
    ) -> Vec<Frame<'_>> {
        let mut by_key = BTreeMap::<_, Vec<_>>::new();
        events.iter().for_each(|event| by_key.entry(key(event)).or_default().push(event));
        let mut all = Vec::new();
        for (key, own) in by_key {
            let mut before = Vec::new();
            for mut frame in self.frames_of_key(&own, events[events.len() - 1].time) {
                frame.key = key.clone();
                if !matches!(self, Self::Session { .. }) {
                    frame.before = std::mem::replace(&mut before, frame.events.clone());
                }
                all.extend((frame.events.len() + frame.before.len() > 0).then_some(frame));
            }
        }
        all
    }

    fn frames_of_key<'a>(self, events: &[&'a Event], end_of_input: i64) -> Vec<Frame<'a>> {
        let frame = |start, end, time, events| Frame {
            key: Vec::new(),
            start,
            end,
            time,
            events,
            before: Vec::new(),
        };
        let those = |among: &[&'a Event], keep: &dyn Fn(&Event) -> bool| -> Vec<_> {
            among.iter().copied().filter(|event| keep(event)).collect()
        };
        // How many tuples each firing waits for, those that have come, and the time that it has.
        let by_count = |slide: usize| {
            (1..=events.len().div_ceil(slide)).map(move |n| match events.get(..n * slide) {
                Some(seen) => (n * slide, seen, seen[seen.len() - 1].time),
                None => (n * slide, events, end_of_input),
            })
        };
        match self {
            Self::Time { length, ends } => {
                let reach = (length / ends.slide + 2) as usize;
                let all = events.iter().flat_map(|event| ends.after(event).take(reach));
                let frames = BTreeSet::from_iter(all).into_iter().map(|end| {
                    let start = end - length * MS;
                    let inside = |e: &Event| !ends.is_before(e, start) && ends.is_before(e, end);
                    frame(Some(start), end, ends.last_time(end), those(events, &inside))
                });
                frames.collect()
            }
            Self::Session { gap } => (events.chunk_by(|one, next| next.time < one.time + gap * MS))
                .map(|run| {
                    let end = run[run.len() - 1].time + gap * MS;
                    frame(Some(run[0].time), end, end - 1, run.to_vec())
                })
                .collect(),
            Self::Count { length, slide } => by_count(slide)
                .map(|(wanted, seen, time)| {
                    let inside = seen.iter().copied().skip(wanted.saturating_sub(length));
                    frame(None, seen[seen.len() - 1].time, time, inside.collect())
                })
                .collect(),
            Self::CountByTime { length, ends } => {
                let all = events.iter().flat_map(|event| ends.after(event).take(1));
                let frames = BTreeSet::from_iter(all).into_iter().map(|end| {
                    let seen = those(events, &|event| ends.is_before(event, end));
                    let inside = seen[seen.len().saturating_sub(length)..].to_vec();
                    frame(None, end, ends.last_time(end), inside)
                });
                frames.collect()
            }
            Self::TimeByCount { length, slide } => by_count(slide)
                .flat_map(|(wanted, seen, time)| {
                    let end = seen[seen.len() - 1].time;
                    let (start, expiry) = (end - length * MS, end + length * MS);
                    let empties = wanted == seen.len()
                        && events.get(wanted).is_none_or(|next| next.time >= expiry);
                    let full =
                        frame(Some(start), end, time, those(seen, &|event| event.time > start));
                    [full]
                        .into_iter()
                        .chain(empties.then(|| frame(Some(end), expiry, expiry, Vec::new())))
                })
                .collect(),
        }
    }
}
