//! A bolt task's part in epochs: it aligns barriers, settles, saves, and tells of commits.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

use super::BoltTask;
use crate::link::Situation;
use crate::runtime::task::{Saver, Stall, Step, Turn, guard};
use crate::state::States;
use crate::topology::Settings;
use crate::tuple::Timestamp;

/// An anchor that another thread drops knocks a moment before it is gone.
const ANCHOR_POLL: Duration = Duration::from_millis(1);
const WAIT: Step = Step::Stalled(Stall::INDEFINITE);

impl BoltTask {
    fn saver(&mut self) -> &mut Saver {
        self.saver.as_mut().expect("the run has epochs")
    }

    #[inline(never)]
    pub(super) fn work_in_epochs(&mut self, turn: Turn) -> Result<Step> {
        let epoch = self.saver().epoch;
        if std::mem::take(&mut self.waits_for_loop) && !self.inbox.leave_meeting(epoch) {
            return self.pass_barrier();
        }
        if self.tell_commit() {
            return Ok(Step::Moved);
        }
        let executed = self.context.meters.executed();
        let step = self.work(turn)?;
        // In a loop, tuples go on coming after the call of `barrier`.
        if executed != self.context.meters.executed() {
            self.saver().cut_at = None;
        }
        if self.finished || !self.inbox.is_at_barrier(epoch) {
            return Ok(step);
        }
        let own = match self.settle()? {
            Some(step) => step,
            None if self.inbox.meet(epoch) => self.pass_barrier()?,
            None => {
                self.waits_for_loop = true;
                WAIT
            }
        };
        Ok(match (step, own) {
            (Step::Stalled(one), Step::Stalled(other)) => Step::Stalled(one.and(other)),
            _ => Step::Moved,
        })
    }

    fn tell_commit(&mut self) -> bool {
        let Some(epoch) = self.saver().take_commit() else { return false };
        if let Some(bolt) = &mut self.bolt.live
            && let Err(error) = guard(|| bolt.commit(epoch)).flatten()
        {
            self.context.roll_back(format_args!("could not commit: {error:#}"));
        }
        true
    }

    /// Gets ready for a snapshot, and returns `None` once nothing is under way.
    fn settle(&mut self) -> Result<Option<Step>> {
        if !self.out.outbox.is_empty() {
            return Ok(Some(Step::Stalled(Stall::new(Situation::RingFull, Timestamp::MAX))));
        }
        if self.commits_in_order && !self.saver().is_level() || self.saver().board.has_failed() {
            return Ok(Some(WAIT));
        }
        let (now, epoch) = (self.context.now(), self.saver().epoch);
        let Some(cut_at) = self.saver().cut_at else {
            self.keep_time()?;
            self.saver().cut_at = Some(now);
            self.call("barrier", |bolt, out| bolt.barrier(epoch, out))?;
            self.send()?;
            return Ok(Some(Step::Moved));
        };
        if !self.out.holds_anchors() && self.bolt.live.as_ref().is_some_and(|bolt| !bolt.is_busy())
        {
            return Ok(None);
        }
        // A child process has a whole timeout to ack in.
        let patience = self.context.message_timeout().unwrap_or(Settings::MESSAGE_TIMEOUT) * 2;
        ensure!(
            now.since(cut_at) < patience,
            "it has held a tuple for {patience:?} at the end of an epoch; settle anchors in `barrier`"
        );
        Ok(Some(Step::Stalled(Stall::new(Situation::NoInput, now + ANCHOR_POLL))))
    }

    fn save(&mut self, end: Option<bool>) -> Result<u64> {
        let mut states = States::default();
        self.bolt.live.iter_mut().for_each(|bolt| bolt.state(&mut states));
        self.saver.as_mut().expect("the run has epochs").save(states, Vec::new(), end)
    }

    fn pass_barrier(&mut self) -> Result<Step> {
        let epoch = self.save(None)?;
        self.out.outbox.dispatch.lanes.pass_barrier(epoch);
        self.inbox.pass_barrier();
        self.send().map(|()| Step::Moved)
    }

    /// The bolt stays until its last epoch is committed.
    pub(super) fn wind_up_in_epochs(&mut self) -> Result<Step> {
        if !self.out.outbox.is_closed() {
            if let Some(step) = self.settle()? {
                return Ok(step);
            }
            // Without a folder, a stop has called `finish` too.
            let has_finished = !(self.inbox.was_stopped() && self.saver().board.is_durable);
            self.save(Some(has_finished))?;
            self.out.outbox.close(self.inbox.was_stopped(), self.inbox.newest);
            return self.send().map(|()| Step::Moved);
        }
        if !self.saver().is_level() {
            return Ok(WAIT);
        }
        self.bolt.end(|bolt| bolt.cleanup()).context("in `cleanup`")?;
        Ok(Step::Done)
    }
}
