//! What a field can be read as.

use std::any::Any;
use std::sync::Arc;

use anyhow::{Error, Result, anyhow};

use super::{
    Bytes, Cell, Decimal, Heap, Kind, List, Map, Object, Schema, Text, Timestamp, Tuple, Value,
    ValueRef,
};

/// A type that a field can be read as. Nothing is converted, except between widths of integer.
///
/// Implement it to read a field as a type of your own:
///
/// ```
/// use eyewall::tuple::{FromValue, ValueRef};
///
/// enum Side { Buy, Sell }
///
/// impl FromValue<'_> for Side {
///     fn from_value(value: ValueRef<'_>) -> Option<Self> {
///         match value {
///             ValueRef::Text("B") => Some(Self::Buy),
///             ValueRef::Text("S") => Some(Self::Sell),
///             _ => None,
///         }
///     }
/// }
/// ```
pub trait FromValue<'a>: Sized {
    /// The kind of value that this type is read from, if there is just one.
    const KIND: Option<Kind> = None;

    /// Reads `value`, or returns `None` if it is of another type or out of range.
    fn from_value(value: ValueRef<'a>) -> Option<Self>;

    /// Reads a value that is held by reference count, which an owned type can keep.
    #[doc(hidden)]
    #[inline]
    fn from_shared(value: &'a Value) -> Option<Self> {
        Self::from_value(value.as_ref())
    }

    /// A short cut for the commonest cells. `None` only means that it does not apply.
    #[doc(hidden)]
    #[inline(always)]
    fn from_plain_cell(cell: &'a Cell, heap: &'a Heap) -> Option<Self> {
        Self::from_value(ValueRef::Text(cell.plain_text(heap)?))
    }
}

macro_rules! from_value {
    ($($kind:ident: $($target:ty),+ => |$value:ident| $read:expr;)+) => {$($(
        impl<'a> FromValue<'a> for $target {
            const KIND: Option<Kind> = Some(Kind::$kind);

            #[inline(always)]
            fn from_value(value: ValueRef<'a>) -> Option<Self> {
                match value {
                    ValueRef::$kind($value) => $read,
                    _ => None,
                }
            }
        }
    )+)+};
}

from_value! {
    Bool: bool => |value| Some(value);
    Int: i64 => |value| Some(value);
    Int: i8, i16, i32, u8, u16, u32, usize => |value| value.try_into().ok();
    Float: f64 => |value| Some(value);
    Float: f32 => |value| Some(value as f32);
    Decimal: Decimal => |value| Some(value);
    Timestamp: Timestamp => |value| Some(value);
    Text: &'a str => |value| Some(value);
    Text: String => |value| Some(value.to_owned());
    Bytes: &'a [u8] => |value| Some(value);
    Bytes: Vec<u8> => |value| Some(value.to_vec());
    List: &'a List => |value| Some(value);
    List: List => |value| Some(value.clone());
    Map: &'a Map => |value| Some(value);
    Map: Map => |value| Some(value.clone());
    Object: &'a Object => |value| Some(value);
    Object: Object => |value| Some(value.clone());
}

macro_rules! from_payload {
    ($($payload:ident),+) => {$(
        impl FromValue<'_> for $payload {
            const KIND: Option<Kind> = Some(Kind::$payload);

            fn from_value(value: ValueRef<'_>) -> Option<Self> {
                Self::from_shared(&value.into())
            }

            fn from_shared(value: &Value) -> Option<Self> {
                match value {
                    Value::$payload(payload) => Some(payload.clone()),
                    _ => None,
                }
            }
        }
    )+};
}

from_payload!(Text, Bytes);

/// A `u64` above `i64::MAX` was emitted as a decimal.
impl FromValue<'_> for u64 {
    const KIND: Option<Kind> = Some(Kind::Int);

    #[inline(always)]
    fn from_value(value: ValueRef<'_>) -> Option<Self> {
        match value {
            ValueRef::Int(value) => value.try_into().ok(),
            ValueRef::Decimal(value) if value.scale() == 0 => {
                value.mantissa().try_into().ok().filter(|&large| large > i64::MAX as u64)
            }
            _ => None,
        }
    }
}

impl<T: Any + Send + Sync> FromValue<'_> for Arc<T> {
    const KIND: Option<Kind> = Some(Kind::Object);

    fn from_value(value: ValueRef<'_>) -> Option<Self> {
        <&Object>::from_value(value)?.downcast_arc()
    }
}

impl<'a> FromValue<'a> for ValueRef<'a> {
    #[inline(always)]
    fn from_value(value: ValueRef<'a>) -> Option<Self> {
        Some(value)
    }
}

impl FromValue<'_> for Value {
    fn from_value(value: ValueRef<'_>) -> Option<Self> {
        Some(value.into())
    }

    fn from_shared(value: &Value) -> Option<Self> {
        Some(value.clone())
    }
}

impl<'a, T: FromValue<'a>> FromValue<'a> for Option<T> {
    const KIND: Option<Kind> = T::KIND;

    #[inline(always)]
    fn from_value(value: ValueRef<'a>) -> Option<Self> {
        match value {
            ValueRef::Null => Some(None),
            value => T::from_value(value).map(Some),
        }
    }

    fn from_shared(value: &'a Value) -> Option<Self> {
        T::from_shared(value).map(Some)
    }
}

/// A Rust tuple that a whole [`Tuple`] can be read as. See [`Tuple::unpack`].
pub trait FromTuple<'a>: Sized {
    /// Reads every field.
    ///
    /// # Errors
    /// If the number of fields or the type of one is wrong.
    fn from_tuple(tuple: Tuple<'a>) -> Result<Self>;
}

#[cold]
fn wrong_arity(schema: &Schema, wanted: usize) -> Error {
    let names = schema.names().collect::<Vec<_>>().join(", ");
    anyhow!("{schema} has the fields [{names}], which cannot be read as {wanted} value(s)")
}

/// Implements the trait for the given tuple and every shorter one.
macro_rules! from_tuple {
    ([$($done:ident $at:literal)*]) => {};
    ([$($done:ident $at:literal)*] $next:ident $next_at:literal $($rest:tt)*) => {
        impl<'a, $($done: FromValue<'a>,)* $next: FromValue<'a>> FromTuple<'a> for ($($done,)* $next,) {
            #[inline(always)]
            fn from_tuple(tuple: Tuple<'a>) -> Result<Self> {
                if tuple.len() != $next_at + 1 {
                    return Err(wrong_arity(tuple.schema(), $next_at + 1));
                }
                Ok(($(tuple.get($at)?,)* tuple.get($next_at)?,))
            }
        }

        from_tuple!([$($done $at)* $next $next_at] $($rest)*);
    };
}

from_tuple!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
