//! One JSON object a line.
//!
//! Values are first taken as raw text. So strings are not copied, numbers keep every digit, and a
//! key that is not wanted costs little.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use ahash::AHashMap;
use anyhow::{Context as _, Result, anyhow, ensure};
use serde::de::{Deserializer as _, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Deserializer, Value as Json};

use super::column::{name_key, printable};
use super::csv::MOST_COLUMNS;
use super::infer::infer;
use super::number::canonical_int;
use super::parser::clones;
use super::{Column, DecimalMark, Format, Head, Parser, Plan, time};
use crate::tuple::{Decimal, Kind, Value, ValueRef};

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

fn inside_quotes(raw: &str) -> Option<&str> {
    raw.strip_prefix('"')?.strip_suffix('"')
}

pub(super) fn study(format: &Format, head: &Head<'_>) -> Result<Option<Plan>> {
    let first = head.text.trim_start().lines().next().unwrap_or_default().trim_end();
    ensure!(
        !matches!(first, "[" | "{") && !first.starts_with("[{"),
        "it is one JSON document; JSON lines have an object on each line, as `jq -c` writes them"
    );
    let (mut keys, mut seen) = (Vec::new(), AHashMap::<_, Vec<_>>::new());
    for (number, line) in (1..).zip(head.text.lines()) {
        let mut found = Vec::new();
        if entries(line, |key, raw| found.push((key.into_owned(), raw))).is_err() {
            continue;
        }
        for (key, raw) in found {
            let values = seen.entry(key).or_insert_with_key(|key| {
                keys.push(key.clone());
                Vec::new()
            });
            values.extend((raw != "null").then_some((number, raw)));
        }
    }
    let mut columns = match format.wanted(head)? {
        Some(columns) => columns,
        None if keys.is_empty() && !head.is_complete => return Ok(None),
        None => format.named(keys.clone())?,
    };
    ensure!(!columns.is_empty(), "no line is a JSON object; JSON lines have one on each line");
    ensure!(columns.len() <= MOST_COLUMNS, "it has more than {MOST_COLUMNS} keys; give `columns`");

    let mut places: AHashMap<_, _> = columns.iter().map(|c| c.name.clone()).zip(0..).collect();
    if format.columns.is_some() {
        let loose: AHashMap<_, _> = columns.iter().map(|c| name_key(&c.name)).zip(0..).collect();
        for key in &keys {
            let place = loose
                .get(&name_key(key))
                .filter(|&&at: &&usize| !seen.contains_key(&columns[at].name));
            places.extend(place.filter(|_| !places.contains_key(key)).map(|&at| (key.clone(), at)));
        }
    }
    let mut samples = vec![Vec::new(); columns.len()];
    for (key, values) in keys.iter().filter_map(|key| Some((key, seen.get(key)?))) {
        let Some(&at) = places.get(key) else { continue };
        if columns[at].is_declared {
            let cell = |&(line, raw)| (line, inside_quotes(raw).unwrap_or(raw));
            samples[at].extend(values.iter().map(cell));
        } else if columns[at].kind.is_none() {
            columns[at].kind = kind(values.iter().map(|&(_, raw)| raw));
        }
    }
    let mut spelling = format.spelling.clone();
    spelling.decimal.get_or_insert(DecimalMark::Point);
    infer(&mut columns, samples, &spelling)?;

    let parser = JsonParser {
        slots: vec![Slot::Absent; columns.len()],
        columns: columns.clone(),
        places,
        unescaped: String::new(),
        warns_of_new_keys: format.columns.is_none(),
    };
    Ok(Some(Plan::by_line(columns, clones(parser))))
}

/// JSON has its own types. All that is inferred is which strings are times, and which whole
/// numbers stand among fractions.
fn kind<'a>(mut raws: impl Iterator<Item = &'a str> + Clone) -> Option<Kind> {
    let is_time = |raw| inside_quotes(raw).and_then(|text| time::parse(text, None)).is_some();
    let is_number = |raw: &str| raw.starts_with(|c: char| c == '-' || c.is_ascii_digit());
    if raws.clone().filter(|raw| is_time(raw)).count() * 2 > raws.clone().count() {
        return Some(Kind::Timestamp);
    }
    raws.clone().find(|raw| is_number(raw))?;
    let has_fraction = raws.any(|raw| is_number(raw) && raw.contains(['.', 'e', 'E']));
    Some(if has_fraction { Kind::Float } else { Kind::Int })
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
    warns_of_new_keys: bool,
}

impl JsonParser {
    fn fill_slots(&mut self, line: &str) -> Result<()> {
        let Self { columns, places, slots, unescaped, warns_of_new_keys } = self;
        slots.fill(Slot::Absent);
        unescaped.clear();
        // Keys mostly come in the same order, so the next column is tried before the map.
        let mut next = 0;
        entries(line, |key, raw| {
            let expected = columns.get(next).is_some_and(|column| column.name == key);
            if let Some(at) = expected.then_some(next).or_else(|| places.get(&*key).copied()) {
                let start = raw.as_ptr().addr() - line.as_ptr().addr();
                (slots[at], next) = (Slot::Raw(start..start + raw.len()), at + 1);
            } else if std::mem::take(warns_of_new_keys) {
                let key = printable(&key);
                tracing::warn!(
                    "the key `{key}` is not in the head of the input, so it is left out; to read it, give `columns`"
                );
            }
        })?;
        for (slot, column) in slots.iter_mut().zip(columns) {
            let Slot::Raw(range) = slot else { continue };
            let raw = &line[range.clone()];
            let read = match raw.as_bytes() {
                [b'"', text @ ..] if text.contains(&b'\\') => Deserializer::from_str(raw)
                    .deserialize_str(Unescaped(unescaped))
                    .map(Slot::Unescaped),
                [b'[' | b'{', ..] if column.kind != Some(Kind::Text) => {
                    serde_json::from_str(raw).map(|json| Slot::Nested(nested(json)))
                }
                _ => continue,
            };
            *slot =
                read.map_err(|e| invalid(&e)).with_context(|| format!("in `{}`", column.name))?;
        }
        Ok(())
    }
}

impl Parser for JsonParser {
    fn parse<'a>(&'a mut self, line: &'a str, values: &mut Vec<ValueRef<'a>>) -> Result<()> {
        self.fill_slots(line)?;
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
        Ok(())
    }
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
            ValueRef::Text(_) => number(raw),
            value => value,
        }),
    }
}

fn number(raw: &str) -> ValueRef<'_> {
    let value = match canonical_int(raw) {
        Some(int) => Some(ValueRef::Int(int)),
        None if raw.contains(['.', 'e', 'E']) => {
            raw.parse().ok().filter(|float: &f64| float.is_finite()).map(ValueRef::Float)
        }
        None => Decimal::from_str_exact(raw).ok().map(ValueRef::Decimal),
    };
    value.unwrap_or(ValueRef::Text(raw))
}

/// `serde_json` refuses nesting past 128 levels, which bounds this recursion.
fn nested(json: Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => truth.into(),
        Json::Number(number) => (number.as_u64().map(Value::from))
            .or(number.as_i64().map(Value::Int))
            .unwrap_or_else(|| number.as_f64().into()),
        Json::String(text) => text.into(),
        Json::Array(items) => Value::List(items.into_iter().map(nested).collect()),
        Json::Object(map) => Value::Map(map.into_iter().map(|(k, v)| (k, nested(v))).collect()),
    }
}
