use anyhow::{Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Share;
use super::handle::{Handle, Version, decode, try_out};
use super::log::{Writer, records};
use super::snapshot::Change;
use crate::tuple::{Key, KeyMap, Value, ValueRef};

/// State for each key. A checkpoint saves only the keys that have changed, and each key follows its
/// tuples when the parallelism changes.
///
/// The key must be the value of the fields that [`States::keyed`](super::States::keyed) names. A
/// clone is a new handle that starts empty.
///
/// ```
/// use eyewall::prelude::*;
///
/// #[derive(Default)]
/// struct Count(Keyed<u64>);
///
/// impl Bolt for Count {
///     fn state<'a>(&'a mut self, states: &mut States<'a>) {
///         states.keyed("counts", ["word"], &mut self.0);
///     }
///
///     fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
///         *self.0.entry(tuple.get("word")?) += 1;
///         Ok(())
///     }
/// }
/// ```
pub struct Keyed<V> {
    map: KeyMap<Slot<V>>,
    /// The keys that have changed since the last checkpoint. `None` if the next must have them all.
    changed: Option<Vec<Value>>,
    /// What they have changed from. The user may have swapped two handles since.
    base: Version,
}

struct Slot<V> {
    value: V,
    /// Whether the next checkpoint will have it already.
    is_noted: bool,
}

impl<V> Slot<V> {
    #[inline(always)]
    fn change(&mut self, key: Key<'_>, changed: &mut Option<Vec<Value>>) -> &mut V {
        if !self.is_noted {
            self.is_noted = true;
            note(key, changed);
        }
        &mut self.value
    }
}

#[inline(never)]
fn note(key: Key<'_>, changed: &mut Option<Vec<Value>>) {
    changed.iter_mut().for_each(|changed| changed.push(key.to_value()));
}

impl<V> Keyed<V> {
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
        let slot = self.map.entry_with(key, || Slot { value: first(), is_noted: false });
        slot.change(key, &mut self.changed)
    }

    /// Sets the value for `key`, and returns the one before.
    pub fn insert(&mut self, key: Key<'_>, value: V) -> Option<V> {
        let before = self.map.insert(key, Slot { value, is_noted: true });
        if before.as_ref().is_none_or(|slot| !slot.is_noted) {
            note(key, &mut self.changed);
        }
        before.map(|slot| slot.value)
    }

    /// The value for `key`.
    #[inline(always)]
    pub fn get(&self, key: Key<'_>) -> Option<&V> {
        Some(&self.map.get(key)?.value)
    }

    /// The value for `key`, to change.
    #[inline(always)]
    pub fn get_mut(&mut self, key: Key<'_>) -> Option<&mut V> {
        Some(self.map.get_mut(key)?.change(key, &mut self.changed))
    }

    /// Takes the value for `key` out.
    pub fn remove(&mut self, key: Key<'_>) -> Option<V> {
        let mut slot = self.map.remove(key)?;
        slot.change(key, &mut self.changed);
        Some(slot.value)
    }

    /// Every key and value, in no set order.
    pub fn iter(&self) -> impl Iterator<Item = (ValueRef<'_>, &V)> {
        self.map.iter().map(|(key, slot)| (key, &slot.value))
    }

    /// Keeps the entries for which `keep` returns true.
    pub fn retain(&mut self, mut keep: impl FnMut(ValueRef<'_>, &V) -> bool) {
        self.map.retain(|key, slot| {
            let is_kept = keep(key, &slot.value);
            if !is_kept {
                slot.change(key.into(), &mut self.changed);
            }
            is_kept
        });
        self.map.trim();
    }

    /// The number of keys.
    pub fn len(&self) -> usize {
        self.map.len()
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.map.is_empty()
    }
}

impl<V> Default for Keyed<V> {
    fn default() -> Self {
        Self { map: KeyMap::new(), changed: None, base: Version::default() }
    }
}

impl<V> Clone for Keyed<V> {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl<V: Serialize + DeserializeOwned> Handle for Keyed<V> {
    fn is_keyed(&self) -> bool {
        true
    }

    fn save(&mut self, share: &Share, version: Version) -> Result<Change> {
        if let Some((_, value)) = self.iter().next() {
            try_out::<V>(&postcard::to_stdvec(value)?)?;
        }
        let mut writer = Writer::default();
        let mut write = |key: ValueRef<'_>, value: Option<&V>| {
            ensure!(
                share.owns(key) != Some(false),
                "its key {key:?} is not the value of the fields that it is keyed by"
            );
            writer.write(key, value)
        };
        let base = std::mem::replace(&mut self.base, version);
        let whole = Version { epoch: base.epoch + 1, ..base } != version;
        // Looking a key up costs several times as much as passing it.
        let changed = self.changed.replace(Vec::new());
        let Some(changed) = changed.filter(|keys| !whole && keys.len() <= self.map.len() / 2)
        else {
            let mut written = Ok(());
            self.map.retain(|key, slot| {
                slot.is_noted = false;
                if written.is_ok() {
                    written = write(key, Some(&slot.value));
                }
                true
            });
            return written.map(|()| Change::Replace(writer.log));
        };
        for key in &changed {
            let mut slot = self.map.get_mut(key.into());
            // A key that was removed and put back is listed twice.
            if slot.as_mut().is_none_or(|slot| std::mem::take(&mut slot.is_noted)) {
                write(key.as_ref(), slot.map(|slot| &slot.value))?;
            }
        }
        Ok(Change::Append(writer.log))
    }

    fn load(&mut self, bytes: &[u8], share: Option<&Share>, version: Version) -> Result<()> {
        if share.is_none() {
            *self = Self { map: KeyMap::new(), changed: Some(Vec::new()), base: version };
        }
        for record in records(bytes) {
            let (key, value) = record?;
            let key: Value = decode(key)?;
            if share.is_some_and(|share| share.owns(key.as_ref()) == Some(false)) {
                continue;
            }
            match value.map(decode).transpose()? {
                Some(value) => self.map.insert((&key).into(), Slot { value, is_noted: false }),
                None => self.map.remove((&key).into()),
            };
        }
        Ok(())
    }
}
