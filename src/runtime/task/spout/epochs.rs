//! A spout task's part in epochs: it cuts them when asked, and acks ids when they are committed.

use anyhow::{Context as _, Result};

use super::{SpoutTask, Supply};
use crate::component::{Outcome, Timeline};
use crate::state::States;

impl SpoutTask {
    /// Says whether anything was done.
    #[inline(never)]
    pub(super) fn follow_epochs(&mut self) -> Result<bool> {
        let told = self.tell_commit()?;
        Ok(self.is_cutting() && self.cut(None)? || told)
    }

    /// While it is, the spout is not asked for tuples.
    #[inline]
    pub(super) fn is_cutting(&self) -> bool {
        self.saver.as_ref().is_some_and(|saver| saver.is_due() && !self.out.outbox.is_closed())
    }

    /// Keeps the ids that have been emitted until their epoch is committed.
    pub(super) fn withhold_acks(&mut self, epoch: u64) {
        let ids = self.out.trees.outcomes.drain(..);
        self.withheld.extend(ids.map(|(Outcome::Ack(id) | Outcome::Fail(id))| (epoch, id)));
    }

    fn tell_commit(&mut self) -> Result<bool> {
        let Some(epoch) = self.saver.as_mut().and_then(|saver| saver.take_commit()) else {
            return Ok(false);
        };
        let count = self.withheld.partition_point(|withheld| withheld.0 <= epoch);
        let ids = Vec::from_iter(self.withheld.drain(..count).map(|(_, id)| id));
        let committed = self.call(|spout, _, _| {
            ids.into_iter().for_each(|id| spout.ack(id));
            spout.commit(epoch)
        })?;
        if let Some(Err(error)) = committed {
            self.context.roll_back(format_args!("could not commit: {error:#}"));
        }
        self.stop_waiting();
        Ok(true)
    }

    /// Takes a step towards the end of the open epoch, and says whether it could. `end` is as in
    /// [`Saver::save`](crate::runtime::task::Saver::save).
    pub(super) fn cut(&mut self, end: Option<bool>) -> Result<bool> {
        let Some(saver) = self
            .saver
            .as_mut()
            .filter(|saver| self.out.outbox.is_empty() && !saver.board.has_failed())
        else {
            return Ok(false);
        };
        let epoch = saver.epoch;
        if !saver.had_ended && saver.cut_at.replace(self.context.now()).is_none() {
            let called = self.call(|spout, out, _| spout.barrier(epoch, out))?;
            called.transpose().and(self.out.outbox.take_fault()).context("in `barrier`")?;
            self.keep_time(false);
        } else {
            let mut states = States::default();
            self.spout.live.iter_mut().for_each(|spout| spout.state(&mut states));
            let timeline = self.out.timeline.as_ref().map(Timeline::save).transpose()?;
            saver.save(states, timeline.unwrap_or_default(), end)?;
            match end {
                None => self.out.outbox.dispatch.lanes.pass_barrier(epoch),
                Some(_) => self.signal_end(),
            }
            self.stop_waiting();
        }
        self.out.flush();
        self.out.outbox.check_overflow().map(|()| true)
    }

    /// Gives each id that is withheld its outcome, since nothing more will be committed.
    pub(super) fn fail_withheld(&mut self) -> Result<()> {
        let Some(epoch) = self.saver.as_ref().map(|saver| saver.epoch) else { return Ok(()) };
        self.withhold_acks(epoch);
        self.tell_commit()?;
        let ids = std::mem::take(&mut self.withheld);
        self.call(|spout, _, _| ids.into_iter().for_each(|(_, id)| spout.fail(id))).map(drop)
    }

    fn stop_waiting(&mut self) {
        if self.supply == Supply::Waiting {
            self.supply = Supply::Flowing;
        }
    }
}
