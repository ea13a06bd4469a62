//! Dates and times as people and programs write them. One without a zone is in UTC.

use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use serde::Deserialize;

use super::number::Plain;
use crate::tuple::{Decimal, Timestamp};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const SECOND: i64 = 1_000_000_000;
/// A spreadsheet's number for 1970-01-01.
const SPREADSHEET_EPOCH: i64 = 25_569;

/// Which comes first in a date such as `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DateOrder {
    /// That is 1 February.
    DayFirst,
    /// That is 2 January.
    MonthFirst,
}

/// A spelling that cannot be told from the text.
#[derive(Clone, Debug)]
pub(super) enum TimeFormat {
    /// A count of units of so many nanoseconds since 1970.
    Unix(i64),
    /// Days since the end of 1899.
    Spreadsheet,
    Pattern(Arc<str>),
}

impl TimeFormat {
    pub(super) fn named(name: &str) -> Self {
        match name {
            "unix" => Self::Unix(SECOND),
            "unix_ms" => Self::Unix(1_000_000),
            "unix_us" => Self::Unix(1_000),
            "unix_ns" => Self::Unix(1),
            "spreadsheet" => Self::Spreadsheet,
            pattern => Self::Pattern(pattern.into()),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        if let Self::Pattern(pattern) = self {
            ensure!(
                pattern.contains('%'),
                "`time_format` is `{pattern}`; it must be `unix`, `unix_ms`, `unix_us`, `unix_ns`, \
                 `spreadsheet`, or a pattern such as `%Y-%m-%d %H:%M:%S`"
            );
        }
        Ok(())
    }

    pub(super) fn of_text(&self, text: &str) -> Option<Timestamp> {
        let Self::Pattern(pattern) = self else { return None };
        narrow(strptime(text, pattern).ok()?)
    }

    pub(super) fn of_number(&self, number: &Plain) -> Option<Timestamp> {
        let times =
            |count: Decimal, unit: i64| i64::try_from(count.checked_mul(unit.into())?.round()).ok();
        let nanos = match *self {
            Self::Unix(unit) => times(number.to_decimal()?, unit)?,
            // A day's fraction is rounded in the file, so only whole milliseconds are meant.
            Self::Spreadsheet => {
                let days = number.to_decimal()?.checked_sub(SPREADSHEET_EPOCH.into())?;
                times(days, 86_400_000)?.checked_mul(1_000_000)?
            }
            Self::Pattern(_) => return None,
        };
        Some(Timestamp::from_nanos(nanos))
    }
}

/// Without an offset the time is in UTC, and without an hour it is midnight.
pub(crate) fn strptime(text: &str, pattern: &str) -> Result<jiff::Timestamp> {
    let parts = jiff::fmt::strtime::parse(pattern, text)?;
    ensure!(
        parts.iana_time_zone().is_none() || parts.offset().is_some(),
        "a time zone must be given as an offset"
    );
    if let Some(time) = parts.timestamp() {
        return Ok(time);
    }
    let clock = if parts.hour().is_some() { parts.to_time()? } else { Time::midnight() };
    Ok(parts.offset().unwrap_or(Offset::UTC).to_timestamp(parts.to_date()?.to_datetime(clock))?)
}

fn narrow(time: jiff::Timestamp) -> Option<Timestamp> {
    time.as_nanosecond().try_into().ok().map(Timestamp::from_nanos)
}

/// Reads any of the usual spellings. Without an `order`, one that needs it is not read.
pub(super) fn parse(text: &str, order: Option<DateOrder>) -> Option<Timestamp> {
    let mut rest = Cursor(text.as_bytes());
    let (year, month, day) = rest.date(order)?;
    let (mut clock, mut offset) = ((0, 0, 0, 0), 0);
    if !rest.0.is_empty() {
        rest.take(b"Tt :,_")?;
        rest.take(b" ");
        clock = rest.clock()?;
        offset = rest.zone()?;
    }
    let (hour, minute, second, nanos) = clock;
    let civil = DateTime::new(year as i16, month as i8, day as i8, hour, minute, second, nanos);
    let time = Offset::from_seconds(offset).ok()?.to_timestamp(civil.ok()?).ok()?;
    narrow(time).filter(|_| rest.0.is_empty())
}

struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    #[inline(always)]
    fn take(&mut self, any_of: &[u8]) -> Option<u8> {
        let (&first, rest) = self.0.split_first()?;
        any_of.iter().copied().find(|&byte| byte == first).inspect(|_| self.0 = rest)
    }

    fn take_word(&mut self, word: &[u8]) -> bool {
        let found = self.0.split_at_checked(word.len());
        let found = found.filter(|(start, _)| start.eq_ignore_ascii_case(word));
        found.map(|(_, rest)| self.0 = rest).is_some()
    }

