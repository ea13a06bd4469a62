use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::column::{Spelling, same_name};
use super::parser::{Parsers, clones};
use super::time::TimeFormat;
use super::{Column, DateOrder, DecimalMark, Head, Parser, Plan, csv, log};
use crate::tuple::{FieldSpec, Kind, suggestion};

/// The built-in formats of input, by name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Syntax {
    /// Each line as the text field `line`.
    #[default]
    Lines,
    /// Cells between commas, semicolons, tabs or bars.
    #[serde(alias = "tsv")]
    Csv,
    /// One JSON object a line.
    #[cfg(feature = "formats")]
    #[serde(alias = "json_lines", alias = "ndjson")]
    Jsonl,
    /// A web server's combined log.
    CombinedLog,
    /// The combined log without `referer` and `agent`.
    CommonLog,
    /// The named groups of a [`pattern`](Format::pattern).
    #[cfg(feature = "formats")]
    Regex,
}

impl Syntax {
    /// The one that a file's name suggests.
    #[cfg(feature = "manifest")]
    pub(crate) fn of_file(path: &std::path::Path) -> Self {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "csv" | "tsv" => Self::Csv,
            "jsonl" | "ndjson" => Self::Jsonl,
            _ => Self::Lines,
        }
    }
}

/// How a source turns text into tuples. Its options are checked when the source is built.
///
/// ```
/// use eyewall::prelude::*;
///
/// let any_table = Format::csv();
/// let readings = Format::csv().columns([("timestamp", Kind::Timestamp), ("value", Kind::Float)]);
/// let trades = Format::csv().header(false).columns([("time", Kind::Int), ("price", Kind::Int)]);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Format {
    syntax: Syntax,
    custom: Option<Parsers>,
    pub(super) columns: Option<Vec<FieldSpec>>,
    types: Vec<(String, Kind)>,
    pub(super) pattern: Option<String>,
    pub(super) headerless: bool,
    pub(super) delimiter: Option<char>,
    pub(super) unquoted: bool,
    pub(super) spelling: Spelling,
}

impl Format {
    /// A built-in format.
    pub fn new(syntax: Syntax) -> Self {
        Self { syntax, ..Self::default() }
    }

    /// Each line as the text field `line`.
    pub fn lines() -> Self {
        Self::new(Syntax::Lines)
    }

    /// A table with a header. The delimiter is found from the first rows.
    pub fn csv() -> Self {
        Self::new(Syntax::Csv)
    }

    /// One JSON object a line, whose keys are the fields.
    #[cfg(feature = "formats")]
    pub fn json_lines() -> Self {
        Self::new(Syntax::Jsonl)
    }

    /// The combined log of Apache and nginx. Its fields are `client`, `ident`, `user`, `time`,
    /// `method`, `path`, `protocol`, `status`, `bytes`, `referer` and `agent`.
    pub fn combined_log() -> Self {
        Self::new(Syntax::CombinedLog)
    }

    /// Lines that match `pattern`, whose named groups are the fields.
    #[cfg(feature = "formats")]
    pub fn regex(pattern: impl Into<String>) -> Self {
        Self::new(Syntax::Regex).pattern(pattern)
    }

    /// Lines that `parser` turns into `fields`. It is cloned for each task and file.
    pub fn custom(
        fields: impl IntoIterator<Item: Into<FieldSpec>>,
        parser: impl Parser + Clone + Sync,
    ) -> Self {
        Self { custom: Some(clones(parser)), ..Self::default() }.columns(fields)
    }

    /// The fields to read from CSV or JSON, as `["name"]` or `[("price", Kind::Int)]`. Others are
    /// left out. By default the fields are those that the head of the input has.
    pub fn columns(mut self, columns: impl IntoIterator<Item: Into<FieldSpec>>) -> Self {
        self.columns = Some(columns.into_iter().map(Into::into).collect());
        self
    }

    /// The types of some fields. Those of the rest are inferred.
    pub fn types<N: Into<String>>(mut self, types: impl IntoIterator<Item = (N, Kind)>) -> Self {
        self.types.extend(types.into_iter().map(|(name, kind)| (name.into(), kind)));
        self
    }

    /// The regular expression of [`Syntax::Regex`].
    #[cfg(feature = "formats")]
    pub fn pattern(mut self, pattern: impl Into<String>) -> Self {
        self.pattern = Some(pattern.into());
        self
    }

    /// Whether CSV has a header, as it has by default. Without one, give all its
    /// [`columns`](Self::columns) in order.
    pub fn header(mut self, has_one: bool) -> Self {
        self.headerless = !has_one;
        self
    }

    /// The ASCII character between the cells of CSV.
    pub fn delimiter(mut self, delimiter: char) -> Self {
        self.delimiter = Some(delimiter);
        self
    }

    /// Whether `"` quotes a cell of CSV, as it does by default.
    pub fn quotes(mut self, on: bool) -> Self {
        self.unquoted = !on;
        self
    }

    /// Settles whether `1,234` is a fraction or over a thousand.
    pub fn decimal(mut self, mark: DecimalMark) -> Self {
        self.spelling.decimal = Some(mark);
        self
    }

    /// Settles whether `01/02/2024` is in January or in February.
    pub fn date_order(mut self, order: DateOrder) -> Self {
        self.spelling.date_order = Some(order);
        self
    }

    /// How times are written: a `strptime` pattern such as `%Y%m%d %H%M`, or for numbers one of
    /// `unix`, `unix_ms`, `unix_us`, `unix_ns` and `spreadsheet`.
    pub fn time_format(mut self, format: &str) -> Self {
        self.spelling.time_format = Some(TimeFormat::named(format));
        self
    }

