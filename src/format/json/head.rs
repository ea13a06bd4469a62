//! Finds the fields of JSON lines, and what they hold, from their head.

use ahash::{AHashMap, AHashSet};
use anyhow::{Result, ensure};

use super::{JsonParser, OtherKeys, entries, inside_quotes};
use crate::format::column::{Spelling, name_key};
use crate::format::csv::MOST_COLUMNS;
use crate::format::infer::infer;
use crate::format::parser::clones;
use crate::format::{Column, DecimalMark, Format, Head, Plan, time};
use crate::tuple::Kind;

pub(in crate::format) fn study(format: &Format, head: &Head<'_>) -> Result<Option<Plan>> {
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

    let places = places(&columns, &keys, head.known.is_none());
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
    let spelling = Spelling { decimal: Some(DecimalMark::Point), ..format.spelling.clone() };
    infer(&mut columns, samples, &spelling)?;

    let found: AHashSet<_> = keys.iter().filter_map(|key| places.get(key)).collect();
    let unseen = (0..columns.len()).filter(|at| !found.contains(at)).collect();
    let other_keys =
        if format.columns.is_some() { OtherKeys::Unwanted { unseen } } else { OtherKeys::SetAside };
    let parser = JsonParser::new(columns.clone(), places, other_keys);
    Ok(Some(Plan::by_line(columns, clones(parser))))
}

/// The column of each key. One that the head lacks takes a key that is spelled like it.
fn places(columns: &[Column], keys: &[String], warns: bool) -> AHashMap<String, usize> {
    let exact: AHashSet<_> = keys.iter().collect();
    let loose: AHashMap<_, _> = keys.iter().map(|key| (name_key(key), key)).collect();
    let mut places: AHashMap<_, _> = columns.iter().map(|c| c.name.clone()).zip(0..).collect();
    for (at, Column { name, .. }) in columns.iter().enumerate() {
        match loose.get(&name_key(name)) {
            Some(&key) if !exact.contains(name) => _ = places.entry(key.clone()).or_insert(at),
            None if warns && !keys.is_empty() => {
                tracing::warn!("no line in the head of the input has the key `{name}`");
            }
            _ => {}
        }
    }
    places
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
