use std::fmt;
use std::sync::Arc;

use ahash::RandomState;
use anyhow::{Result, anyhow, bail, ensure};
use hashbrown::HashTable;

use super::key;
use crate::expr::{SelectList, describe, position_of};
use crate::tuple::FieldSpec;
use crate::{Value, ValueRef};

/// The rows that a [`Lookup`](super::Lookup) joins with, indexed by their key. Clones share them.
#[derive(Clone)]
pub struct Table {
    pub(super) keys: Arc<Keys>,
    /// The columns that a lookup adds to a tuple.
    pub(super) fields: Vec<FieldSpec>,
    /// Their values, row after row.
    values: Arc<[Value]>,
}

pub(super) struct Keys {
    pub(super) fields: Vec<FieldSpec>,
    /// Row after row.
    values: Vec<Value>,
    /// The number of each row whose key has no null.
    index: HashTable<usize>,
    state: RandomState,
}

impl Table {
    /// A table of `rows`, which have `fields`, and of which the columns in `key` tell them apart.
    /// A lookup adds the other columns. A row with a null in its key matches nothing.
    ///
    /// # Errors
    /// If two rows have the same key, a row does not fit the fields, or `key` names no field.
    pub fn new(
        fields: impl IntoIterator<Item: Into<FieldSpec>>,
        rows: impl IntoIterator<Item = Vec<Value>>,
        key: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<Self> {
        let fields: Vec<FieldSpec> = fields.into_iter().map(Into::into).collect();
        let in_table =
            |name: &str| position_of(name, &fields).map_err(|e| anyhow!("in the table, {e}"));
        let key =
            key.into_iter().map(|name| in_table(name.as_ref())).collect::<Result<Vec<_>>>()?;
        ensure!(!key.is_empty(), "the table needs a key");
        let others: Vec<_> = (0..fields.len()).filter(|position| !key.contains(position)).collect();
        let specs = |positions: &[usize]| positions.iter().map(|&at| fields[at].clone()).collect();

        let (index, state) = (HashTable::new(), RandomState::new());
        let mut keys = Keys { fields: specs(&key), values: Vec::new(), index, state };
        let mut values = Vec::new();
        for (number, row) in (1..).zip(rows) {
            check(&row, &fields).map_err(|error| anyhow!("row {number} of the table {error}"))?;
            keys.add(&key.iter().map(|&position| row[position].as_ref()).collect::<Vec<_>>())?;
            values.extend(others.iter().map(|&position| row[position].clone()));
        }
        Ok(Self { keys: Arc::new(keys), fields: specs(&others), values: values.into() })
    }

    /// Makes a lookup add `list`, such as `name AS country`. It is worked out now, once for each
    /// row, from the key and the columns that would have been added.
    ///
    /// # Errors
    /// If the list does not compile, or fails for a row.
    pub fn select(self, list: &str) -> Result<Self> {
        let mut list = SelectList::compile(list, &[&self.keys.fields[..], &self.fields].concat())?;
        let mut values = Vec::new();
        for number in 0..self.keys.rows() {
            let row = [self.keys.of(number), self.row(number)].concat();
            let selected = list
                .eval(&row)
                .map_err(|error| anyhow!("row {} of the table: {error}", number + 1))?;
            values.extend(selected.into_iter().map(Value::from));
        }
        Ok(Self { fields: list.fields().to_vec(), values: values.into(), ..self })
    }

    /// The added columns of the row that has `key`.
    #[inline]
    pub(super) fn find(&self, key: &[ValueRef<'_>]) -> Result<Option<&[Value]>> {
        let mut rows = self.keys.matching(key);
        let Some(first) = rows.next() else { return Ok(None) };
        // Two rows can match only if they spell one value in two ways, as "7" and "007" do.
        if let Some(second) = rows.next() {
            let (first, second) = (first.min(second) + 1, first.max(second) + 1);
            bail!("the key, {}, matches rows {first} and {second} of the table", in_words(key));
        }
        Ok(Some(self.row(first)))
    }

    #[inline]
    fn row(&self, number: usize) -> &[Value] {
        &self.values[number * self.fields.len()..][..self.fields.len()]
    }
}

impl Keys {
    fn rows(&self) -> usize {
        self.values.len() / self.fields.len()
    }

    #[inline]
    fn of(&self, row: usize) -> &[Value] {
        &self.values[row * self.fields.len()..][..self.fields.len()]
    }

    #[inline]
    fn matching(&self, key: &[ValueRef<'_>]) -> impl Iterator<Item = usize> {
        let candidates = self.index.iter_hash(key::hash(&self.state, key.iter().copied()));
        candidates.copied().filter(move |&row| {
            self.of(row).iter().zip(key).all(|(held, wanted)| key::same(held.as_ref(), *wanted))
        })
    }

    fn add(&mut self, key: &[ValueRef<'_>]) -> Result<()> {
        let row = self.rows();
        if let Some(earlier) = self.matching(key).next() {
            let (earlier, row) = (earlier + 1, row + 1);
            bail!("rows {earlier} and {row} of the table have the same key, {}", in_words(key));
        }
        self.values.extend(key.iter().copied().map(Value::from));
        if !key.contains(&ValueRef::Null) {
            let Self { index, values, state, .. } = self;
            let hash = |row: &usize| {
                key::hash(state, values[row * key.len()..][..key.len()].iter().map(Value::as_ref))
            };
            index.insert_unique(hash(&row), row, hash);
        }
        Ok(())
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Table({} rows)", self.keys.rows())
    }
}

fn check(row: &[Value], fields: &[FieldSpec]) -> Result<()> {
    ensure!(row.len() == fields.len(), "has {} values, not {}", row.len(), fields.len());
    for (value, FieldSpec { name, kind }) in row.iter().map(Value::as_ref).zip(fields) {
        if let Some(kind) = kind.filter(|&kind| kind != value.kind() && value != ValueRef::Null) {
            bail!("has {} in `{name}`, which is declared as {kind}", describe(value));
        }
    }
    Ok(())
}

pub(super) fn in_words(key: &[ValueRef<'_>]) -> String {
    key.iter().copied().map(describe).collect::<Vec<_>>().join(" and ")
}
