//! SQL's order of values, in which numbers of different kinds compare by size.

use std::cmp::Ordering;
use std::fmt::Display;

use anyhow::{Error, Result, anyhow};

use super::arithmetic::wider;
use super::cast::{to_decimal, to_float, to_timestamp};
use super::describe;
use crate::tuple::{Kind, ValueRef};

/// A bit for each of less, equal and greater.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Comparison(u8);

impl Comparison {
    pub(super) const LESS: Self = Self(0b001);
    pub(super) const EQUAL: Self = Self(0b010);
    pub(super) const AT_MOST: Self = Self(0b011);
    pub(super) const GREATER: Self = Self(0b100);
    pub(super) const UNEQUAL: Self = Self(0b101);
    pub(super) const AT_LEAST: Self = Self(0b110);

    /// `None` if either value is null.
    #[inline(always)]
    pub(super) fn holds(self, a: ValueRef<'_>, b: ValueRef<'_>) -> Result<Option<bool>> {
        Ok(order(a, b)?.map(|order| self.allows(order)))
    }

    #[inline(always)]
    pub(super) fn allows(self, order: Ordering) -> bool {
        self.0 >> (order as i8 + 1) & 1 == 1
    }
}

/// `None` if either value is null.
#[inline(always)]
pub(super) fn order(a: ValueRef<'_>, b: ValueRef<'_>) -> Result<Option<Ordering>> {
    match (a, b) {
        (ValueRef::Int(a), ValueRef::Int(b)) => Ok(Some(a.cmp(&b))),
        (ValueRef::Text(a), ValueRef::Text(b)) => Ok(Some(a.cmp(b))),
        _ => order_any(a, b),
    }
}

#[inline(never)]
fn order_any(a: ValueRef<'_>, b: ValueRef<'_>) -> Result<Option<Ordering>> {
    Ok(Some(match (a, b) {
        (ValueRef::Null, _) | (_, ValueRef::Null) => return Ok(None),
        _ if a.kind() == b.kind() => a.cmp(&b),
        (ValueRef::Int(int), ValueRef::Float(float)) => int_against_float(int, float),
        (ValueRef::Float(float), ValueRef::Int(int)) => int_against_float(int, float).reverse(),
        _ => match common_kind(a.kind(), b.kind()) {
            Some(Kind::Decimal) => to_decimal(a)?.cmp(&to_decimal(b)?),
            Some(Kind::Timestamp) => to_timestamp(a)?.cmp(&to_timestamp(b)?),
            Some(_) => ValueRef::Float(to_float(a)?).cmp(&ValueRef::Float(to_float(b)?)),
            None => return Err(incomparable(describe(a), describe(b))),
        },
    }))
}

/// Exact, though a large integer has no float of its own.
fn int_against_float(int: i64, float: f64) -> Ordering {
    let roughly = (int as f64).partial_cmp(&float).unwrap_or(Ordering::Less);
    roughly.then_with(|| i128::from(int).cmp(&(float as i128)))
}

/// The kind as which values of two kinds are compared, if they can be.
pub(super) fn common_kind(a: Kind, b: Kind) -> Option<Kind> {
    match (a, b) {
        _ if a == b => Some(a),
        (Kind::Timestamp, Kind::Text) | (Kind::Text, Kind::Timestamp) => Some(Kind::Timestamp),
        _ => wider(a, b),
    }
}

#[cold]
pub(super) fn incomparable(a: impl Display, b: impl Display) -> Error {
    anyhow!("cannot compare {a} with {b}; CAST converts a value")
}
