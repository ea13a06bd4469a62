//! JSON as values, with nothing rounded.
//!
//! `serde_json` turns a long integer into a float. So it only checks the text and reads its
//! strings, and this walks the rest, in one pass.

use anyhow::{Context as _, Result, ensure};
use serde_json::Deserializer;

use crate::tuple::{Decimal, Value, ValueRef};

/// How many lists and maps may lie inside one another.
const MOST_DEPTH: usize = 127;

/// The value of `json`, which `serde_json` has found to be one JSON value.
pub(crate) fn json_value(mut json: &str) -> Result<Value> {
    take(&mut json, 0)
}

/// `None` if no kind of number holds it.
pub(super) fn number(json: &str) -> Option<ValueRef<'static>> {
    if json.contains(['.', 'e', 'E']) {
        return json.parse().ok().filter(|float: &f64| float.is_finite()).map(ValueRef::Float);
    }
    let long = || Decimal::from_str_exact(json).ok().map(ValueRef::Decimal);
    json.parse().ok().map(ValueRef::Int).or_else(long)
}

/// Takes a value off the start of `rest`.
fn take(rest: &mut &str, depth: usize) -> Result<Value> {
    *rest = past_marks(rest);
    if rest.starts_with('"') {
        return Ok(take_string(rest)?.into());
    }
    let is_list = rest.starts_with('[');
    if !is_list && !rest.starts_with('{') {
        let ends_it = |c: char| matches!(c, ',' | ']' | '}') || c.is_ascii_whitespace();
        let word;
        (word, *rest) = rest.split_at(rest.find(ends_it).unwrap_or(rest.len()));
        return Ok(match word {
            "null" => Value::Null,
            "true" | "false" => Value::Bool(word == "true"),
            _ => number(word).with_context(|| format!("{word:.60} is out of range"))?.into(),
        });
    }
    ensure!(depth < MOST_DEPTH, "it is nested more than {MOST_DEPTH} deep");
    *rest = &rest[1..];
    let (mut keys, mut items) = (Vec::new(), Vec::new());
    loop {
        *rest = past_marks(rest);
        if let Some(after) = rest.strip_prefix([']', '}']) {
            *rest = after;
            break;
        }
        if !is_list {
            keys.push(take_string(rest)?);
        }
        items.push(take(rest, depth + 1)?);
    }
    Ok(if is_list {
        Value::List(items.into())
    } else {
        Value::Map(keys.into_iter().zip(items).collect())
    })
}

fn past_marks(text: &str) -> &str {
    text.trim_start_matches(|c: char| matches!(c, ',' | ':') || c.is_ascii_whitespace())
}

fn take_string(rest: &mut &str) -> Result<String> {
    let mut strings = Deserializer::from_str(rest).into_iter();
    let string = strings.next().context("a string is missing")??;
    *rest = &rest[strings.byte_offset()..];
    Ok(string)
}
