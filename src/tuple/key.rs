//! A map for state by key, in which a short key is hashed and compared as one integer.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use ahash::RandomState;
use hashbrown::HashTable;

use super::cell::NO_HEAP;
use super::{Cell, FromValue, Heap, List, Map, Object, Timestamp, Tuple, Value, ValueRef};

/// A borrowed key of a [`KeyMap`]: one value, or several fields of a tuple.
///
/// Read one from a tuple with `tuple.get(field)?`, or convert a value with `.into()`.
#[derive(Clone, Copy)]
pub struct Key<'a>(Form<'a>);

#[derive(Clone, Copy)]
enum Form<'a> {
    /// A canonical inline cell.
    Short(Cell),
    Long(Long<'a>),
}

/// Not a `ValueRef`, so that a whole key is three words and stays in registers.
#[derive(Clone, Copy)]
enum Long<'a> {
    Text(&'a str),
    Bytes(&'a [u8]),
    List(&'a List),
    Map(&'a Map),
    Object(&'a Object),
    /// Equal to the list of those fields' values.
    Fields(&'a Tuple<'a>, &'a [usize]),
}

impl<'a> Key<'a> {
    /// The key made of the fields at `positions`. One field is its own value; any other number is
    /// the list of their values. A position past the last field counts as null.
    #[inline(always)]
    pub fn of(tuple: &'a Tuple<'a>, positions: &'a [usize]) -> Self {
        match *positions {
            [position] => Self::at(*tuple, position),
            _ => Self(Form::Long(Long::Fields(tuple, positions))),
        }
    }

    /// The key that is the one field at `position`, or null past the last field.
    #[inline(always)]
    pub fn at(tuple: Tuple<'a>, position: usize) -> Self {
        Self::short_at(tuple, position).unwrap_or_else(|| tuple.value(position).into())
    }

    /// The same, if it is an int or short text. This is the least code to inline.
    #[inline(always)]
    pub fn short_at(tuple: Tuple<'a>, position: usize) -> Option<Self> {
        tuple.plain_cell(position).map(|cell| Self(Form::Short(cell)))
    }

    /// A number, a time, or text of up to 15 bytes, as two words that only equal keys share. The
    /// top byte of the second is never all ones.
    #[inline(always)]
    pub fn bits(self) -> Option<[u64; 2]> {
        if let Form::Short(cell) = self.0 { Some(cell.words()) } else { None }
    }

    /// Calls `with` on the key as a value. Only a key of several fields allocates for that.
    #[inline]
    pub fn with_value<T>(self, with: impl FnOnce(ValueRef<'_>) -> T) -> T {
        match self.0 {
            Form::Short(cell) => with(cell.value(&NO_HEAP)),
            Form::Long(long) => match long.parts() {
                Ok(value) => with(value),
                Err(_) => with(long.to_value().as_ref()),
            },
        }
    }

    /// The key, owned.
    pub fn to_value(self) -> Value {
        match self.0 {
            Form::Short(cell) => cell.value(&NO_HEAP).into(),
            Form::Long(long) => long.to_value(),
        }
    }

    /// Whether the key is null or a list with a null in it. In a join, such a key matches nothing.
    #[inline(always)]
    pub fn has_null(self) -> bool {
        match self.0 {
            Form::Short(cell) => cell == Cell::NULL,
            Form::Long(long) => match long.parts() {
                Ok(ValueRef::List(items)) => items.contains(&Value::Null),
                Ok(_) => false,
                Err(mut fields) => fields.any(|value| matches!(value, ValueRef::Null)),
            },
        }
    }
}

impl<'a> FromValue<'a> for Key<'a> {
    #[inline(always)]
    fn from_value(value: ValueRef<'a>) -> Option<Self> {
        Some(value.into())
    }

    #[inline(always)]
    fn from_plain_cell(cell: &'a Cell, _: &'a Heap) -> Option<Self> {
        cell.is_canonical().then_some(Self(Form::Short(*cell)))
    }
}

impl<'a> From<ValueRef<'a>> for Key<'a> {
    #[inline(always)]
    fn from(value: ValueRef<'a>) -> Self {
        Self(match (Cell::inline(value), value) {
            (Some(cell), _) => Form::Short(cell.canonical()),
            (None, ValueRef::Text(text)) => Form::Long(Long::Text(text)),
            (None, ValueRef::Bytes(bytes)) => Form::Long(Long::Bytes(bytes)),
            (None, ValueRef::List(list)) => Form::Long(Long::List(list)),
            (None, ValueRef::Map(map)) => Form::Long(Long::Map(map)),
            (None, ValueRef::Object(object)) => Form::Long(Long::Object(object)),
            (None, _) => unreachable!("every other value is inline"),
        })
    }
}

macro_rules! key_from {
    ($($source:ty => $value:expr;)+) => {$(
        impl<'a> From<$source> for Key<'a> {
            #[inline(always)]
            fn from(value: $source) -> Self {
                $value(value).into()
            }
        }
    )+};
}

key_from! {
    &'a Value => Value::as_ref;
    &'a str => ValueRef::Text;
    i64 => ValueRef::Int;
    Timestamp => ValueRef::Timestamp;
}

impl<'a> Long<'a> {
    /// The one value, or else the values of the fields.
    #[inline]
    fn parts(self) -> Result<ValueRef<'a>, impl Iterator<Item = ValueRef<'a>>> {
        match self {
            Self::Text(text) => Ok(ValueRef::Text(text)),
            Self::Bytes(bytes) => Ok(ValueRef::Bytes(bytes)),
            Self::List(list) => Ok(ValueRef::List(list)),
            Self::Map(map) => Ok(ValueRef::Map(map)),
            Self::Object(object) => Ok(ValueRef::Object(object)),
            Self::Fields(tuple, positions) => {
                Err(positions.iter().map(|&position| tuple.value(position)))
            }
        }
    }

    fn hash(self, state: &RandomState) -> u64 {
        self.parts()
            .map_or_else(|fields| hash_items(state, fields), |value| hash_long(state, value))
    }

    fn is(self, stored: &Value) -> bool {
        match (self.parts(), stored) {
            (Ok(ValueRef::Text(text)), Value::Text(stored)) => text == &**stored,
            (Ok(value), _) => value == stored.as_ref(),
            (Err(fields), Value::List(items)) => fields.eq(items.iter().map(Value::as_ref)),
            (Err(_), _) => false,
        }
    }

    fn to_value(self) -> Value {
        self.parts().map_or_else(|fields| Value::List(fields.collect()), Value::from)
    }
}

fn hash_long(state: &RandomState, value: ValueRef<'_>) -> u64 {
    match value {
        ValueRef::List(items) => hash_items(state, items.iter().map(Value::as_ref)),
        _ => state.hash_one(value),
    }
}

fn hash_items<'a>(state: &RandomState, items: impl Iterator<Item = ValueRef<'a>>) -> u64 {
    let mut hasher = state.build_hasher();
    items.for_each(|item| item.hash(&mut hasher));
    hasher.finish()
}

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
