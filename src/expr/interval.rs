//! Lengths of time. As a value, one is a decimal number of seconds; only the compiler tells the
//! two apart.

use std::str::FromStr;

use anyhow::{Error, Result, anyhow, ensure};

use super::brief;
use super::calendar::{Length, SECOND, Unit};
use crate::tuple::{Decimal, Timestamp, ValueRef};

/// An `INTERVAL` literal, such as `'1 day 6 hours'` or `'90s'`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Interval {
    pub(super) months: i64,
    pub(super) seconds: Decimal,
}

impl Interval {
    fn plus(self, amount: Decimal, unit: Unit) -> Option<Self> {
        Some(match unit.length() {
            Length::Months(each) => {
                let more = amount.checked_mul(each.into()).filter(Decimal::is_integer)?;
                Self { months: self.months + i64::from(i32::try_from(more).ok()?), ..self }
            }
            Length::Nanos(each) => {
                let more = amount.checked_mul(seconds(each.into()))?;
                Self { seconds: self.seconds.checked_add(more)?.normalize(), ..self }
            }
        })
    }
}

impl FromStr for Interval {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unclear = || anyhow!("'{}' is not an interval like '1 hour 30 minutes'", brief(text));
        let (mut interval, mut rest) = (Self::default(), text);
        ensure!(!text.is_empty(), unclear());
        while !rest.is_empty() {
            let (amount, tail) = rest.split_at(rest.find(char::is_alphabetic).ok_or_else(unclear)?);
            rest = tail.trim_start_matches(char::is_alphabetic);
            let unit = tail[..tail.len() - rest.len()].parse()?;
            let amount = Decimal::from_str_exact(amount.trim()).map_err(|_| unclear())?;
            interval = interval.plus(amount, unit).ok_or_else(unclear)?;
        }
        Ok(interval)
    }
}

/// `nanos` is within twice the range of an `i64`.
pub(super) fn seconds(nanos: i128) -> Decimal {
    Decimal::from_i128_with_scale(nanos, 9).normalize()
}

/// Rounded towards zero.
pub(super) fn nanos(seconds: Decimal) -> i128 {
    seconds.mantissa() * i128::from(SECOND) / 10_i128.pow(seconds.scale())
}

pub(super) fn between(later: Timestamp, earlier: Timestamp) -> ValueRef<'static> {
    ValueRef::Decimal(seconds(i128::from(later.as_nanos()) - i128::from(earlier.as_nanos())))
}
