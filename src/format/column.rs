//! Reads the text of one cell as a value.

use anyhow::{Result, bail};
use serde::Deserialize;

use super::number::{self, Plain, canonical_int, is_code};
use super::time::{self, TimeFormat};
use super::{DateOrder, DecimalMark};
use crate::tuple::{FieldSpec, Kind, Timestamp, ValueRef};

/// What people and programs write for a missing number or time.
const MISSING: [&str; 9] = ["n/a", "na", "nan", "#n/a", "null", "none", "nil", "-", "\\N"];
/// Past this, a float does not hold every integer.
const EXACT_FLOAT: u64 = 1 << 53;

/// The types that a field can be declared with, by name. Each converts into a [`Kind`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Type {
    #[serde(alias = "boolean")]
    Bool,
    #[serde(alias = "integer")]
    Int,
    #[serde(alias = "double")]
    Float,
    Decimal,
    #[serde(alias = "string")]
    Text,
    #[serde(alias = "time")]
    Timestamp,
}

impl From<Type> for Kind {
    fn from(named: Type) -> Self {
        match named {
            Type::Bool => Self::Bool,
            Type::Int => Self::Int,
            Type::Float => Self::Float,
            Type::Decimal => Self::Decimal,
            Type::Text => Self::Text,
            Type::Timestamp => Self::Timestamp,
        }
    }
}

/// What is known of how a column spells numbers and times.
#[derive(Clone, Debug, Default)]
pub(super) struct Spelling {
    pub(super) decimal: Option<DecimalMark>,
    /// Whether `1.234` may be over a thousand, as in a file with semicolons.
    pub(super) doubts_points: bool,
    /// The one sign that may be dropped, so that different currencies are never added up.
    pub(super) currency: Option<char>,
    pub(super) date_order: Option<DateOrder>,
    pub(super) time_format: Option<TimeFormat>,
}

impl Spelling {
    #[inline(always)]
    fn trusts_points(&self) -> bool {
        self.decimal.map_or(!self.doubts_points, |mark| mark == DecimalMark::Point)
    }

    /// Fails if `text` has two readings.
    pub(super) fn number(&self, text: &str) -> Result<Option<Plain>> {
        if number::currency(text).is_some_and(|sign| Some(sign) != self.currency) {
            return Ok(None);
        }
        if let Some(mark) = self.decimal {
            return Ok(Plain::new(text, mark));
        }
        match (Plain::new(text, DecimalMark::Point), Plain::new(text, DecimalMark::Comma)) {
            (Some(a), Some(b)) if a != b && (self.doubts_points || text.contains(',')) => bail!(
                "`{text}` is ambiguous, as its mark may be decimal or separate thousands; \
                 set `decimal` to `point` or `comma`"
            ),
            (point, comma) => Ok(point.or(comma)),
        }
    }

    /// Fails if `text` has two readings.
    pub(super) fn time(&self, text: &str) -> Result<Option<Timestamp>> {
        let formatted = self.time_format.as_ref().and_then(|format| format.of_text(text));
        let time = formatted.or_else(|| time::parse(text, self.date_order));
        if time.is_some() || self.date_order.is_some() {
            return Ok(time);
        }
        let in_order = |order| time::parse(text, Some(order));
        match (in_order(DateOrder::DayFirst), in_order(DateOrder::MonthFirst)) {
            (Some(a), Some(b)) if a != b => bail!(
                "`{text}` is ambiguous, as the day or the month may come first; \
                 set `date_order` to `day_first` or `month_first`"
            ),
            (day_first, month_first) => Ok(day_first.or(month_first)),
        }
    }

    /// Fails if `text` is a number, and its unit is not known.
    pub(super) fn counted_time(&self, text: &str) -> Result<Option<Timestamp>> {
        match (self.number(text)?, &self.time_format) {
            (Some(number), Some(format)) => Ok(format.of_number(&number)),
            (Some(_), None) => bail!(
                "`{text}` is a number, which is a time only with a unit; set `time_format` to \
                 `unix`, `unix_ms`, `unix_us`, `unix_ns`, `spreadsheet` or a pattern"
            ),
            (None, _) => Ok(None),
        }
    }
}

/// One field, and how its cells are read.
#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub(super) name: String,
    /// What its cells are, as far as is known.
    pub(super) kind: Option<Kind>,
    /// If so, a cell of another kind is an error. If not, it is kept as what it is.
    pub(super) is_declared: bool,
    pub(super) spelling: Spelling,
}

impl Column {
    pub(super) fn new(FieldSpec { name, kind }: FieldSpec) -> Self {
        Self { name, kind, is_declared: kind.is_some(), spelling: Spelling::default() }
    }

    /// An inferred type is not a promise, as a later cell may be of another.
    pub(crate) fn field(&self) -> FieldSpec {
        let kind = self.kind.filter(|&kind| self.is_declared || kind == Kind::Text);
        FieldSpec { name: self.name.clone(), kind }
    }

