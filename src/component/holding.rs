//! How a bolt's emitter makes anchors, and settles them.

use std::sync::Arc;
use std::sync::atomic::{Ordering, fence};
use std::time::Duration;

use anyhow::anyhow;

use super::anchor::Terms;
use super::dispatch::Dispatch;
use super::ledger::Report;
use super::marks::Mark;
use super::{Anchor, Emitter};
use crate::tuple::{Lineage, Map, RootId, Roots, Stamp};

impl Emitter {
    /// Keeps the tree of the tuple in hand open until the anchor is acked or failed.
    pub fn hold(&mut self) -> Anchor {
        self.hold_with(self.patience())
    }

    /// Counts `anchor` as newly held, so that a spout at its end stays able to replay its tuple.
    pub fn renew(&mut self, anchor: &Anchor) {
        let is_ours = anchor.home.as_ref().is_some_and(|home| Arc::ptr_eq(home, &self.returns));
        if is_ours && anchor.is_tracked() {
            let (roots, nanos) = (&anchor.lineage.roots, nanos(self.patience()));
            self.ledger.tell(roots, Report::Hold, nanos, &mut self.outbox.dispatch.lanes);
            let terms = Terms { mark: Mark::NONE, is_patient: nanos > 0 };
            self.ledger.tell(roots, Report::Release, terms.word(), &mut self.outbox.dispatch.lanes);
        }
    }

    #[inline]
    fn patience(&self) -> Duration {
        let wakes = self.has_timer || self.context().has_waker();
        if wakes { self.longest_patience } else { self.patience }
    }

    /// As [`hold`](Self::hold), for a tuple that only more input or the end of input will release,
    /// as in a window. It costs nothing, and gives no anchor, if the tuple is untracked.
    #[inline]
    pub fn hold_if_tracked(&mut self) -> Option<Anchor> {
        let is_tracked = self.outbox.dispatch.lineage.roots.id != RootId::NONE;
        is_tracked.then(|| self.hold_with(Duration::ZERO))
    }

    fn hold_with(&mut self, patience: Duration) -> Anchor {
        let Dispatch { lineage, lanes, .. } = &mut self.outbox.dispatch;
        let holds_time = lineage.time != Stamp::NONE && self.holds_time;
        if lineage.roots.id != RootId::NONE {
            let report = if holds_time { Report::HoldTime } else { Report::Hold };
            self.ledger.tell(&lineage.roots, report, nanos(patience), lanes);
        }
        Anchor {
            lineage: lineage.clone(),
            emits: lineage.descent.emits.into(),
            terms: Terms {
                mark: if holds_time { self.marks.take() } else { Mark::NONE },
                is_patient: !patience.is_zero(),
            },
            home: Some(Arc::clone(&self.returns)),
            sample: self.sample.take(),
        }
    }

    pub(super) fn release(&mut self, mut anchor: Anchor, failure: Option<String>) {
        if let Some((began, calls)) = anchor.sample {
            let context = self.context();
            context.meters.process.record(context.now().since(began), calls.into());
        }
        if anchor.home.take_if(|home| Arc::ptr_eq(home, &self.returns)).is_some() {
            self.report_release(&anchor.lineage, anchor.terms, failure);
        } else {
            anchor.send_home(failure);
        }
    }

    fn report_release(&mut self, lineage: &Lineage, terms: Terms, failure: Option<String>) {
        self.marks.release(terms.mark);
        let (roots, dispatch) = (&lineage.roots, &mut self.outbox.dispatch);
        match failure {
            Some(cause)
                if dispatch.context.note_rejection(format_args!("failed a tuple: {cause}")) => {}
            Some(cause) if roots.id == RootId::NONE => {
                return self.with_lineage(lineage.clone(), |outbox| {
                    outbox.set_aside(&cause, Map::default())
                });
            }
            Some(cause) => {
                self.ledger.fail(roots, dispatch.context.component(), &cause, &mut dispatch.lanes)
            }
            None => {}
        }
        self.ledger.tell(roots, Report::Release, terms.word(), &mut dispatch.lanes);
    }

    /// The lineage of what is made from `anchors`.
    pub(super) fn lineage_of<'a>(
        &mut self,
        anchors: impl IntoIterator<Item = &'a Anchor>,
    ) -> Lineage {
        let mut first = None;
        self.anchor_roots.clear();
        for anchor in anchors {
            first.get_or_insert(anchor);
            match &anchor.home {
                Some(home) if !Arc::ptr_eq(home, &self.returns) => {
                    let fault = anyhow!(
                        "{} emitted with an anchor that another task holds",
                        self.context()
                    );
                    self.outbox.dispatch.fail(fault);
                }
                _ => self.anchor_roots.extend(anchor.lineage.roots.ids()),
            }
        }
        let mut inherited = first.map(|anchor| anchor.lineage.clone()).unwrap_or_default();
        if let Some(anchor) = first {
            // Only this task counts, so two plain accesses do.
            inherited.descent.emits = anchor.emits.load(Ordering::Relaxed);
            anchor.emits.store(inherited.descent.emits.wrapping_add(1), Ordering::Relaxed);
        }
        if inherited.time == Stamp::NONE {
            inherited.time = self.outbox.dispatch.lineage.time;
        }
        Lineage { roots: Roots::union(&mut self.anchor_roots), ..inherited }
    }

    #[inline(always)]
    pub(crate) fn has_returns(&self) -> bool {
        !self.returns.queue.is_empty()
    }

    /// Whether any anchor of this task has yet to be settled.
    pub(crate) fn holds_anchors(&self) -> bool {
        let is_any_out = Arc::strong_count(&self.returns) > 1;
        // Pairs with the drop of an anchor, which has queued its failure by then.
        fence(Ordering::Acquire);
        is_any_out || self.has_returns()
    }

    /// Reports the anchors that were dropped.
    #[inline(never)]
    pub(crate) fn collect_returns(&mut self) {
        while let Some((lineage, terms, failure)) = self.returns.queue.pop() {
            self.report_release(&lineage, terms, failure);
        }
    }
}

#[inline]
fn nanos(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}
