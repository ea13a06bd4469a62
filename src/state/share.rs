use crate::tuple::{ValueRef, hash_values, spread};

/// Which keys the grouping of a bolt sends to one of its tasks.
#[derive(Clone)]
pub(crate) struct Share {
    pub(crate) task: usize,
    pub(crate) tasks: usize,
    /// The fields of the bolt's key, if it has one.
    pub(crate) key: Option<Vec<String>>,
    /// The places in the key of those that the grouping hashes.
    pub(crate) places: Vec<usize>,
}

impl Share {
    /// `None` if the bolt has no key.
    pub(super) fn owns(&self, key: ValueRef<'_>) -> Option<bool> {
        let parts = self.key.as_ref()?.len();
        let part = |&place: &usize| match key {
            ValueRef::List(items) if parts > 1 && items.len() == parts => items[place].as_ref(),
            _ => key,
        };
        let task = || Some(spread(hash_values(self.places.iter().map(part))?, self.tasks));
        Some(self.tasks == 1 || task() == Some(self.task))
    }
}
