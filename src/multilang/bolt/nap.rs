//! When to leave a busy child's output to gather, so that it is read in few large pieces.

use std::time::Duration;

use super::backlog::Backlog;
use crate::Timestamp;
use crate::multilang::pipes::PIPE_BYTES;

/// A child with fewer tuples to go on with is read at once, since then the delay would show.
const FEWEST_UNREAD: usize = 64;

const SHORTEST: Duration = Duration::from_micros(250);
const LONGEST: Duration = Duration::from_millis(8);

pub(super) struct Nap {
    length: Duration,
    until: Timestamp,
}

impl Nap {
    pub(super) fn new() -> Self {
        Self { length: SHORTEST, until: Timestamp::MIN }
    }

    /// After a read of `bytes`: the time of the next, unless it should be as soon as there is more.
    pub(super) fn plan(
        &mut self,
        now: Timestamp,
        bytes: usize,
        backlog: &Backlog,
    ) -> Option<Timestamp> {
        if backlog.unread() < FEWEST_UNREAD || bytes >= PIPE_BYTES / 2 {
            *self = Self::new();
        } else if bytes > 0 && self.until <= now {
            // Twice as long must leave the child both input and room for its output.
            let has_slack = backlog.unread() > backlog.window() / 2 && bytes < PIPE_BYTES / 4;
            let length = if has_slack { self.length * 2 } else { self.length };
            self.length = length.min(LONGEST);
            self.until = now + self.length;
        }
        Some(self.until).filter(|&until| until > now)
    }
}
