//! The exact sum of numbers of any type.

use anyhow::{Result, anyhow};
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Serialize};

use super::exact::ExactSum;
use crate::tuple::FromValue;
use crate::{Decimal, Value, ValueRef};

#[derive(Clone, Copy)]
pub(crate) enum Number {
    Int(i64),
    Float(f64),
    Decimal(Decimal),
}

impl FromValue<'_> for Number {
    #[inline(always)]
    fn from_value(value: ValueRef<'_>) -> Option<Self> {
        match value {
            ValueRef::Int(value) => Some(Self::Int(value)),
            ValueRef::Float(value) => Some(Self::Float(value)),
            ValueRef::Decimal(value) => Some(Self::Decimal(value)),
            _ => None,
        }
    }
}

impl Number {
    #[inline]
    pub(crate) fn to_float(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
            Self::Decimal(value) => value.to_f64().unwrap_or(f64::NAN),
        }
    }

    pub(crate) fn to_decimal(self) -> Option<Decimal> {
        match self {
            Self::Int(value) => Some(value.into()),
            Self::Float(_) => None,
            Self::Decimal(value) => Some(value),
        }
    }

    /// A float where no exact type holds it.
    #[inline]
    pub(super) fn times(self, other: Self) -> Self {
        let exact = match (self, other) {
            (Self::Int(first), Self::Int(second)) => first.checked_mul(second).map(Self::Int),
            _ => self
                .to_decimal()
                .zip(other.to_decimal())
                .and_then(|(first, second)| first.checked_mul(second))
                .map(Self::Decimal),
        };
        exact.unwrap_or_else(|| Self::Float(self.to_float() * other.to_float()))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Total {
    /// Wide enough that only the result can overflow, and not a sum on the way to it.
    ints: i128,
    pub(super) count: i64,
    others: Option<Box<Others>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Others {
    floats: ExactSum,
    float_count: i64,
    /// For each scale: the sum of the mantissas, and how many there are.
    decimals: Vec<(u32, i128, i64)>,
}

impl Others {
    fn add_decimals(&mut self, scale: u32, mantissa: i128, count: i64) {
        match self.decimals.iter().position(|known| known.0 == scale) {
            Some(place) => {
                let known = &mut self.decimals[place];
                (known.1, known.2) = (known.1.saturating_add(mantissa), known.2 + count);
                self.decimals.retain(|known| known.2 > 0);
            }
            None => self.decimals.push((scale, mantissa, count)),
        }
    }
}

impl Total {
    #[inline(always)]
    pub(super) fn add(&mut self, number: Number) {
        self.count += 1;
        match number {
            Number::Int(value) => self.ints += i128::from(value),
            Number::Float(value) => {
                let others = self.others.get_or_insert_default();
                others.floats.add(value);
                others.float_count += 1;
            }
            Number::Decimal(value) => {
                self.others.get_or_insert_default().add_decimals(value.scale(), value.mantissa(), 1)
            }
        }
    }

    /// Adds `other` times `sign`, which is 1 or -1.
    #[inline]
    pub(super) fn combine(&mut self, other: &Self, sign: i64) {
        self.ints += i128::from(sign) * other.ints;
        self.count += sign * other.count;
        if let Some(theirs) = &other.others {
            let ours = self.others.get_or_insert_default();
            ours.floats.combine(&theirs.floats, sign);
            ours.float_count += sign * theirs.float_count;
            for &(scale, mantissa, count) in &theirs.decimals {
                ours.add_decimals(scale, mantissa.saturating_mul(sign.into()), sign * count);
            }
        }
    }

    /// A float if any number was one, else a decimal if any was, else an int. Null for none.
    pub(super) fn sum(&self) -> Result<Value> {
        let overflow = |kind| anyhow!("the sum overflows {kind}");
        Ok(match &self.others {
            _ if self.count == 0 => Value::Null,
            Some(others) if others.float_count > 0 => self.to_float().into(),
            Some(others) if !others.decimals.is_empty() => {
                self.to_decimal().ok_or_else(|| overflow("a decimal"))?.into()
            }
            _ => i64::try_from(self.ints).map_err(|_| overflow("a 64-bit integer"))?.into(),
        })
    }

    /// A decimal if there are decimals and no floats, and else a float. Null if `divisor` is zero.
    pub(super) fn divided_by(&self, divisor: &Self) -> Value {
        let has_decimals = [self, divisor]
            .iter()
            .any(|total| total.others.as_ref().is_some_and(|others| !others.decimals.is_empty()));
        let exact = || self.to_decimal()?.checked_div(divisor.to_decimal()?);
        match (has_decimals.then(exact).flatten(), divisor.to_float()) {
            (Some(quotient), _) => quotient.into(),
            (None, 0.0) => Value::Null,
            (None, divisor) => (self.to_float() / divisor).into(),
        }
    }

    /// It is rounded only where it has more than a decimal's 28 digits.
    fn to_decimal(&self) -> Option<Decimal> {
        let mut parts = vec![(0, self.ints)];
        if let Some(others) = &self.others {
            parts.extend(others.decimals.iter().map(|part| (part.0, part.1)));
            if others.float_count > 0 {
                return None;
            }
        }
        // In one order, since each addition may round.
        parts.sort_unstable();
        parts.into_iter().try_fold(Decimal::ZERO, |sum, (scale, mantissa)| {
            sum.checked_add(rounded(mantissa, scale)?)
        })
    }

    fn to_float(&self) -> f64 {
        let Some(others) = &self.others else { return self.ints as f64 };
        let mut sum = others.floats.clone();
        sum.add(self.ints as f64);
        others
            .decimals
            .iter()
            .for_each(|&(scale, mantissa, _)| sum.add(mantissa as f64 / 10_f64.powi(scale as i32)));
        sum.value()
    }
}

/// The decimal with as many of these digits as it can hold.
fn rounded(mantissa: i128, scale: u32) -> Option<Decimal> {
    (0..=scale).find_map(|dropped| {
        let unit = 10_i128.pow(dropped);
        let kept = mantissa.checked_add(mantissa.signum() * (unit / 2))? / unit;
        Decimal::try_from_i128_with_scale(kept, scale - dropped).ok()
    })
}
