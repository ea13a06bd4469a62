//! Where each field of a stream stands in a row.
//!
//! A field that has only ever held one of bool, int, float or timestamp takes one untagged word.
//! Any other takes a tagged cell. A stream learns its layout from its first row, and widens a field
//! for good when a row does not fit.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Carried, FieldSpec, Kind, Packed, Schema, SegmentId, TaskId};

/// The field types of a Rust tuple, known at compile time, in five bits each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape(u64);

impl Shape {
    /// A row whose length is known only at run time.
    pub(crate) const DYNAMIC: Self = Self(0);
    /// No row has this shape.
    pub(crate) const NONE: Self = Self(u64::MAX);
    pub(super) const MOST_FIELDS: usize = 12;
    const ANY_KIND: u64 = 15;
    const NULLABLE: u64 = 16;

    pub(super) const fn of(fields: &[(Option<Kind>, bool)]) -> Self {
        let mut bits = (fields.len() as u64 + 1) << 60;
        let mut index = 0;
        while index < fields.len() {
            let field = match fields[index] {
                (None, _) => Self::ANY_KIND,
                (Some(kind), false) => kind as u64,
                (Some(kind), true) => kind as u64 | Self::NULLABLE,
            };
            bits |= field << (index * 5);
            index += 1;
        }
        Self(bits)
    }

    #[inline(always)]
    fn field(self, index: usize) -> u64 {
        self.0 >> (index * 5) & 31
    }

    /// The kind of a field that always fits in one word.
    #[inline(always)]
    pub(super) fn narrow(self, index: usize) -> Option<Kind> {
        const BOOL: u64 = Kind::Bool as u64;
        const INT: u64 = Kind::Int as u64;
        const FLOAT: u64 = Kind::Float as u64;
        const TIMESTAMP: u64 = Kind::Timestamp as u64;
        match self.field(index) {
            BOOL => Some(Kind::Bool),
            INT => Some(Kind::Int),
            FLOAT => Some(Kind::Float),
            TIMESTAMP => Some(Kind::Timestamp),
            _ => None,
        }
    }

    /// Whether `row` is what its shape says. Only a `u64` too large for an int is not.
    #[inline(always)]
    pub(crate) fn describes(self, row: Packed<'_>) -> bool {
        row.cells.iter().enumerate().all(|(index, cell)| {
            self.field(index) & !Self::NULLABLE != Kind::Int as u64
                || cell.is_narrow(Kind::Int)
                || cell.is_narrow(Kind::Null)
        })
    }
}

/// How one field is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Column {
    /// The kind of an untagged word, [`Self::TAGGED`] for a cell, or [`Self::ABSENT`].
    pub(super) form: Kind,
    /// The type that the stream declares.
    declared: Option<Kind>,
    pub(super) offset: u32,
}

impl Column {
    pub(super) const TAGGED: Kind = Kind::Object;
    pub(super) const ABSENT: Kind = Kind::Null;
    const NONE: Self = Self { form: Self::ABSENT, declared: None, offset: 0 };
}

/// The columns that are found without following a pointer.
const NEAR_COLUMNS: usize = 16;

/// The layout of the rows that one task emits on one stream.
pub(crate) struct Layout {
    near: [Column; NEAR_COLUMNS],
    pub(super) columns: Box<[Column]>,
    /// Words of fields, before the lineage.
    pub(super) width: usize,
    /// Words from one row to the next.
    pub(crate) stride: usize,
    pub(crate) carried: Carried,
    pub(crate) schema: Arc<Schema>,
    pub(crate) task: TaskId,
    this: Weak<Self>,
}

impl Layout {
    fn new(
        schema: &Arc<Schema>,
        task: TaskId,
        forms: impl Iterator<Item = Kind>,
        carried: Carried,
    ) -> Arc<Self> {
        let mut width = 0;
        let place = |(form, field): (Kind, &FieldSpec)| {
            let offset = width as u32;
            width += if form == Column::TAGGED { 2 } else { 1 };
            Column { form, declared: field.kind, offset }
        };
        let columns: Box<[Column]> = forms.zip(schema.fields()).map(place).collect();
        Arc::new_cyclic(|this| Self {
            near: std::array::from_fn(|index| columns.get(index).copied().unwrap_or(Column::NONE)),
            columns,
            width,
            // A row without fields still takes a word, so that rows can be counted.
            stride: (width + carried.words()).max(1),
            carried,
            schema: Arc::clone(schema),
            task,
            this: this.clone(),
        })
    }

