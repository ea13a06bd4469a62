//! What a host has pushed since the last commit, kept so that a rollback can replay it.

use std::collections::VecDeque;

use crate::tuple::{OwnedTuple, Tuple};

struct Push {
    tuple: OwnedTuple,
    id: Option<u64>,
    epoch: u64,
}

#[derive(Default)]
pub(super) struct InletLog {
    pushes: VecDeque<Push>,
    /// How many of them have been emitted since the last rollback.
    emitted: usize,
    pub(super) open_epoch: u64,
}

impl InletLog {
    /// Past this many, it is time for a commit.
    pub(super) const LONG: usize = 16_384;

    /// Returns how many it has now.
    pub(super) fn push(&mut self, tuple: Tuple<'_>, id: Option<u64>) -> usize {
        self.pushes.push_back(Push { tuple: tuple.to_owned(), id, epoch: self.open_epoch });
        self.emitted += 1;
        self.emitted
    }

    pub(super) fn next_replay(&mut self) -> Option<Tuple<'_>> {
        let push = self.pushes.get_mut(self.emitted)?;
        (push.epoch, self.emitted) = (self.open_epoch, self.emitted + 1);
        Some(push.tuple.as_tuple())
    }

    /// Forgets what was emitted up to `epoch`, and gives its ids.
    pub(super) fn commit(&mut self, epoch: u64) -> impl Iterator<Item = u64> {
        let count =
            self.pushes.iter().take(self.emitted).take_while(|push| push.epoch <= epoch).count();
        self.emitted -= count;
        self.pushes.drain(..count).filter_map(|push| push.id)
    }

    pub(super) fn rewind(&mut self) {
        self.emitted = 0;
    }

    pub(super) fn ids(&self) -> impl Iterator<Item = u64> {
        self.pushes.iter().filter_map(|push| push.id)
    }
}
