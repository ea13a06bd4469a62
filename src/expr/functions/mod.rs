//! The functions that an expression can call.

mod general;
mod number;
mod text;
mod time;

use anyhow::{Error, Result, anyhow};

pub(super) use self::text::JOIN;
pub(super) use self::time::{ELAPSED, SHIFT, SHIFT_MONTHS, part_number};
use super::arena::Arena;
use super::cast::{to_float, to_timestamp};
use super::node::expected;
use crate::tuple::{Kind, Timestamp, ValueRef};

type Body = for<'a> fn(Args<'_, 'a>) -> Result<ValueRef<'a>>;

pub(super) struct Function {
    pub(super) name: &'static str,
    pub(super) params: &'static [Param],
    /// How many of the last parameters may be left out.
    pub(super) optional: usize,
    /// Whether the last parameter may be given any number of times.
    pub(super) repeats: bool,
    pub(super) returns: Returns,
    /// Otherwise a null argument makes the result null.
    takes_nulls: bool,
    body: Body,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Param {
    Any,
    Text,
    Int,
    Number,
    /// Text, bytes, a list or a map.
    Sized,
    /// A timestamp, or text that spells one.
    Time,
    /// The constant name of a unit of time, which the function gets as its number.
    Unit,
    /// The same for a part of a date.
    Part,
}

#[derive(Clone, Copy)]
pub(super) enum Returns {
    Always(Kind),
    /// The type of the first argument.
    First,
    /// The type that all the arguments are converted to.
    Common,
}

impl Function {
    const fn new(name: &'static str, params: &'static [Param], kind: Kind, body: Body) -> Self {
        let returns = Returns::Always(kind);
        Self { name, params, optional: 0, repeats: false, returns, takes_nulls: false, body }
    }

    /// A function whose result has the type of its first argument.
    const fn like_first(name: &'static str, params: &'static [Param], body: Body) -> Self {
        Self { returns: Returns::First, ..Self::new(name, params, Kind::Null, body) }
    }

    const fn optional(self, optional: usize) -> Self {
        Self { optional, ..self }
    }

    const fn repeating(self) -> Self {
        Self { repeats: true, ..self }
    }

    const fn taking_nulls(self) -> Self {
        Self { takes_nulls: true, ..self }
    }

    pub(super) fn all() -> impl Iterator<Item = &'static Self> + Clone {
        [general::FUNCTIONS, text::FUNCTIONS, number::FUNCTIONS, time::FUNCTIONS]
            .into_iter()
            .flatten()
    }

    #[inline]
    pub(super) fn call<'a>(
        &self,
        values: &[ValueRef<'a>],
        arena: &'a Arena,
    ) -> Result<ValueRef<'a>> {
        if !self.takes_nulls && values.iter().any(|value| matches!(value, ValueRef::Null)) {
            return Ok(ValueRef::Null);
        }
        (self.body)(Args { values, arena }).map_err(|error| blame(self.name, &error))
    }
}

/// Starts `error` with the name of `function`, once.
#[cold]
pub(super) fn blame(function: &str, error: &Error) -> Error {
    let (start, message) = (format!("{function}: "), format!("{error:#}"));
    anyhow!("{start}{}", message.strip_prefix(&start).unwrap_or(&message))
}

/// The arguments of one call. The compiler has checked their number, but not always their kinds.
#[derive(Clone, Copy)]
struct Args<'v, 'a> {
    values: &'v [ValueRef<'a>],
    arena: &'a Arena,
}

impl<'a> Args<'_, 'a> {
    fn text(self, index: usize) -> Result<&'a str> {
        match self.values[index] {
            ValueRef::Text(text) => Ok(text),
            other => Err(expected("text", other)),
        }
    }

    fn int(self, index: usize) -> Result<i64> {
        match self.values[index] {
            ValueRef::Int(int) => Ok(int),
            other => Err(expected("an int", other)),
        }
    }

    fn float(self, index: usize) -> Result<f64> {
        match self.values[index] {
            number @ (ValueRef::Int(_) | ValueRef::Float(_) | ValueRef::Decimal(_)) => {
                to_float(number)
            }
            other => Err(expected("a number", other)),
        }
    }

    fn time(self, index: usize) -> Result<Timestamp> {
        to_timestamp(self.values[index])
    }

    /// Reads an argument that may have been left out.
    fn optional<T>(self, index: usize, read: fn(Self, usize) -> Result<T>) -> Result<Option<T>> {
        (index < self.values.len()).then(|| read(self, index)).transpose()
    }

    fn not_null(self) -> impl Iterator<Item = ValueRef<'a>> {
        self.values.iter().copied().filter(|value| !matches!(value, ValueRef::Null))
    }
}