    pub(crate) fn to_shared(&self) -> Arc<Self> {
        self.this.upgrade().expect("a layout lives in an `Arc`")
    }

    /// The layout in which every field is a cell: that of a row that has not been stored yet.
    pub(crate) fn tagged(schema: &Arc<Schema>, task: TaskId) -> Arc<Self> {
        Self::tagged_with(schema, task, Carried::NOTHING)
    }

    pub(super) fn tagged_with(schema: &Arc<Schema>, task: TaskId, carried: Carried) -> Arc<Self> {
        Self::new(schema, task, schema.names().map(|_| Column::TAGGED), carried)
    }

    pub(super) fn is_tagged(&self, arity: usize) -> bool {
        self.columns.len() == arity && self.width == arity * 2 && self.carried == Carried::NOTHING
    }

    /// The narrowest layout of `stream` that holds `row` and everything that `before` did.
    pub(crate) fn widened(
        stream: &Self,
        before: Option<&Self>,
        row: Packed<'_>,
        shape: Shape,
        carried: Carried,
    ) -> Arc<Self> {
        let forms = row.values().enumerate().map(|(index, value)| {
            let kind = value.kind();
            let steady = shape == Shape::DYNAMIC || shape.narrow(index).is_some();
            let unchanged = before.is_none_or(|before| before.columns[index].form == kind);
            let narrow = matches!(kind, Kind::Bool | Kind::Int | Kind::Float | Kind::Timestamp);
            if narrow && steady && unchanged { kind } else { Column::TAGGED }
        });
        Self::new(&stream.schema, stream.task, forms, carried)
    }

    #[inline]
    pub(crate) fn holds(&self, row: Packed<'_>) -> bool {
        let mut fields = self.columns.iter().zip(row.cells);
        fields.all(|(column, cell)| column.form == Column::TAGGED || cell.is_narrow(column.form))
    }

    /// Whether `row` has this layout's arity, forms and declared types.
    #[inline(always)]
    pub(crate) fn fits(&self, row: Packed<'_>) -> bool {
        let fits = |index: usize| match (self.columns[index], &row.cells[index]) {
            (Column { form: Column::TAGGED, declared, .. }, cell) => {
                declared.is_none_or(|kind| cell.may_be(kind, row.heap))
            }
            (column, cell) => cell.is_narrow(column.form),
        };
        row.len() == self.columns.len() && (0..row.len()).all(fits)
    }

    /// Whether every row of `shape` can be written without looking at this layout or at its types.
    pub(crate) fn matches(&self, shape: Shape) -> bool {
        let mut fields = self.columns.iter().zip(self.schema.fields()).enumerate();
        shape != Shape::DYNAMIC
            && fields.all(|(index, (column, field))| {
                let kind = shape.field(index) & !Shape::NULLABLE;
                column.form == shape.narrow(index).unwrap_or(Column::TAGGED)
                    && field.kind.is_none_or(|declared| declared as u64 == kind)
            })
    }

    /// Whether every row of `source` fits this layout and its types as it is stored.
    pub(crate) fn accepts_rows_of(&self, source: &Self) -> bool {
        self.columns.len() == source.columns.len()
            && self.columns.iter().zip(&source.columns).all(|(ours, theirs)| {
                let is_of_our_type = ours.declared.is_none()
                    || ours.declared == theirs.declared
                    || ours.form != Column::TAGGED && ours.declared == Some(ours.form);
                ours.form == theirs.form && is_of_our_type
            })
    }

    #[inline(always)]
    pub(super) fn column(&self, index: usize) -> Column {
        match self.near.get(index) {
            Some(column) => *column,
            None => self.columns.get(index).copied().unwrap_or(Column::NONE),
        }
    }
}

/// Every layout that one task has used. A batch names them by number, and readers look them up once.
#[derive(Default)]
pub(crate) struct LayoutBook(Mutex<Vec<Arc<Layout>>>);

impl LayoutBook {
    pub(crate) fn register(&self, layout: &Arc<Layout>) -> SegmentId {
        let mut layouts = self.0.lock();
        layouts.push(Arc::clone(layout));
        SegmentId(layouts.len() as u32 - 1)
    }

    pub(crate) fn get(&self, id: SegmentId) -> Arc<Layout> {
        Arc::clone(&self.0.lock()[id.0 as usize])
    }
}
