//! The hash behind the fields grouping. It is the same in every run and on every CPU, and equal
//! keys hash alike however they are held. Changing it moves keys between tasks.

use xxhash_rust::xxh3::xxh3_64;

use super::{Cell, FieldPath, Heap, Packed, Shape, Tuple, ValueRef};

/// Digits of pi. The top byte of `HIGH_SALT` is no cell's tag, so neither factor can be zeroed by it.
const LOW_SALT: u64 = 0x243f_6a88_85a3_08d3;
const HIGH_SALT: u64 = 0xa409_3822_299f_31d1;
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline(always)]
const fn fold(a: u64, b: u64) -> u64 {
    let product = a as u128 * b as u128;
    product as u64 ^ (product >> 64) as u64
}

/// Scrambles a number.
#[inline]
pub(crate) const fn mix(word: u64) -> u64 {
    fold(fold(word ^ LOW_SALT, HIGH_SALT), GOLDEN_RATIO)
}

/// Maps a hash evenly onto `0..count`.
#[inline(always)]
pub(crate) fn spread(hash: u64, count: usize) -> usize {
    ((u128::from(hash) * count as u128) >> 64) as usize
}

const fn seed(place: usize) -> u64 {
    mix(place as u64) | 1
}

/// Hashes chosen fields of a row.
pub(crate) struct KeyHasher {
    /// For each field, a seed that depends on its place in the key, or zero if it has none. The
    /// fields' hashes are added, so they can be taken in the order of the row.
    near_seeds: [u64; Shape::MOST_FIELDS],
    /// The same for nested values, and for fields further on.
    far_seeds: Box<[(FieldPath, u64)]>,
}

impl KeyHasher {
    /// `key` holds distinct paths.
    pub(crate) fn new(key: &[FieldPath]) -> Self {
        let mut near_seeds = [0; Shape::MOST_FIELDS];
        let mut far_seeds = Vec::new();
        for (place, path) in key.iter().enumerate() {
            match path.whole_field().and_then(|position| near_seeds.get_mut(position)) {
                Some(near) => *near = seed(place),
                None => far_seeds.push((path.clone(), seed(place))),
            }
        }
        Self { near_seeds, far_seeds: far_seeds.into() }
    }

    /// The position of the key, if it is one field.
    pub(crate) fn only_field(&self) -> Option<usize> {
        let mut fields = (0..Shape::MOST_FIELDS).filter(|&position| self.near_seeds[position] != 0);
        fields.next().filter(|_| fields.next().is_none() && self.far_seeds.is_empty())
    }

    /// The hash of a key that is the one field at `position`, if there is such a field and it is
    /// of the commonest kinds.
    #[inline(always)]
    pub(crate) fn hash_field(row: Packed<'_>, position: usize) -> Option<u64> {
        // Not by indexing, which would put the cells in memory.
        for (index, &cell) in row.cells.iter().enumerate() {
            if index == position && cell.is_canonical() {
                return Some(hash_only(cell));
            }
        }
        None
    }

    /// As [`hash_field`](Self::hash_field), for a tuple that is stored.
    #[inline(always)]
    pub(crate) fn hash_stored_field(tuple: Tuple<'_>, position: usize) -> Option<u64> {
        tuple.stored_cell(position).filter(|cell| cell.is_canonical()).map(hash_only)
    }

    /// `None` if the key holds an object, which has no lasting identity.
    #[inline(always)]
    pub(crate) fn hash(&self, row: Packed<'_>) -> Option<u64> {
        let mut hash = 0_u64;
        for (&cell, &seed) in row.cells.iter().zip(&self.near_seeds) {
            if seed != 0 {
                hash = hash.wrapping_add(hash_cell(cell, row.heap, seed)?);
            }
        }
        for (path, seed) in &self.far_seeds {
            let value = path.descend(row.cells[path.position].value(row.heap));
            hash = hash.wrapping_add(hash_value(value, *seed)?);
        }
        Some(hash.wrapping_mul(GOLDEN_RATIO))
    }
}

/// What a [`KeyHasher`] gives for a row whose key has these values.
pub(crate) fn hash_values<'a>(key: impl Iterator<Item = ValueRef<'a>>) -> Option<u64> {
    let mut hashes = key.enumerate().map(|(place, value)| hash_value(value, seed(place)));
    Some(
        hashes
            .try_fold(0_u64, |sum, hash| Some(sum.wrapping_add(hash?)))?
            .wrapping_mul(GOLDEN_RATIO),
    )
}

#[inline(always)]
fn hash_only(cell: Cell) -> u64 {
    hash_inline(cell, const { seed(0) }).wrapping_mul(GOLDEN_RATIO)
}

#[inline(always)]
fn hash_cell(cell: Cell, heap: &Heap, seed: u64) -> Option<u64> {
    if cell.is_inline() { Some(hash_inline(cell, seed)) } else { hash_indirect(cell, heap, seed) }
}

#[inline(always)]
fn hash_inline(cell: Cell, seed: u64) -> u64 {
    let [first, second] = if cell.is_canonical() { cell } else { cell.canonical() }.words();
    fold(first ^ seed, second ^ HIGH_SALT)
}

#[inline(never)]
fn hash_indirect(cell: Cell, heap: &Heap, seed: u64) -> Option<u64> {
    hash_value(cell.value(heap), seed)
}

fn hash_value(value: ValueRef<'_>, seed: u64) -> Option<u64> {
    if let Some(cell) = Cell::inline(value) {
        return Some(hash_inline(cell, seed));
    }
    let payload = |bytes: &[u8]| Some(fold(xxh3_64(bytes) ^ seed, HIGH_SALT));
    match value {
        ValueRef::Text(text) => payload(text.as_bytes()),
        ValueRef::Bytes(bytes) => payload(bytes),
        ValueRef::List(list) => {
            list.iter().try_fold(seed, |hash, item| hash_value(item.as_ref(), hash))
        }
        ValueRef::Map(map) => map.iter().try_fold(seed, |hash, (key, item)| {
            hash_value(item.as_ref(), hash_value(ValueRef::Text(key), hash)?)
        }),
        _ => None,
    }
}
