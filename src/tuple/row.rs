//! What can be emitted.
//!
//! Cells may point at borrowed memory, so only this crate may make them. Both traits are sealed by
//! the types in their methods, which cannot be named outside it.

use std::any::Any;
use std::sync::Arc;

use super::{
    Bytes, Cell, Decimal, Kind, List, Map, Object, OwnedTuple, Packed, Shape, Staging, Text,
    Timestamp, Tuple, Value, ValueRef,
};

/// A value that can be a field of a [`Row`].
///
/// That is `bool`, the integers and floats, [`Decimal`], [`Timestamp`], text (`&str`, `String`,
/// [`Text`]), bytes (`&[u8]`, `Vec<u8>`, [`Bytes`]), [`List`], [`Map`], your own type in an `Arc`,
/// [`Value`], [`ValueRef`], and an `Option` of any of them, whose `None` is null.
///
/// Owned text and bytes of 256 bytes or more are never copied. Nor is a borrow of such a payload
/// from the tuple in hand.
pub trait IntoValue: Sized {
    #[doc(hidden)]
    const KIND: Option<Kind>;
    #[doc(hidden)]
    const NULLABLE: bool = false;

    #[doc(hidden)]
    fn into_cell(self, staging: &mut Staging) -> Cell;
}

/// The values of one emit: a Rust tuple such as `("storm", 2)` of up to twelve [`IntoValue`]s, a
/// `Vec` or array of them, a slice of [`Value`]s, or a [`Tuple`] to send on as it is.
///
/// A single value is written `(word,)`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a row of values",
    note = "a row is a Rust tuple; write a single value as `(value,)`"
)]
pub trait Row: Sized {
    #[doc(hidden)]
    const SHAPE: Shape = Shape::DYNAMIC;
    #[doc(hidden)]
    type Cells: Copy + AsRef<[Cell]>;

    /// Returns the cells, or with a dynamic shape appends them to the staging area.
    #[doc(hidden)]
    fn pack(self, staging: &mut Staging) -> Self::Cells;

    /// The row, if it is a whole tuple that is being sent on.
    #[doc(hidden)]
    #[inline(always)]
    fn as_whole_tuple(&self) -> Option<Tuple<'_>> {
        None
    }

    /// This row followed by the values of `more`, as in `out.emit(tuple.and((price,)))`.
    fn and<R: Row>(self, more: R) -> Joined<Self, R> {
        Joined(self, more)
    }
}

macro_rules! into_value {
    ($($($source:ty),+ => $kind:expr, |$value:ident, $staging:pat_param| $cell:expr;)+) => {$($(

        impl IntoValue for $source {
            const KIND: Option<Kind> = $kind;

            #[inline(always)]
            #[allow(clippy::useless_conversion)] // One body serves several widths.
            fn into_cell(self, $staging: &mut Staging) -> Cell {
                let $value = self;
                $cell
            }
        }
    )+)+};
}

into_value! {
    bool => Some(Kind::Bool), |value, _| Cell::narrow(Kind::Bool, value.into());
    i8, i16, i32, i64, u8, u16, u32 => Some(Kind::Int),
        |value, _| Cell::narrow(Kind::Int, i64::from(value) as u64);
    u64, usize => Some(Kind::Int), |value, _| match i64::try_from(value) {
        Ok(small) => Cell::narrow(Kind::Int, small as u64),
        Err(_) => Cell::decimal(value.into()),
    };
    f32, f64 => Some(Kind::Float), |value, _| Cell::narrow(Kind::Float, f64::from(value).to_bits());
    Timestamp => Some(Kind::Timestamp),
        |value, _| Cell::narrow(Kind::Timestamp, value.as_nanos() as u64);
    Decimal => Some(Kind::Decimal), |value, _| Cell::decimal(value);
    &str, &String => Some(Kind::Text), |value, staging| staging.text(value);
    &[u8], &Vec<u8> => Some(Kind::Bytes), |value, staging| staging.bytes(value);
    String, Text => Some(Kind::Text),
        |value, staging| Cell::short_text(&value).unwrap_or_else(|| staging.owned(value.into()));
    Vec<u8>, Bytes => Some(Kind::Bytes),
        |value, staging| Cell::short_bytes(&value).unwrap_or_else(|| staging.owned(value.into()));
    &Text => Some(Kind::Text), |value, staging| value.clone().into_cell(staging);
    &Bytes => Some(Kind::Bytes), |value, staging| value.clone().into_cell(staging);
    List => Some(Kind::List), |value, staging| staging.owned(value.into());
    &List => Some(Kind::List), |value, staging| value.clone().into_cell(staging);
    Map => Some(Kind::Map), |value, staging| staging.owned(value.into());
    &Map => Some(Kind::Map), |value, staging| value.clone().into_cell(staging);
    Object => Some(Kind::Object), |value, staging| staging.owned(value.into());
    Value => None, |value, staging| staging.owned(value);
    &Value => None, |value, staging| staging.value(value);
    ValueRef<'_> => None, |value, staging| staging.value_ref(value);
}

impl<T: Any + Send + Sync> IntoValue for Arc<T> {
    const KIND: Option<Kind> = Some(Kind::Object);

