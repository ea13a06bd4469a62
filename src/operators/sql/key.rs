//! When the key of a tuple and the key of a table's row are the same.
//!
//! Files differ in how they type a value, so `7`, `7.0` and `"7"` are one key. Two texts are still
//! compared as text: `"007"` is not `"7"`.

use std::hash::{BuildHasher, Hash, Hasher};

use ahash::RandomState;
use rust_decimal::prelude::{FromPrimitive, ToPrimitive};

use crate::expr::parse_timestamp;
use crate::{Decimal, Kind, ValueRef};

#[inline]
pub(super) fn hash<'a>(state: &RandomState, key: impl Iterator<Item = ValueRef<'a>>) -> u64 {
    let mut hasher = state.build_hasher();
    key.for_each(|part| meaning(part).hash(&mut hasher));
    hasher.finish()
}

/// Null is the same as nothing.
#[inline]
pub(super) fn same(a: ValueRef<'_>, b: ValueRef<'_>) -> bool {
    match (a, b) {
        (ValueRef::Int(a), ValueRef::Int(b)) => a == b,
        (ValueRef::Text(a), ValueRef::Text(b)) => a == b,
        (ValueRef::Null, _) => false,
        _ if a.kind() == b.kind() => a == b,
        _ => meaning(a) == meaning(b),
    }
}

/// Whether a value of one kind can ever be the same as one of the other.
pub(super) fn can_be_same(a: Kind, b: Kind) -> bool {
    let is_number = |kind| matches!(kind, Kind::Int | Kind::Float | Kind::Decimal);
    let has_spelling = |kind| is_number(kind) || matches!(kind, Kind::Bool | Kind::Timestamp);
    a == b
        || (is_number(a) && is_number(b))
        || (a == Kind::Text && has_spelling(b))
        || (b == Kind::Text && has_spelling(a))
}

/// One value for all the ways to hold it.
#[inline]
fn meaning(value: ValueRef<'_>) -> ValueRef<'_> {
    match value {
        ValueRef::Text(text) => spelled(text).unwrap_or(value),
        ValueRef::Decimal(number) => simplest(number),
        ValueRef::Float(number) if number.fract() == 0.0 => {
            number.to_i64().map_or(value, ValueRef::Int)
        }
        ValueRef::Float(number) => Decimal::from_f64(number)
            .filter(|exact| !exact.is_integer())
            .map_or(value, ValueRef::Decimal),
        _ => value,
    }
}

fn simplest<'a>(number: Decimal) -> ValueRef<'a> {
    let whole = number.to_i64().filter(|_| number.is_integer());
    whole.map_or(ValueRef::Decimal(number), ValueRef::Int)
}

/// The shape is checked first, since a parser allocates its error.
fn spelled(text: &str) -> Option<ValueRef<'static>> {
    /// With more digits, a number may not fit a decimal.
    const LONGEST_NUMBER: usize = 28;
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|first: char| first.is_ascii_digit()) {
        let truth = ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text));
        return truth.map(|index| ValueRef::Bool(index == 1));
    }
    let mut marks = unsigned.bytes().filter(|byte| !byte.is_ascii_digit());
    match (marks.next(), marks.next()) {
        (None, _) if let Ok(int) = text.parse() => Some(ValueRef::Int(int)),
        (None | Some(b'.'), None) if unsigned.len() <= LONGEST_NUMBER => {
            Decimal::from_str_exact(text).ok().map(simplest)
        }
        _ if matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', ..]) => {
            parse_timestamp(text).map(ValueRef::Timestamp)
        }
        _ => None,
    }
}