    #[inline(always)]
    pub(super) fn read<'a>(&self, cell: &'a str) -> Result<ValueRef<'a>> {
        self.read_quickly(cell).map_or_else(|| self.read_slowly(cell), Ok)
    }

    /// Reads a cell that is written as a program would write it.
    #[inline(always)]
    pub(super) fn read_quickly<'a>(&self, cell: &'a str) -> Option<ValueRef<'a>> {
        if cell.is_empty() {
            return Some(ValueRef::Null);
        }
        match self.kind {
            Some(Kind::Text) => Some(ValueRef::Text(cell)),
            Some(Kind::Int) | None => canonical_int(cell).map(ValueRef::Int),
            Some(Kind::Float) => self.plain_float(cell).map(ValueRef::Float),
            Some(Kind::Timestamp) if self.spelling.time_format.is_none() => {
                time::parse(cell, self.spelling.date_order).map(ValueRef::Timestamp)
            }
            _ => None,
        }
    }

    #[inline]
    fn plain_float(&self, cell: &str) -> Option<f64> {
        let digits = cell.strip_prefix('-').unwrap_or(cell).as_bytes();
        let may_be_code = matches!(digits, [b'0', b'0'..=b'9', ..]) || !digits.contains(&b'.');
        if !self.spelling.trusts_points() || may_be_code && !self.is_declared {
            let int = canonical_int(cell).filter(|int| int.unsigned_abs() <= EXACT_FLOAT);
            return int.map(|int| int as f64);
        }
        cell.parse().ok().filter(|float: &f64| float.is_finite())
    }

    #[inline(never)]
    fn read_slowly<'a>(&self, cell: &'a str) -> Result<ValueRef<'a>> {
        let read = match self.kind {
            Some(Kind::Bytes) => Ok(Some(ValueRef::Bytes(cell.as_bytes()))),
            Some(_) if is_missing(cell.trim()) => Ok(Some(ValueRef::Null)),
            Some(kind) if self.is_declared => self.read_as(kind, cell.trim()),
            _ => self.read_freely(cell.trim()).map(|read| read.or(Some(ValueRef::Text(cell)))),
        };
        match read {
            Ok(Some(value)) => Ok(value),
            Ok(None) => Err(self.mismatch(cell)),
            Err(error) => Err(error.context(format!("in `{}`", self.name))),
        }
    }

    #[cold]
    pub(super) fn mismatch(&self, cell: &str) -> anyhow::Error {
        let (name, kind) = (&self.name, self.kind.unwrap_or(Kind::Null));
        anyhow::anyhow!("in `{name}`: `{:.60}` is not a valid {kind}", printable(cell))
    }

    fn read_as(&self, kind: Kind, cell: &str) -> Result<Option<ValueRef<'static>>> {
        let number = || self.spelling.number(cell);
        Ok(match kind {
            Kind::Int => number()?.and_then(|number| number.to_int()).map(ValueRef::Int),
            Kind::Decimal => number()?.and_then(|n| n.to_decimal()).map(ValueRef::Decimal),
            Kind::Float => (number()?.and_then(|number| number.to_float()))
                .or_else(|| number::non_finite(cell))
                .map(ValueRef::Float),
            Kind::Bool => truth(cell, 5).map(ValueRef::Bool),
            Kind::Timestamp => match self.spelling.time(cell)? {
                None => self.spelling.counted_time(cell)?,
                time => time,
            }
            .map(ValueRef::Timestamp),
            _ => None,
        })
    }

    /// What a cell of an inferred column is, unless it is text.
    pub(super) fn read_freely(&self, cell: &str) -> Result<Option<ValueRef<'static>>> {
        if matches!(self.kind, None | Some(Kind::Timestamp))
            && let Some(time) = self.spelling.time(cell)?
        {
            return Ok(Some(ValueRef::Timestamp(time)));
        }
        if is_code(cell, self.spelling.decimal) {
            return Ok(None);
        }
        let Some(number) = self.spelling.number(cell)? else {
            let is_numeric = matches!(self.kind, Some(Kind::Int | Kind::Float));
            let float = number::non_finite(cell).filter(|_| is_numeric).map(ValueRef::Float);
            return Ok(float.or(truth(cell, 1).map(ValueRef::Bool)));
        };
        // Equal numbers must be equal keys, so each takes the column's kind if that is exact.
        let int = match self.kind {
            Some(Kind::Int) => number.to_int(),
            _ if !number.is_integer() => None,
            Some(Kind::Float) => number.to_int().filter(|int| int.unsigned_abs() > EXACT_FLOAT),
            _ => number.to_int(),
        };
        Ok(int.map(ValueRef::Int).or_else(|| number.to_float().map(ValueRef::Float)))
    }
}

pub(super) fn is_missing(cell: &str) -> bool {
    cell.is_empty() || MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Reads a truth value in one of the first `spellings`.
fn truth(cell: &str, spellings: usize) -> Option<bool> {
    const PAIRS: [[&str; 2]; 5] =
        [["false", "true"], ["0", "1"], ["no", "yes"], ["f", "t"], ["n", "y"]];
    let words = PAIRS[..spellings].as_flattened();
    words.iter().position(|word| cell.eq_ignore_ascii_case(word)).map(|index| index % 2 == 1)
}

/// The start of `text`, fit for a message.
pub(super) fn printable(text: &str) -> String {
    text.chars().take(200).map(|c| if c.is_control() { '\u{fffd}' } else { c }).collect()
}

/// A name without its letter case, spaces, underscores and hyphens.
pub(super) fn name_key(name: &str) -> String {
    letters(name).collect()
}

pub(super) fn same_name(a: &str, b: &str) -> bool {
    letters(a).eq(letters(b))
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    let counts = |c: &char| !c.is_whitespace() && !matches!(c, '_' | '-' | '\u{feff}');
    name.chars().filter(counts).flat_map(char::to_lowercase)
}
