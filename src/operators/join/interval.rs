use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::selection::Selection;
use super::sources::{Inputs, Sides};
use super::{JoinKind, JoinSource};
use crate::operators::reorder::{Arrival, Reorder};
use crate::{
    Anchor, Bolt, Context, Declaration, Emitter, Ending, KeyMap, OwnedTuple, Saved, Schema, State,
    States, Timestamp, Tuple,
};

/// Joins each left tuple with the right tuples of the same key that are near it in event time.
///
/// A row has the later of its tuples' times, and is anchored to both. One that an outer join keeps
/// unmatched has the last time at which it could have matched.
///
/// ```
/// use eyewall::prelude::*;
///
/// let clicked = IntervalJoin::new("views", ["ad"], "clicks", ["ad"])
///     .within(Duration::ZERO, Duration::from_secs(60))
///     .kind(JoinKind::Left)
///     .select("ad, views:at AS seen, clicks:at AS clicked");
///
/// let mut topology = Topology::new("ads");
/// topology.inlet("views").outputs(["at", "ad"]).event_time("at", Duration::ZERO);
/// topology.inlet("clicks").outputs(["at", "ad"]).event_time("at", Duration::ZERO);
/// topology.operator("clicked", clicked);
/// topology.check()?;
/// # Ok::<(), eyewall::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct IntervalJoin {
    sides: Sides,
    select: Option<String>,
    waiting: State<Reorder>,
    pairer: Pairer,
}

#[derive(Clone, Default)]
struct Pairer {
    /// For each side, how long after its time a tuple can match.
    reach: [Duration; 2],
    kind: JoinKind,
    inputs: Inputs,
    selection: Selection,
    recent: State<[Recent; 2]>,
}

/// The tuples of one side that can still match, oldest first. They are numbered as they come.
#[derive(Default, Serialize, Deserialize)]
struct Recent {
    tuples: VecDeque<Held>,
    first_number: u64,
    /// The number of each key's newest.
    newest: KeyMap<u64>,
}

#[derive(Serialize, Deserialize)]
struct Held {
    tuple: OwnedTuple,
    input: usize,
    until: Timestamp,
    /// The number of the one before it with the same key, which may have gone.
    previous: Option<u64>,
    has_matched: bool,
    #[serde(skip)]
    anchor: Option<Anchor>,
}

impl IntervalJoin {
    /// The two sources, each with the fields of its key. Only equal times match, until you call
    /// [`within`](Self::within).
    pub fn new(
        left: impl Into<JoinSource>,
        left_key: impl IntoIterator<Item: Into<String>>,
        right: impl Into<JoinSource>,
        right_key: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let sides = Sides::default().with(left, left_key).with(right, right_key);
        Self { sides, select: None, waiting: State::default(), pairer: Pairer::default() }
    }

    /// A right tuple matches from `before` the left tuple's time to `after` it, both included.
    pub fn within(mut self, before: Duration, after: Duration) -> Self {
        self.pairer.reach = [after, before];
        self
    }

    /// Whose unmatched tuples are emitted. By default, nobody's.
    pub fn kind(mut self, kind: JoinKind) -> Self {
        self.pairer.kind = kind;
        self
    }

    /// As [`JoinBolt::select`](super::JoinBolt::select).
    pub fn select(self, list: &str) -> Self {
        Self { select: Some(list.to_owned()), ..self }
    }
}

