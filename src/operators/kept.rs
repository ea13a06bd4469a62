//! Tuples that an operator keeps, with their anchors.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use crate::tuple::{Tuple, TupleStore};
use crate::{Anchor, Emitter};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Kept {
    /// Each labelled with its input.
    pub(super) tuples: TupleStore,
    /// By tuple, up to the last that is tracked.
    #[serde(skip)]
    anchors: Vec<Option<Anchor>>,
}

impl Kept {
    #[inline(always)]
    pub(super) fn push(&mut self, tuple: Tuple<'_>, input: usize, anchor: Option<Anchor>) {
        if let Some(anchor) = anchor {
            self.keep_anchor(anchor);
        }
        self.tuples.push(tuple, input);
    }

    #[inline(never)]
    fn keep_anchor(&mut self, anchor: Anchor) {
        self.anchors.resize_with(self.tuples.len(), || None);
        self.anchors.push(Some(anchor));
    }

    /// A tuple and its input.
    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> (Tuple<'_>, usize) {
        self.tuples.get(index)
    }

    #[inline]
    pub(super) fn anchor(&self, index: usize) -> Option<&Anchor> {
        self.anchors.get(index)?.as_ref()
    }

    pub(super) fn anchors(&self) -> impl Iterator<Item = &Anchor> {
        self.anchors.iter().flatten()
    }

    #[inline]
    pub(super) fn is_tracked(&self) -> bool {
        !self.anchors.is_empty()
    }

    /// A tuple, its input, and its anchor, which is kept here no longer.
    #[inline(always)]
    pub(super) fn take(&mut self, index: usize) -> (Tuple<'_>, usize, Option<Anchor>) {
        let (tuple, input) = self.tuples.get(index);
        (tuple, input, self.anchors.get_mut(index).and_then(Option::take))
    }

    /// Takes over the tuples of `other`, which is left with no anchors and must be released.
    pub(super) fn absorb(&mut self, other: &mut Self) {
        // Copying the smaller keeps a chain of merges from taking quadratic time.
        if self.tuples.len() < other.tuples.len() {
            std::mem::swap(self, other);
        }
        for index in 0..other.tuples.len() {
            let (tuple, input, anchor) = other.take(index);
            self.push(tuple, input, anchor);
        }
    }

    /// Acks every tuple and forgets it.
    pub(super) fn release(&mut self, out: &mut Emitter) {
        self.anchors.drain(..).flatten().for_each(|anchor| anchor.ack(out));
        self.tuples.clear();
    }
}

/// The order of two tuples, each with its input, whose times and origins are equal.
#[cold]
pub(super) fn break_tie(first: (Tuple<'_>, usize), second: (Tuple<'_>, usize)) -> Ordering {
    first.1.cmp(&second.1).then_with(|| first.0.values().cmp(second.0.values()))
}
