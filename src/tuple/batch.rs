//! The unit that crosses a ring: words, cut into segments, and the heap that they refer to.
//!
//! A segment is a header word (its id and its length) and then rows of one layout, or the words of
//! a signal. So tuples of several streams, and signals, keep their order in one ring.

use super::layout::Column;
use super::prefetch::{AHEAD_BYTES, prefetch_for_write, prefetch_start};
use super::{Cell, Heap, Layout, Lineage, Packed, Shape, Tuple};

/// What a segment holds: a number in the sender's layout book, or one of the constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SegmentId(pub(crate) u32);

impl SegmentId {
    pub(crate) const NONE: Self = Self(u32::MAX);
    /// The sender has finished. One word says why, and one has the newest event time upstream.
    pub(crate) const END: Self = Self(u32::MAX - 1);
    /// No tuple older than the last word will follow, unless it is late.
    pub(crate) const WATERMARK: Self = Self(u32::MAX - 2);
    /// Reports on tuple trees, two words each.
    pub(crate) const REPORTS: Self = Self(u32::MAX - 3);
    /// The epoch in its one word has ended. Nothing follows it in its batch.
    pub(crate) const BARRIER: Self = Self(u32::MAX - 4);

    #[inline]
    pub(crate) fn is_rows(self) -> bool {
        self.0 < Self::BARRIER.0
    }
}

const FIRST_WORDS: usize = 32;

#[repr(C)]
pub(crate) struct Batch {
    /// All initialised; `used` of them are meaningful.
    words: Vec<u64>,
    used: usize,
    open: SegmentId,
    open_stride: u32,
    open_at: usize,
    closed_rows: usize,
    pub(crate) heap: Heap,
}

impl Default for Batch {
    fn default() -> Self {
        Self {
            words: Vec::new(),
            used: 0,
            open: SegmentId::NONE,
            open_stride: 1,
            open_at: 0,
            closed_rows: 0,
            heap: Heap::default(),
        }
    }
}

