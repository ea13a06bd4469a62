//! A component's streams as Storm sees them.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value as Json;
use xxhash_rust::xxh3::Xxh3Default;

use super::values::encode;
use crate::topology::{Edge, Plan};
use crate::tuple::FieldPath;
use crate::{Schema, Tuple};

/// How the names of the added stream and fields begin.
pub(super) const RESERVED: &str = "eyewall_";
/// The stream on which a task tells each of its readers that it has begun, and that it has ended.
pub(super) const MARKS: &str = "eyewall_marks";
pub(super) const BEGIN: &str = "begin";
pub(super) const END: &str = "end";

/// A stream that is read. Its own fields are followed by whether the tuple is tracked, and by a hash
/// for each key that it is grouped by: Storm's hash would part `1.0` from `1.00`, and has no paths.
#[derive(Clone)]
pub(super) struct StormStream {
    /// Its place among the component's outputs.
    pub(super) index: usize,
    pub(super) schema: Arc<Schema>,
    keys: Vec<Vec<FieldPath>>,
}

impl StormStream {
    pub(super) fn all_of(plan: &Plan, component: usize) -> Vec<Self> {
        let streams = 0..plan.components[component].outputs.len();
        streams.filter_map(|index| Self::new(plan, component, index)).collect()
    }

    fn new(plan: &Plan, component: usize, index: usize) -> Option<Self> {
        let edges = plan.components.iter().flat_map(|reader| &reader.inputs);
        let edges = edges.filter(|edge| (edge.source, edge.stream) == (component, index));
        edges.clone().next()?;
        let keys = edges.map(|edge| edge.key.clone()).filter(|key| !key.is_empty()).collect();
        Some(Self { index, schema: Arc::clone(&plan.components[component].outputs[index].0), keys })
    }

    /// The field that holds the hash of the key of `edge`, if that has one.
    pub(super) fn key_field(plan: &Plan, edge: &Edge) -> Option<String> {
        let stream = Self::new(plan, edge.source, edge.stream)?;
        stream.keys.iter().position(|key| *key == edge.key).map(key_name)
    }

    pub(super) fn fields(&self) -> Vec<String> {
        (self.schema.names().map(str::to_owned))
            .chain([format!("{RESERVED}tracked")])
            .chain((0..self.keys.len()).map(key_name))
            .collect()
    }

    pub(super) fn row(&self, tuple: Tuple<'_>, is_tracked: bool) -> Result<Vec<Json>> {
        let hash = |key: &Vec<FieldPath>| {
            let mut hasher = Xxh3Default::new();
            key.iter().for_each(|path| path.value(tuple).hash(&mut hasher));
            Ok(Json::from(hasher.finish() as i32))
        };
        let added = [Ok(is_tracked.into())].into_iter().chain(self.keys.iter().map(hash));
        tuple.values().map(encode).chain(added).collect()
    }
}

fn key_name(number: usize) -> String {
    format!("{RESERVED}key_{number}")
}