    /// A number of one to `most` digits, and how many it has.
    #[inline(always)]
    fn digits(&mut self, most: usize) -> Option<(i32, usize)> {
        let (mut value, mut len) = (0, 0);
        while len < most
            && let [digit @ b'0'..=b'9', rest @ ..] = self.0
        {
            (value, len, self.0) = (value * 10 + i32::from(digit - b'0'), len + 1, rest);
        }
        (len > 0).then_some((value, len))
    }

    #[inline(always)]
    fn small(&mut self) -> Option<i32> {
        Some(self.digits(2)?.0)
    }

    #[inline(always)]
    fn pair(&mut self) -> Option<i32> {
        self.digits(2).and_then(|(value, len)| (len == 2).then_some(value))
    }

    /// The number, from 1, of the name that three or more letters begin.
    fn name(&mut self, names: &[&str]) -> Option<i32> {
        let len = self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (word, rest) = self.0.split_at(len);
        let start = word.first_chunk::<3>()?.map(|letter| letter | 0x20);
        let index = names.iter().position(|name| name.as_bytes().starts_with(&start))?;
        names[index].as_bytes().get(..len)?.eq_ignore_ascii_case(word).then_some(())?;
        self.0 = rest;
        Some(index as i32 + 1)
    }

    fn gap(&mut self) {
        self.take(b",.-/");
        self.take(b" ");
        self.take(b" ");
    }

    /// Two digits stand for the years 1969 to 2068, as in POSIX.
    fn year(&mut self, may_be_short: bool) -> Option<i32> {
        match self.digits(4)? {
            (year, 4) => Some(year),
            (year, 2) if may_be_short => Some(year + if year < 69 { 2000 } else { 1900 }),
            _ => None,
        }
    }

    #[inline(always)]
    fn date(&mut self, order: Option<DateOrder>) -> Option<(i32, i32, i32)> {
        if self.0.first()?.is_ascii_alphabetic() {
            if self.name(&WEEKDAYS).is_some() {
                self.gap();
            }
            if let Some(month) = self.name(&MONTHS) {
                self.gap();
                let day = self.small()?;
                self.gap();
                // A short year here would be the hour of a syslog's time, which has no year.
                return Some((self.year(false)?, month, day));
            }
        }
        let (first, len) = self.digits(4)?;
        let mark = self.take(b"-/. ")?;
        if len == 4 && mark != b' ' {
            let month = self.small().or_else(|| self.name(&MONTHS))?;
            self.take(&[mark])?;
            return Some((first, month, self.small()?));
        }
        (len <= 2).then_some(())?;
        if let Some(month) = self.name(&MONTHS) {
            self.gap();
            return Some((self.year(mark != b' ')?, month, first));
        }
        let second = self.small().filter(|_| mark != b' ')?;
        self.take(&[mark])?;
        // With a short year, dots would make a date of the version 1.2.10.
        let year = self.year(mark == b'/')?;
        match order.or((mark == b'.').then_some(DateOrder::DayFirst))? {
            DateOrder::DayFirst => Some((year, second, first)),
            DateOrder::MonthFirst => Some((year, first, second)),
        }
    }

    #[inline(always)]
    fn clock(&mut self) -> Option<(i8, i8, i8, i32)> {
        let mut hour = self.small()?;
        self.take(b":")?;
        let (minute, mut second, mut nanos) = (self.pair()?, 0, 0);
        if self.take(b":").is_some() {
            second = self.pair()?;
            if self.take(b".,").is_some() {
                let (fraction, len) = self.digits(9)?;
                nanos = fraction * 10_i32.pow(9 - len as u32);
                self.digits(9);
            }
        }
        let _ = self.take(b" ").is_some() || self.take_word("\u{202f}".as_bytes());
        if let Some(half) = self.take(b"AaPp") {
            self.take(b"Mm").filter(|_| (1..=12).contains(&hour))?;
            hour = hour % 12 + if half | 0x20 == b'p' { 12 } else { 0 };
            self.take(b" ");
        }
        // A leap second counts as the one before it.
        let second = if second == 60 { 59 } else { second };
        Some((hour as i8, minute as i8, second as i8, nanos))
    }

    /// Seconds east of UTC.
    #[inline(always)]
    fn zone(&mut self) -> Option<i32> {
        let _ = self.take(b"Zz").is_some() || self.take_word(b"UTC") || self.take_word(b"GMT");
        let Some(sign) = self.take(b"+-") else { return Some(0) };
        let hours = self.small()?;
        self.take(b":");
        let minutes = if self.0.is_empty() { 0 } else { self.pair().filter(|&m| m < 60)? };
        Some((hours * 3600 + minutes * 60) * if sign == b'-' { -1 } else { 1 })
    }
}
