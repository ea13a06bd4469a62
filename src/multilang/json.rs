//! Values as JSON, both ways, with nothing rounded.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use serde::ser::{Error as _, Serialize, Serializer};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::message::Message;
use crate::{Decimal, Tuple, Value, ValueRef};

/// How deep a child's lists and maps may lie inside one another.
const MOST_DEPTH: usize = 32;

pub(super) struct Json<T>(pub(super) T);

impl Serialize for Json<ValueRef<'_>> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            ValueRef::Null => json.serialize_unit(),
            ValueRef::Bool(value) => json.serialize_bool(value),
            ValueRef::Int(value) => json.serialize_i64(value),
            ValueRef::Float(value) if value.is_finite() => json.serialize_f64(value),
            ValueRef::Decimal(value) => {
                RawValue::from_string(value.to_string()).map_err(S::Error::custom)?.serialize(json)
            }
            ValueRef::Text(text) => json.serialize_str(text),
            ValueRef::Timestamp(time) => json.collect_str(&time),
            ValueRef::List(list) => json.collect_seq(list.iter().map(|item| Json(item.as_ref()))),
            ValueRef::Map(map) => {
                json.collect_map(map.iter().map(|(key, item)| (&**key, Json(item.as_ref()))))
            }
            ValueRef::Float(value) => Err(S::Error::custom(format!("JSON has no {value}"))),
            value @ (ValueRef::Bytes(_) | ValueRef::Object(_)) => {
                Err(S::Error::custom(format!("JSON has no {} values", value.kind())))
            }
        }
    }
}

impl Serialize for Json<Tuple<'_>> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_seq(self.0.values().map(Json))
    }
}

/// The values of one emit. Text without escapes stays where it was read.
pub(super) struct Fields<'a>(SmallVec<[Field<'a>; 8]>);

enum Field<'a> {
    Borrowed(&'a str),
    Owned(Value),
}

impl<'a> Fields<'a> {
    pub(super) fn of(emit: &Message<'a>) -> Result<Self> {
        let tuple = emit.tuple.as_ref().context("sent an emit without a `tuple`")?;
        let field = |json: &&'a RawValue| match json.get().strip_prefix('"') {
            Some(text) if !text.contains('\\') => Ok(Field::Borrowed(&text[..text.len() - 1])),
            _ => read(json, 0).map(Field::Owned).context("emitted a value that cannot be read"),
        };
        tuple.iter().map(field).collect::<Result<_>>().map(Self)
    }

    pub(super) fn row(&self) -> SmallVec<[ValueRef<'_>; 8]> {
        let values = self.0.iter().map(|field| match field {
            Field::Borrowed(text) => ValueRef::Text(text),
            Field::Owned(value) => value.as_ref(),
        });
        values.collect()
    }
}

/// Numbers are read from their text, since the JSON parser rounds floats and long integers.
fn read(json: &RawValue, depth: usize) -> Result<Value> {
    ensure!(depth <= MOST_DEPTH, "it is nested more than {MOST_DEPTH} deep");
    let text = json.get();
    Ok(match text.as_bytes()[0] {
        b'n' => Value::Null,
        first @ (b't' | b'f') => Value::Bool(first == b't'),
        b'"' => serde_json::from_str::<String>(text)?.into(),
        b'[' => {
            let items = serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter();
            Value::List(items.map(|item| read(item, depth + 1)).collect::<Result<_>>()?)
        }
        b'{' => {
            let entries = serde_json::from_str::<BTreeMap<String, &RawValue>>(text)?.into_iter();
            let entries = entries.map(|(key, item)| Ok((key, read(item, depth + 1)?)));
            Value::Map(entries.collect::<Result<_>>()?)
        }
        _ if text.contains(['.', 'e', 'E']) => Value::Float(text.parse()?),
        _ => match text.parse() {
            Ok(small) => Value::Int(small),
            Err(_) => Decimal::from_str_exact(text)
                .with_context(|| format!("the integer {text:.60} has more than 96 bits"))?
                .into(),
        },
    })
}
