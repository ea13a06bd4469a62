//! `+`, `-`, `*`, `/`, `//` and `%`.

use std::fmt;

use anyhow::{Error, Result, anyhow};

use super::cast::{to_decimal, to_float};
use super::{describe, interval};
use crate::tuple::{Decimal, Kind, ValueRef};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Division that rounds towards zero.
    Quotient,
    Remainder,
}

/// The kind that holds numbers of both kinds, if both are numbers.
pub(super) fn wider(a: Kind, b: Kind) -> Option<Kind> {
    const RISING: [Kind; 3] = [Kind::Int, Kind::Decimal, Kind::Float];
    let rank = |kind| RISING.iter().position(|&number| number == kind);
    Some(RISING[rank(a)?.max(rank(b)?)])
}

impl Arithmetic {
    /// The kind of the result, if both kinds are numbers.
    pub(super) fn kind(self, a: Kind, b: Kind) -> Option<Kind> {
        match wider(a, b)? {
            Kind::Int if self == Self::Divide => Some(Kind::Float),
            kind => Some(kind),
        }
    }

    pub(super) fn apply(self, a: ValueRef<'_>, b: ValueRef<'_>) -> Result<ValueRef<'static>> {
        let result = match (wider(a.kind(), b.kind()), a, b) {
            (_, ValueRef::Null, _) | (_, _, ValueRef::Null) => Some(ValueRef::Null),
            (_, ValueRef::Int(a), ValueRef::Int(b)) => self.on_ints(a, b),
            (Some(Kind::Decimal), ..) => self.on_decimals(to_decimal(a)?, to_decimal(b)?),
            (Some(_), ..) => self.on_floats(to_float(a)?, to_float(b)?),
            (_, ValueRef::Timestamp(a), ValueRef::Timestamp(b)) if self == Self::Subtract => {
                Some(interval::between(a, b))
            }
            _ => return Err(self.mismatch(describe(a), describe(b))),
        };
        result.ok_or_else(|| self.failure(a, b))
    }

    #[inline(always)]
    pub(super) fn on_ints(self, a: i64, b: i64) -> Option<ValueRef<'static>> {
        let result = match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => return (b != 0).then(|| ValueRef::Float(a as f64 / b as f64)),
            Self::Quotient => a.checked_div(b),
            Self::Remainder => (b != 0).then(|| a.wrapping_rem(b)),
        };
        result.map(ValueRef::Int)
    }

    #[inline(always)]
    pub(super) fn on_floats(self, a: f64, b: f64) -> Option<ValueRef<'static>> {
        let result = match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            _ if b == 0.0 => return None,
            Self::Divide => a / b,
            Self::Quotient => (a / b).trunc(),
            Self::Remainder => a % b,
        };
        (result.is_finite() || !a.is_finite() || !b.is_finite()).then_some(ValueRef::Float(result))
    }

    fn on_decimals(self, a: Decimal, b: Decimal) -> Option<ValueRef<'static>> {
        let result = match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => a.checked_div(b).map(|quotient| quotient.normalize()),
            Self::Quotient => a.checked_div(b).map(|quotient| quotient.trunc().normalize()),
            Self::Remainder => a.checked_rem(b),
        };
        result.map(ValueRef::Decimal)
    }

    #[cold]
    fn failure(self, a: ValueRef<'_>, b: ValueRef<'_>) -> Error {
        if to_float(b).is_ok_and(|divisor| divisor == 0.0) {
            anyhow!("division by zero: {a} {self} {b}")
        } else {
            anyhow!("overflow: {a} {self} {b} is out of range")
        }
    }

    #[cold]
    pub(super) fn mismatch(self, a: impl fmt::Display, b: impl fmt::Display) -> Error {
        anyhow!("`{self}` cannot take {a} and {b}; CAST converts a value, and `||` joins text")
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["+", "-", "*", "/", "//", "%"][*self as usize])
    }
}
