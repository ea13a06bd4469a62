//! One JSON object a line.
//!
//! Values are first taken as raw text. So strings are not copied, numbers keep every digit, and a
//! key that is not wanted costs little.

mod head;

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use ahash::AHashMap;
use anyhow::{Context as _, Result, anyhow};
use serde::de::{Deserializer as _, MapAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;

use super::column::{printable, same_name};
use super::json_value::{json_value, number};
use super::{Column, LeftOut, Parser, time};
use crate::tuple::{Kind, Value, ValueRef};

pub(super) use head::study;

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Calls a closure with each key of an object, and the text of its value.
struct Entries<F>(F);

impl<'a, F: FnMut(Cow<'a, str>, &'a str)> Visitor<'a> for Entries<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    #[inline]
    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<(), M::Error> {
        while let Some((Key(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0(key, value.get());
        }
        Ok(())
    }
}

#[inline]
fn entries<'a>(line: &'a str, entry: impl FnMut(Cow<'a, str>, &'a str)) -> Result<()> {
    let mut json = Deserializer::from_str(line);
    let read = json.deserialize_map(Entries(entry)).and_then(|()| json.end());
    read.map_err(|error| invalid(&error).context("the line is not a JSON object"))
}

#[cold]
fn invalid(error: &serde_json::Error) -> anyhow::Error {
    anyhow!(printable(&error.to_string().replace("at line 1 column", "at column")))
}

/// Appends a JSON string to a buffer, without its escapes.
struct Unescaped<'a>(&'a mut String);

impl Visitor<'_> for Unescaped<'_> {
    type Value = Range<usize>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_str<E>(self, text: &str) -> Result<Range<usize>, E> {
        self.0.push_str(text);
        Ok(self.0.len() - text.len()..self.0.len())
    }
}

#[inline]
fn inside_quotes(raw: &str) -> Option<&str> {
    matches!(raw.as_bytes(), [b'"', .., b'"']).then(|| &raw[1..raw.len() - 1])
}

/// Where one field's value is.
#[derive(Clone)]
enum Slot {
    Absent,
    /// A range of the line.
    Raw(Range<usize>),
    /// A range of the parser's buffer.
    Unescaped(Range<usize>),
    Nested(Value),
}

#[derive(Clone)]
struct JsonParser {
    columns: Vec<Column>,
    places: AHashMap<String, usize>,
    slots: Vec<Slot>,
    unescaped: String,
    other_keys: OtherKeys,
}

/// What becomes of a key that has no place.
#[derive(Clone)]
enum OtherKeys {
    SetAside,
    /// The user chose the columns. These are the ones that the head lacks, whose keys may yet come
    /// in another spelling.
    Unwanted {
        unseen: Vec<usize>,
    },
}

impl JsonParser {
    fn new(columns: Vec<Column>, places: AHashMap<String, usize>, other_keys: OtherKeys) -> Self {
        let slots = vec![Slot::Absent; columns.len()];
        Self { columns, places, slots, unescaped: String::new(), other_keys }
    }

    /// Returns the entries that are to be set aside.
    fn fill_slots<'l>(&mut self, line: &'l str) -> Result<Vec<(Cow<'l, str>, &'l str)>> {
        let Self { columns, places, slots, unescaped, other_keys } = self;
        let mut left_out = Vec::new();
        slots.fill(Slot::Absent);
        unescaped.clear();
        // Keys mostly come in the same order, so the next column is tried before the map.
        let mut next = 0;
        entries(line, |key, raw| {
            let expected = columns.get(next).is_some_and(|column| column.name == key);
            let place = expected.then_some(next).or_else(|| places.get(&*key).copied());
            let place = place.or_else(|| {
                let OtherKeys::Unwanted { unseen } = other_keys else { return None };
                let mut free = unseen.iter().filter(|&&at| matches!(slots[at], Slot::Absent));
                free.find(|&&at| same_name(&columns[at].name, &key)).copied()
            });
            if let Some(at) = place {
                let start = raw.as_ptr().addr() - line.as_ptr().addr();
                (slots[at], next) = (Slot::Raw(start..start + raw.len()), at + 1);
            } else if matches!(other_keys, OtherKeys::SetAside) && raw != "null" {
                left_out.push((key, raw));
            }
        })?;
        for (slot, column) in slots.iter_mut().zip(columns) {
            let Slot::Raw(range) = slot else { continue };
            let raw = &line[range.clone()];
            let read = match raw.as_bytes() {
                [b'"', text @ ..] if text.contains(&b'\\') => Deserializer::from_str(raw)
                    .deserialize_str(Unescaped(unescaped))
                    .map(Slot::Unescaped)
                    .map_err(|error| invalid(&error)),
                [b'[' | b'{', ..] if column.kind != Some(Kind::Text) => {
                    json_value(raw).map(Slot::Nested)
                }
                _ => continue,
            };
            *slot = read.with_context(|| format!("in `{}`", column.name))?;
        }
        Ok(left_out)
    }
}

impl Parser for JsonParser {
    fn parse<'a>(&'a mut self, line: &'a str, values: &mut Vec<ValueRef<'a>>) -> Result<()> {
        let left_out = self.fill_slots(line)?;
        for (slot, column) in self.slots.iter().zip(&self.columns) {
            values.push(match slot {
                Slot::Absent => ValueRef::Null,
                Slot::Raw(range) => scalar(column, &line[range.clone()])?,
                Slot::Unescaped(range) => string(column, &self.unescaped[range.clone()])?,
                Slot::Nested(value) => {
                    let value = value.as_ref();
                    if column.is_declared && column.kind != Some(value.kind()) {
                        return Err(column.mismatch(&value.to_string()));
                    }
                    value
                }
            });
        }
        if left_out.is_empty() { Ok(()) } else { Err(as_object(&left_out).into()) }
    }
}

#[cold]
fn as_object(entries: &[(Cow<'_, str>, &str)]) -> LeftOut {
    let entry = |(key, raw): &(Cow<'_, str>, _)| format!("{}:{raw}", serde_json::json!(key));
    let values = format!("{{{}}}", entries.iter().map(entry).collect::<Vec<_>>().join(","));
    LeftOut { first_name: entries[0].0.to_string(), values: values.into() }
}

#[inline]
fn string<'a>(column: &Column, text: &'a str) -> Result<ValueRef<'a>> {
    Ok(match column.kind {
        Some(Kind::Text) => ValueRef::Text(text),
        _ if column.is_declared => column.read(text)?,
        Some(Kind::Timestamp) => {
            time::parse(text, None).map_or(ValueRef::Text(text), ValueRef::Timestamp)
        }
        _ => ValueRef::Text(text),
    })
}

#[inline]
fn scalar<'a>(column: &Column, raw: &'a str) -> Result<ValueRef<'a>> {
    if let Some(text) = inside_quotes(raw) {
        return string(column, text);
    }
    match raw {
        "null" => Ok(ValueRef::Null),
        _ if column.is_declared => column.read(raw),
        "true" | "false" => Ok(ValueRef::Bool(raw == "true")),
        _ => Ok(match column.read(raw)? {
            // What would be a code in CSV is a number here, such as `1e5` or a very long integer.
            ValueRef::Text(_) => number(raw).unwrap_or(ValueRef::Text(raw)),
            value => value,
        }),
    }
}
