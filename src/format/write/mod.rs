//! Tuples as lines of text.

mod csv;
pub(super) mod json;
mod table;

use std::io::Write as _;

use serde::Deserialize;

use crate::tuple::{Schema, Timestamp, Tuple, ValueRef};

/// The formats of output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Output {
    /// One JSON object a line. NaN and the infinities are null, as JSON has no such numbers.
    #[default]
    #[serde(alias = "json_lines", alias = "ndjson")]
    Jsonl,
    /// A header and rows. Text that a spreadsheet would run as a formula gets a `'` in front.
    Csv,
    /// Aligned columns, for people. Control characters are shown as escapes.
    Table,
    /// The values as they are, with tabs between them.
    Lines,
}

impl Output {
    /// As a checkpoint knows it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Jsonl => "JSON lines",
            Self::Csv => "CSV",
            Self::Table => "a table",
            Self::Lines => "lines",
        }
    }
}

/// Writes tuples for one task.
#[derive(Clone)]
pub(crate) struct Encoder {
    pub(crate) output: Output,
    pub(crate) csv: csv::Style,
    /// For each stream so far, the address of its schema and its keys in JSON.
    keys: Vec<(usize, Vec<Vec<u8>>)>,
    scratch: Vec<u8>,
}

impl Encoder {
    pub(crate) fn new(output: Output) -> Self {
        Self { output, csv: csv::Style::default(), keys: Vec::new(), scratch: Vec::new() }
    }

    /// Whether every input must have the same fields.
    pub(crate) fn has_header(&self) -> bool {
        matches!(self.output, Output::Csv | Output::Table)
    }

    /// What begins an output of tuples with these fields.
    pub(crate) fn page(&self, schema: Option<&Schema>) -> Page {
        let mut header = Vec::new();
        if let Some(schema) = schema.filter(|_| self.has_header()) {
            self.clone().cells(schema.names().map(ValueRef::Text), &mut header);
        }
        Page { header, columns: (self.output == Output::Table).then(table::Columns::default) }
    }

    /// Appends one line.
    #[inline]
    pub(crate) fn encode(&mut self, tuple: Tuple<'_>, out: &mut Vec<u8>) {
        if self.output != Output::Jsonl {
            return self.cells(tuple.values(), out);
        }
        let address = std::ptr::from_ref(tuple.schema()).addr();
        let (_, keys) = match self.keys.iter().position(|(known, _)| *known == address) {
            Some(index) => &self.keys[index],
            None => &*self.keys.push_mut((address, json::keys(tuple.schema().names()))),
        };
        out.push(b'{');
        for (key, value) in keys.iter().zip(tuple.values()) {
            out.extend_from_slice(key);
            json::value(value, out);
        }
        out.extend_from_slice(b"}\n");
    }

    #[inline]
    fn cells<'a>(&mut self, values: impl Iterator<Item = ValueRef<'a>>, out: &mut Vec<u8>) {
        let (start, is_csv) = (out.len(), self.output == Output::Csv);
        for (index, value) in values.enumerate() {
            if index > 0 {
                out.push(if is_csv { self.csv.delimiter } else { b'\t' });
            }
            match self.output {
                Output::Csv => self.csv.cell(value, &mut self.scratch, out),
                Output::Table => table::cell(value, &mut self.scratch, out),
                _ => plain(value, out),
            }
        }
        if is_csv && out.len() == start {
            // Readers pass over an empty line.
            out.extend_from_slice(b"\"\"");
        }
        out.push(b'\n');
    }
}

/// What the tasks that write to one place have in common.
pub(crate) struct Page {
    /// Empty once it has been written.
    pub(crate) header: Vec<u8>,
    columns: Option<table::Columns>,
}

impl Page {
    /// Makes encoded `lines` ready to be written next.
    pub(crate) fn lay_out(&mut self, lines: &mut Vec<u8>) {
        if !self.header.is_empty() {
            lines.splice(..0, self.header.drain(..));
        }
        if let Some(columns) = &mut self.columns {
            columns.align(lines);
        }
    }
}

/// A value with no quotes or escapes. Null is nothing, and a list or map is JSON.
#[inline]
pub(crate) fn plain(value: ValueRef<'_>, out: &mut Vec<u8>) {
    match value {
        ValueRef::Null => {}
        ValueRef::Text(text) => out.extend_from_slice(text.as_bytes()),
        ValueRef::Bytes(bytes) => out.extend_from_slice(bytes),
        ValueRef::Timestamp(time) => rfc_3339(time, out),
        ValueRef::Float(float) if !float.is_finite() => display(float, out),
        ValueRef::Object(_) => display(value, out),
        _ => json::value(value, out),
    }
}

#[cfg(feature = "web")]
pub(crate) fn plain_text(value: ValueRef<'_>) -> String {
    as_text(value, &mut Vec::new()).into_owned()
}

/// The text of `value`, which `scratch` may have to hold.
#[inline]
fn as_text<'a>(value: ValueRef<'a>, scratch: &'a mut Vec<u8>) -> std::borrow::Cow<'a, str> {
    if let ValueRef::Text(text) = value {
        return text.into();
    }
    scratch.clear();
    plain(value, scratch);
    String::from_utf8_lossy(scratch)
}

fn display(value: impl std::fmt::Display, out: &mut Vec<u8>) {
    write!(out, "{value}").expect("a vector takes any write");
}

fn rfc_3339(time: Timestamp, out: &mut Vec<u8>) {
    const PRINTER: jiff::fmt::temporal::DateTimePrinter =
        jiff::fmt::temporal::DateTimePrinter::new();
    let time = jiff::Timestamp::from_nanosecond(time.as_nanos().into());
    time.and_then(|time| PRINTER.print_timestamp(&time, out)).expect("every timestamp is in range");
}
