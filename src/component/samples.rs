//! The tuples that a tap has caught.

use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use crate::tuple::{OwnedTuple, Tuple};

const MOST_BYTES: usize = 16 << 20;

pub(crate) struct Samples {
    pub(super) stream: String,
    most: usize,
    bytes: AtomicUsize,
    /// By the task's index. Each has room for all, since any may be the only one that emits.
    caught: Box<[Mutex<Vec<OwnedTuple>>]>,
}

impl Samples {
    pub(crate) fn new(stream: &str, most: usize, tasks: usize) -> Self {
        let caught = (0..tasks).map(|_| Mutex::default()).collect();
        Self { stream: stream.to_owned(), most, bytes: AtomicUsize::new(0), caught }
    }

    /// Says whether it wants more from this task.
    pub(super) fn offer(&self, task: usize, tuple: Tuple<'_>) -> bool {
        let mut caught = self.caught[task].lock();
        let has_room = |count| count < self.most && self.bytes.load(Ordering::Relaxed) < MOST_BYTES;
        if has_room(caught.len()) {
            self.bytes.fetch_add(caught.push_mut(tuple.to_owned()).heap_bytes(), Ordering::Relaxed);
        }
        has_room(caught.len())
    }

    /// One from each task in turn.
    pub(crate) fn take(&self) -> Vec<OwnedTuple> {
        let taken = self.caught.iter().map(|caught| std::mem::take(&mut *caught.lock()));
        let mut ranked = Vec::from_iter(taken.flat_map(|tuples| tuples.into_iter().enumerate()));
        ranked.sort_by_key(|&(rank, _)| rank);
        ranked.into_iter().take(self.most).map(|(_, tuple)| tuple).collect()
    }
}
