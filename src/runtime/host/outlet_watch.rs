//! Notices a host that has stopped reading a full outlet, which would otherwise look like a hang.

use std::time::{Duration, Instant};

use crate::runtime::run::Run;

pub(in crate::runtime) struct OutletWatch {
    patience: Duration,
    /// How much had been read from the outlet that was full at the last look, and since when.
    /// The time is taken away once the outlet has been reported.
    seen: Option<(u64, Option<Instant>)>,
}

impl OutletWatch {
    pub(in crate::runtime) fn new(patience: Duration) -> Self {
        Self { patience, seen: None }
    }

    /// An outlet that has been full and unread for too long, once for each such spell.
    pub(in crate::runtime) fn neglected<'r>(&mut self, run: &'r Run) -> Option<&'r str> {
        let full = run.full_outlet();
        self.seen.take_if(|(before, _)| full.is_none_or(|(_, read)| read != *before));
        let (outlet, read) = full?;
        let (_, since) = self.seen.get_or_insert_with(|| (read, Some(Instant::now())));
        since.take_if(|since| since.elapsed() >= self.patience).map(|_| outlet)
    }
}