    fn into_cell(self, staging: &mut Staging) -> Cell {
        Object::from(self).into_cell(staging)
    }
}

impl<T: IntoValue> IntoValue for Option<T> {
    const KIND: Option<Kind> = T::KIND;
    const NULLABLE: bool = true;

    #[inline(always)]
    fn into_cell(self, staging: &mut Staging) -> Cell {
        self.map_or(Cell::NULL, |value| value.into_cell(staging))
    }
}

macro_rules! tuple_rows {
    ($($len:literal: ($($field:ident),*);)+) => {$(

        impl<$($field: IntoValue),*> Row for ($($field,)*) {
            const SHAPE: Shape = Shape::of(&[$(($field::KIND, $field::NULLABLE)),*]);
            type Cells = [Cell; $len];

            #[inline(always)]
            #[allow(non_snake_case)]
            fn pack(self, _staging: &mut Staging) -> Self::Cells {
                let ($($field,)*) = self;
                [$($field.into_cell(_staging)),*]
            }
        }
    )+};
}

tuple_rows! {
    0: ();
    1: (A);
    2: (A, B);
    3: (A, B, C);
    4: (A, B, C, D);
    5: (A, B, C, D, E);
    6: (A, B, C, D, E, F);
    7: (A, B, C, D, E, F, G);
    8: (A, B, C, D, E, F, G, H);
    9: (A, B, C, D, E, F, G, H, I);
    10: (A, B, C, D, E, F, G, H, I, J);
    11: (A, B, C, D, E, F, G, H, I, J, K);
    12: (A, B, C, D, E, F, G, H, I, J, K, L);
}

macro_rules! dynamic_rows {
    ($([$($generics:tt)*] $row:ty, |$this:ident, $staging:ident| $pack:expr;)+) => {$(
        impl<$($generics)*> Row for $row {
            type Cells = [Cell; 0];

            #[inline(always)]
            fn pack(self, $staging: &mut Staging) -> [Cell; 0] {
                let $this = self;
                $pack;
                []
            }
        }
    )+};
}

dynamic_rows! {
    [T: IntoValue] Vec<T>, |values, staging| push_all(values, staging);
    [] &Vec<Value>, |values, staging| push_all(values, staging);
    [] &[Value], |values, staging| push_all(values, staging);
    [] &[ValueRef<'_>], |values, staging| push_all(values.iter().copied(), staging);
    [T: IntoValue, const N: usize] [T; N], |values, staging| push_all(values, staging);
    [I: IntoIterator<Item: IntoValue>] Values<I>, |values, staging| push_all(values.0, staging);
    [] &OwnedTuple, |tuple, staging| tuple.as_tuple().pack(staging);
    [A: Row, B: Row] Joined<A, B>, |rows, staging| {
        let first = rows.0.pack(staging);
        staging.cells.extend_from_slice(first.as_ref());
        let second = rows.1.pack(staging);
        staging.cells.extend_from_slice(second.as_ref());
    };
    [] Packed<'_>, |row, staging| for cell in row.cells {
        let cell = staging.forwarded(cell, row.heap);
        staging.cells.push(cell);
    };
}

impl Row for Tuple<'_> {
    type Cells = [Cell; 0];

    #[inline]
    fn pack(self, staging: &mut Staging) -> [Cell; 0] {
        for index in 0..self.len() {
            let cell = self.forward(index, staging);
            staging.cells.push(cell);
        }
        []
    }

    #[inline(always)]
    fn as_whole_tuple(&self) -> Option<Tuple<'_>> {
        Some(*self)
    }
}

#[inline(always)]
fn push_all(values: impl IntoIterator<Item: IntoValue>, staging: &mut Staging) {
    for value in values {
        let cell = value.into_cell(staging);
        staging.cells.push(cell);
    }
}

/// Two rows end to end. See [`Row::and`].
#[derive(Clone, Copy, Debug)]
pub struct Joined<A, B>(A, B);

/// A row of whatever an iterator yields, for a bolt that learns its fields at run time.
#[derive(Clone, Copy, Debug)]
pub struct Values<I>(pub I);

/// A value that is borrowed from a tuple to be emitted again: from [`Tuple::pass`], which is the
/// fastest way, or from a [`ValueRef`].
#[derive(Clone, Copy)]
pub struct Passed<'a>(Result<(Tuple<'a>, usize), ValueRef<'a>>);

impl<'a> Passed<'a> {
    #[inline(always)]
    pub(super) fn stored(tuple: Tuple<'a>, index: usize) -> Self {
        Self(Ok((tuple, index)))
    }
}

impl<'a> From<ValueRef<'a>> for Passed<'a> {
    #[inline(always)]
    fn from(value: ValueRef<'a>) -> Self {
        Self(Err(value))
    }
}

impl IntoValue for Passed<'_> {
    const KIND: Option<Kind> = None;

    #[inline(always)]
    fn into_cell(self, staging: &mut Staging) -> Cell {
        match self.0 {
            Ok((tuple, index)) => tuple.forward(index, staging),
            Err(value) => staging.value_ref(value),
        }
    }
}
