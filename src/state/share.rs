use crate::grouping::consistent_task;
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
    /// Whether the grouping is consistent hashing, and not fields.
    pub(crate) is_consistent: bool,
}

impl Share {
    /// What a checkpoint keeps of the grouping: the places, and for consistent hashing one more
    /// that no key has. While that and the number of tasks are the same, no key has moved.
    pub(crate) fn grouping(&self) -> Vec<usize> {
        self.places.iter().copied().chain(self.is_consistent.then_some(usize::MAX)).collect()
    }

    /// `None` if the bolt has no key.
    pub(super) fn owns(&self, key: ValueRef<'_>) -> Option<bool> {
        let parts = self.key.as_ref()?.len();
        let part = |&place: &usize| match key {
            ValueRef::List(items) if parts > 1 && items.len() == parts => items[place].as_ref(),
            _ => key,
        };
        let choose = if self.is_consistent { consistent_task } else { spread };
        let task = || Some(choose(hash_values(self.places.iter().map(part))?, self.tasks));
        Some(self.tasks == 1 || task() == Some(self.task))
    }
}
