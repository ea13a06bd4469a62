//! Values that are written as text: durations, sizes, times and names.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer};

use super::limits;
use crate::Timestamp;
use crate::operators::Span;
use crate::runtime::system::layout::parse_cores;

/// Reads a duration such as `250ms`, `60s`, `2h`, `1h 30m` or `7d`.
///
/// # Errors
/// If it has no unit, is negative, or counts months or years, whose length varies.
pub fn parse_duration(text: &str) -> Result<Duration> {
    if text == "0" {
        return Ok(Duration::ZERO);
    }
    let days = jiff::SpanRelativeTo::days_are_24_hours();
    let signed = text.parse::<jiff::Span>().and_then(|span| span.to_duration(days));
    let duration = signed.ok().and_then(|signed| Duration::try_from(signed).ok());
    let duration = duration.with_context(|| expected::<Duration>(text))?;
    // Times are 64 bits of nanoseconds, and sums of a few of these must fit.
    ensure!(duration.as_secs() <= 36_500 * 86_400, "`{text}` is more than 100 years");
    Ok(duration)
}

/// Reads a number such as `50000`, `50_000`, `5e4`, `50k` or `1.5 M`, as tables print them too.
pub(crate) fn parse_amount(text: &str) -> Option<f64> {
    let text = text.replace('_', "");
    let units = [("k", 1e3), ("K", 1e3), ("M", 1e6), ("G", 1e9), ("", 1.0)];
    let amount = units
        .into_iter()
        .find_map(|(unit, size)| Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * size));
    amount.filter(|amount| amount.is_finite())
}

/// A type that is read from text.
pub(super) trait Unit: Sized {
    const NAME: &str;
    const EXPECTED: &str;

    fn parse(text: &str) -> Result<Self>;
}

fn expected<U: Unit>(text: &str) -> String {
    format!("expected {}, not `{text:.60}`", U::EXPECTED)
}

/// A [`Unit`] in a file.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Written<U>(pub(super) U);

pub(super) type Time = Written<Duration>;

impl Unit for Duration {
    const NAME: &str = "Duration";
    const EXPECTED: &str = "a duration such as `250ms`, `60s` or `2h`";

    fn parse(text: &str) -> Result<Self> {
        parse_duration(text)
    }
}

impl Unit for Span {
    const NAME: &str = "Span";
    const EXPECTED: &str = "a duration such as `10s`, or a count such as `100 tuples`";

    fn parse(text: &str) -> Result<Self> {
        let count = text.strip_suffix("tuples").or(text.strip_suffix("tuple"));
        let span = match count {
            Some(count) => count.trim().replace('_', "").parse().ok().map(Self::Count),
            None => parse_duration(text).ok().map(Self::Duration),
        };
        span.with_context(|| expected::<Self>(text))
    }
}

impl Unit for Timestamp {
    const NAME: &str = "Timestamp";
    const EXPECTED: &str = "a time such as `2024-01-31T14:05:00Z`";

    fn parse(text: &str) -> Result<Self> {
        crate::expr::parse_timestamp(text).with_context(|| expected::<Self>(text))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Bytes(pub(super) usize);

impl Unit for Bytes {
    const NAME: &str = "Size";
    const EXPECTED: &str = "a size such as `512`, `32KiB` or `16MiB`";

    fn parse(text: &str) -> Result<Self> {
        let units = [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10), ("B", 1), ("", 1)];
        let size = units.into_iter().find_map(|(unit, bytes)| {
            text.strip_suffix(unit)?.trim().parse::<usize>().ok()?.checked_mul(bytes)
        });
        size.map(Self).with_context(|| expected::<Self>(text))
    }
}

/// Tuples a second.
#[derive(Clone, Copy)]
pub(super) struct Rate(pub(super) f64);

impl Unit for Rate {
    const NAME: &str = "Rate";
    const EXPECTED: &str = "a number of tuples a second, above 0";

    fn parse(text: &str) -> Result<Self> {
        let rate = parse_amount(text).filter(|rate| *rate > 0.0);
        rate.map(Self).with_context(|| expected::<Self>(text))
    }
}

/// Cores by number, in the order in which they were written.
pub(super) struct CoreList(pub(super) Vec<usize>);

impl Unit for CoreList {
    const NAME: &str = "Cores";
    const EXPECTED: &str = "the number of a core, or several as in `2-5,8`";

    fn parse(text: &str) -> Result<Self> {
        // A lone number may be any, so that it is the system that refuses it.
        let run = |run: &str| {
            let lone = run.trim().parse().ok().map(|core| vec![core]);
            lone.or_else(|| parse_cores(run)).filter(|cores| !cores.is_empty())
        };
        let runs = text.split(',').map(run).collect::<Option<Vec<_>>>();
        runs.map(|runs| Self(runs.concat())).with_context(|| expected::<Self>(text))
    }
}

/// What is between the cells of CSV.
#[derive(Clone, Copy)]
pub(super) struct Separator(pub(super) char);

impl Unit for Separator {
    const NAME: &str = "Separator";
    const EXPECTED: &str = "one character, or `tab`";

    fn parse(text: &str) -> Result<Self> {
        let letter = if matches!(text, "tab" | "\\t") { Some('\t') } else { text.parse().ok() };
        letter.map(Self).with_context(|| expected::<Self>(text))
    }
}

/// That of a component or a stream.
#[derive(Clone)]
pub(super) struct Name(pub(super) String);

impl Unit for Name {
    const NAME: &str = "Name";
    const EXPECTED: &str = "a name";

    fn parse(text: &str) -> Result<Self> {
        let most = limits::NAME_BYTES;
        ensure!(text.len() <= most, "a name can be at most {most} bytes");
        Ok(Self(text.to_owned()))
    }
}

/// `none` turns a limit off.
impl<U: Unit> Unit for Option<U> {
    const NAME: &str = U::NAME;
    const EXPECTED: &str = U::EXPECTED;

    fn parse(text: &str) -> Result<Self> {
        let value = (text != "none").then(|| U::parse(text)).transpose();
        value.map_err(|error| anyhow::anyhow!("{error}; `none` turns it off"))
    }
}

impl<'de, U: Unit> Deserialize<'de> for Written<U> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<U>(PhantomData<U>);

        impl<U: Unit> de::Visitor<'_> for Visitor<U> {
            type Value = U;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(U::EXPECTED)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<U, E> {
                U::parse(text).map_err(E::custom)
            }
        }

        deserializer.deserialize_str(Visitor(PhantomData)).map(Self)
    }
}

impl<U: Unit> JsonSchema for Written<U> {
    fn schema_name() -> Cow<'static, str> {
        U::NAME.into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number"], "description": format!("Write {}.", U::EXPECTED)})
    }
}

/// For `#[serde(deserialize_with = "eyewall::manifest::duration")]` on an option of your own.
///
/// # Errors
/// As for [`parse_duration`].
pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
    Time::deserialize(deserializer).map(|time| time.0)
}
