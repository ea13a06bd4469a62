//! The topology's side of an inlet.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use crossbeam_queue::ArrayQueue;
use crossbeam_utils::CachePadded;
use try_lock::{Locked, TryLock};

use super::Completion;
use super::inlet_log::InletLog;
use crate::component::{AnySpout, Context, Next, Spout, SpoutEmitter, SpoutFn};
use crate::link::{Door, Inbox};
use crate::tuple::{Lineage, RootId, Tuple};

/// In the ring from the host, this in a row's lineage marks it as tracked, and its origin is its id.
pub(super) const TRACKED: RootId = RootId(1);

/// What the two sides share.
pub(in crate::runtime) struct Gate {
    /// Held by the host through each push, so a tuple is either refused or will be found in the
    /// ring. The spout takes it once, to wait for a push that began before the refusal.
    pushing: CachePadded<TryLock<()>>,
    refusing: AtomicBool,
    /// Set after the last push, where the spout can poll it without the host's cache line.
    ended: AtomicBool,
    /// Has room for every tracked push that the host has yet to collect.
    pub(super) completions: OnceLock<ArrayQueue<Completion>>,
    pub(super) host: Arc<Door>,
}

impl Gate {
    pub(super) fn new(host: Arc<Door>) -> Self {
        Self {
            pushing: CachePadded::default(),
            refusing: AtomicBool::new(false),
            ended: AtomicBool::new(false),
            completions: OnceLock::new(),
            host,
        }
    }

    /// Not a mutex, whose unlock would stall the host until its tuple had left the core.
    #[inline]
    pub(super) fn enter(&self) -> Locked<'_, ()> {
        loop {
            match self.pushing.try_lock_explicit(Ordering::Acquire, Ordering::Release) {
                Some(entered) => return entered,
                None => std::thread::yield_now(),
            }
        }
    }

    #[inline]
    pub(super) fn is_refusing(&self) -> bool {
        self.refusing.load(Ordering::Acquire)
    }

    /// Refuses every later push, and one that waits for room.
    pub(in crate::runtime) fn refuse(&self) {
        self.refusing.store(true, Ordering::Release);
        self.host.knock();
    }

    /// The same, and tells the spout that its input has ended.
    pub(in crate::runtime) fn shut(&self) {
        self.refuse();
        drop(self.enter());
        self.ended.store(true, Ordering::Release);
    }

    fn complete(&self, completion: Completion) {
        let pushed = self.completions.get().map(|queue| queue.push(completion));
        assert!(pushed == Some(Ok(())), "each tracked push has a place for its completion");
        self.host.knock();
    }
}

pub(super) struct InletSpout {
    inbox: Inbox,
    gate: Arc<Gate>,
    /// `None` if the run has no epochs.
    log: Option<InletLog>,
}

/// Stands in, after a rollback, for an inlet whose end was committed before that.
pub(in crate::runtime) fn closed_inlet() -> Box<dyn AnySpout> {
    Box::new(SpoutFn(|_: &mut SpoutEmitter| Ok(Next::Done)))
}

impl InletSpout {
    pub(super) fn new(inbox: Inbox, gate: Arc<Gate>) -> Self {
        Self { inbox, gate, log: None }
    }

    /// Hands the next pushed tuple and its id to `take`, which says whether it counts as executed.
    #[inline]
    fn next_push(inbox: &mut Inbox, take: impl FnOnce(Tuple<'_>, Option<u64>) -> bool) -> bool {
        if !inbox.poll() {
            inbox.offer_room();
            return false;
        }
        let (tuple, words) = inbox.segment().first_tuple();
        let mut lineage = Lineage::default();
        tuple.pass_on(&mut lineage);
        let executed = take(tuple, (lineage.roots.id == TRACKED).then_some(lineage.origin));
        inbox.consume(words, executed.into());
        inbox.offer_wanted_room();
        true
    }

    #[inline]
    fn forward(&mut self, ended: bool, out: &mut SpoutEmitter) -> Next {
        if let Some(tuple) = self.log.as_mut().and_then(InletLog::next_replay) {
            out.emit(tuple);
            return Next::Ready;
        }
        let forwarded = Self::next_push(&mut self.inbox, |tuple, id| {
            if self.log.as_mut().is_some_and(|log| log.push(tuple, id) % InletLog::LONG == 0) {
                out.context().hurry_epoch();
            }
            match id.filter(|_| self.log.is_none()) {
                Some(id) => out.id(id).reliable().emit(tuple),
                None => out.emit(tuple),
            }
            true
        });
        match (forwarded, ended) {
            (true, _) => Next::Ready,
            (false, true) => Next::Done,
            // A push knocks, so the task does not ask to be polled.
            (false, false) => Next::Idle,
        }
    }
}

impl Spout for InletSpout {
    fn open(&mut self, context: &Context) -> Result<()> {
        if context.has_epochs() {
            self.log.get_or_insert_default();
        }
        Ok(())
    }

    fn init_state(&mut self, epoch: u64) -> Result<()> {
        self.commit(epoch)?;
        if let Some(log) = &mut self.log {
            log.open_epoch = epoch + 1;
            log.rewind();
        }
        Ok(())
    }

    fn barrier(&mut self, epoch: u64, _: &mut SpoutEmitter) -> Result<()> {
        self.log.iter_mut().for_each(|log| log.open_epoch = epoch + 1);
        Ok(())
    }

    fn commit(&mut self, epoch: u64) -> Result<()> {
        let ids = self.log.iter_mut().flat_map(|log| log.commit(epoch));
        ids.for_each(|id| self.gate.complete(Completion::Acked(id)));
        Ok(())
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        Ok(self.forward(self.gate.ended.load(Ordering::Acquire), out))
    }

    fn drain(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        if !self.gate.ended.load(Ordering::Acquire) {
            self.gate.shut();
        }
        Ok(self.forward(true, out))
    }

    fn ack(&mut self, id: u64) {
        self.gate.complete(Completion::Acked(id));
    }

    fn fail(&mut self, id: u64) {
        self.gate.complete(Completion::Failed(id));
    }
}

/// However the run ends, the host is told: further pushes are refused, and those in the ring fail.
impl Drop for InletSpout {
    fn drop(&mut self) {
        self.gate.shut();
        let gate = &self.gate;
        self.log
            .iter()
            .flat_map(InletLog::ids)
            .for_each(|id| gate.complete(Completion::Failed(id)));
        while Self::next_push(&mut self.inbox, |_, id| {
            id.into_iter().for_each(|id| gate.complete(Completion::Failed(id)));
            false
        }) {}
    }
}
