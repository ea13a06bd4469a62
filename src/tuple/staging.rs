//! Turns what a component emits into cells, without copying what can be lent or shared.

use std::marker::PhantomData;

use super::cell::INLINE_BYTES;
use super::{Bytes, Cell, Heap, Kind, Layout, Row, Shape, Text, Timestamp, Tuple, Value, ValueRef};

/// From this size an owned payload travels by reference count. Below it, copying is cheaper.
const SHARE_FROM_BYTES: usize = 256;
/// From this size a borrowed payload is copied once and then shared, to keep batches small.
const DETACH_FROM_BYTES: usize = 16 * 1024;

/// Scratch space for the row that is being emitted.
#[derive(Default)]
pub struct Staging {
    heap: Heap,
    /// The cells of a row whose length is not known at compile time.
    pub(super) cells: Vec<Cell>,
    /// The large payloads of the input in hand, so that a borrow of one can be sent on uncopied.
    input_payloads: Vec<Value>,
    last_match: usize,
}

/// A row as cells. It cannot outlive what the row borrowed.
pub(crate) struct Staged<'a, R: Row> {
    cells: R::Cells,
    staging: &'a Staging,
    row: PhantomData<R>,
}

/// The cells of any row, with their heap.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a> {
    pub(super) cells: &'a [Cell],
    pub(super) heap: &'a Heap,
}

