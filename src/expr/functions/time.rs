//! Functions of time, all in UTC.

use anyhow::{Result, anyhow};
use jiff::Span;
use jiff::fmt::StdFmtWrite;
use jiff::fmt::strtime::BrokenDownTime;

use super::Param::{self, Any, Int, Number, Part, Text};
use super::{Args, Function};
use crate::expr::calendar::{SECOND, Unit, civil, from_civil, from_nanos, instant};
use crate::expr::cast::to_decimal;
use crate::expr::{brief, describe, interval};
use crate::format::strptime;
use crate::tuple::{Kind, Timestamp, ValueRef, suggestion};

const TIME: Param = Param::Time;

/// One timestamp minus another.
pub(in crate::expr) const ELAPSED: &Function =
    &Function::new("-", &[TIME, TIME], Kind::Decimal, |args| {
        Ok(interval::between(args.time(0)?, args.time(1)?))
    });

/// A timestamp plus a number of seconds.
pub(in crate::expr) const SHIFT: &Function =
    &Function::new("INTERVAL", &[TIME, Number], Kind::Timestamp, |args| {
        let nanos = interval::nanos(to_decimal(args.values[1])?);
        at(nanos + i128::from(args.time(0)?.as_nanos()))
    });

/// A timestamp plus a number of months. A day that the month lacks becomes its last.
pub(in crate::expr) const SHIFT_MONTHS: &Function =
    &Function::new("INTERVAL", &[TIME, Int], Kind::Timestamp, |args| {
        let months = Span::new().try_months(args.int(1)?)?;
        from_civil(civil(args.time(0)?).checked_add(months)?).map(ValueRef::Timestamp)
    });

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("date_trunc", &[Param::Unit, TIME], Kind::Timestamp, |args| {
        let (unit, _) = Unit::ALL[args.int(0)? as usize];
        unit.truncate(args.time(1)?).map(ValueRef::Timestamp)
    }),
    Function::new("date_part", &[Part, TIME], Kind::Int, |args| {
        let (_, read) = PARTS[args.int(0)? as usize];
        Ok(ValueRef::Int(read(args.time(1)?)))
    }),
    Function::new("epoch", &[TIME], Kind::Decimal, |args| {
        Ok(interval::between(args.time(0)?, Timestamp::default()))
    }),
    Function::new("epoch_ms", &[TIME], Kind::Int, |args| {
        Ok(ValueRef::Int(args.time(0)?.as_millis()))
    }),
    Function::new("epoch_ns", &[TIME], Kind::Int, |args| {
        Ok(ValueRef::Int(args.time(0)?.as_nanos()))
    }),
    Function::new("from_epoch_ms", &[Number], Kind::Timestamp, |args| since_epoch(args, 1_000_000)),
    Function::new("from_epoch_ns", &[Number], Kind::Timestamp, |args| since_epoch(args, 1)),
    Function::new("to_timestamp", &[Any], Kind::Timestamp, |args| match args.values[0] {
        ValueRef::Text(_) | ValueRef::Timestamp(_) => args.time(0).map(ValueRef::Timestamp),
        _ => since_epoch(args, SECOND),
    }),
    Function::new("strftime", &[TIME, Text], Kind::Text, |args| {
        let time = BrokenDownTime::from(instant(args.time(0)?));
        args.arena.build(|text| Ok(time.format(args.text(1)?, StdFmtWrite(text))?))
    }),
    Function::new("strptime", &[Text, Text], Kind::Timestamp, |args| {
        let (text, format) = (args.text(0)?, args.text(1)?);
        let time = strptime(text, format).map_err(|error| {
            anyhow!("{} does not fit '{}': {error}", describe(args.values[0]), brief(format))
        })?;
        at(time.as_nanosecond())
    }),
];

type ReadPart = fn(Timestamp) -> i64;

const PARTS: [(&str, ReadPart); 15] = [
    ("year", |time| civil(time).year().into()),
    ("quarter", |time| (i64::from(civil(time).month()) + 2) / 3),
    ("month", |time| civil(time).month().into()),
    ("week", |time| civil(time).date().iso_week_date().week().into()),
    ("day", |time| civil(time).day().into()),
    ("hour", |time| time.as_nanos().div_euclid(3_600 * SECOND).rem_euclid(24)),
    ("minute", |time| time.as_nanos().div_euclid(60 * SECOND).rem_euclid(60)),
    ("second", |time| time.as_nanos().div_euclid(SECOND).rem_euclid(60)),
    // As in PostgreSQL, these count from the start of the minute.
    ("millisecond", |time| time.as_millis().rem_euclid(60_000)),
    ("microsecond", |time| time.as_nanos().rem_euclid(60 * SECOND) / 1_000),
    ("nanosecond", |time| time.as_nanos().rem_euclid(60 * SECOND)),
    ("dow", |time| civil(time).weekday().to_sunday_zero_offset().into()),
    ("isodow", |time| civil(time).weekday().to_monday_one_offset().into()),
    ("doy", |time| civil(time).day_of_year().into()),
    ("isoyear", |time| civil(time).date().iso_week_date().year().into()),
];

/// The number by which `date_part` knows the part called `name`.
pub(in crate::expr) fn part_number(name: &str) -> Result<usize> {
    let name = brief(name).to_lowercase();
    let singular = name.strip_suffix('s').unwrap_or(&name);
    PARTS.iter().position(|&(part, _)| part == singular).ok_or_else(|| {
        let known = PARTS.iter().map(|&(part, _)| part).chain(["epoch"]);
        anyhow!("a timestamp has no part `{name}`{}", suggestion(&name, known))
    })
}

fn at(nanos: i128) -> Result<ValueRef<'static>> {
    from_nanos(nanos).map(ValueRef::Timestamp)
}

fn since_epoch(args: Args<'_, '_>, unit_nanos: i64) -> Result<ValueRef<'static>> {
    let nanos = match args.values[0] {
        ValueRef::Int(count) => i128::from(count) * i128::from(unit_nanos),
        other => {
            args.float(0)?;
            interval::nanos(to_decimal(other)?) / i128::from(SECOND / unit_nanos)
        }
    };
    at(nanos).map_err(|error| anyhow!("{error}, for {}", args.values[0]))
}
