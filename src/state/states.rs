use std::collections::BTreeMap;
use std::fmt::Display;

use anyhow::{Context as _, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::xxh3_64;

use super::handle::{Handle, Version};
use super::snapshot::Change;
use super::{Expiring, Keyed, Saved, Share, State};

/// The handles of one component, as [`Bolt::state`](crate::Bolt::state) lists them.
///
/// A checkpoint knows each by its name, which must be unique in the component.
#[derive(Default)]
pub struct States<'a> {
    handles: Vec<(String, &'a mut dyn Handle)>,
    pub(crate) key: Option<Vec<String>>,
    pub(crate) terms: Vec<String>,
    pub(crate) holds_tuples: bool,
}

impl<'a> States<'a> {
    /// Lists state that belongs to this task. The number of tasks then cannot change between runs,
    /// unless the bolt has [`adopt`](crate::Bolt::adopt).
    pub fn add<T: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        state: &'a mut State<T>,
    ) -> &mut Self {
        self.handles.push((name.to_owned(), state));
        self
    }

    /// Lists state whose keys are the values of these fields. Each input that has them is then
    /// [keyed by](crate::Declaration::keyed_by) them.
    pub fn keyed<V: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        key: impl IntoIterator<Item: Into<String>>,
        state: &'a mut Keyed<V>,
    ) -> &mut Self {
        self.key.get_or_insert_with(|| key.into_iter().map(Into::into).collect());
        self.handles.push((name.to_owned(), state));
        self
    }

    /// As [`keyed`](Self::keyed), for state that expires.
    pub fn expiring<V: Serialize + DeserializeOwned>(
        &mut self,
        name: &str,
        key: impl IntoIterator<Item: Into<String>>,
        state: &'a mut Expiring<V>,
    ) -> &mut Self {
        self.keyed(name, key, &mut state.entries)
    }

    /// States something that gives the state its meaning, such as a window's length. A checkpoint
    /// that was made on other terms is refused.
    pub fn depends_on(&mut self, term: impl Display) -> &mut Self {
        self.terms.push(term.to_string());
        self
    }

    /// The state has whole tuples, so it [depends on](Self::depends_on) the inputs and their fields.
    pub fn holds_tuples(&mut self) -> &mut Self {
        self.holds_tuples = true;
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.handles.is_empty()
    }

    pub(crate) fn save(&mut self, share: &Share, epoch: u64) -> Result<Vec<(String, Change)>> {
        let save = |(name, handle): &mut (String, &mut dyn Handle)| {
            let change = handle.save(share, version(name, epoch));
            Ok((
                name.clone(),
                change.with_context(|| format!("the state `{name}` cannot be saved"))?,
            ))
        };
        self.handles.iter_mut().map(save).collect()
    }

    /// Everything, as [`load`](Self::load) takes it.
    pub(crate) fn save_whole(&mut self, share: &Share) -> Result<BTreeMap<String, Vec<u8>>> {
        let bytes = |(name, Change::Replace(bytes) | Change::Append(bytes))| (name, bytes);
        Ok(self.save(share, 0)?.into_iter().map(bytes).collect())
    }

    /// Fails unless each handle has a name of its own, and they are those of `stored`, if any.
    pub(crate) fn check_names(&self, stored: Option<&BTreeMap<String, Vec<u8>>>) -> Result<()> {
        let mut names = Vec::from_iter(self.handles.iter().map(|(name, _)| name));
        names.sort_unstable();
        ensure!(names.is_sorted_by(|one, next| one < next), "two of its states have one name");
        let before = stored.map_or(names.clone(), |stored| stored.keys().collect());
        ensure!(names == before, "it has the states {names:?}, and the checkpoint has {before:?}");
        Ok(())
    }

    pub(crate) fn load(&mut self, stored: &BTreeMap<String, Vec<u8>>, epoch: u64) -> Result<()> {
        self.check_names(Some(stored))?;
        self.handles.iter_mut().try_for_each(|(name, handle)| {
            handle.load(&stored[name], None, version(name, epoch)).with_context(|| unreadable(name))
        })
    }

    /// Takes this task's keys from a task of another run.
    pub(crate) fn adopt_keyed(&mut self, saved: &mut Saved<'_>) -> Result<()> {
        for (name, handle) in self.handles.iter_mut().filter(|(_, handle)| handle.is_keyed()) {
            handle
                .load(saved.bytes(name)?, Some(saved.share), Version::default())
                .with_context(|| unreadable(name))?;
        }
        Ok(())
    }
}

fn version(name: &str, epoch: u64) -> Version {
    Version { name_hash: xxh3_64(name.as_bytes()), epoch }
}

pub(super) fn unreadable(name: &str) -> String {
    format!("the state `{name}` cannot be restored")
}
