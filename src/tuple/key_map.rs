//! A map for state by key, in which a short key is hashed and compared as one integer.

use std::fmt;

use ahash::RandomState;
use hashbrown::HashTable;

use super::cell::NO_HEAP;
use super::key::{Form, Long, hash_long};
use super::{Cell, Key, Value, ValueRef};

/// A hash map whose keys are field values. Looking a key up never allocates.
///
/// Numbers, and text of up to 15 bytes, are stored in the table itself. Keys are equal as
/// [`ValueRef`]s are, which is how the fields grouping sees them. The order of entries is arbitrary.
///
/// ```
/// use eyewall::KeyMap;
///
/// let mut counts = KeyMap::<u64>::new();
/// for word in ["to", "be", "or", "not", "to", "be"] {
///     *counts.entry(word.into()) += 1;
/// }
/// assert_eq!(counts.get("be".into()), Some(&2));
/// assert_eq!(counts.len(), 4);
/// ```
#[derive(Clone)]
pub struct KeyMap<V> {
    short: HashTable<(Cell, V)>,
    long: HashTable<(Value, V)>,
    state: RandomState,
}

#[inline(always)]
fn hash_short(state: &RandomState, cell: Cell) -> u64 {
    let [first, second] = cell.words();
    state.hash_one(u128::from(first) | u128::from(second) << 64)
}

impl<V> KeyMap<V> {
    /// An empty map.
    pub fn new() -> Self {
        Self { short: HashTable::new(), long: HashTable::new(), state: RandomState::new() }
    }

    /// The value for `key`, which starts as the default.
    #[inline(always)]
    pub fn entry(&mut self, key: Key<'_>) -> &mut V
    where
        V: Default,
    {
        self.entry_with(key, V::default)
    }

    /// The value for `key`, which starts as `first()`.
    #[inline(always)]
    pub fn entry_with(&mut self, key: Key<'_>, first: impl FnOnce() -> V) -> &mut V {
        match key.0 {
            Form::Short(cell) => {
                let (hash, state) = (hash_short(&self.state, cell), &self.state);
                match self.short.find_entry(hash, |entry| entry.0 == cell) {
                    Ok(found) => &mut found.into_mut().1,
                    Err(absent) => insert_short(absent.into_table(), state, cell, first()),
                }
            }
            Form::Long(long) => self.long_entry(long, first),
        }
    }

    #[inline(never)]
    fn long_entry(&mut self, key: Long<'_>, first: impl FnOnce() -> V) -> &mut V {
        let rehash = |entry: &(Value, V)| hash_long(&self.state, entry.0.as_ref());
        let entry = self.long.entry(key.hash(&self.state), |entry| key.is(&entry.0), rehash);
        &mut entry.or_insert_with(|| (key.to_value(), first())).into_mut().1
    }

    /// Sets the value for `key`, and returns the one before.
    pub fn insert(&mut self, key: Key<'_>, value: V) -> Option<V> {
        let mut value = Some(value);
        let slot = self.entry_with(key, || value.take().expect("called at most once"));
        value.map(|value| std::mem::replace(slot, value))
    }

    /// The value for `key`.
    #[inline(always)]
    pub fn get(&self, key: Key<'_>) -> Option<&V> {
        Some(match key.0 {
            Form::Short(cell) => {
                &self.short.find(hash_short(&self.state, cell), |entry| entry.0 == cell)?.1
            }
            Form::Long(long) => {
                &self.long.find(long.hash(&self.state), |entry| long.is(&entry.0))?.1
            }
        })
    }

    /// The value for `key`, to change.
    #[inline(always)]
    pub fn get_mut(&mut self, key: Key<'_>) -> Option<&mut V> {
        Some(match key.0 {
            Form::Short(cell) => {
                &mut self.short.find_mut(hash_short(&self.state, cell), |entry| entry.0 == cell)?.1
            }
            Form::Long(long) => {
                &mut self.long.find_mut(long.hash(&self.state), |entry| long.is(&entry.0))?.1
            }
        })
    }

    /// Takes the value for `key` out.
    pub fn remove(&mut self, key: Key<'_>) -> Option<V> {
        Some(match key.0 {
            Form::Short(cell) => {
                let found =
                    self.short.find_entry(hash_short(&self.state, cell), |entry| entry.0 == cell);
                found.ok()?.remove().0.1
            }
            Form::Long(long) => {
                let found = self.long.find_entry(long.hash(&self.state), |entry| long.is(&entry.0));
                found.ok()?.remove().0.1
            }
        })
    }

    /// Every key and value.
    pub fn iter(&self) -> impl Iterator<Item = (ValueRef<'_>, &V)> {
        let short = self.short.iter().map(|(cell, value)| (cell.value(&NO_HEAP), value));
        short.chain(self.long.iter().map(|(key, value)| (key.as_ref(), value)))
    }

    /// Keeps the entries for which `keep` returns true. It may change their values.
    pub fn retain(&mut self, mut keep: impl FnMut(ValueRef<'_>, &mut V) -> bool) {
        self.short.retain(|(cell, value)| keep(cell.value(&NO_HEAP), value));
        self.long.retain(|(key, value)| keep(key.as_ref(), value));
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.short.len() + self.long.len()
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Removes every entry and keeps the memory.
    pub fn clear(&mut self) {
        self.short.clear();
        self.long.clear();
    }

    /// Gives memory back if most of it is unused. Visiting every entry takes time by the memory.
    pub fn trim(&mut self) {
        if self.short.capacity() + self.long.capacity() > 64 + self.len() * 8 {
            let state = &self.state;
            self.short.shrink_to(self.short.len() * 2, |entry| hash_short(state, entry.0));
            self.long.shrink_to(self.long.len() * 2, |entry| hash_long(state, entry.0.as_ref()));
        }
    }
}

#[cold]
fn insert_short<'t, V>(
    table: &'t mut HashTable<(Cell, V)>,
    state: &RandomState,
    cell: Cell,
    value: V,
) -> &'t mut V {
    let rehash = |entry: &(Cell, V)| hash_short(state, entry.0);
    &mut table.insert_unique(hash_short(state, cell), (cell, value), rehash).into_mut().1
}

impl<V> Default for KeyMap<V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<V: fmt::Debug> fmt::Debug for KeyMap<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
