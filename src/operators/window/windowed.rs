//! Storm's windowed bolt: one that sees the tuples of each window.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Contents, Firing, Slab, Slot, Window, Windower, follow_time};
use crate::operators::kept::{Kept, break_tie};
use crate::operators::reorder::Arrival;
use crate::tuple::Map;
use crate::{
    Bolt, Context, Declaration, Emitter, Saved, Schema, State, States, Timestamp, Tuple, Value,
    ValueRef,
};

/// A bolt that is shown whole windows. [`Window::apply`] makes a [`Bolt`] of it, and a closure
/// with the signature of [`execute`](Self::execute) is one.
///
/// ```
/// use eyewall::prelude::*;
///
/// let spread = Window::sliding(100, 10).by(["symbol"]).apply_fn(|window, out| {
///     let prices = window.tuples().map(|tuple| tuple.get("price")).collect::<Result<Vec<i64>>>()?;
///     out.emit((window.key(), prices[prices.len() - 1] - prices[0]));
///     Ok(())
/// });
/// ```
#[allow(unused_variables)]
pub trait WindowedBolt: Clone + Send + 'static {
    /// As [`Bolt::declare`].
    fn declare(&self, bolt: &mut Declaration) {}

    /// As [`Bolt::prepare`].
    ///
    /// # Errors
    /// An error stops the topology from starting.
    fn prepare(&mut self, context: &Context) -> Result<()> {
        Ok(())
    }

    /// Handles a window that is not empty. What it emits is anchored to every tuple in it.
    ///
    /// # Errors
    /// An error sets the window aside, with its new tuples.
    fn execute(&mut self, window: &TupleWindow<'_>, out: &mut Emitter) -> Result<()>;

    /// Called in place of `execute` when the last tuples of a key have expired, so that a bolt
    /// that adds the new and takes away the expired sees them all.
    ///
    /// # Errors
    /// As for `execute`.
    fn emptied(&mut self, window: &TupleWindow<'_>, out: &mut Emitter) -> Result<()> {
        Ok(())
    }

    /// As [`Bolt::state`].
    fn state<'a>(&'a mut self, states: &mut States<'a>) {}
}

impl<F> WindowedBolt for F
where
    F: FnMut(&TupleWindow<'_>, &mut Emitter) -> Result<()> + Clone + Send + 'static,
{
    fn execute(&mut self, window: &TupleWindow<'_>, out: &mut Emitter) -> Result<()> {
        self(window, out)
    }
}

/// The tuples of one window and key, in the order of event time, or else of arrival.
pub struct TupleWindow<'a> {
    firing: &'a Firing<'a>,
    panes: &'a Slab<Pane>,
    is_keyed: bool,
}

impl<'a> TupleWindow<'a> {
    /// Where the window begins, unless its length is a count.
    pub fn start(&self) -> Option<Timestamp> {
        self.firing.bounds.start
    }

    /// Where it ends. If it slides by a count, that is the time of its last tuple.
    pub fn end(&self) -> Timestamp {
        self.firing.bounds.end
    }

