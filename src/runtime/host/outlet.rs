use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use crate::component::Context;
use crate::link::Inbox;
use crate::tuple::Tuple;

/// The inboxes that rollbacks have made for an outlet, to read when it has emptied its own.
pub(in crate::runtime) type Successors = Mutex<VecDeque<Inbox>>;

/// The end from which one thread of a host program reads results, in place and without allocating.
///
/// A tuple counts as handled once it is in the outlet's ring, and can still be read after the run
/// has ended. An outlet that is not read holds the topology back. Tuples that reach one that was
/// dropped, or never taken, count as abandoned. See [`Inlet`](super::Inlet) for an example.
pub struct Outlet {
    inbox: Inbox,
    context: Context,
    /// The words of the tuple that the host was last given, which it may still be reading.
    lent_words: usize,
    /// False when the host's own thread steps the topology.
    can_wait: bool,
    successors: Arc<Successors>,
}

impl Outlet {
    pub(in crate::runtime) fn new(inbox: Inbox, context: Context, can_wait: bool) -> Self {
        context.repeats_on_rollback();
        Self { inbox, context, lent_words: 0, can_wait, successors: Arc::default() }
    }

    pub(in crate::runtime) fn successors(&self) -> Weak<Successors> {
        Arc::downgrade(&self.successors)
    }

    /// The outlet's id.
    pub fn id(&self) -> &str {
        self.context.component()
    }

    /// The next tuple, if there is one now.
    #[inline]
    pub fn try_recv(&mut self) -> Option<Tuple<'_>> {
        self.poll().then(|| self.lend())
    }

    /// Waits for the next tuple. Returns `None` when no more can come, and under a
    /// [`Stepper`](crate::Stepper) when there is none now.
    pub fn recv(&mut self) -> Option<Tuple<'_>> {
        self.recv_within(None)
    }

    /// As [`recv`](Self::recv), but also returns `None` after `timeout`.
    pub fn recv_timeout(&mut self, timeout: Duration) -> Option<Tuple<'_>> {
        self.recv_within(Some(timeout))
    }

    /// Whether every tuple has been read, and no more can come.
    pub fn has_ended(&mut self) -> bool {
        let killed = self.context.is_killed();
        let board = self.context.directory.board.as_ref();
        let is_final = board.is_none_or(|board| board.is_over.load(Ordering::Acquire));
        !self.poll() && (killed || is_final && self.inbox.has_ended())
    }

    fn recv_within(&mut self, timeout: Option<Duration>) -> Option<Tuple<'_>> {
        if self.can_wait && !self.poll() {
            let door = Arc::clone(&self.context.pulse.door);
            door.bell().wait_for(timeout, || (self.poll() || self.has_ended()).then_some(()));
        }
        self.try_recv()
    }

    #[inline]
    fn poll(&mut self) -> bool {
        if self.lent_words > 0 {
            self.inbox.consume(std::mem::take(&mut self.lent_words), 0);
        }
        let found = self.inbox.poll() || self.context.has_epochs() && self.poll_successors();
        if found {
            self.inbox.offer_wanted_room();
        } else {
            self.inbox.offer_room();
        }
        found
    }

    fn poll_successors(&mut self) -> bool {
        let mut successors = self.successors.lock();
        while !self.inbox.poll() {
            let Some(successor) = successors.pop_front() else { return false };
            self.inbox = successor;
        }
        true
    }

    #[inline]
    fn lend(&mut self) -> Tuple<'_> {
        self.inbox.consume(0, 1);
        let segment = self.inbox.segment();
        if let Some((_, input)) = segment.rows {
            self.context.meters.inputs[input].add(1);
        }
        let (tuple, words) = segment.first_tuple();
        self.lent_words = words;
        tuple
    }
}