impl Batch {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.used == 0
    }

    /// The memory that the batch's content takes or keeps alive.
    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.used * size_of::<u64>() + self.heap.bytes()
    }

    #[inline]
    pub(crate) fn words(&self) -> &[u64] {
        &self.words[..self.used]
    }

    /// The number of tuples.
    #[inline]
    pub(crate) fn rows(&self) -> usize {
        let open_words = || (self.used - self.open_at - 1) as u32;
        self.closed_rows
            + if self.open.is_rows() { (open_words() / self.open_stride) as usize } else { 0 }
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        (self.used, self.closed_rows, self.open) = (0, 0, SegmentId::NONE);
        self.heap.clear();
    }

    /// Readies this empty batch to be filled about as far as `last` was. It takes on the size of
    /// that one's buffers, so that a whole ring has grown one lap after its largest batch.
    #[inline]
    pub(crate) fn warm_up(&mut self, last: &Self) {
        if self.words.len() < last.words.len() {
            self.grow(last.words.len(), 0);
        }
        prefetch_start(self.words.as_ptr(), size_of_val(last.words()));
        self.heap.warm_up(&last.heap);
    }

    /// Replaces the content with closed segments that need no heap.
    #[inline]
    pub(crate) fn fill(&mut self, words: &[u64]) {
        self.reserve(words.len(), 0);
        self.words[..words.len()].copy_from_slice(words);
        self.used = words.len();
    }

    /// Makes room for `more` words. The buffer doubles, but stops at `full_bytes` if that is enough.
    #[inline]
    pub(crate) fn reserve(&mut self, more: usize, full_bytes: usize) {
        let needed = self.used + more + Lineage::MOST_WORDS;
        if needed > self.words.len() {
            self.grow(needed, full_bytes / size_of::<u64>() + Lineage::MOST_WORDS);
        }
    }

    #[cold]
    fn grow(&mut self, needed: usize, full: usize) {
        let len = (self.words.len() * 2).max(FIRST_WORDS).min(full).max(needed);
        self.words.reserve_exact(len - self.words.len());
        self.words.resize(len, 0);
    }

    /// Continues or begins a segment. The caller has reserved a word for the header.
    #[inline]
    pub(crate) fn open(&mut self, id: SegmentId, stride: usize) {
        if self.open != id {
            self.close();
            (self.open, self.open_stride, self.open_at) = (id, stride as u32, self.used);
            self.used += 1;
        }
    }

    /// Writes the header of the open segment.
    #[inline]
    pub(crate) fn close(&mut self) {
        if self.open != SegmentId::NONE {
            let len = self.used - self.open_at - 1;
            self.words[self.open_at] = u64::from(self.open.0) << 32 | len as u64;
            self.closed_rows = self.rows();
            self.open = SegmentId::NONE;
        }
    }

    /// The id of the segment whose header is word `at`, and where the segment ends.
    #[inline]
    pub(crate) fn segment(&self, at: usize) -> (SegmentId, usize) {
        let header = self.words[at];
        (SegmentId((header >> 32) as u32), at + 1 + header as u32 as usize)
    }

    /// Appends plain words, if the segment is open and they fit.
    #[inline(always)]
    pub(crate) fn try_push<const N: usize>(&mut self, id: SegmentId, words: [u64; N]) -> bool {
        let used = self.used;
        match self.words.get_mut(used..).and_then(<[u64]>::first_chunk_mut) {
            Some(free) if self.open == id => {
                prefetch_for_write(free.as_ptr().wrapping_byte_add(AHEAD_BYTES));
                *free = words;
                self.used = used + N;
                true
            }
            _ => false,
        }
    }

    /// Replaces the last word, if the segment is open.
    #[inline]
    pub(crate) fn try_replace(&mut self, id: SegmentId, word: u64) -> bool {
        if self.open == id {
            self.words[self.used - 1] = word;
        }
        self.open == id
    }

    /// Appends a row whose layout matches `shape`, if the segment is open and the batch is not
    /// full. With a constant `shape`, a row of inline cells is one store for each word.
    #[inline(always)]
    pub(crate) fn try_append(
        &mut self,
        id: SegmentId,
        shape: Shape,
        row: Packed<'_>,
        full_bytes: usize,
        write_lineage: impl FnOnce(&mut [u64; Lineage::MOST_WORDS]) -> Option<usize>,
    ) -> bool {
        let words_of = |index| if shape.narrow(index).is_some() { 1 } else { 2 };
        let width: usize = (0..row.len()).map(words_of).sum();
        if !row.is_inline() && self.bytes() >= full_bytes {
            return false;
        }
        self.try_write(id, width, write_lineage, |fields, heap| {
            let mut at = 0;
            for (index, &cell) in row.cells.iter().enumerate() {
                let words = words_of(index);
                fields[at..at + words]
                    .copy_from_slice(&heap.adopt(cell, row.heap).words()[..words]);
                at += words;
            }
        })
    }

    /// As [`try_append`](Self::try_append), for a tuple whose layout has the segment's columns.
    #[inline(always)]
    pub(crate) fn try_copy(
        &mut self,
        id: SegmentId,
        tuple: Tuple<'_>,
        full_bytes: usize,
        write_lineage: impl FnOnce(&mut [u64; Lineage::MOST_WORDS]) -> Option<usize>,
    ) -> bool {
        let layout = tuple.layout();
        self.bytes() < full_bytes
            && self.try_write(id, layout.width, write_lineage, |fields, heap| {
                let cells = (0..).map_while(|index| tuple.stored_cell(index));
                write_fields(fields, layout, cells, tuple.heap(), heap);
            })
    }

    /// As [`try_append`](Self::try_append), for any row that `layout` holds.
    #[inline(always)]
    pub(crate) fn try_append_any(
        &mut self,
        id: SegmentId,
        layout: &Layout,
        row: Packed<'_>,
        full_bytes: usize,
        write_lineage: impl FnOnce(&mut [u64; Lineage::MOST_WORDS]) -> Option<usize>,
    ) -> bool {
        self.bytes() < full_bytes
            && self.try_write(id, layout.width, write_lineage, |fields, heap| {
                write_fields(fields, layout, row.cells.iter().copied(), row.heap, heap);
            })
    }

    #[inline(always)]
    fn try_write(
        &mut self,
        id: SegmentId,
        width: usize,
        write_lineage: impl FnOnce(&mut [u64; Lineage::MOST_WORDS]) -> Option<usize>,
        write_fields: impl FnOnce(&mut [u64], &mut Heap),
    ) -> bool {
        if self.open != id || width == 0 {
            return false;
        }
        // The cast shows the compiler that the sum cannot overflow.
        let used = self.used as u32 as usize;
        let Some(free) = self.words.get_mut(used..used + width + Lineage::MOST_WORDS) else {
            return false;
        };
        let (fields, trailer) = free.split_last_chunk_mut().expect("room for the lineage");
        prefetch_for_write(fields.as_ptr().wrapping_byte_add(AHEAD_BYTES));
        write_fields(fields, &mut self.heap);
        write_lineage(trailer).map(|words| self.used = used + width + words).is_some()
    }

    /// Appends any row that `layout` holds. The caller has reserved room and opened the segment.
    #[inline]
    pub(crate) fn append(&mut self, layout: &Layout, row: Packed<'_>, lineage: &Lineage) {
        let free = &mut self.words[self.used..][..layout.width + Lineage::MOST_WORDS];
        let (fields, trailer) = free.split_last_chunk_mut().expect("room for the lineage");
        prefetch_for_write(fields.as_ptr().wrapping_byte_add(AHEAD_BYTES));
        write_fields(fields, layout, row.cells.iter().copied(), row.heap, &mut self.heap);
        lineage.store(layout.carried, lineage.roots.store(&mut self.heap), trailer);
        self.used += layout.stride;
    }
}

#[inline(always)]
fn write_fields(
    fields: &mut [u64],
    layout: &Layout,
    cells: impl Iterator<Item = Cell>,
    from: &Heap,
    to: &mut Heap,
) {
    for (column, cell) in layout.columns.iter().zip(cells) {
        let at = column.offset as usize;
        if column.form == Column::TAGGED {
            fields[at..at + 2].copy_from_slice(&to.adopt(cell, from).words());
        } else {
            fields[at] = cell.words()[0];
        }
    }
}

/// Rows kept as cells, outside any stream, to be emitted later.
#[derive(Default)]
pub(crate) struct Shelf {
    cells: Vec<Cell>,
    heap: Heap,
}

impl Shelf {
    /// Copies `row`, and returns where its cells begin.
    #[inline]
    pub(crate) fn put(&mut self, row: Packed<'_>) -> usize {
        let start = self.cells.len();
        self.cells.extend(row.cells.iter().map(|&cell| self.heap.adopt(cell, row.heap)));
        start
    }

    pub(crate) fn get(&self, start: usize, arity: usize) -> Packed<'_> {
        Packed { cells: &self.cells[start..][..arity], heap: &self.heap }
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&self.cells[..]) + self.heap.bytes()
    }

    pub(crate) fn clear(&mut self) {
        self.cells.clear();
        self.heap.clear();
    }
}