    /// Its key: null if it has none, and a list if that has several fields.
    pub fn key(&self) -> ValueRef<'a> {
        if self.is_keyed { self.firing.key } else { ValueRef::Null }
    }

    /// The number of its tuples.
    pub fn len(&self) -> usize {
        self.firing.rows() as usize
    }

    /// Whether it has none, as in [`WindowedBolt::emptied`].
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// All its tuples.
    pub fn tuples(&self) -> impl DoubleEndedIterator<Item = Tuple<'a>> {
        self.of(self.firing.all())
    }

    /// Those that were not in the last window of this key.
    pub fn new_tuples(&self) -> impl DoubleEndedIterator<Item = Tuple<'a>> {
        self.of(self.firing.fresh())
    }

    /// Those that were in the last window of this key, and are not in this one. A session has none.
    pub fn expired_tuples(&self) -> impl DoubleEndedIterator<Item = Tuple<'a>> {
        self.of(self.firing.expired())
    }

    fn of(
        &self,
        slots: impl DoubleEndedIterator<Item = Slot>,
    ) -> impl DoubleEndedIterator<Item = Tuple<'a>> {
        let panes = self.panes;
        slots.flat_map(move |slot| {
            panes[slot].order.iter().map(move |&row| panes[slot].kept.get(row as usize).0)
        })
    }

    fn describe(&self) -> Map {
        let tuples = Value::List(self.new_tuples().map(Tuple::to_map).collect());
        let values = [self.start().into(), self.end().into(), self.key().into(), tuples];
        ["window_start", "window_end", "key", "new_tuples"].into_iter().zip(values).collect()
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Pane {
    kept: Kept,
    /// Made before the pane's first firing.
    order: Vec<u32>,
}

#[derive(Clone)]
struct Tuples<B> {
    bolt: B,
    panes: State<Slab<Pane>>,
    is_keyed: bool,
    /// Until a tuple has an anchor, a firing need not visit each pane.
    is_tracked: bool,
}

impl<B: WindowedBolt> Contents for Tuples<B> {
    const HOLDS_TUPLES: bool = true;
    const SEES_EXPIRED: bool = true;

    fn open(&mut self) -> Slot {
        self.panes.open()
    }

    #[inline]
    fn add(&mut self, slot: Slot, arrival: Arrival<'_>) -> Result<u64> {
        self.is_tracked |= arrival.anchor.is_some();
        self.panes[slot].kept.push(arrival.tuple, arrival.input, arrival.anchor.take());
        Ok(1)
    }

    fn absorb(&mut self, into: Slot, from: Slot) {
        let [into, from] = self.panes.pair(into, from);
        into.kept.absorb(&mut from.kept);
    }

    fn close(&mut self, slot: Slot, out: &mut Emitter) {
        let pane = self.panes.close(slot);
        pane.kept.release(out);
        pane.order.shrink_to(pane.order.len() * 4);
        pane.order.clear();
    }

    fn fire(&mut self, firing: &Firing<'_>, out: &mut Emitter) {
        for slot in firing.fresh() {
            let Pane { kept, order } = &mut self.panes[slot];
            order.extend(0..kept.tuples.len() as u32);
            if firing.bounds.time.is_some() {
                order.sort_by(|&first, &second| {
                    let (first, second) = (kept.get(first as usize), kept.get(second as usize));
                    let key = |tuple: Tuple<'_>| (tuple.time(), tuple.origin());
                    key(first.0).cmp(&key(second.0)).then_with(|| break_tie(first, second))
                });
            }
        }
        let window = TupleWindow { firing, panes: &self.panes, is_keyed: self.is_keyed };
        let tracked = firing.all().take(if self.is_tracked { usize::MAX } else { 0 });
        out.on_behalf_of(
            tracked.flat_map(|slot| self.panes[slot].kept.anchors()),
            firing.bounds.time,
            |out| {
                let call = if window.is_empty() { B::emptied } else { B::execute };
                if let Err(error) = call(&mut self.bolt, &window, out) {
                    out.set_aside(format_args!("{error:#}"), window.describe());
                }
            },
        );
    }
}

/// A [`WindowedBolt`] with its window, from [`Window::apply`].
#[derive(Clone)]
#[must_use]
pub struct Windowed<B> {
    windower: Windower,
    tuples: Tuples<B>,
}

impl<B> Windowed<B> {
    pub(super) fn new(window: Window, bolt: B) -> Self {
        let tuples = Tuples {
            bolt,
            panes: State::default(),
            is_keyed: !window.key.is_empty(),
            is_tracked: false,
        };
        Self { windower: Windower::new(window), tuples }
    }
}

impl<B: WindowedBolt> Bolt for Windowed<B> {
    fn declare(&self, bolt: &mut Declaration) {
        self.tuples.bolt.declare(bolt);
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        let window = &self.windower.window;
        window.fit(inputs, bolt.needs_origins())?;
        for input in inputs {
            bolt.keyed_by(input, &window.key);
        }
        self.windower.window.keys(inputs).map(drop)
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        let inputs: Vec<_> = context.inputs().collect();
        self.windower.prepare(context, self.windower.window.keys(&inputs)?);
        self.tuples.bolt.prepare(context)
    }

    #[inline]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.windower.add(tuple, &mut self.tuples, out)
    }

    follow_time!(tuples);

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        self.windower.state(states);
        self.tuples.bolt.state(states.holds_tuples().add("tuples", &mut self.tuples.panes));
    }

    fn adopt(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        let moves = self.windower.adopt(saved, &mut self.tuples, false)?;
        let mut old: Slab<Pane> = saved.take("tuples")?;
        for (from, into) in moves {
            self.tuples.panes[into] = std::mem::take(&mut old[from]);
        }
        Ok(())
    }
}
