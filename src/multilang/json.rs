//! Values as JSON, both ways, with nothing rounded.

use anyhow::{Context as _, Result};
use serde::ser::{Error as _, Serialize, Serializer};
use serde_json::value::RawValue;
use smallvec::SmallVec;

use super::message::Message;
use crate::format::json_value;
use crate::{Tuple, Value, ValueRef};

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
pub(super) struct Fields<'a>(SmallVec<Field<'a>, 8>);

enum Field<'a> {
    Borrowed(&'a str),
    Owned(Value),
}

impl<'a> Fields<'a> {
    pub(super) fn of(emit: &Message<'a>) -> Result<Self> {
        let tuple = emit.tuple.as_ref().context("sent an emit without a `tuple`")?;
        let field = |json: &&'a RawValue| match json.get().strip_prefix('"') {
            Some(text) if !text.contains('\\') => Ok(Field::Borrowed(&text[..text.len() - 1])),
            _ => json_value(json.get())
                .map(Field::Owned)
                .context("emitted a value that cannot be read"),
        };
        tuple.iter().map(field).collect::<Result<_>>().map(Self)
    }

    pub(super) fn row(&self) -> SmallVec<ValueRef<'_>, 8> {
        let values = self.0.iter().map(|field| match field {
            Field::Borrowed(text) => ValueRef::Text(text),
            Field::Owned(value) => value.as_ref(),
        });
        values.collect()
    }
}
