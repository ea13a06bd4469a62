//! Where a persistent aggregate keeps its values.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use dyn_clone::DynClone;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::Value;

/// How a spout replays a batch, or how an outside store copes with that. They are in the order of
/// what a spout promises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    /// The spout may not replay at all. The store applies every update.
    Plain,
    /// A replayed batch may have other tuples. The store applies it to the value from before.
    Opaque,
    /// A replayed batch has the same tuples. The store skips a batch that it has had.
    Transactional,
}

impl Rule {
    /// The least that a spout must promise for a store with this rule to be exact, if any will do.
    pub(super) fn needs(self) -> Option<Self> {
        (self != Self::Plain).then_some(self)
    }
}

/// What a [`MapStore`] has for one key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// The batch that last changed it. A plain store need not keep it.
    pub txid: u64,
    /// The aggregate.
    pub value: Value,
    /// The aggregate before that batch. Only an opaque store needs it.
    pub previous: Option<Value>,
}

/// A key-value store outside the topology. Each task has a clone, on a thread of its own.
///
/// An error from `get` or `put` fails the batch, which is then replayed.
pub trait MapStore: DynClone + Send + 'static {
    /// One result for each key. A key of several fields is a list, and no key is the integer 0.
    ///
    /// # Errors
    /// If the store cannot be read.
    fn get(&mut self, keys: &[Value]) -> Result<Vec<Option<Entry>>>;

    /// Stores the entries of a batch that has been committed. They may be put more than once.
    ///
    /// # Errors
    /// If any was not stored.
    fn put(&mut self, entries: Vec<(Value, Entry)>) -> Result<()>;

    /// The greatest `txid` that was put, or zero. A job that is behind that does not start.
    ///
    /// # Errors
    /// If the store cannot be read.
    fn newest_txid(&mut self) -> Result<u64>;
}

dyn_clone::clone_trait_object!(MapStore);

/// A [`MapStore`] in memory, whose clones share their entries. A host can read it as it fills.
#[derive(Clone, Debug, Default)]
pub struct MemoryStore(Arc<Mutex<BTreeMap<Value, Entry>>>);

impl MemoryStore {
    /// Every key with its value.
    pub fn values(&self) -> BTreeMap<Value, Value> {
        self.0.lock().iter().map(|(key, entry)| (key.clone(), entry.value.clone())).collect()
    }
}

impl MapStore for MemoryStore {
    fn get(&mut self, keys: &[Value]) -> Result<Vec<Option<Entry>>> {
        let entries = self.0.lock();
        Ok(keys.iter().map(|key| entries.get(key).cloned()).collect())
    }

    fn put(&mut self, entries: Vec<(Value, Entry)>) -> Result<()> {
        self.0.lock().extend(entries);
        Ok(())
    }

    fn newest_txid(&mut self) -> Result<u64> {
        Ok(self.0.lock().values().map(|entry| entry.txid).max().unwrap_or(0))
    }
}

/// The state of a persistent aggregate.
#[derive(Clone)]
pub struct MapState(pub(super) Option<(Rule, Box<dyn MapStore>)>);

impl MapState {
    /// In the topology's own checkpoints. It is exact with any spout that replays.
    pub fn memory() -> Self {
        Self(None)
    }

    /// In `store`, by `rule`.
    pub fn stored(rule: Rule, store: impl MapStore) -> Self {
        Self(Some((rule, Box::new(store))))
    }
}
