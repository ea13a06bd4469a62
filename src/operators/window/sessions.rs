//! Session windows. Tuples may come in any order, and one may bridge two sessions.

use std::collections::{BTreeMap, VecDeque};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::contents::{Contents, Group};
use super::heirs::Heir;
use super::windower::Timing;
use crate::operators::reorder::Arrival;
use crate::{Emitter, Key, KeyMap, Value};

#[derive(Serialize, Deserialize)]
struct Session {
    start: i64,
    /// The gap after its last tuple.
    end: i64,
    /// When its timer is set for, which is an end that it has had.
    timer: i64,
    group: Group,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sessions {
    /// Each key's, in order.
    open: KeyMap<VecDeque<Session>>,
    /// A timer is not moved when its session grows, but set again when it goes off too soon.
    timers: Timers,
}

/// Keys by time. Most are set for later than any other, which a tree does faster than a heap.
#[derive(Default, Serialize, Deserialize)]
struct Timers {
    keys: BTreeMap<(i64, u64), Value>,
    count: u64,
}

impl Timers {
    fn set(&mut self, time: i64, key: Value) {
        self.count += 1;
        self.keys.insert((time, self.count), key);
    }
}

impl Sessions {
    #[inline]
    pub(super) fn add(
        &mut self,
        key: Key<'_>,
        arrival: Arrival<'_>,
        gap: i64,
        contents: &mut impl Contents,
        out: &mut Emitter,
    ) -> Result<()> {
        let start = arrival.time.as_nanos();
        let end = start.saturating_add(gap);
        let sessions = self.open.entry_with(key, || VecDeque::with_capacity(1));
        let place = sessions.partition_point(|session| session.end <= start);
        let Some(session) = sessions.get_mut(place).filter(|session| session.start < end) else {
            match Group::of(arrival, contents, out) {
                Ok(group) => sessions.insert(place, Session { start, end, timer: end, group }),
                Err(error) => {
                    if sessions.is_empty() {
                        self.open.remove(key);
                    }
                    return Err(error);
                }
            }
            self.timers.set(end, key.to_value());
            return Ok(());
        };
        session.group.rows += contents.add(session.group.slot, arrival)?;
        (session.start, session.end) = (session.start.min(start), session.end.max(end));
        if sessions.get(place + 1).is_some_and(|next| next.start < end) {
            let next = sessions.remove(place + 1).expect("it was just seen");
            let session = &mut sessions[place];
            contents.absorb(session.group.slot, next.group.slot);
            contents.close(next.group.slot, out);
            (session.end, session.group.rows) = (next.end, session.group.rows + next.group.rows);
        }
        Ok(())
    }

    pub(super) fn adopt(&mut self, old: &Self, heir: &mut Heir<'_, impl Contents>) {
        for (key, sessions) in old.open.iter() {
            if heir.owns(key) {
                sessions.iter().for_each(|session| self.timers.set(session.timer, key.into()));
                let own =
                    sessions.iter().map(|old| Session { group: heir.group(old.group), ..*old });
                self.open.insert(key.into(), own.collect());
            }
        }
    }

    pub(super) fn due(&self) -> Option<i128> {
        self.timers.keys.first_key_value().map(|(timer, _)| timer.0.into())
    }

    /// Fires the sessions that end at or before `time`.
    pub(super) fn advance(
        &mut self,
        time: i128,
        timing: Timing,
        contents: &mut impl Contents,
        out: &mut Emitter,
    ) {
        while self.due().is_some_and(|due| due <= time) {
            let ((timer, _), key) = self.timers.keys.pop_first().expect("one is due");
            let Some(sessions) = self.open.get_mut((&key).into()) else { continue };
            let place = sessions.partition_point(|session| session.end < timer);
            // The timer of a session that was merged into another finds none.
            let Some(session) = sessions.get_mut(place).filter(|session| session.timer == timer)
            else {
                continue;
            };
            if i128::from(session.end) > time {
                session.timer = session.end;
                self.timers.set(session.end, key);
                continue;
            }
            let bounds = timing.bounds(Some(session.start.into()), session.end.into());
            session.group.fire(bounds, key.as_ref(), contents, out);
            sessions.remove(place);
            if sessions.is_empty() {
                self.open.remove((&key).into());
            }
        }
    }
}
