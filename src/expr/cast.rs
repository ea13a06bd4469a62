//! Conversions between kinds.

use anyhow::{Error, Result, anyhow, bail, ensure};
use jiff::civil::Time;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use rust_decimal::RoundingStrategy::MidpointAwayFromZero;
use rust_decimal::prelude::{FromPrimitive, ToPrimitive};
use sqlparser::ast::{DataType, ExactNumberInfo};

use super::arena::Arena;
use super::calendar::Unit;
use super::{brief, describe};
use crate::tuple::{Decimal, Kind, Timestamp, ValueRef, suggestion};

/// What a `CAST` makes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Plain(Kind),
    /// `DECIMAL(digits, scale)`.
    Fixed {
        digits: u32,
        scale: u32,
    },
    /// The timestamp at which the day began.
    Date,
}

const TYPES: [(Target, &[&str]); 8] = [
    (Target::Plain(Kind::Int), &["int", "integer", "bigint", "smallint"]),
    (Target::Plain(Kind::Float), &["float", "double", "real"]),
    (Target::Plain(Kind::Decimal), &["decimal", "numeric"]),
    (Target::Plain(Kind::Text), &["text", "varchar", "string"]),
    (Target::Plain(Kind::Bool), &["bool", "boolean"]),
    (Target::Plain(Kind::Timestamp), &["timestamp", "timestamptz", "datetime"]),
    (Target::Plain(Kind::Bytes), &["bytes", "bytea", "blob"]),
    (Target::Date, &["date"]),
];

impl Target {
    pub(super) fn of(data_type: &DataType) -> Result<Self> {
        use ExactNumberInfo::{Precision, PrecisionAndScale};
        let name = match data_type {
            DataType::Decimal(size) | DataType::Numeric(size) => match *size {
                Precision(digits) => return Self::fixed(digits, 0),
                PrecisionAndScale(digits, scale) => return Self::fixed(digits, scale),
                _ => "decimal".to_owned(),
            },
            DataType::DoublePrecision => "double".to_owned(),
            DataType::Timestamp(None, _) => "timestamp".to_owned(),
            DataType::Array(_) => bail!("nothing can be cast to an array"),
            other => other.to_string().to_lowercase(),
        };
        let found = TYPES.iter().find(|(_, names)| names.contains(&name.as_str()));
        found.map(|&(target, _)| target).ok_or_else(|| {
            let (name, known) = (brief(&name), TYPES.iter().map(|(_, names)| names[0]));
            anyhow!("there is no type `{name}`{}", suggestion(&name, known))
        })
    }

    fn fixed(digits: u64, scale: i64) -> Result<Self> {
        let most = digits.min(Decimal::MAX_SCALE.into()) as i64;
        ensure!(
            (1..=38).contains(&digits) && (0..=most).contains(&scale),
            "a decimal has 1 to 38 digits, of which at most 28 follow the point"
        );
        Ok(Self::Fixed { digits: digits as u32, scale: scale as u32 })
    }

    pub(super) fn kind(self) -> Kind {
        match self {
            Self::Plain(kind) => kind,
            Self::Fixed { .. } => Kind::Decimal,
            Self::Date => Kind::Timestamp,
        }
    }

    /// Refuses a kind of which no value can be converted.
    pub(super) fn check(self, from: Kind) -> Result<()> {
        use Kind::*;
        match (from, self.kind()) {
            (from, to) if from == to => Ok(()),
            (Null | Text, _) | (_, Text) | (Bool, Int) | (Int, Bool) => Ok(()),
            (Int | Float | Decimal, Int | Float | Decimal) => Ok(()),
            (Int | Float | Decimal, Timestamp) => {
                bail!("cannot cast {from} to timestamp; use to_timestamp or from_epoch_ms")
            }
            (Timestamp, to) => bail!("cannot cast timestamp to {to}; use epoch or epoch_ms"),
            (from, to) => bail!("cannot cast {from} to {to}"),
        }
    }

