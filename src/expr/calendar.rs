//! The units of time, and the calendar in UTC.

use std::str::FromStr;

use anyhow::{Error, Result, anyhow};
use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;

use super::brief;
use crate::tuple::{Timestamp, suggestion};

pub(super) const SECOND: i64 = 1_000_000_000;
const DAY: i64 = 86_400 * SECOND;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Year,
    Quarter,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
    Millisecond,
    Microsecond,
    Nanosecond,
}

pub(super) enum Length {
    Months(i8),
    Nanos(i64),
}

impl Unit {
    /// In the order of the variants, each with its name and short forms.
    pub(super) const ALL: [(Self, &[&str]); 11] = [
        (Self::Year, &["year", "y"]),
        (Self::Quarter, &["quarter"]),
        (Self::Month, &["month", "mon"]),
        (Self::Week, &["week", "w"]),
        (Self::Day, &["day", "d"]),
        (Self::Hour, &["hour", "h", "hr"]),
        (Self::Minute, &["minute", "m", "min"]),
        (Self::Second, &["second", "s", "sec"]),
        (Self::Millisecond, &["millisecond", "ms"]),
        (Self::Microsecond, &["microsecond", "us"]),
        (Self::Nanosecond, &["nanosecond", "ns"]),
    ];

    pub(super) fn length(self) -> Length {
        Length::Nanos(match self {
            Self::Year => return Length::Months(12),
            Self::Quarter => return Length::Months(3),
            Self::Month => return Length::Months(1),
            Self::Week => 7 * DAY,
            Self::Day => DAY,
            Self::Hour => 3_600 * SECOND,
            Self::Minute => 60 * SECOND,
            Self::Second => SECOND,
            Self::Millisecond => 1_000_000,
            Self::Microsecond => 1_000,
            Self::Nanosecond => 1,
        })
    }

    /// The start of the unit that `time` is in. A week starts on Monday.
    pub(super) fn truncate(self, time: Timestamp) -> Result<Timestamp> {
        match self.length() {
            Length::Months(months) => {
                let date = civil(time).date();
                let first = Date::new(date.year(), (date.month() - 1) / months * months + 1, 1)?;
                from_civil(first.into())
            }
            Length::Nanos(length) => {
                // 1970 began on a Thursday.
                let lead = if self == Self::Week { 3 * DAY } else { 0 };
                let excess = (time.as_nanos().rem_euclid(length) + lead) % length;
                from_nanos(i128::from(time.as_nanos()) - i128::from(excess))
            }
        }
    }
}

impl FromStr for Unit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.to_lowercase();
        let singular = name.strip_suffix('s').filter(|rest| rest.len() > 1).unwrap_or(&name);
        let found = Self::ALL.iter().find(|(_, names)| names.contains(&singular));
        found.map(|&(unit, _)| unit).ok_or_else(|| {
            let (name, known) = (brief(&name), Self::ALL.iter().map(|(_, names)| names[0]));
            anyhow!("there is no unit of time `{name}`{}", suggestion(&name, known))
        })
    }
}

pub(super) fn instant(time: Timestamp) -> jiff::Timestamp {
    jiff::Timestamp::from_nanosecond(time.as_nanos().into()).expect("jiff's range is wider")
}

pub(super) fn civil(time: Timestamp) -> DateTime {
    Offset::UTC.to_datetime(instant(time))
}

pub(super) fn from_civil(time: DateTime) -> Result<Timestamp> {
    from_nanos(Offset::UTC.to_timestamp(time)?.as_nanosecond())
}

pub(super) fn from_nanos(nanos: i128) -> Result<Timestamp> {
    let nanos = nanos.try_into().map_err(|_| anyhow!("the time is outside the years 1678 to 2261"));
    nanos.map(Timestamp::from_nanos)
}
