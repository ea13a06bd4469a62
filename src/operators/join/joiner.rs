//! The panes of a [`JoinBolt`](super::JoinBolt)'s window.

use anyhow::Result;
use smallvec::SmallVec;

use super::matching::Matcher;
use super::selection::Selection;
use super::sources::Inputs;
use crate::operators::kept::Kept;
use crate::operators::reorder::Arrival;
use crate::operators::window::{Contents, Firing, Slab, Slot};
use crate::{DEFAULT_STREAM, Emitter, State, Tuple};

/// A pane that may be large is split by key into this many parts. Each is joined by itself, so that
/// its tuples and its table fit in the cache.
const PARTS: usize = 16;

#[derive(Clone, Default)]
pub(super) struct Joiner {
    pub(super) inputs: Inputs,
    pub(super) matcher: Matcher,
    pub(super) selection: Selection,
    /// Unless it is the default one.
    pub(super) stream: Option<String>,
    pub(super) is_split: bool,
    pub(super) panes: State<Slab<Vec<Kept>>>,
}

impl Joiner {
    fn parts(&self) -> usize {
        if self.is_split { PARTS } else { 1 }
    }

    /// It is the same in every run, since the parts are state. Long keys share the first.
    #[inline(always)]
    fn part_of(&self, tuple: Tuple<'_>, input: usize) -> usize {
        let keys = &self.inputs.keys;
        let bits = match keys.short(tuple, input) {
            Some(key) => key.bits(),
            None => keys.bits(tuple.spill(), input),
        };
        let mixed = bits.map_or(0, |[low, high]| (low ^ high).wrapping_mul(0xd6e8_feb8_6659_fd93));
        (mixed >> (u64::BITS - PARTS.ilog2())) as usize & (self.parts() - 1)
    }
}

impl Contents for Joiner {
    const HOLDS_TUPLES: bool = true;

    fn open(&mut self) -> Slot {
        let (slot, parts) = (self.panes.open(), self.parts());
        self.panes[slot].resize_with(parts, Kept::default);
        slot
    }

    #[inline(always)]
    fn add(
        &mut self,
        slot: Slot,
        Arrival { tuple, input, anchor, .. }: Arrival<'_>,
    ) -> Result<u64> {
        let part = self.part_of(tuple, input);
        self.panes[slot][part].push(tuple, input, anchor.take());
        Ok(1)
    }

    fn absorb(&mut self, into: Slot, from: Slot) {
        let [into, from] = self.panes.pair(into, from);
        into.iter_mut().zip(from).for_each(|(into, from)| into.absorb(from));
    }

    fn close(&mut self, slot: Slot, out: &mut Emitter) {
        self.panes.close(slot).iter_mut().for_each(|part| part.release(out));
    }

    fn fire(&mut self, firing: &Firing<'_>, out: &mut Emitter) {
        let (time, bounds) = (firing.bounds.time, [firing.bounds.start, Some(firing.bounds.end)]);
        for part in 0..self.parts() {
            let panes = firing.all().map(|slot| &self.panes[slot][part]);
            let panes: SmallVec<_, 4> = panes.filter(|pane| !pane.tuples.is_empty()).collect();
            if panes.is_empty() {
                continue;
            }
            out.on_behalf_of([], time, |out| {
                self.matcher.join(&panes, &self.inputs, |matched, anchors| {
                    let row = self.selection.row(matched, bounds);
                    match (&self.stream, anchors) {
                        (None, []) => out.emit(row),
                        (stream, _) => out.on_behalf_of(anchors.iter().copied(), time, |out| {
                            out.stream(stream.as_deref().unwrap_or(DEFAULT_STREAM)).emit(row)
                        }),
                    }
                });
            });
        }
    }
}