    pub(super) fn convert<'a>(self, value: ValueRef<'a>, arena: &'a Arena) -> Result<ValueRef<'a>> {
        self.check(value.kind())?;
        Ok(match (self, value) {
            (_, ValueRef::Null) => value,
            (Self::Plain(kind), _) if kind == value.kind() => value,
            (Self::Plain(Kind::Int), _) => ValueRef::Int(to_int(value)?),
            (Self::Plain(Kind::Float), _) => ValueRef::Float(to_float(value)?),
            (Self::Plain(Kind::Decimal), _) => ValueRef::Decimal(to_decimal(value)?),
            (Self::Plain(Kind::Timestamp), _) => ValueRef::Timestamp(to_timestamp(value)?),
            (Self::Plain(Kind::Bool), _) => ValueRef::Bool(to_bool(value)?),
            (Self::Plain(Kind::Bytes), ValueRef::Text(text)) => ValueRef::Bytes(text.as_bytes()),
            (Self::Plain(_), ValueRef::Bytes(bytes)) => {
                ValueRef::Text(str::from_utf8(bytes).map_err(|_| unfit(value, "UTF-8 text"))?)
            }
            (Self::Plain(_), _) => arena.build(|text| Ok(text.write_value(value)?))?,
            (Self::Date, _) => ValueRef::Timestamp(Unit::Day.truncate(to_timestamp(value)?)?),
            (Self::Fixed { digits, scale }, _) => {
                let mut fixed = to_decimal(value)?;
                fixed.rescale(scale);
                if fixed.scale() != scale || fixed.mantissa().abs() >= 10_i128.pow(digits) {
                    return Err(unfit(value, &format!("a decimal({digits}, {scale})")));
                }
                ValueRef::Decimal(fixed)
            }
        })
    }
}

#[cold]
fn unfit(value: ValueRef<'_>, wanted: &str) -> Error {
    anyhow!("cannot read {} as {wanted}", describe(value))
}

/// Halves round away from zero. Text must spell a whole number.
fn to_int(value: ValueRef<'_>) -> Result<i64> {
    let int = match value {
        ValueRef::Bool(value) => Some(value.into()),
        ValueRef::Float(float) => float.round().to_i64(),
        ValueRef::Decimal(exact) => exact.round_dp_with_strategy(0, MidpointAwayFromZero).to_i64(),
        ValueRef::Text(text) => text.trim().parse().ok().or_else(|| {
            Decimal::from_str_exact(text.trim()).ok().filter(Decimal::is_integer)?.to_i64()
        }),
        _ => None,
    };
    int.ok_or_else(|| unfit(value, "an int"))
}

#[inline]
pub(super) fn to_float(value: ValueRef<'_>) -> Result<f64> {
    let float = match value {
        ValueRef::Int(int) => Some(int as f64),
        ValueRef::Float(float) => Some(float),
        // Both parts are exact as floats, so this gives the float that the same digits would.
        ValueRef::Decimal(exact) if exact.mantissa().abs() < 1 << 53 && exact.scale() <= 18 => {
            Some(exact.mantissa() as i64 as f64 / 10_i64.pow(exact.scale()) as f64)
        }
        ValueRef::Decimal(exact) => parse_float(exact.array_string().as_ref()),
        ValueRef::Text(text) => parse_float(text.trim()),
        _ => None,
    };
    float.ok_or_else(|| unfit(value, "a float"))
}

/// Digits that are out of range are not infinity.
fn parse_float(text: &str) -> Option<f64> {
    let has_digits = || text.bytes().any(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|float: &f64| float.is_finite() || !has_digits())
}

pub(super) fn to_decimal(value: ValueRef<'_>) -> Result<Decimal> {
    let decimal = match value {
        ValueRef::Int(int) => Some(int.into()),
        ValueRef::Float(float) => Decimal::from_f64(float),
        ValueRef::Decimal(decimal) => Some(decimal),
        ValueRef::Text(text) => text.trim().parse().ok(),
        _ => None,
    };
    decimal.ok_or_else(|| unfit(value, "a decimal"))
}

fn to_bool(value: ValueRef<'_>) -> Result<bool> {
    let is = |text: &str, words: [&str; 5]| {
        words.iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
    };
    match value {
        ValueRef::Int(int) => Ok(int != 0),
        ValueRef::Text(text) if is(text, ["true", "t", "yes", "y", "1"]) => Ok(true),
        ValueRef::Text(text) if is(text, ["false", "f", "no", "n", "0"]) => Ok(false),
        _ => Err(unfit(value, "a bool")),
    }
}

/// Text is ISO 8601. Without an offset it is UTC, and without a time it is midnight.
#[inline]
pub(super) fn to_timestamp(value: ValueRef<'_>) -> Result<Timestamp> {
    let time = match value {
        ValueRef::Timestamp(time) => Some(time),
        ValueRef::Text(text) => parse_timestamp(text.trim()),
        _ => None,
    };
    time.ok_or_else(|| unfit(value, "a timestamp of the years 1678 to 2261, like 2024-03-01 14:30"))
}

pub(crate) fn parse_timestamp(text: &str) -> Option<Timestamp> {
    let pieces = Pieces::parse(text).ok()?;
    let unzoned = pieces.time_zone_annotation().is_none().then_some(Offset::UTC);
    let offset = pieces.to_numeric_offset().or(unzoned)?;
    let local = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    let nanos = offset.to_timestamp(local).ok()?.as_nanosecond();
    Some(Timestamp::from_nanos(nanos.try_into().ok()?))
}
