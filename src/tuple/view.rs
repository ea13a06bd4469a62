#![allow(unsafe_code)]

use std::any::{Any, type_name};
use std::fmt;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow};

use super::layout::Column;
use super::prefetch::{AHEAD_BYTES, prefetch_for_read};
use super::{
    Cell, FromTuple, FromValue, Heap, Kind, Layout, Lineage, Map, Object, Origin, OwnedTuple,
    Passed, Schema, Selector, Staging, TaskId, Timestamp, Value, ValueRef,
};

/// One tuple of a stream: a view into the batch that carried it. Reading it copies nothing.
///
/// ```
/// use eyewall::prelude::*;
///
/// fn notional(trade: Tuple<'_>) -> Result<i64> {
///     let price: i64 = trade.get("price")?; // by name
///     let size = trade.get::<i64>(1)?; // or by position
///     Ok(price * size)
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Tuple<'a> {
    /// At least `layout.width` words.
    row: &'a [u64],
    layout: &'a Layout,
    heap: &'a Heap,
}

impl<'a> Tuple<'a> {
    /// Views `row`, which was written in `layout` with `heap`.
    #[inline(always)]
    pub(crate) fn new(row: &'a [u64], layout: &'a Layout, heap: &'a Heap) -> Self {
        assert!(row.len() >= layout.width);
        Self { row, layout, heap }
    }

    /// Views each row of `words`, which were written in `layout` with `heap`.
    #[inline(always)]
    pub(crate) fn each(
        words: &'a [u64],
        layout: &'a Layout,
        heap: &'a Heap,
    ) -> impl Iterator<Item = Self> {
        assert!(layout.stride >= layout.width);
        words.chunks_exact(layout.stride).map(move |row| {
            prefetch_for_read(row.as_ptr().wrapping_byte_add(AHEAD_BYTES));
            Self { row, layout, heap }
        })
    }

