//! The shapes that options take in a file.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::path::PathBuf;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};

use super::read;
use super::units::{CoreList, Written};
use crate::Value;
use crate::format::Type;
use crate::tuple::FieldSpec;

/// A path among the options of your own part. One that is written in the topology file is relative
/// to that file's folder, and one from `--set` to the working directory.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(rename = "$eyewall::path")]
#[schemars(inline, description = "")]
pub struct FilePath(pub PathBuf);

/// A path that may have wildcards.
#[derive(Deserialize, JsonSchema)]
#[serde(rename = "$eyewall::pattern")]
#[schemars(inline, description = "")]
pub(super) struct Pattern(pub(super) PathBuf);

/// SQL, in which parameters are literals.
#[derive(Deserialize)]
#[serde(rename = "$eyewall::sql")]
pub(super) struct Sql(pub(super) String);

/// A struct whose first field may stand for it, or a map whose keys may.
#[derive(Deserialize)]
#[serde(rename = "$eyewall::short")]
pub(super) struct Short<T>(pub(super) T);

/// A list, or its only item.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub(super) struct Many<T>(pub(super) Vec<T>);

/// Cores, as `[2, 3]`, `2-5,8` or `[2-5, 8]`.
pub(super) type Cores = Many<Written<CoreList>>;

/// One of the library's enums, by name.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Choice<T>(pub(super) T);

/// A map in the order in which it was written.
pub(super) struct Ordered<T>(pub(super) Vec<(String, T)>);

/// Fields, as `[name, price: int]`.
#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct Fields(Short<Ordered<Option<Type>>>);

/// A tuple's value.
#[derive(Deserialize)]
#[serde(from = "serde_json::Value")]
pub(super) struct Literal(pub(super) Value);

impl<T> Default for Many<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Default for Ordered<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl Cores {
    pub(super) fn numbers(self) -> Vec<usize> {
        self.0.into_iter().flat_map(|list| list.0.0).collect()
    }
}

impl Fields {
    pub(super) fn specs(self) -> Vec<FieldSpec> {
        let spec = |(name, kind): (_, Option<Type>)| FieldSpec { name, kind: kind.map(Into::into) };
        self.0.0.0.into_iter().map(spec).collect()
    }
}

impl From<serde_json::Value> for Literal {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        let value = |json| Self::from(json).0;
        Self(match json {
            Json::Null => Value::Null,
            Json::Bool(truth) => truth.into(),
            Json::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(int), _) => int.into(),
                (_, Some(large)) => large.into(),
                _ => number.as_f64().into(),
            },
            Json::String(text) => text.into(),
            Json::Array(items) => Value::List(items.into_iter().map(value).collect()),
            Json::Object(map) => {
                Value::Map(map.into_iter().map(|(key, json)| (key, value(json))).collect())
            }
        })
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Ordered<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Visitor<T> {
            type Value = Vec<(String, T)>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a map")
            }

            fn visit_map<M: de::MapAccess<'de>>(self, mut map: M) -> Result<Self::Value, M::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect()
            }
        }

        deserializer.deserialize_map(Visitor(PhantomData)).map(Self)
    }
}

macro_rules! schemas {
    ($([$($bounds:tt)*] $shape:ty = |$all:pat_param| $schema:tt)+) => {$(
        impl<$($bounds)*> JsonSchema for $shape {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema($all: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )+};
}

schemas! {
    [] Sql = |_| {"type": ["string", "number", "boolean"]}
    [] Literal = |_| {}
    [T: DeserializeOwned] Choice<T> = |_| {"type": "string", "enum": read::variants::<T>()}
    [T: JsonSchema] Short<T> = |all| {"anyOf": [all.subschema_for::<T>(), {"type": ["string", "number"]}]}
    [T: JsonSchema] Many<T> = |all| {"anyOf": [all.subschema_for::<T>(), all.subschema_for::<Vec<T>>()]}
    [T: JsonSchema] Ordered<T> = |all| {"type": "object", "additionalProperties": all.subschema_for::<T>()}
    [] Fields = |all| {"allOf": [all.subschema_for::<Many<Short<Ordered<Option<Choice<Type>>>>>>()]}
}
