use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Both, Made, Site};
use crate::format::{DateOrder, DecimalMark, Format, Syntax, Type};
use crate::manifest::optionally::Optionally;
use crate::manifest::units::{Bytes, Rate, Separator, Time, Written};
use crate::manifest::values::{Choice, Fields, Many, Ordered, Pattern};
use crate::{RateLimit, Source, Spout};

// What every spout takes besides its own options.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Pace {
    /// The field that holds event time.
    time: Option<String>,
    /// How far a tuple may be behind the newest, and not be late. The default is 0.
    lag: Option<Time>,
    /// At most so many tuples a second, or `none`.
    rate: Option<Written<Option<Rate>>>,
}

impl Pace {
    pub(super) fn spout<S: Spout>(
        self,
        mut make: impl FnMut() -> S + Send + 'static,
    ) -> Made<dyn Spout> {
        ensure!(self.time.is_some() || self.lag.is_none(), "`lag` needs a field for \"time\"");
        Ok(Some(Box::new(move |topology, id| {
            let spout = match self.rate.and_then(|rate| rate.0) {
                Some(Rate(rate)) => topology.spout(id, move || RateLimit::new(make(), rate)),
                None => topology.spout(id, make),
            };
            spout.with(self.time, |spout, time| {
                spout.event_time(&time, self.lag.unwrap_or_default().0)
            })
        })))
    }
}

/// Reads files, or standard input.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    /// Files or patterns, or `-` for standard input.
    #[serde(default)]
    path: Many<Pattern>,
    /// By default `regex` if there is a `pattern`, `csv` or `jsonl` by the file's name, else `lines`.
    format: Option<Choice<Syntax>>,
    /// Wait for more at the end of a file, through rotation and truncation.
    #[serde(default)]
    follow: bool,
    /// Such as `windows-1252`. The default is UTF-8.
    encoding: Option<String>,
    /// The length past which a record is set aside.
    max_line_bytes: Option<Written<Bytes>>,
}

// How text is read as fields.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Parsing {
    /// The fields to read from CSV or JSON, as in `[name, price: int]`.
    columns: Option<Fields>,
    /// The types of some fields. The rest are inferred.
    #[serde(default)]
    types: Ordered<Choice<Type>>,
    /// A regular expression, whose named groups are the fields.
    pattern: Option<String>,
    /// Whether CSV has a header, as it has by default.
    header: Option<bool>,
    /// What is between the cells of CSV. By default it is found.
    delimiter: Option<Written<Separator>>,
    /// Whether `"` quotes a cell of CSV, as it does by default.
    quotes: Option<bool>,
    /// Settles whether `1,234` is a fraction.
    decimal: Option<Choice<DecimalMark>>,
    /// Settles whether `01/02/2024` is in January.
    date_order: Option<Choice<DateOrder>>,
    /// A `strptime` pattern, or `unix`, `unix_ms`, `unix_us`, `unix_ns` or `spreadsheet`.
    time_format: Option<String>,
}

impl Parsing {
    #[cfg(feature = "net")]
    pub(super) fn implied_syntax(&self) -> Option<Syntax> {
        self.pattern
            .as_ref()
            .map(|_| Syntax::Regex)
            .or(self.columns.as_ref().map(|_| Syntax::Jsonl))
    }

    pub(super) fn format(self, syntax: Syntax) -> Format {
        let types = self.types.0.iter().map(|(name, kind)| (name, kind.0.into()));
        Format::new(syntax)
            .when(types.len() > 0, |format| format.types(types))
            .with(self.columns.map(Fields::specs), Format::columns)
            .with(self.pattern, Format::pattern)
            .with(self.header, Format::header)
            .with(self.delimiter, |format, between| format.delimiter(between.0.0))
            .with(self.quotes, Format::quotes)
            .with(self.decimal, |format, mark| format.decimal(mark.0))
            .with(self.date_order, |format, order| format.date_order(order.0))
            .with(self.time_format.as_deref(), Format::time_format)
    }
}

impl Input {
    pub(super) fn has_path(&self) -> bool {
        !self.path.0.is_empty()
    }

    fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.path.0.iter().map(|pattern| &pattern.0)
    }

    /// Whether what is read from it is gone.
    pub(super) fn is_pipe(&self) -> bool {
        self.paths().any(|path| path == Path::new("-") || Source::glob(path).has_pipe())
    }

    /// Has it read `sample` to its end, in the format that it would have read its own files in.
    #[cfg(feature = "cli")]
    pub(super) fn redirect(&mut self, sample: Option<PathBuf>, parsing: &Parsing) {
        self.follow = false;
        if let Some(sample) = sample {
            self.format = self.format.or(self.has_path().then(|| Choice(self.syntax(parsing))));
            self.path = Many(vec![Pattern(sample)]);
        }
    }

    fn syntax(&self, parsing: &Parsing) -> Syntax {
        match self.format {
            Some(Choice(syntax)) => syntax,
            None if parsing.pattern.is_some() => Syntax::Regex,
            None => self.paths().next().map_or(Syntax::Lines, |path| Syntax::of_file(path)),
        }
    }

    fn must_be_read_for_fields(&self, parsing: &Parsing) -> bool {
        matches!(self.syntax(parsing), Syntax::Csv | Syntax::Jsonl | Syntax::Regex)
            && parsing.columns.is_none()
    }

    pub(super) fn source(self, parsing: Parsing) -> Result<Source> {
        let paths: Vec<_> = self.paths().collect();
        ensure!(!paths.is_empty(), "it needs a `path`, or \"-\" for standard input");
        let source = if paths.iter().any(|path| *path == Path::new("-")) {
            ensure!(paths.len() == 1, "standard input cannot share a `path` with files");
            Source::stdin()
        } else {
            paths[1..].iter().fold(Source::glob(paths[0]), |source, path| source.and(path))
        };
        let syntax = self.syntax(&parsing);
        let format = parsing.format(syntax);
        Ok(source
            .format(format)
            .follow(self.follow)
            .with(self.encoding, Source::encoding)
            .with(self.max_line_bytes, |source, most| source.max_line_bytes(most.0.0)))
    }
}

pub(super) fn file(
    Both(input, parsing): Both<Input, Parsing>,
    pace: Pace,
    site: Site<'_>,
) -> Made<dyn Spout> {
    if !site.may_take_input && input.is_pipe() && input.must_be_read_for_fields(&parsing) {
        return Ok(None);
    }
    let spout = input.source(parsing)?.spout()?;
    pace.spout(move || spout.clone())
}
