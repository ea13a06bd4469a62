//! Keyed state as bytes: records of a key and its value, or none. A later one replaces an earlier.

use ahash::AHashMap;
use anyhow::Result;
use serde::{Serialize, Serializer};

use crate::tuple::ValueRef;

/// Copied at once, where a slice would be encoded byte by byte.
struct Raw<'a>(&'a [u8]);

impl Serialize for Raw<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(self.0)
    }
}

#[derive(Default)]
pub(super) struct Writer {
    pub(super) log: Vec<u8>,
    scratch: Vec<u8>,
}

impl Writer {
    pub(super) fn write(
        &mut self,
        key: ValueRef<'_>,
        value: Option<&impl Serialize>,
    ) -> Result<()> {
        self.scratch.clear();
        postcard::to_io(&key, &mut self.scratch)?;
        let key_bytes = self.scratch.len();
        if let Some(value) = value {
            postcard::to_io(value, &mut self.scratch)?;
        }
        let (key, encoded) = self.scratch.split_at(key_bytes);
        append(&mut self.log, key, value.map(|_| encoded))
    }
}

fn append(log: &mut Vec<u8>, key: &[u8], value: Option<&[u8]>) -> Result<()> {
    postcard::to_io(&(Raw(key), value.map(Raw)), log)?;
    Ok(())
}

pub(super) fn records(mut log: &[u8]) -> impl Iterator<Item = Result<(&[u8], Option<&[u8]>)>> {
    std::iter::from_fn(move || {
        let taken =
            (!log.is_empty()).then(|| postcard::take_from_bytes(std::mem::take(&mut log)))?;
        Some(taken.map_err(Into::into).map(|(record, rest)| {
            log = rest;
            record
        }))
    })
}

/// The same state, with one record for each key that has a value.
pub(super) fn compact(log: &[u8]) -> Result<Vec<u8>> {
    let mut latest = AHashMap::new();
    for record in records(log) {
        let (key, value) = record?;
        latest.insert(key, value);
    }
    let mut compacted = Vec::new();
    let mut live = latest.into_iter().filter(|(_, value)| value.is_some());
    live.try_for_each(|(key, value)| append(&mut compacted, key, value))?;
    Ok(compacted)
}