    /// Reads a field by position, by name, or through a [`Field`](super::Field).
    ///
    /// # Errors
    /// If there is no such field or it holds another type. The error names the component, the
    /// stream and the field. Read a field that may be null as an `Option`.
    #[inline(always)]
    pub fn get<T: FromValue<'a>>(self, field: impl Selector<'a, T>) -> Result<T> {
        let index = field.position(&self.layout.schema)?;
        let column = self.layout.column(index);
        let quickly = match T::KIND {
            Some(kind @ (Kind::Bool | Kind::Int | Kind::Float | Kind::Timestamp))
                if column.form == kind =>
            {
                T::from_value(narrow_value(kind, self.word(column)))
            }
            Some(Kind::Text) | None if column.form == Column::TAGGED => {
                T::from_plain_cell(self.cell(column), self.heap)
            }
            None if column.form == Kind::Int => {
                T::from_value(ValueRef::Int(self.word(column) as i64))
            }
            _ => None,
        };
        if let Some(value) = quickly {
            return Ok(value);
        }
        std::hint::cold_path();
        match read_any(self.row, self.layout, self.heap, column) {
            Some(value) => Ok(value),
            None => Err(unreadable(self.row, self.layout, self.heap, index, type_name::<T>())),
        }
    }

    /// Reads every field at once, as in `let (word, count): (&str, i64) = tuple.unpack()?`.
    ///
    /// # Errors
    /// As for [`get`](Self::get), and if the tuple has another number of fields.
    #[inline(always)]
    pub fn unpack<T: FromTuple<'a>>(self) -> Result<T> {
        T::from_tuple(self)
    }

    /// Borrows a field that holds a value of your own type.
    ///
    /// # Errors
    /// As for [`get`](Self::get).
    pub fn object<T: Any>(self, field: impl Selector<'a, &'a Object>) -> Result<&'a T> {
        let index = field.position(self.schema())?;
        let object = self.get::<&Object>(index).ok().and_then(Object::downcast_ref);
        object.ok_or_else(|| unreadable(self.row, self.layout, self.heap, index, type_name::<T>()))
    }

    /// The number of fields.
    #[inline]
    pub fn len(self) -> usize {
        self.layout.columns.len()
    }

    /// Whether the stream has no fields.
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    /// Borrows each value in turn.
    pub fn values(self) -> impl ExactSizeIterator<Item = ValueRef<'a>> {
        (0..self.len()).map(move |index| self.value(index))
    }

    /// The values, owned.
    pub fn to_vec(self) -> Vec<Value> {
        let owned = |index| self.get(index).expect("every field reads as a value");
        (0..self.len()).map(owned).collect()
    }

    /// The values, by the names of their fields.
    pub fn to_map(self) -> Map {
        self.schema().names().zip(self.to_vec()).collect()
    }

    /// A copy that can be kept after `execute` returns. Large payloads are shared, not copied.
    pub fn to_owned(self) -> OwnedTuple {
        let mut heap = Heap::default();
        let mut row = smallvec::SmallVec::from(self.row);
        self.move_payloads(&mut row, &mut heap);
        OwnedTuple::new(row, self.layout.to_shared(), heap)
    }

    /// Makes `copy`, which holds this tuple's words, refer to `heap`.
    #[inline(always)]
    pub(super) fn move_payloads(self, copy: &mut [u64], heap: &mut Heap) {
        if self.layout.width > self.layout.columns.len() {
            self.spill().move_cells(copy, heap);
        }
    }

    fn move_cells(self, copy: &mut [u64], heap: &mut Heap) {
        for column in self.layout.columns.iter().filter(|column| column.form == Column::TAGGED) {
            let cell = heap.adopt(*self.cell(*column), self.heap);
            copy[column.offset as usize..][..2].copy_from_slice(&cell.words());
        }
    }

    /// The field at `index`, to emit as it is stored. It is null past the end.
    #[inline(always)]
    pub fn pass(self, index: usize) -> Passed<'a> {
        Passed::stored(self, index)
    }

    /// The stream's fields and names.
    pub fn schema(self) -> &'a Schema {
        &self.layout.schema
    }

    /// The component that emitted the tuple.
    pub fn source_component(self) -> &'a str {
        self.schema().component()
    }

    /// The stream that the tuple came on.
    pub fn source_stream(self) -> &'a str {
        self.schema().stream()
    }

    /// The task that emitted the tuple.
    pub fn source_task(self) -> TaskId {
        self.layout.task
    }

    /// Where the tuple, or the one that it was made from, stood in its source, if the spout said.
    #[inline]
    pub fn origin(self) -> Option<Origin> {
        Lineage::origin_in(self.layout.carried, &self.row[self.layout.width..])
    }

    /// The event time of the tuple, or of the one that it was made from, if the spout
    /// [declares one](crate::Declaration::event_time).
    #[inline(always)]
    pub fn time(self) -> Option<Timestamp> {
        Lineage::time_in(self.layout.carried, self.row).get()
    }

    /// Makes `lineage` that of this tuple, in the parts that its stream carries.
    #[inline(always)]
    pub(crate) fn pass_on(self, lineage: &mut Lineage) {
        lineage.load(self.layout.carried, &self.row[self.layout.width..], self.heap);
    }

    /// The value at `index`, or null past the end.
    #[inline(always)]
    pub fn value(self, index: usize) -> ValueRef<'a> {
        let column = self.layout.column(index);
        match column.form {
            Column::TAGGED => self.cell(column).value(self.heap),
            Column::ABSENT => ValueRef::Null,
            kind => narrow_value(kind, self.word(column)),
        }
    }

    #[inline(always)]
    pub(crate) fn layout(self) -> &'a Layout {
        self.layout
    }

    #[inline(always)]
    pub(super) fn words(self) -> &'a [u64] {
        self.row
    }

    #[inline(always)]
    pub(super) fn heap(self) -> &'a Heap {
        self.heap
    }

    /// The field at `index` as a cell of this tuple's heap.
    #[inline(always)]
    pub(super) fn stored_cell(self, index: usize) -> Option<Cell> {
        let column = *self.layout.columns.get(index)?;
        Some(match column.form {
            Column::TAGGED => *self.cell(column),
            kind => Cell::narrow(kind, self.word(column)),
        })
    }

    /// The field at `index`, if it is an int or any cell whose equal values have equal bits.
    #[inline(always)]
    pub(super) fn plain_cell(self, index: usize) -> Option<Cell> {
        let column = self.layout.column(index);
        match column.form {
            Kind::Int => Some(Cell::narrow(Kind::Int, self.word(column))),
            Column::TAGGED => Some(*self.cell(column)).filter(|cell| cell.is_canonical()),
            _ => None,
        }
    }

    /// A copy to hand to a call that is not inlined, so that the original can stay in registers.
    #[inline(always)]
    pub(crate) fn spill(self) -> Self {
        Self { row: self.row, layout: self.layout, heap: self.heap }
    }

    /// The cell with which to emit the field at `index` again.
    #[inline(always)]
    pub(super) fn forward(self, index: usize, staging: &mut Staging) -> Cell {
        let column = self.layout.column(index);
        match column.form {
            Column::ABSENT => Cell::NULL,
            Column::TAGGED => staging.forwarded(self.cell(column), self.heap),
            kind => Cell::narrow(kind, self.word(column)),
        }
    }

    /// `column` is one of this tuple's layout, and not absent.
    #[inline(always)]
    fn word(self, column: Column) -> u64 {
        // SAFETY: a layout's columns lie within its width, and `new` checked that the row has that.
        unsafe { *self.row.get_unchecked(column.offset as usize) }
    }

    /// `column` is a tagged one of this tuple's layout.
    #[inline(always)]
    fn cell(self, column: Column) -> &'a Cell {
        // SAFETY: as in `word`; a tagged column is two words wide.
        Cell::at(unsafe { &*self.row.as_ptr().add(column.offset as usize).cast() })
    }
}