impl Pairer {
    fn take(&mut self, Arrival { tuple, input, time, anchor }: Arrival<'_>, out: &mut Emitter) {
        self.expire(time, out);
        let side = self.inputs.side_of[input];
        let [ours, theirs] =
            self.recent.get_disjoint_mut([side, 1 - side]).expect("there are two sides");
        let number = ours.first_number + ours.tuples.len() as u64;
        let (previous, mut partner) =
            self.inputs.keys.with(tuple, input, |key| match key.has_null() {
                true => (None, None),
                false => (ours.newest.insert(key, number), theirs.newest.get(key).copied()),
            });
        let has_matched = partner.is_some();
        while let Some(place) = partner.and_then(|number| number.checked_sub(theirs.first_number)) {
            let other = &mut theirs.tuples[place as usize];
            (other.has_matched, partner) = (true, other.previous);
            let mut matched = [Some((tuple, input)), Some((other.tuple.as_tuple(), other.input))];
            matched.swap(0, side);
            let row = self.selection.row(&matched, [None; 2]);
            out.anchored(anchor.iter().chain(&other.anchor))
                .at(time)
                .origin(tuple.origin())
                .emit(row);
        }
        let until = time + self.reach[side];
        ours.tuples.push_back(Held {
            tuple: tuple.to_owned(),
            input,
            until,
            previous,
            has_matched,
            anchor: anchor.take(),
        });
    }

    /// Lets go of the tuples that can match nothing from `time` on.
    fn expire(&mut self, time: Timestamp, out: &mut Emitter) {
        let keeps = [self.kind.keeps_left(), self.kind.keeps_right()];
        for (side, recent) in self.recent.iter_mut().enumerate() {
            while let Some(held) =
                recent.tuples.pop_front_if(|held| held.until < time || time == Timestamp::MAX)
            {
                let tuple = held.tuple.as_tuple();
                self.inputs.keys.with(tuple, held.input, |key| {
                    if recent.newest.get(key) == Some(&recent.first_number) {
                        recent.newest.remove(key);
                    }
                });
                recent.first_number += 1;
                if keeps[side] && !held.has_matched {
                    let mut matched = [None; 2];
                    matched[side] = Some((tuple, held.input));
                    out.anchored(&held.anchor)
                        .at(held.until)
                        .origin(tuple.origin())
                        .emit(self.selection.row(&matched, [None; 2]));
                }
                held.anchor.into_iter().for_each(|anchor| anchor.ack(out));
            }
        }
    }
}

impl Bolt for IntervalJoin {
    fn declare(&self, bolt: &mut Declaration) {
        self.sides.declare(bolt);
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        self.sides.fit_in_order(inputs, self.select.as_deref(), bolt)
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        (self.pairer.inputs, self.pairer.selection) =
            self.sides.prepare(context, self.select.as_deref())?;
        Ok(())
    }

    #[inline]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.pairer.inputs.keys.check_can_match(tuple, out.input())?;
        self.waiting.push(tuple, 0, true, out)
    }

    fn watermark(&mut self, watermark: Timestamp, out: &mut Emitter) -> Result<()> {
        self.waiting.release(watermark, out, |arrival, out| self.pairer.take(arrival, out));
        self.pairer.expire(watermark, out);
        Ok(())
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        let [after, before] = self.pairer.reach.map(|reach| reach.as_secs_f64());
        states.holds_tuples().depends_on(self.sides.terms());
        states.depends_on(format_args!("{before} s before to {after} s after"));
        states.add("waiting", &mut self.waiting).add("recent", &mut self.pairer.recent);
    }

    fn adopt(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        let keys = &self.pairer.inputs.keys;
        self.waiting.adopt(&saved.take("waiting")?, keys, saved);
        let old: [Recent; 2] = saved.take("recent")?;
        for (old, own) in old.into_iter().zip(&mut *self.pairer.recent) {
            let is_own =
                |held: &Held| keys.with(held.tuple.as_tuple(), held.input, |key| saved.owns(key));
            own.tuples.extend(old.tuples.into_iter().filter(is_own));
            own.tuples.make_contiguous().sort_by_key(|held| held.until);
            own.newest.clear();
            for (number, held) in (0..).zip(&mut own.tuples) {
                held.previous = keys.with(held.tuple.as_tuple(), held.input, |key| {
                    (!key.has_null()).then(|| own.newest.insert(key, number)).flatten()
                });
            }
        }
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        self.watermark(Timestamp::MAX, out)
    }
}
