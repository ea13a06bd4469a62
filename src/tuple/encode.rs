//! How values and kept tuples are encoded as state. The form is for `postcard`, not for people.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::de::Error as _;
use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{
    Batch, Carried, Decimal, FieldSpec, KeyMap, Layout, Lineage, Origin, OwnedTuple, Schema,
    SegmentId, Staging, Stamp, TaskId, Timestamp, Tuple, TupleStore, Value, ValueRef,
};

/// New variants go last, since each is stored by its number.
#[derive(Serialize, Deserialize)]
enum Encoded<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Decimal([u8; 16]),
    Text(#[serde(borrow)] Cow<'a, str>),
    Bytes(Vec<u8>),
    Timestamp(Timestamp),
    List(Vec<Value>),
    Map(BTreeMap<String, Value>),
}

impl Serialize for ValueRef<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let encoded = match *self {
            Self::Null => Encoded::Null,
            Self::Bool(value) => Encoded::Bool(value),
            Self::Int(value) => Encoded::Int(value),
            Self::Float(value) => Encoded::Float(value),
            Self::Decimal(value) => Encoded::Decimal(Decimal::serialize(&value)),
            Self::Text(text) => Encoded::Text(text.into()),
            Self::Bytes(bytes) => Encoded::Bytes(bytes.to_vec()),
            Self::Timestamp(time) => Encoded::Timestamp(time),
            Self::List(list) => Encoded::List(list.to_vec()),
            Self::Map(map) => Encoded::Map(
                map.iter().map(|(key, value)| (key.to_string(), value.clone())).collect(),
            ),
            Self::Object(object) => {
                return Err(S::Error::custom(format_args!("{object:?} has no encoding")));
            }
        };
        encoded.serialize(to)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.as_ref().serialize(to)
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Ok(match Encoded::deserialize(from)? {
            Encoded::Null => Self::Null,
            Encoded::Bool(value) => value.into(),
            Encoded::Int(value) => value.into(),
            Encoded::Float(value) => value.into(),
            Encoded::Decimal(bytes) => Decimal::deserialize(bytes).into(),
            Encoded::Text(text) => Self::Text((*text).into()),
            Encoded::Bytes(bytes) => bytes.into(),
            Encoded::Timestamp(time) => time.into(),
            Encoded::List(items) => items.into(),
            Encoded::Map(entries) => Self::Map(entries.into_iter().collect()),
        })
    }
}

impl<V: Serialize> Serialize for KeyMap<V> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.iter())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for KeyMap<V> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let mut map = Self::new();
        for (key, value) in Vec::<(Value, V)>::deserialize(from)? {
            map.insert((&key).into(), value);
        }
        Ok(map)
    }
}

/// Who emitted a tuple, on which stream.
#[derive(Serialize, Deserialize)]
struct Source {
    component: String,
    stream: String,
    fields: Vec<String>,
    task: u32,
}

#[derive(Default, Serialize, Deserialize)]
struct Tuples {
    sources: Vec<Source>,
    rows: Vec<StoredRow>,
}

#[derive(Serialize, Deserialize)]
struct StoredRow {
    source: usize,
    label: usize,
    origin: Option<Origin>,
    time: Option<Timestamp>,
    values: Vec<Value>,
}

impl Tuples {
    fn of<'a>(tuples: impl Iterator<Item = (Tuple<'a>, usize)>) -> Self {
        let (mut all, mut layouts) = (Self::default(), Vec::new());
        for (tuple, label) in tuples {
            let known = layouts.iter().position(|&layout| std::ptr::eq(layout, tuple.layout()));
            let source = known.unwrap_or_else(|| {
                layouts.push(tuple.layout());
                all.sources.push(Source {
                    component: tuple.source_component().to_owned(),
                    stream: tuple.source_stream().to_owned(),
                    fields: tuple.schema().names().map(str::to_owned).collect(),
                    task: tuple.source_task().0,
                });
                layouts.len() - 1
            });
            all.rows.push(StoredRow {
                source,
                label,
                origin: tuple.origin(),
                time: tuple.time(),
                values: tuple.to_vec(),
            });
        }
        all
    }

    fn into_store(self) -> Option<TupleStore> {
        let layout = |Source { component, stream, fields, task }| {
            let schema =
                Schema::new(&component, &stream, fields.into_iter().map(FieldSpec::from).collect());
            Layout::tagged_with(
                &Arc::new(schema),
                TaskId(task),
                Carried::DESCENT.and(Carried::TIME),
            )
        };
        let layouts: Vec<_> = self.sources.into_iter().map(layout).collect();
        let (mut store, mut staging, mut batch) =
            (TupleStore::default(), Staging::default(), Batch::default());
        for StoredRow { source, label, origin, time, values } in self.rows {
            let layout =
                layouts.get(source).filter(|layout| layout.columns.len() == values.len())?;
            let mut lineage =
                Lineage { time: time.map_or(Stamp::NONE, Stamp::of), ..Lineage::default() };
            lineage.replace_origin(origin);
            batch.reserve(layout.stride + 1, 0);
            batch.open(SegmentId(0), layout.stride);
            batch.append(layout, staging.stage(&values).packed(), &lineage);
            store.push(Tuple::new(&batch.words()[1..], layout, &batch.heap), label);
            batch.clear();
            staging.release();
        }
        Some(store)
    }
}

impl Serialize for TupleStore {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Tuples::of(self.iter()).serialize(to)
    }
}

impl<'de> Deserialize<'de> for TupleStore {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Tuples::deserialize(from)?
            .into_store()
            .ok_or_else(|| D::Error::custom("a tuple does not match its stream"))
    }
}

impl Serialize for OwnedTuple {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        Tuples::of([(self.as_tuple(), 0)].into_iter()).serialize(to)
    }
}

impl<'de> Deserialize<'de> for OwnedTuple {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let store = TupleStore::deserialize(from)?;
        let first = store.iter().next().map(|(tuple, _)| tuple.to_owned());
        first.ok_or_else(|| D::Error::custom("the tuple is missing"))
    }
}