#[inline(always)]
fn narrow_value(kind: Kind, word: u64) -> ValueRef<'static> {
    match kind {
        Kind::Bool => ValueRef::Bool(word != 0),
        Kind::Float => ValueRef::Float(f64::from_bits(word)),
        Kind::Timestamp => ValueRef::Timestamp(Timestamp::from_nanos(word as i64)),
        _ => ValueRef::Int(word as i64),
    }
}

// These two take a tuple in parts, which pass in registers. A whole one would have to be written to
// the stack for every row, in case of the call.

#[inline(never)]
fn read_any<'a, T: FromValue<'a>>(
    row: &'a [u64],
    layout: &'a Layout,
    heap: &'a Heap,
    column: Column,
) -> Option<T> {
    let tuple = Tuple { row, layout, heap };
    match column.form {
        Column::ABSENT => None,
        Column::TAGGED => match tuple.cell(column).shared(heap) {
            Some(value) => T::from_shared(value),
            None => T::from_value(tuple.cell(column).value(heap)),
        },
        kind => T::from_value(narrow_value(kind, tuple.word(column))),
    }
}

#[cold]
fn unreadable(row: &[u64], layout: &Layout, heap: &Heap, index: usize, wanted: &str) -> Error {
    let schema: &Arc<Schema> = &layout.schema;
    let Some(field) = schema.fields().get(index) else {
        let names = schema.names().collect::<Vec<_>>().join(", ");
        return anyhow!("{schema} has no field at position {index}; its fields are [{names}]");
    };
    let found = match (Tuple { row, layout, heap }).value(index) {
        ValueRef::Null => "null".to_owned(),
        value => format!("the {} {:.60}", value.kind(), format!("{value:?}")),
    };
    anyhow!("field `{}` of {schema} holds {found}, which cannot be read as `{wanted}`", field.name)
}

impl fmt::Debug for Tuple<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("{")?;
        for (index, (name, value)) in self.schema().names().zip(self.values()).enumerate() {
            write!(f, "{}{name}: {value:?}", if index == 0 { "" } else { ", " })?;
        }
        f.write_str("}")
    }
}
