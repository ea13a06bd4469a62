//! A key that is borrowed from a tuple, so that looking it up allocates nothing.

use std::hash::{BuildHasher, Hash, Hasher};

use ahash::RandomState;

use super::cell::NO_HEAP;
use super::{Cell, FromValue, Heap, List, Map, Object, Timestamp, Tuple, Value, ValueRef};

/// A borrowed key of a [`KeyMap`](super::KeyMap): one value, or several fields of a tuple.
///
/// Read one from a tuple with `tuple.get(field)?`, or convert a value with `.into()`.
#[derive(Clone, Copy)]
pub struct Key<'a>(pub(super) Form<'a>);

#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    /// A canonical inline cell.
    Short(Cell),
    Long(Long<'a>),
}

/// Not a `ValueRef`, so that a whole key is three words and stays in registers.
#[derive(Clone, Copy)]
pub(super) enum Long<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
    List(&'a List),
    Map(&'a Map),
    Object(&'a Object),
    /// Equal to the list of those fields' values.
    Fields(&'a Tuple<'a>, &'a [usize]),
}

impl<'a> Key<'a> {
    /// The key made of the fields at `positions`. One field is its own value; any other number is
    /// the list of their values. A position past the last field counts as null.
    #[inline(always)]
    pub fn of(tuple: &'a Tuple<'a>, positions: &'a [usize]) -> Self {
        match *positions {
            [position] => Self::at(*tuple, position),
            _ => Self(Form::Long(Long::Fields(tuple, positions))),
        }
    }

    /// The key that is the one field at `position`, or null past the last field.
    #[inline(always)]
    pub fn at(tuple: Tuple<'a>, position: usize) -> Self {
        Self::short_at(tuple, position).unwrap_or_else(|| tuple.value(position).into())
    }

    /// The same, if it is an int or short text. This is the least code to inline.
    #[inline(always)]
    pub fn short_at(tuple: Tuple<'a>, position: usize) -> Option<Self> {
        tuple.plain_cell(position).map(|cell| Self(Form::Short(cell)))
    }

    /// A number, a time, or text of up to 15 bytes, as two words that only equal keys share. The
    /// top byte of the second is never all ones.
    #[inline(always)]
    pub fn bits(self) -> Option<[u64; 2]> {
        if let Form::Short(cell) = self.0 { Some(cell.words()) } else { None }
    }

    /// Calls `with` on the key as a value. Only a key of several fields allocates for that.
    #[inline]
    pub fn with_value<T>(self, with: impl FnOnce(ValueRef<'_>) -> T) -> T {
        match self.0 {
            Form::Short(cell) => with(cell.value(&NO_HEAP)),
            Form::Long(long) => match long.parts() {
                Ok(value) => with(value),
                Err(_) => with(long.to_value().as_ref()),
            },
        }
    }

    /// The key, owned.
    pub fn to_value(self) -> Value {
        match self.0 {
            Form::Short(cell) => cell.value(&NO_HEAP).into(),
            Form::Long(long) => long.to_value(),
        }
    }

    /// Whether the key is null or a list with a null in it. In a join, such a key matches nothing.
    #[inline(always)]
    pub fn has_null(self) -> bool {
        match self.0 {
            Form::Short(cell) => cell == Cell::NULL,
            Form::Long(long) => match long.parts() {
                Ok(ValueRef::List(items)) => items.contains(&Value::Null),
                Ok(_) => false,
                Err(mut fields) => fields.any(|value| matches!(value, ValueRef::Null)),
            },
        }
    }
}

impl<'a> FromValue<'a> for Key<'a> {
    #[inline(always)]
    fn from_value(value: ValueRef<'a>) -> Option<Self> {
        Some(value.into())
    }

    #[inline(always)]
    fn from_plain_cell(cell: &'a Cell, _: &'a Heap) -> Option<Self> {
        cell.is_canonical().then_some(Self(Form::Short(*cell)))
    }
}

impl<'a> From<ValueRef<'a>> for Key<'a> {
    #[inline(always)]
    fn from(value: ValueRef<'a>) -> Self {
        Self(match (Cell::inline(value), value) {
            (Some(cell), _) => Form::Short(cell.canonical()),
            (None, ValueRef::Text(text)) => Form::Long(Long::Text(text)),
            (None, ValueRef::Bytes(bytes)) => Form::Long(Long::Bytes(bytes)),
            (None, ValueRef::List(list)) => Form::Long(Long::List(list)),
            (None, ValueRef::Map(map)) => Form::Long(Long::Map(map)),
            (None, ValueRef::Object(object)) => Form::Long(Long::Object(object)),
            (None, _) => unreachable!("every other value is inline"),
        })
    }
}

macro_rules! key_from {
    ($($source:ty => $value:expr;)+) => {$(
        impl<'a> From<$source> for Key<'a> {
            #[inline(always)]
            fn from(value: $source) -> Self {
                $value(value).into()
            }
        }
    )+};
}

key_from! {
    &'a Value => Value::as_ref;
    &'a str => ValueRef::Text;
    i64 => ValueRef::Int;
    Timestamp => ValueRef::Timestamp;
}

impl<'a> Long<'a> {
    /// The one value, or else the values of the fields.
    #[inline]
    fn parts(self) -> Result<ValueRef<'a>, impl Iterator<Item = ValueRef<'a>>> {
        match self {
            Self::Text(text) => Ok(ValueRef::Text(text)),
            Self::Bytes(bytes) => Ok(ValueRef::Bytes(bytes)),
            Self::List(list) => Ok(ValueRef::List(list)),
            Self::Map(map) => Ok(ValueRef::Map(map)),
            Self::Object(object) => Ok(ValueRef::Object(object)),
            Self::Fields(tuple, positions) => {
                Err(positions.iter().map(|&position| tuple.value(position)))
            }
        }
    }

    pub(super) fn hash(self, state: &RandomState) -> u64 {
        self.parts()
            .map_or_else(|fields| hash_items(state, fields), |value| hash_long(state, value))
    }

    pub(super) fn is(self, stored: &Value) -> bool {
        match (self.parts(), stored) {
            (Ok(ValueRef::Text(text)), Value::Text(stored)) => text == &**stored,
            (Ok(value), _) => value == stored.as_ref(),
            (Err(fields), Value::List(items)) => fields.eq(items.iter().map(Value::as_ref)),
            (Err(_), _) => false,
        }
    }

    pub(super) fn to_value(self) -> Value {
        self.parts().map_or_else(|fields| Value::List(fields.collect()), Value::from)
    }
}

pub(super) fn hash_long(state: &RandomState, value: ValueRef<'_>) -> u64 {
    match value {
        ValueRef::List(items) => hash_items(state, items.iter().map(Value::as_ref)),
        _ => state.hash_one(value),
    }
}

fn hash_items<'a>(state: &RandomState, items: impl Iterator<Item = ValueRef<'a>>) -> u64 {
    let mut hasher = state.build_hasher();
    items.for_each(|item| item.hash(&mut hasher));
    hasher.finish()
}
