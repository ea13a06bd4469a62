//! One task's part of a map state.

use anyhow::{Result, ensure};

use super::{Entry, MapState, MapStore, Rule};
use crate::{Key, Keyed, Saved, State, States, Value};

#[derive(Clone)]
pub(super) struct Table {
    key: Vec<String>,
    /// What its values are, in words.
    meaning: String,
    place: Place,
    /// The last batch that is known to be in an outside store.
    last_put: State<u64>,
}

#[derive(Clone)]
enum Place {
    Memory(Keyed<Value>),
    /// A batch's entries are part of its checkpoint, and are put once that is committed.
    Outside {
        rule: Rule,
        store: Box<dyn MapStore>,
        unput: Keyed<Entry>,
    },
}

fn ensure_not_ahead(stored: u64, txid: u64) -> Result<()> {
    ensure!(
        stored <= txid,
        "its store has had transaction {stored}, and this job is at {txid}; run it with the state \
         folder that it had, or with an empty store"
    );
    Ok(())
}

impl Table {
    pub(super) fn new(key: Vec<String>, meaning: String, state: MapState) -> Self {
        let outside = |(rule, store)| Place::Outside { rule, store, unput: Keyed::default() };
        Self {
            key,
            meaning,
            last_put: State::default(),
            place: state.0.map_or_else(|| Place::Memory(Keyed::default()), outside),
        }
    }

    pub(super) fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.depends_on(&self.meaning).add("last put", &mut self.last_put);
        match &mut self.place {
            Place::Memory(values) => states.keyed("values", &self.key, values),
            Place::Outside { unput, .. } => states.keyed("entries to put", &self.key, unput),
        };
    }

    pub(super) fn adopt(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        *self.last_put = saved.take::<u64>("last put")?.max(*self.last_put);
        Ok(())
    }

    pub(super) fn init_state(&mut self, epoch: u64) -> Result<()> {
        let Place::Outside { rule: Rule::Opaque | Rule::Transactional, store, .. } =
            &mut self.place
        else {
            return Ok(());
        };
        let (newest, last_put) = (store.newest_txid()?, *self.last_put);
        ensure!(
            newest >= last_put,
            "its store lacks transaction {last_put}, which this job has put"
        );
        // The next batch may be one that the store has had, unless the job has had none.
        ensure_not_ahead(newest, epoch + u64::from(epoch > 0))
    }

    pub(super) fn get(&mut self, key: Key<'_>) -> Result<Option<Value>> {
        Ok(match &mut self.place {
            Place::Memory(values) => values.get(key).cloned(),
            Place::Outside { store, .. } => {
                store.get(&[key.to_value()])?.pop().flatten().map(|entry| entry.value)
            }
        })
    }

    /// Gives `apply` the place and the value of each key, and returns the new values.
    pub(super) fn update(
        &mut self,
        txid: u64,
        keys: &[Value],
        mut apply: impl FnMut(usize, Option<&Value>) -> Value,
    ) -> Result<Vec<Value>> {
        let (rule, store, unput) = match &mut self.place {
            Place::Outside { rule, store, unput } => (*rule, store, unput),
            Place::Memory(values) => {
                let update = |(place, key): (usize, &Value)| {
                    let value = apply(place, values.get(key.into()));
                    values.insert(key.into(), value.clone());
                    value
                };
                return Ok(keys.iter().enumerate().map(update).collect());
            }
        };
        let entries = store.get(keys)?;
        ensure!(
            entries.len() == keys.len(),
            "its store gave {} results for {} keys",
            entries.len(),
            keys.len()
        );
        let update = |(place, (key, stored)): (usize, (&Value, Option<Entry>))| {
            let before = match (rule, stored) {
                (Rule::Transactional, Some(stored)) if stored.txid == txid => {
                    return Ok(stored.value);
                }
                (Rule::Opaque, Some(stored)) if stored.txid == txid => stored.previous,
                (Rule::Plain, stored) | (_, stored @ None) => stored.map(|stored| stored.value),
                (_, Some(stored)) => {
                    ensure_not_ahead(stored.txid, txid).map(|()| Some(stored.value))?
                }
            };
            let value = apply(place, before.as_ref());
            let previous = before.filter(|_| rule == Rule::Opaque);
            unput.insert(key.into(), Entry { txid, value: value.clone(), previous });
            Ok(value)
        };
        keys.iter().zip(entries).enumerate().map(update).collect()
    }

    pub(super) fn commit(&mut self) -> Result<()> {
        if let Place::Outside { store, unput, .. } = &mut self.place
            && !unput.is_empty()
        {
            store.put(unput.iter().map(|(key, entry)| (key.into(), entry.clone())).collect())?;
            *self.last_put =
                unput.iter().map(|(_, entry)| entry.txid).fold(*self.last_put, u64::max);
            unput.retain(|_, _| false);
        }
        Ok(())
    }
}