impl Staging {
    #[inline(always)]
    pub(crate) fn stage<'a, R: Row + 'a>(&'a mut self, row: R) -> Staged<'a, R> {
        if R::SHAPE == Shape::DYNAMIC {
            self.cells.clear();
        }
        let cells = row.pack(self);
        Staged { cells, staging: self, row: PhantomData }
    }

    /// Lets go of the payloads of the last row. A row of inline cells has none.
    #[inline]
    pub(crate) fn release(&mut self) {
        self.heap.clear();
    }

    /// Takes note of the payloads of the batch that is about to be executed.
    #[inline]
    pub(crate) fn offer(&mut self, input: &[Value]) {
        self.input_payloads.clear();
        let payloads = input.iter().filter(|value| payload(value).is_some());
        self.input_payloads.extend(payloads.cloned());
    }

    #[inline(always)]
    pub(super) fn text(&mut self, text: &str) -> Cell {
        Cell::short_text(text).unwrap_or_else(|| self.borrowed(Kind::Text, text.as_bytes(), text))
    }

    #[inline(always)]
    pub(super) fn bytes(&mut self, bytes: &[u8]) -> Cell {
        Cell::short_bytes(bytes).unwrap_or_else(|| self.borrowed(Kind::Bytes, bytes, ""))
    }

    /// `text` is `bytes` again when the kind is text.
    #[inline(always)]
    fn borrowed(&mut self, kind: Kind, bytes: &[u8], text: &str) -> Cell {
        debug_assert!(bytes.len() > INLINE_BYTES);
        if bytes.len() < SHARE_FROM_BYTES {
            Cell::lent(kind, bytes)
        } else {
            self.large(kind, bytes, text)
        }
    }

    #[inline(never)]
    fn large(&mut self, kind: Kind, bytes: &[u8], text: &str) -> Cell {
        let value = match (kind, self.owner_of(bytes)) {
            (Kind::Text, Some(Value::Text(owner))) => Value::Text(owner.slice_ref(text)),
            (Kind::Bytes, Some(Value::Bytes(owner))) => Value::Bytes(owner.slice_ref(bytes)),
            _ if bytes.len() < DETACH_FROM_BYTES => return Cell::lent(kind, bytes),
            (Kind::Text, _) => Value::Text(Text::from(text)),
            _ => Value::Bytes(Bytes::copy_from_slice(bytes)),
        };
        self.heap.share(value)
    }

    /// The input payload that `part` is most of. A small part must not keep a large whole alive.
    fn owner_of(&mut self, part: &[u8]) -> Option<&Value> {
        let count = self.input_payloads.len();
        let wanted = part.as_ptr_range();
        let mut order = (0..count).map(|step| (self.last_match + step) % count);
        self.last_match = order.find(|&index| {
            payload(&self.input_payloads[index]).is_some_and(|whole| {
                let range = whole.as_ptr_range();
                range.start <= wanted.start
                    && wanted.end <= range.end
                    && part.len() >= whole.len() / 2
            })
        })?;
        Some(&self.input_payloads[self.last_match])
    }

    pub(super) fn owned(&mut self, value: Value) -> Cell {
        Cell::inline(value.as_ref()).unwrap_or_else(|| match payload(&value) {
            // The bytes stay where they are when their owner moves into the heap.
            Some(bytes) if bytes.len() < SHARE_FROM_BYTES => {
                let cell = Cell::lent(value.as_ref().kind(), bytes);
                self.heap.keep(value);
                cell
            }
            _ => self.heap.share(value),
        })
    }

    #[inline]
    pub(super) fn value(&mut self, value: &Value) -> Cell {
        match payload(value) {
            Some(bytes) if bytes.len() >= SHARE_FROM_BYTES => self.heap.share(value.clone()),
            _ => self.value_ref(value.as_ref()),
        }
    }

    #[inline]
    pub(super) fn value_ref(&mut self, value: ValueRef<'_>) -> Cell {
        match value {
            ValueRef::Text(text) => self.text(text),
            ValueRef::Bytes(bytes) => self.bytes(bytes),
            _ => Cell::inline(value).unwrap_or_else(|| self.heap.share(value.into())),
        }
    }

    /// A cell of another heap, lent or shared again.
    #[inline]
    pub(super) fn forwarded(&mut self, cell: &Cell, from: &Heap) -> Cell {
        if cell.is_inline() {
            return *cell;
        }
        match (cell.shared(from), cell.value(from)) {
            (Some(value), _) => self.heap.share(value.clone()),
            (None, value) => self.value_ref(value),
        }
    }
}

fn payload(value: &Value) -> Option<&[u8]> {
    match value {
        Value::Text(text) => Some(text.as_bytes()),
        Value::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}

impl<'a, R: Row> Staged<'a, R> {
    #[inline(always)]
    pub(crate) fn packed(&self) -> Packed<'_> {
        let cells =
            if R::SHAPE == Shape::DYNAMIC { &self.staging.cells } else { self.cells.as_ref() };
        Packed { cells, heap: &self.staging.heap }
    }

    /// A copy to hand to a call that is not inlined, so that the original can stay in registers.
    #[inline(always)]
    pub(crate) fn spill(&self) -> Self {
        Self { cells: self.cells, staging: self.staging, row: PhantomData }
    }
}

impl<'a> Packed<'a> {
    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.cells.len()
    }

    #[inline(always)]
    pub(crate) fn is_inline(self) -> bool {
        self.cells.iter().fold(true, |all, cell| all & cell.is_inline())
    }

    pub(crate) fn values(self) -> impl Iterator<Item = ValueRef<'a>> {
        self.cells.iter().map(move |cell| cell.value(self.heap))
    }

    /// The field at `position` as an event time: a timestamp, or whole milliseconds.
    #[inline(always)]
    pub(crate) fn time_at(self, position: usize) -> Option<Timestamp> {
        // Not by indexing, which would put the cells in memory.
        for (index, &cell) in self.cells.iter().enumerate() {
            let word = cell.words()[0] as i64;
            if index == position && cell.is_narrow(Kind::Timestamp) {
                return Some(Timestamp::from_nanos(word)).filter(|&time| time != Timestamp::MIN);
            } else if index == position && cell.is_narrow(Kind::Int) {
                return Timestamp::try_from_millis(word);
            }
        }
        None
    }

    /// Views the row as a tuple. `layout` is [`Layout::tagged`] for a stream of this arity.
    pub(crate) fn as_tuple(self, layout: &'a Layout) -> Tuple<'a> {
        assert!(layout.is_tagged(self.cells.len()));
        Tuple::new(Cell::as_words(self.cells), layout, self.heap)
    }
}
