//! Keeps the newest row for each key while a ring is full.

use std::collections::VecDeque;

use crate::tuple::{Key, KeyMap, Layout, Lineage, Packed, Shelf};

/// A row that waits for room.
#[derive(Default)]
pub(super) struct Waiting {
    shelf: Shelf,
    arity: usize,
    pub(super) lineage: Lineage,
    /// Stands for the row in its tuple tree until it is in a batch.
    pub(super) weight: u64,
}

impl Waiting {
    pub(super) fn row(&self) -> Packed<'_> {
        self.shelf.get(0, self.arity)
    }

    fn bytes(&self) -> usize {
        size_of::<Self>() + self.shelf.bytes()
    }
}

/// The rows that wait for one ring. A key keeps its place in the queue when its row is replaced.
pub(crate) struct Conflator {
    key: Vec<usize>,
    /// For each key, how many rows were queued before its own.
    tickets: KeyMap<u64>,
    queue: VecDeque<Waiting>,
    served: u64,
    spare: Vec<Waiting>,
    bytes: usize,
}

impl Conflator {
    pub(crate) fn new(key: Vec<usize>) -> Self {
        Self {
            key,
            tickets: KeyMap::new(),
            queue: VecDeque::new(),
            served: 0,
            spare: Vec::new(),
            bytes: 0,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Queues `row`, and returns the one that it replaces. Hand that back with `recycle`.
    pub(super) fn put(
        &mut self,
        row: Packed<'_>,
        unstored: &Layout,
        lineage: &Lineage,
        weight: u64,
    ) -> Option<Waiting> {
        let mut waiting = self.spare.pop().unwrap_or_default();
        waiting.shelf.put(row);
        (waiting.arity, waiting.lineage, waiting.weight) = (row.len(), lineage.clone(), weight);
        self.bytes += waiting.bytes();
        let next = self.served + self.queue.len() as u64;
        let ticket = *self.tickets.entry_with(Key::of(&row.as_tuple(unstored), &self.key), || next);
        match self.queue.get_mut((ticket - self.served) as usize) {
            Some(older) => Some(std::mem::replace(older, waiting)),
            None => {
                self.queue.push_back(waiting);
                None
            }
        }
    }

    /// Takes the row that has waited longest. Hand it back with `recycle`.
    pub(super) fn take(&mut self, unstored: &Layout) -> Option<Waiting> {
        let waiting = self.queue.pop_front()?;
        self.served += 1;
        self.tickets.remove(Key::of(&waiting.row().as_tuple(unstored), &self.key));
        Some(waiting)
    }

    pub(super) fn recycle(&mut self, mut waiting: Waiting) {
        self.bytes -= waiting.bytes();
        waiting.shelf.clear();
        self.spare.push(waiting);
    }
}
