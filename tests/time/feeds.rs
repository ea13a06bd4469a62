//! Random input, and the model of what a spout lets through.

use eyewall::prelude::*;
use eyewall::tuple::FieldSpec;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use crate::support::{MS, map};

pub const FIELDS: [&str; 7] = ["time", "id", "key", "part", "nest", "value", "weight"];

pub fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(4),
        cases,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// A tuple as the models see it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    /// In nanoseconds.
    pub time: i64,
    pub values: Vec<Value>,
}

impl Event {
    /// One of [`FIELDS`], or a path into it.
    pub fn get(&self, path: &str) -> Value {
        let mut steps = path.split('.');
        let field = steps.next().and_then(|name| FIELDS.iter().position(|field| *field == name));
        steps.fold(self.values[field.unwrap()].clone(), |outer, step| match outer {
            Value::Map(entries) => entries.get(step).cloned().unwrap_or_default(),
            _ => Value::Null,
        })
    }

    pub fn key(&self, paths: &[&str]) -> Vec<Value> {
        paths.iter().map(|path| self.get(path)).collect()
    }

    /// The number of the feed that it came from.
    pub fn feed(&self) -> usize {
        let Value::Int(id) = self.get("id") else { unreachable!("ids are ints") };
        (id / IDS_PER_FEED) as usize
    }
}

const IDS_PER_FEED: i64 = 1_000_000;

/// What one spout reads.
#[derive(Clone, Debug)]
pub struct Feed {
    pub lag: u64,
    pub tasks: usize,
    /// Whether it declares types, so that its rows are packed in another way.
    is_typed: bool,
    /// Each with its partition, and whether the watermark is reviewed after it.
    pub records: Vec<(Event, usize, bool)>,
}

impl Feed {
    pub fn fields(&self) -> [FieldSpec; 7] {
        FIELDS.map(|name| match name {
            "time" | "id" if self.is_typed => (name, Kind::Int).into(),
            "key" if self.is_typed => (name, Kind::Text).into(),
            "nest" if self.is_typed => (name, Kind::Map).into(),
            _ => name.into(),
        })
    }
}

/// Quarters, which every kind of number holds exactly.
fn number() -> impl Strategy<Value = Value> {
    prop_oneof![
        2 => Just(Value::Null),
        10 => (-4..8_i64).prop_map(Value::from),
        1 => (-9..20).prop_map(|quarters| Value::from(f64::from(quarters) / 4.0)),
        2 => (-9..20_i64).prop_map(|quarters| Decimal::new(quarters * 25, 2).into()),
    ]
}

pub fn keys() -> impl Strategy<Value = &'static [&'static str]> {
    let all: &[&[&str]] =
        &[&[], &["key"], &["key", "part"], &["nest.key"], &["nest.in.part", "key"], &["nest"]];
    select(all)
}

/// `count` feeds of up to `most` records. Times stand still, step back and leap years ahead.
pub fn feeds(count: std::ops::Range<usize>, most: usize) -> impl Strategy<Value = Vec<Feed>> {
    let long = "a key that is too long to be held in its row";
    let key = select([values![1, 1, 1, "a", "a", long, 1.0], vec![Value::Null]].concat());
    let part = select(vec![0.into(), 0.into(), 0.into(), true.into(), Value::Null]);
    let step = prop_oneof![40 => 0..4_i64, 3 => 4..30_i64, 1 => Just(1_000_000_007)];
    let delay = prop_oneof![3 => Just(0), 1 => 0..8_i64];
    let record = (step, delay, 0..6_usize, any::<bool>(), key, part, number(), number());
    let is_typed = prop::bool::weighted(0.3);
    let feed = (select(&[0, 3, 10][..]), 1..4_usize, 1..3_usize, is_typed, vec(record, 0..most));
    let start = select(&[-40, 0, 1_700_000_000_000, -5_000_000_000_003][..]);
    (start, vec(feed, count)).prop_map(|(start, feeds)| {
        // A join refuses numbers beside declared text.
        let has_text_keys = feeds.iter().any(|feed| feed.3);
        let feeds =
            (0..).zip(feeds).map(|(number, (lag, partitions, tasks, is_typed, records))| {
                let mut clock = start;
                let records = (number * IDS_PER_FEED..).zip(records).map(|(id, record)| {
                    let (step, delay, place, pauses, key, part, value, weight) = record;
                    let key = if has_text_keys && key != Value::Null {
                        key.to_string().into()
                    } else {
                        key
                    };
                    clock += step;
                    let nest = match place {
                        5 => Value::Null,
                        _ => map([("key", key.clone()), ("in", map([("part", part.clone())]))]),
                    };
                    let values = values![clock - delay, id, key, part, nest, value, weight];
                    (Event { time: (clock - delay) * MS, values }, place % partitions, pauses)
                });
                Feed { lag, tasks, is_typed, records: records.collect() }
            });
        feeds.collect()
    })
}

/// The records that are not late, by time and then origin.
pub fn admitted(feeds: &[Feed]) -> Vec<Event> {
    let mut all = Vec::new();
    for (number, feed) in feeds.iter().enumerate() {
        for (position, (event, partition, _)) in feed.records.iter().enumerate() {
            let mut before = feed.records[..position].iter().filter(|other| other.1 == *partition);
            if before.all(|other| other.0.time - feed.lag as i64 * MS <= event.time) {
                all.push(((event.time, number, *partition, position), event.clone()));
            }
        }
    }
    all.sort();
    all.into_iter().map(|(_, event)| event).collect()
}

pub fn sorted<T: Ord>(rows: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut rows = Vec::from_iter(rows);
    rows.sort();
    rows
}
