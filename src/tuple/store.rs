use std::sync::Arc;

use super::prefetch::{prefetch_for_read, prefetch_for_write};
use super::{Heap, Layout, Tuple};

/// Tuples kept after `execute` has returned, packed as they are in a batch. Each has a label, such
/// as the number of its input.
///
/// Adding one allocates only when the store grows, which [`OwnedTuple`](super::OwnedTuple) cannot
/// promise. They are all removed together.
#[derive(Default)]
pub struct TupleStore {
    words: Vec<u64>,
    rows: Vec<Place>,
    /// Each with its label.
    sorts: Vec<(Arc<Layout>, usize)>,
    last_sort: usize,
    heap: Heap,
}

#[derive(Clone, Copy)]
struct Place {
    offset: u32,
    sort: u32,
}

impl TupleStore {
    /// Adds a copy of `tuple`. Large payloads are shared, not copied.
    ///
    /// # Panics
    /// If the store holds 32 GiB.
    #[inline(always)]
    pub fn push(&mut self, tuple: Tuple<'_>, label: usize) {
        let layout = tuple.layout();
        if !self.sorts.get(self.last_sort).is_some_and(|sort| is_sort(sort, layout, label)) {
            self.find_sort(layout, label);
        }
        let start = self.words.len();
        let offset = start.try_into().expect("a tuple store holds less than 32 GiB");
        // Many stores are filled at once, which is more streams than the processor follows.
        prefetch_for_write(self.words.as_ptr().wrapping_add(start + 32));
        prefetch_for_write(self.rows.as_ptr().wrapping_add(self.rows.len() + 16));
        self.rows.push(Place { offset, sort: self.last_sort as u32 });
        // The usual lengths are copied without a call.
        match *tuple.words() {
            [a, b] => self.words.extend([a, b]),
            [a, b, c] => self.words.extend([a, b, c]),
            [a, b, c, d] => self.words.extend([a, b, c, d]),
            [a, b, c, d, e] => self.words.extend([a, b, c, d, e]),
            ref words => self.words.extend_from_slice(words),
        }
        tuple.move_payloads(&mut self.words[start..], &mut self.heap);
    }

    #[inline(never)]
    fn find_sort(&mut self, layout: &Layout, label: usize) {
        let known = self.sorts.iter().position(|sort| is_sort(sort, layout, label));
        self.last_sort = known.unwrap_or_else(|| {
            self.sorts.push((layout.to_shared(), label));
            self.sorts.len() - 1
        });
    }

    /// The tuple that was added at `index`, and its label.
    ///
    /// # Panics
    /// If there is none.
    #[inline(always)]
    pub fn get(&self, index: usize) -> (Tuple<'_>, usize) {
        let place = self.rows[index];
        let (layout, label) = &self.sorts[place.sort as usize];
        let row = &self.words[place.offset as usize..][..layout.stride];
        prefetch_for_read(row.as_ptr());
        (Tuple::new(row, layout, &self.heap), *label)
    }

    /// Every tuple and its label, in the order in which they were added.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Tuple<'_>, usize)> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The number of tuples.
    #[inline]
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Whether there are none.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Removes every tuple. It keeps its memory, unless that is far more than they took.
    pub fn clear(&mut self) {
        if self.rows.capacity() > 16 + self.rows.len() * 8 {
            (self.words, self.rows, self.heap) = Default::default();
        }
        self.words.clear();
        self.rows.clear();
        self.heap.clear();
    }
}

#[inline(always)]
fn is_sort(sort: &(Arc<Layout>, usize), layout: &Layout, label: usize) -> bool {
    std::ptr::eq(&*sort.0, layout) && sort.1 == label
}
