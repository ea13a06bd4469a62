//! Session windows. Tuples may come in any order, and one may bridge two sessions.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::contents::{Contents, Group};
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
    timers: BinaryHeap<Reverse<(i64, Value)>>,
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
            self.timers.push(Reverse((end, key.to_value())));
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

    pub(super) fn due(&self) -> Option<i128> {
        self.timers.peek().map(|timer| timer.0.0.into())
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
            let Reverse((timer, key)) = self.timers.pop().expect("one is due");
            let Some(sessions) = self.open.get_mut((&key).into()) else { continue };
            let place = sessions.partition_point(|session| session.end < timer);
            // The timer of a session that was merged into another finds none.
            let Some(session) = sessions.get_mut(place).filter(|session| session.timer == timer)
            else {
                continue;
            };
            if i128::from(session.end) > time {
                session.timer = session.end;
                self.timers.push(Reverse((session.end, key)));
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
