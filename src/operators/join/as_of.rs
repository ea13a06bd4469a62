use std::time::Duration;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::JoinSource;
use super::selection::Selection;
use super::sources::{Inputs, Sides};
use crate::operators::reorder::{Arrival, Reorder};
use crate::{
    Bolt, Context, Declaration, Emitter, Ending, KeyMap, OwnedTuple, Saved, Schema, State, States,
    Timestamp, Tuple,
};

/// Joins each tuple of one source with the latest tuple, in event time, of each other source.
///
/// Each left tuple gives one row, with nulls where there is nothing to join. The row has that
/// tuple's time and origin, and is anchored to it.
///
/// ```
/// use eyewall::prelude::*;
///
/// let priced = AsOfJoin::new("trades", ["symbol"])
///     .latest("quotes", ["symbol"])
///     .strictly_before()
///     .tolerance(Duration::from_secs(5))
///     .select("trades:*, bid, ask");
///
/// let mut topology = Topology::new("market");
/// topology.inlet("trades").outputs(["at", "symbol", "price"]).event_time("at", Duration::ZERO);
/// topology.inlet("quotes").outputs(["at", "symbol", "bid", "ask"]).event_time("at", Duration::ZERO);
/// topology.operator("priced", priced).parallelism(2);
/// topology.check()?;
/// # Ok::<(), eyewall::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct AsOfJoin {
    sides: Sides,
    select: Option<String>,
    is_strict: bool,
    waiting: State<Reorder>,
    looker: Looker,
}

#[derive(Clone, Default)]
struct Looker {
    tolerance: Option<Duration>,
    drops_unmatched: bool,
    inputs: Inputs,
    selection: Selection,
    latest: State<Latest>,
}

#[derive(Default, Serialize, Deserialize)]
struct Latest {
    /// For each side after the first, each key's tuple, with its input.
    sides: Vec<KeyMap<(OwnedTuple, usize)>>,
    /// When those beyond the tolerance were last forgotten.
    swept: Option<Timestamp>,
}

impl AsOfJoin {
    /// Begins with the left source and the fields of its key.
    pub fn new(left: impl Into<JoinSource>, key: impl IntoIterator<Item: Into<String>>) -> Self {
        let (select, is_strict, waiting, looker) = Default::default();
        Self { sides: Sides::default().with(left, key), select, is_strict, waiting, looker }
    }

    /// Joins the latest tuple of `source` with the same key, from before or at the left tuple's
    /// time. Of several with one time, the latest is the last by origin.
    pub fn latest(
        mut self,
        source: impl Into<JoinSource>,
        key: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        self.sides.push(source, key);
        self
    }

    /// Leaves out tuples with the left tuple's own time.
    pub fn strictly_before(self) -> Self {
        Self { is_strict: true, ..self }
    }

    /// Leaves out tuples that are more than this much older. Without it, each key's latest is kept
    /// for good.
    pub fn tolerance(mut self, tolerance: Duration) -> Self {
        self.looker.tolerance = Some(tolerance);
        self
    }

    /// Emits only the rows that have a tuple of every source.
    pub fn inner(mut self) -> Self {
        self.looker.drops_unmatched = true;
        self
    }

    /// As [`JoinBolt::select`](super::JoinBolt::select).
    pub fn select(self, list: &str) -> Self {
        Self { select: Some(list.to_owned()), ..self }
    }
}

impl Looker {
    fn oldest_for(&self, time: Timestamp) -> Option<Timestamp> {
        self.tolerance.map(|tolerance| time - tolerance)
    }

    #[inline]
    fn take(&mut self, Arrival { tuple, input, time, anchor }: Arrival<'_>, out: &mut Emitter) {
        if let Some(right) = self.inputs.side_of[input].checked_sub(1) {
            let latest = &mut self.latest.sides[right];
            return self.inputs.keys.with(tuple, input, |key| {
                if !key.has_null() {
                    let kept = latest.entry_with(key, || (tuple.to_owned(), input));
                    kept.0.assign(tuple);
                    kept.1 = input;
                }
            });
        }
        let mut matched: SmallVec<_, 4> = SmallVec::from([Some((tuple, input))]);
        self.inputs.keys.with(tuple, input, |key| {
            matched.extend(self.latest.sides.iter().map(|latest| {
                let (tuple, input) = latest.get(key)?;
                Some((tuple.as_tuple(), *input))
                    .filter(|(tuple, _)| tuple.time() >= self.oldest_for(time))
            }));
        });
        if !(self.drops_unmatched && matched.iter().any(Option::is_none)) {
            let emit = match &*anchor {
                Some(anchor) => out.anchored([anchor]),
                None => out.at(time).origin(tuple.origin()),
            };
            emit.emit(self.selection.row(&matched, [None; 2]));
        }
        if let Some(anchor) = anchor.take() {
            anchor.ack(out);
        }
    }

    /// Once in each tolerance, so that a key is visited only a few times for each tuple of it.
    fn sweep(&mut self, watermark: Timestamp) {
        let oldest = self.oldest_for(watermark);
        if oldest > self.latest.swept {
            self.latest.swept = Some(watermark);
            for latest in &mut self.latest.sides {
                latest.retain(|_, (tuple, _)| tuple.as_tuple().time() >= oldest);
                latest.trim();
            }
        }
    }
}

impl Bolt for AsOfJoin {
    fn declare(&self, bolt: &mut Declaration) {
        self.sides.declare(bolt);
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        ensure!(self.sides.0.len() > 1, "an as-of join needs a source to take the `latest` of");
        self.sides.fit_in_order(inputs, self.select.as_deref(), bolt)
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        (self.looker.inputs, self.looker.selection) =
            self.sides.prepare(context, self.select.as_deref())?;
        self.looker.latest.sides.resize_with(self.sides.0.len() - 1, KeyMap::new);
        Ok(())
    }

    #[inline]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.looker.inputs.keys.check_can_match(tuple, out.input())?;
        let is_left = self.looker.inputs.side_of[out.input()] == 0;
        // The tie rule is just which side goes first at equal times.
        self.waiting.push(tuple, (is_left != self.is_strict).into(), is_left, out)
    }

    fn watermark(&mut self, watermark: Timestamp, out: &mut Emitter) -> Result<()> {
        self.waiting.release(watermark, out, |arrival, out| self.looker.take(arrival, out));
        self.looker.sweep(watermark);
        Ok(())
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.holds_tuples().depends_on(self.sides.terms());
        states.add("waiting", &mut self.waiting).add("latest", &mut self.looker.latest);
    }

    fn adopt(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        self.waiting.adopt(&saved.take("waiting")?, &self.looker.inputs.keys, saved);
        let old: Latest = saved.take("latest")?;
        for (old, own) in old.sides.iter().zip(&mut self.looker.latest.sides) {
            for (key, latest) in old.iter().filter(|(key, _)| saved.owns((*key).into())) {
                own.insert(key.into(), latest.clone());
            }
        }
        Ok(())
    }

    fn finish(&mut self, _: Ending, out: &mut Emitter) -> Result<()> {
        self.watermark(Timestamp::MAX, out)
    }
}
