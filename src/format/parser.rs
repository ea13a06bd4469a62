use std::fmt;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Column;
use super::column::printable;
use crate::tuple::{FieldSpec, Value, ValueRef};

/// Turns the text of one record into values. [`Format::custom`](super::Format::custom) makes a
/// format of one.
///
/// ```
/// use eyewall::format::Parser;
/// use eyewall::prelude::*;
///
/// #[derive(Clone)]
/// struct Setting;
///
/// impl Parser for Setting {
///     fn parse<'a>(&'a mut self, line: &'a str, values: &mut Vec<ValueRef<'a>>) -> Result<()> {
///         let Some((name, value)) = line.split_once('=') else { bail!("there is no `=`") };
///         values.extend([ValueRef::Text(name), ValueRef::Int(value.parse()?)]);
///         Ok(())
///     }
/// }
///
/// let format = Format::custom([("name", Kind::Text), ("value", Kind::Int)], Setting);
/// ```
pub trait Parser: Send + 'static {
    /// Pushes one value for each field, or none to pass over the record, as for a comment. Values
    /// may borrow from the record or from the parser. Blank lines never come here.
    ///
    /// # Errors
    /// An error sets the record aside, with its file and line.
    fn parse<'a>(&'a mut self, record: &'a str, values: &mut Vec<ValueRef<'a>>) -> Result<()>;
}

/// The error for a record that has filled every field, and holds more. Its row still runs.
#[derive(Debug)]
pub(crate) struct LeftOut {
    pub(super) first_name: String,
    pub(crate) values: Value,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` is left out of its row, as the head of the first input lacks it; \
             list the fields that you want in `columns`",
            printable(&self.first_name)
        )
    }
}

impl std::error::Error for LeftOut {}

/// Makes a parser for each task that reads one input.
pub(crate) type Parsers = Arc<dyn Fn() -> Box<dyn Parser> + Send + Sync>;

pub(super) fn clones(parser: impl Parser + Clone + Sync) -> Parsers {
    Arc::new(move || Box::new(parser.clone()))
}

/// The first lines of one input.
pub(crate) struct Head<'a> {
    pub(crate) text: &'a str,
    /// Whether it is all that there is to study. If not, a live input has gone quiet.
    pub(crate) is_complete: bool,
    /// The columns that an earlier input of the same source settled on.
    pub(crate) known: Option<&'a [Column]>,
}

/// How to read one input, as its head shows.
pub(crate) struct Plan {
    pub(crate) columns: Vec<Column>,
    pub(crate) parsers: Parsers,
    /// The lines before the first record.
    pub(crate) skipped_lines: usize,
    /// The delimiter, if a record can hold a line break between quotes.
    pub(crate) quoted: Option<u8>,
}

impl Plan {
    pub(super) fn by_line(columns: Vec<Column>, parsers: Parsers) -> Self {
        Self { columns, parsers, skipped_lines: 0, quoted: None }
    }
}

/// Empties `values` and ends their borrow. Collecting in place keeps the allocation.
#[inline]
pub(crate) fn recycle<'b>(mut values: Vec<ValueRef<'_>>) -> Vec<ValueRef<'b>> {
    values.clear();
    values.into_iter().map(|_| ValueRef::Null).collect()
}

/// Parses a record that may be blank, and checks that it has a value for each of `fields`.
#[inline(always)]
pub(crate) fn parse<'a>(
    parser: &'a mut dyn Parser,
    record: &'a str,
    fields: &[FieldSpec],
    values: &mut Vec<ValueRef<'a>>,
) -> Result<()> {
    if !record.trim_ascii_start().is_empty() {
        parser.parse(record, values)?;
    }
    let (given, wanted) = (values.len(), fields.len());
    ensure!(given == wanted || given == 0, "the parser gave {given} values for {wanted} fields");
    Ok(())
}
