//! How far one source has run ahead of the slowest, in tuples.

use std::collections::VecDeque;
use std::time::Duration;

use super::Context;
use crate::tuple::Timestamp;

/// How long a source waits for another that stands still, before it says so.
const WARN_AFTER: Duration = Duration::from_secs(10);

pub(super) struct Lead {
    most: u64,
    /// Each time that the leader has reached and the slowest has not, with the tuples emitted by then.
    trail: VecDeque<(Timestamp, u64)>,
    /// The tuples emitted by the last time that the slowest has reached.
    level: u64,
    /// While it waits: the slowest one's time, and when to warn that it has not moved.
    waiting: Option<(Timestamp, Timestamp)>,
}

impl Lead {
    pub(super) fn new(most: u64) -> Self {
        Self { most, trail: VecDeque::new(), level: 0, waiting: None }
    }

    /// Whether the leader, at `time` after `emitted` tuples, must wait for the `slowest`.
    pub(super) fn is_too_long(
        &mut self,
        time: Timestamp,
        emitted: u64,
        slowest: Option<Timestamp>,
    ) -> bool {
        let Some(slowest) = slowest.filter(|&slowest| slowest < time) else {
            self.trail.clear();
            (self.level, self.waiting) = (emitted, None);
            return false;
        };
        if self.trail.back().is_none_or(|last| last.0 < time) {
            self.trail.push_back((time, emitted));
        }
        while let Some((_, level)) = self.trail.pop_front_if(|reached| reached.0 <= slowest) {
            self.level = level;
        }
        emitted - self.level > self.most
    }

    /// Called while the leader waits. It warns once if the `slowest` stays where it is.
    pub(super) fn watch(
        &mut self,
        slowest: Timestamp,
        name: impl FnOnce() -> String,
        context: &Context,
    ) {
        let now = context.now();
        match &mut self.waiting {
            Some((time, warn_at)) if *time == slowest => {
                if *warn_at <= now {
                    *warn_at = Timestamp::MAX;
                    tracing::warn!(
                        topology = context.topology(),
                        "{context} waits for {}, whose event time stands still; if that source can \
                         fall silent, give it `idle_after`",
                        name()
                    );
                }
            }
            _ => self.waiting = Some((slowest, now + WARN_AFTER)),
        }
    }
}
