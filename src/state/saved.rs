use std::collections::BTreeMap;

use anyhow::{Context as _, Result};
use serde::de::DeserializeOwned;

use super::handle::decode;
use super::states::unreadable;
use super::{Share, Stored};
use crate::tuple::Key;

/// The state of one task of a run that had other tasks, as [`Bolt::adopt`](crate::Bolt::adopt)
/// is shown it.
pub struct Saved<'a> {
    untaken: BTreeMap<&'a str, &'a [u8]>,
    task: usize,
    pub(super) share: &'a Share,
}

impl<'a> Saved<'a> {
    pub(crate) fn new(stored: &'a Stored, task: usize, share: &'a Share) -> Self {
        let untaken = stored.handles.iter().map(|(name, bytes)| (&**name, &**bytes)).collect();
        Self { untaken, task, share }
    }

    /// What that task had in the [`State`](super::State) called `name`.
    ///
    /// # Errors
    /// If there is no such state, or it is not a `T`.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        decode(self.bytes(name)?).with_context(|| unreadable(name))
    }

    /// Whether the tuples with `key` now come to this task. If the bolt has no key, whether this
    /// task is the one heir of that task.
    pub fn owns(&self, key: Key<'_>) -> bool {
        let is_heir = self.task % self.share.tasks == self.share.task;
        key.with_value(|key| self.share.owns(key)).unwrap_or(is_heir)
    }

    pub(super) fn bytes(&mut self, name: &str) -> Result<&'a [u8]> {
        self.untaken.remove(name).with_context(|| format!("the checkpoint has no state `{name}`"))
    }

    pub(crate) fn first_untaken(&self) -> Option<&str> {
        self.untaken.keys().next().copied()
    }
}