    pub(crate) fn is_lines(&self) -> bool {
        self.syntax == Syntax::Lines && self.custom.is_none()
    }

    /// Whether a plan depends on the head of its input.
    pub(crate) fn needs_head(&self) -> bool {
        !matches!(self.syntax, Syntax::Lines | Syntax::CombinedLog | Syntax::CommonLog)
    }

    /// Checks the options, and gives the fields unless only the input can tell them.
    pub(crate) fn fields(&self) -> Result<Option<Vec<FieldSpec>>> {
        self.check()?;
        let fields = match (self.syntax, &self.columns) {
            (_, Some(columns)) => self.typed(columns.clone())?,
            (Syntax::Lines, _) => vec![("line", Kind::Text).into()],
            (Syntax::CombinedLog | Syntax::CommonLog, _) => self.log().fields(),
            #[cfg(feature = "formats")]
            (Syntax::Regex, _) => self.typed(super::pattern::fields(self)?)?,
            _ => return Ok(None),
        };
        Ok(Some(fields))
    }

    /// Plans how to read the input that begins with `head`, unless more of it must come first.
    pub(crate) fn study(&self, head: &Head<'_>) -> Result<Option<Plan>> {
        let parsers = match (self.syntax, &self.custom) {
            (_, Some(parsers)) => parsers.clone(),
            (Syntax::Csv, _) => return csv::study(self, head),
            #[cfg(feature = "formats")]
            (Syntax::Jsonl, _) => return super::json::study(self, head),
            #[cfg(feature = "formats")]
            (Syntax::Regex, _) => return super::pattern::study(self, head).map(Some),
            (Syntax::CombinedLog | Syntax::CommonLog, _) => clones(self.log()),
            (Syntax::Lines, _) => return Ok(None),
        };
        Ok(Some(Plan::by_line(Vec::new(), parsers)))
    }

    /// How to read records that come one by one, with no head to learn from. Lines have no parser.
    #[cfg(feature = "net")]
    pub(crate) fn for_messages(mut self) -> Result<(Vec<FieldSpec>, Option<Parsers>)> {
        ensure!(
            self.columns.is_some() || !matches!(self.syntax, Syntax::Csv | Syntax::Jsonl),
            "messages have no head that names their fields, so give `columns`"
        );
        if self.syntax == Syntax::Csv {
            (self.headerless, self.delimiter) = (true, self.delimiter.or(Some(',')));
        }
        let fields = self.fields()?.unwrap_or_default();
        let plan = self.study(&Head { text: "", is_complete: true, known: None })?;
        Ok((fields, plan.map(|plan| plan.parsers)))
    }

    /// The columns to look for in an input, unless its head is to name them.
    pub(super) fn wanted(&self, head: &Head<'_>) -> Result<Option<Vec<Column>>> {
        if let Some(known) = head.known {
            return Ok(Some(known.to_vec()));
        }
        Ok(self.fields()?.map(|fields| fields.into_iter().map(Column::new).collect()))
    }

    /// Columns with the names that a head gave.
    pub(super) fn named(&self, names: impl IntoIterator<Item = String>) -> Result<Vec<Column>> {
        let fields = self.typed(names.into_iter().map(Into::into).collect())?;
        Ok(fields.into_iter().map(Column::new).collect())
    }

    fn log(&self) -> log::LogParser {
        log::LogParser { is_combined: self.syntax == Syntax::CombinedLog }
    }

    fn typed(&self, mut fields: Vec<FieldSpec>) -> Result<Vec<FieldSpec>> {
        for (name, kind) in &self.types {
            let exact = fields.iter().position(|field| field.name == *name);
            match exact.or_else(|| fields.iter().position(|field| same_name(&field.name, name))) {
                Some(index) => fields[index].kind = Some(*kind),
                None => {
                    let hint = suggestion(name, fields.iter().map(|field| field.name.as_str()));
                    bail!("`types` names `{name}`, which is not a field{hint}");
                }
            }
        }
        Ok(fields)
    }

    fn check(&self) -> Result<()> {
        let (is_csv, has_cells) = (self.syntax == Syntax::Csv, self.needs_head());
        #[cfg(feature = "formats")]
        let is_regex = self.syntax == Syntax::Regex;
        #[cfg(not(feature = "formats"))]
        let is_regex = false;
        let takes_columns = has_cells && !is_regex || self.custom.is_some();
        let options = [
            ("columns", self.columns.is_some(), takes_columns),
            ("types", !self.types.is_empty(), has_cells),
            ("pattern", self.pattern.is_some(), is_regex),
            ("header", self.headerless, is_csv),
            ("delimiter", self.delimiter.is_some(), is_csv),
            ("quotes", self.unquoted, is_csv),
            ("decimal", self.spelling.decimal.is_some(), is_csv || is_regex),
            ("date_order", self.spelling.date_order.is_some(), has_cells),
            ("time_format", self.spelling.time_format.is_some(), has_cells),
        ];
        for (name, is_given, applies) in options {
            ensure!(applies || !is_given, "`{name}` is not an option of this format");
        }
        ensure!(!self.headerless || self.columns.is_some(), "CSV without a header needs `columns`");
        ensure!(self.columns.as_ref().is_none_or(|all| !all.is_empty()), "`columns` is empty");
        if let Some(delimiter) = self.delimiter {
            let is_usable = delimiter.is_ascii() && !matches!(delimiter, '"' | '\r' | '\n');
            ensure!(is_usable, "{delimiter:?} cannot be a delimiter");
        }
        self.spelling.time_format.as_ref().map_or(Ok(()), TimeFormat::check)
    }
}

impl From<Syntax> for Format {
    fn from(syntax: Syntax) -> Self {
        Self::new(syntax)
    }
}
