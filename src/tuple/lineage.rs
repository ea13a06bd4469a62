//! What a row inherits from the tuple that it was made from.

use std::mem::replace;
use std::sync::Arc;

use super::origin::Descent;
use super::{Heap, Origin, Timestamp};

/// The root of a tuple tree: a spout task, and a slot in that task's table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RootId(pub(crate) u64);

impl RootId {
    /// The mark of an untracked row.
    pub(crate) const NONE: Self = Self(0);
    /// The mark of a row with several roots. In a batch, the other bits index the heap's sets.
    pub(crate) const SET: Self = Self(1 << 63);

    #[inline]
    pub(crate) fn new(task: u32, slot: u32) -> Self {
        Self(u64::from(task) << 32 | u64::from(slot))
    }

    #[inline]
    pub(crate) fn task(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    pub(crate) fn slot(self) -> u32 {
        self.0 as u32
    }

    #[inline(always)]
    pub(crate) fn is_set(self) -> bool {
        self >= Self::SET
    }
}

/// The trees that a tuple belongs to: none, one or several.
#[derive(Clone, Debug, Default)]
pub(crate) struct Roots {
    pub(crate) id: RootId,
    /// Meaningful only while `id.is_set()`.
    set: Option<Arc<[RootId]>>,
}

impl Roots {
    /// Takes the roots that a row of a batch names.
    #[inline(always)]
    pub(super) fn load(&mut self, word: u64, heap: &Heap) {
        self.id = RootId(word);
        if self.id.is_set() {
            self.load_set(heap);
        }
    }

    #[cold]
    fn load_set(&mut self, heap: &Heap) {
        self.set = Some(Arc::clone(heap.root_set(self.id.slot() as usize)));
    }

    /// The word that names these roots in a batch with `heap`.
    #[inline]
    pub(super) fn store(&self, heap: &mut Heap) -> u64 {
        match &self.set {
            Some(set) if self.id.is_set() => RootId::SET.0 | heap.keep_roots(set) as u64,
            _ => self.id.0,
        }
    }

    #[inline]
    pub(crate) fn ids(&self) -> &[RootId] {
        match &self.set {
            Some(set) if self.id.is_set() => set,
            _ if self.id == RootId::NONE => &[],
            _ => std::slice::from_ref(&self.id),
        }
    }

    /// The roots in `ids`, each once.
    pub(crate) fn union(ids: &mut Vec<RootId>) -> Self {
        ids.sort_unstable();
        ids.dedup();
        match ids[..] {
            [] => Self::default(),
            [id] => Self { id, set: None },
            _ => Self { id: RootId::SET, set: Some(ids[..].into()) },
        }
    }
}

/// The hidden words after a row's fields.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lineage {
    pub(crate) roots: Roots,
    /// An [`Origin`], or zero.
    pub(crate) origin: u64,
    pub(crate) descent: Descent,
    pub(crate) time: Stamp,
}

/// An event time or none, in a word that is zero for none. That leaves out the earliest time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp(u64);

impl Stamp {
    pub(crate) const NONE: Self = Self(0);

    #[inline(always)]
    pub(crate) fn of(time: Timestamp) -> Self {
        Self((time.as_nanos() ^ i64::MIN) as u64)
    }

    #[inline(always)]
    pub(crate) fn get(self) -> Option<Timestamp> {
        (self != Self::NONE).then_some(Timestamp::from_nanos(self.0 as i64 ^ i64::MIN))
    }
}

/// Which parts of the lineage the rows of a layout carry. A stream pays only for those it uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Carried(u8);

impl Carried {
    pub(crate) const NOTHING: Self = Self(0);
    pub(crate) const ROOTS: Self = Self(1);
    pub(crate) const ORIGIN: Self = Self(2);
    pub(crate) const TIME: Self = Self(4);
    /// An origin, and after it a [`Descent`].
    pub(crate) const DESCENT: Self = Self(8 | Self::ORIGIN.0);

    #[inline(always)]
    pub(crate) fn has(self, parts: Self) -> bool {
        self.0 & parts.0 == parts.0
    }

    #[inline(always)]
    pub(crate) fn and(self, parts: Self) -> Self {
        Self(self.0 | parts.0)
    }

    pub(super) fn words(self) -> usize {
        self.0.count_ones() as usize
    }
}

impl Lineage {
    /// The most words that a lineage takes.
    pub(crate) const MOST_WORDS: usize = 4;

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.roots.id = RootId::NONE;
        (self.origin, self.time) = (0, Stamp::NONE);
    }

    /// Replaces the origin, and returns the parts that did stand for it.
    #[inline]
    pub(crate) fn replace_origin(&mut self, origin: Option<Origin>) -> (u64, Descent) {
        let (word, descent) = Origin::to_words(origin);
        (replace(&mut self.origin, word), replace(&mut self.descent, Descent::inherit(descent)))
    }

    #[inline]
    pub(super) fn origin_in(carried: Carried, words: &[u64]) -> Option<Origin> {
        let at = usize::from(carried.has(Carried::ROOTS));
        let word = |part, at: usize| if carried.has(part) { words[at] } else { 0 };
        Origin::from_words(word(Carried::ORIGIN, at), word(Carried::DESCENT, at + 1))
    }

    /// The time is the last word of a row.
    #[inline(always)]
    pub(super) fn time_in(carried: Carried, row: &[u64]) -> Stamp {
        row.last().filter(|_| carried.has(Carried::TIME)).map_or(Stamp::NONE, |&word| Stamp(word))
    }

    /// Reads the parts that `carried` names from the start of `words`, and leaves the others.
    #[inline(always)]
    pub(super) fn load(&mut self, carried: Carried, words: &[u64], heap: &Heap) {
        let mut next = 0;
        if carried.has(Carried::ROOTS) {
            self.roots.load(words[next], heap);
            next += 1;
        }
        if carried.has(Carried::ORIGIN) {
            (self.origin, self.descent) = (words[next], Descent::default());
            next += 1;
            if carried.has(Carried::DESCENT) {
                self.descent = Descent::inherit(words[next]);
                next += 1;
            }
        }
        if carried.has(Carried::TIME) {
            self.time = Stamp(words[next]);
        }
    }

    /// As [`store`](Self::store), unless there are several roots, which need the batch's heap.
    #[inline(always)]
    pub(crate) fn store_simple(
        &self,
        carried: Carried,
        words: &mut [u64; Self::MOST_WORDS],
    ) -> Option<usize> {
        (!self.roots.id.is_set()).then(|| self.store(carried, self.roots.id.0, words))
    }

    /// Writes the parts that `carried` names, with `roots` for the first, and counts the words.
    #[inline(always)]
    pub(super) fn store(
        &self,
        carried: Carried,
        roots: u64,
        words: &mut [u64; Self::MOST_WORDS],
    ) -> usize {
        let mut next = 0;
        if carried.has(Carried::ROOTS) {
            words[next] = roots;
            next += 1;
        }
        if carried.has(Carried::ORIGIN) {
            words[next] = self.origin;
            next += 1;
            if carried.has(Carried::DESCENT) {
                words[next] = self.descent.word();
                next += 1;
            }
        }
        if carried.has(Carried::TIME) {
            words[next] = self.time.0;
            next += 1;
        }
        next
    }
}
