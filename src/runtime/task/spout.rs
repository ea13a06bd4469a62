mod epochs;

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::pace::Pace;
use super::{Instance, Saver, Stall, Step, Task, Timeout, Turn, guard};
use crate::component::{AnySpout, Context, Next, Outcome, SpoutEmitter, Timeline};
use crate::link::{Pulse, Situation};
use crate::runtime::run::Run;
use crate::tuple::Timestamp;

/// When the spout is to be asked for tuples.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Supply {
    Flowing,
    /// Polled. The first tuple that it then gives is sent by itself, at once.
    Dry,
    Asleep {
        until: Timestamp,
    },
    Waiting,
    Exhausted,
}

pub(in crate::runtime) struct SpoutTask {
    out: SpoutEmitter,
    spout: Instance<dyn AnySpout>,
    context: Context,
    run: Arc<Run>,
    pace: Pace,
    timeout: Option<Timeout>,
    supply: Supply,
    /// Whether it reads a ring, as an inlet does. A push then knocks, and it needs no polling.
    is_fed: bool,
    active: bool,
    draining: bool,
    /// Whether the drain cut its input short.
    stopped: bool,
    /// Until when a bolt may still settle an anchor by itself, and so cause a replay.
    patient_until: Timestamp,
    /// `None` if the run has no epochs.
    saver: Option<Box<Saver>>,
    /// The ids that wait for a commit, each after its epoch.
    withheld: VecDeque<(u64, u64)>,
}

impl SpoutTask {
    pub(in crate::runtime) fn new(
        spout: Instance<dyn AnySpout>,
        out: SpoutEmitter,
        run: Arc<Run>,
        timeout: Option<Timeout>,
        samples: bool,
        saver: Option<Box<Saver>>,
    ) -> Self {
        let task = out.context().task();
        let is_fed = run
            .probes
            .iter()
            .any(|probe| probe.context.task() == task && !probe.inputs.lock().is_empty());
        Self {
            context: out.context().clone(),
            out,
            spout,
            run,
            pace: Pace::new(samples),
            timeout,
            supply: Supply::Flowing,
            is_fed,
            active: false,
            draining: false,
            stopped: false,
            patient_until: Timestamp::MIN,
            saver,
            withheld: VecDeque::new(),
        }
    }

    /// Makes a call to the spout. After a panic there is no result, and the task restarts.
    #[inline]
    fn call<T>(
        &mut self,
        call: impl FnOnce(&mut dyn AnySpout, &mut SpoutEmitter, &Pulse) -> T,
    ) -> Result<Option<T>> {
        let Some(spout) = &mut self.spout.live else { return Ok(None) };
        match guard(|| call(&mut **spout, &mut self.out, &self.context.pulse)) {
            Ok(returned) => Ok(Some(returned)),
            Err(panic) => {
                self.out.recover(&panic.to_string());
                self.active = false;
                self.spout.crashed(panic, &self.context).map(|()| None)
            }
        }
    }

    #[inline]
    fn take_reports(&mut self) -> bool {
        let took = self.out.take_reports();
        let patience = &mut self.out.trees.patience;
        if !patience.is_zero() {
            self.patient_until =
                self.patient_until.max(self.context.now() + std::mem::take(patience));
        }
        took
    }

    /// Calls `ack` and `fail`, and says whether it did.
    #[inline]
    fn deliver_outcomes(&mut self) -> Result<bool> {
        if self.out.trees.outcomes.is_empty() {
            return Ok(false);
        }
        if let Some(saver) = &self.saver {
            self.withhold_acks(saver.epoch);
            return Ok(true);
        }
        if let Some(timeline) = &mut self.out.timeline {
            timeline.await_replays(&mut self.out.trees);
        }
        let mut failed = false;
        self.call(|spout, out, _| {
            while let Some(outcome) = out.trees.outcomes.pop_front() {
                match outcome {
                    Outcome::Ack(id) => spout.ack(id),
                    Outcome::Fail(id) => {
                        failed = true;
                        spout.fail(id);
                    }
                }
            }
        })?;
        if self.supply == Supply::Waiting || failed && self.supply == Supply::Exhausted {
            self.supply = Supply::Flowing;
        }
        Ok(true)
    }

    /// Acts on activate, deactivate and drain, and says whether there was one.
    #[inline]
    fn follow_orders(&mut self) -> Result<bool> {
        let starts_draining = !self.draining && self.run.is_draining();
        if starts_draining {
            self.draining = true;
            self.stopped = self.supply != Supply::Exhausted && !self.out.outbox.is_closed();
            if self.stopped {
                self.supply = Supply::Flowing;
                self.run.cut_short();
            }
        }
        let active = !self.draining && !self.out.outbox.is_closed() && self.run.is_active();
        if active == self.active {
            return Ok(starts_draining);
        }
        self.active = active;
        self.call(|spout, _, _| if active { spout.activate() } else { spout.deactivate() })?;
        Ok(true)
    }

    /// Times roots out, and emits the replays that are due. Says whether anything was done.
    #[inline]
    fn tend_trees(&mut self) -> Result<bool> {
        let mut tended = !self.out.trees.given_up.is_empty();
        if self.out.trees.pending() > 0 {
            let now = self.context.now();
            tended |=
                self.timeout.as_mut().is_some_and(|timeout| timeout.poll(now, &mut self.out.trees));
            while !self.context.pulse.is_interrupted() && self.out.replay(now) {
                tended = true;
            }
        }
        if tended {
            self.out.bury_given_up();
            self.out.outbox.take_fault()?;
        }
        Ok(tended)
    }

    #[inline]
    fn is_due(&mut self) -> bool {
        let woken = self.context.pulse.take_wake();
        match self.supply {
            Supply::Asleep { until } if woken || until <= self.context.now() => {
                self.supply = Supply::Flowing
            }
            Supply::Waiting if woken => self.supply = Supply::Flowing,
            _ => {}
        }
        matches!(self.supply, Supply::Flowing | Supply::Dry) && self.is_listening()
    }

    /// Whether the spout would be asked for tuples if it had any.
    #[inline]
    fn is_listening(&self) -> bool {
        (self.draining || self.active && !self.is_paused()) && !self.out.trees.is_full()
    }

    /// Whether it waits for another spout task that is behind in event time.
    #[inline]
    fn is_paused(&self) -> bool {
        self.out.timeline.as_ref().is_some_and(|timeline| timeline.is_paused)
    }

    /// Moves event time on, and says whether that gave the task something to do.
    #[inline(never)]
    fn keep_time(&mut self, backed_up: bool) -> bool {
        let was_paused = self.is_paused();
        let is_listening =
            !backed_up && (self.active || self.draining) && !self.out.trees.is_full();
        let passed = self.out.keep_time(is_listening);
        passed || was_paused && !self.is_paused()
    }

    /// Asks for tuples until the slice is over or the spout has no more. Says whether it moved.
    #[inline]
    fn pump_slice(&mut self, turn: Turn) -> Result<bool> {
        let was_dry = self.supply == Supply::Dry;
        let mut emitted = self.out.outbox.emitted() + self.context.meters.set_aside.get();
        let mut moved = false;
        self.pace.begin_slice(turn);
        loop {
            let burst = self.pace.begin_burst(&self.context);
            self.out.trees.sample_next |= burst.sample().is_some();
            let most = if was_dry { 1 } else { burst.calls as u64 };
            let Some(next) = self.pump(most)? else { return Ok(true) };
            let before = std::mem::replace(
                &mut emitted,
                self.out.outbox.emitted() + self.context.meters.set_aside.get(),
            );
            // A poll that found nothing is not a call's cost.
            if emitted != before || next == Next::Ready {
                self.pace.end_burst(burst, self.context.pulse.calls.get() as usize, &self.context);
                moved = true;
            }
            self.supply = match next {
                Next::Ready => Supply::Flowing,
                Next::Idle => Supply::Dry,
                Next::Sleep(duration) => Supply::Asleep { until: self.context.now() + duration },
                Next::Wait => Supply::Waiting,
                Next::Done => Supply::Exhausted,
            };
            if next != Next::Ready
                || was_dry
                || !self.pace.has_time()
                || self.context.pulse.is_interrupted()
            {
                return Ok(moved || next == Next::Done);
            }
        }
    }

    #[inline]
    fn pump(&mut self, most: u64) -> Result<Option<Next>> {
        let draining = self.draining;
        let next = self.call(|spout, out, pulse| {
            if draining {
                pulse.calls.set(1);
                spout.drain(out)
            } else {
                spout.pump(most, pulse, out)
            }
        })?;
        self.out.outbox.take_fault()?;
        next.transpose()
    }

    /// Signals the end once nothing could still be replayed, and ends when each root has its outcome.
    #[inline(never)]
    fn wind_up(&mut self) -> Result<Option<Step>> {
        let Self { out, context, .. } = self;
        let trees = &mut out.trees;
        if !(out.outbox.is_empty() && trees.outcomes.is_empty() && trees.given_up.is_empty()) {
            return Ok(None);
        }
        if !out.outbox.is_closed() {
            if trees.pending() > 0
                || trees.patient_anchors > 0 && context.now() < self.patient_until
            {
                return Ok(None);
            }
            if self.saver.is_some() {
                if !self.cut(Some(!self.stopped))? {
                    return Ok(None);
                }
            } else {
                self.signal_end();
                self.out.flush();
            }
            self.publish_counts();
            return Ok(Some(Step::Moved));
        }
        if self.saver.as_ref().is_some_and(|saver| !saver.is_level()) {
            return Ok(None);
        }
        if trees.pending() + trees.held() == 0 {
            let active = self.active;
            self.spout.end(|spout| close(spout, active)).context("in `close`")?;
            return Ok(Some(Step::Done));
        }
        if out.reports.has_ended() {
            trees.fail_all("every bolt has finished without acking it");
            return Ok(Some(Step::Moved));
        }
        Ok(None)
    }

    fn signal_end(&mut self) {
        let SpoutEmitter { trees, timeline, outbox, .. } = &mut self.out;
        trees.closed = true;
        timeline.iter_mut().for_each(Timeline::retire);
        outbox.close(self.stopped, timeline.as_ref().map_or(Timestamp::MIN, Timeline::newest));
    }

    fn stall(&self, situation: Situation) -> Step {
        let trees = &self.out.trees;
        let mut until = self
            .timeout
            .as_ref()
            .filter(|_| trees.pending() > 0)
            .map_or(Timestamp::MAX, Timeout::next_check);
        let is_free = situation == Situation::SpoutIdle;
        if is_free {
            until = until.min(trees.next_replay().unwrap_or(Timestamp::MAX));
            until = until.min(match self.supply {
                Supply::Asleep { until } => until,
                Supply::Exhausted
                    if trees.pending() == 0 && !trees.closed && self.out.outbox.is_empty() =>
                {
                    self.patient_until
                }
                _ => Timestamp::MAX,
            });
        }
        let timeline = self.out.timeline.as_ref().filter(|_| !trees.closed);
        until = until.min(timeline.map_or(Timestamp::MAX, |timeline| timeline.deadline));
        // A peer does not knock when it catches up.
        let polled = is_free
            && (self.supply == Supply::Dry && !self.is_fed && self.is_listening()
                || self.active && self.is_paused() && self.supply != Supply::Exhausted);
        Step::Stalled(if polled { Stall::polled(until) } else { Stall::new(situation, until) })
    }

    #[inline]
    fn publish_counts(&self) {
        self.out.outbox.publish_counts();
        self.context.meters.pending.set((self.out.trees.pending() + self.out.trees.held()) as u64);
    }
}

fn close(spout: &mut dyn AnySpout, active: bool) {
    if active {
        spout.deactivate();
    }
    spout.close();
}

impl Task for SpoutTask {
    fn context(&self) -> &Context {
        &self.context
    }

    fn open(&mut self) -> Result<()> {
        self.spout.start(|spout| {
            spout.open(&self.context)?;
            let Some(saver) = &mut self.saver else { return spout.init_state(0) };
            let about = saver.restore(spout, |spout, states| spout.state(states), |_, _| Ok(()))?;
            if let Some(timeline) =
                self.out.timeline.as_mut().filter(|_| !about.timeline.is_empty())
            {
                timeline.restore(&about.timeline)?;
            }
            if about.has_ended {
                self.supply = Supply::Exhausted;
            }
            spout.init_state(saver.epoch - 1)
        })
    }

    #[inline(always)]
    fn step(&mut self, turn: Turn) -> Result<Step> {
        self.out.outbox.dispatch.eager = turn.may_block;
        let mut moved = self.take_reports();
        moved |= !self.out.outbox.is_empty() && self.out.flush();
        if self.spout.live.is_none() {
            if self.context.now() < self.spout.restart_at {
                return Ok(Step::unless_moved(moved, Situation::SpoutIdle, self.spout.restart_at));
            }
            self.open().context("on its restart")?;
            if !self.out.outbox.is_closed() && self.supply != Supply::Exhausted {
                self.supply = Supply::Flowing;
            }
        }
        if self.context.pulse.resume() {
            self.pace.distrust();
        }
        self.out.outbox.follow_taps();
        moved |= self.follow_orders()?;
        moved |= self.deliver_outcomes()?;
        moved |= self.saver.is_some() && self.follow_epochs()?;

        let backed_up = self.out.outbox.check_backed_up() || self.is_cutting();
        if backed_up {
            // No replay may add to what is held, but timeouts must go on.
            self.context.pulse.interrupt();
        }
        let mut emitted = self.tend_trees()?;
        if !backed_up && !self.out.outbox.is_closed() && self.is_due() {
            emitted |= self.pump_slice(turn)?;
        }
        if self.out.timeline.is_some() {
            emitted |= self.keep_time(backed_up);
        }
        if emitted {
            self.out.flush();
            self.out.outbox.check_overflow()?;
        }
        if moved || emitted {
            self.publish_counts();
            return Ok(Step::Moved);
        }
        let ending = self.supply == Supply::Exhausted || self.out.outbox.is_closed();
        match if ending { self.wind_up()? } else { None } {
            Some(step) => Ok(step),
            None => {
                Ok(self.stall(if backed_up { Situation::RingFull } else { Situation::SpoutIdle }))
            }
        }
    }

    fn roll_back(mut self: Box<Self>) -> Option<Box<dyn AnySpout>> {
        let _ = self.call(|spout, _, _| spout.rollback());
        let survivor = self.spout.take_if_irreplaceable();
        self.halt();
        survivor
    }

    fn halt(&mut self) {
        self.out.outbox.dispatch.lanes.set_held_back(false);
        self.take_reports();
        self.out.trees.fail_all("the run was halted");
        let active = self.active;
        let ended = self
            .fail_withheld()
            .and_then(|()| self.deliver_outcomes())
            .and_then(|_| self.spout.end(|spout| close(spout, active)));
        if let Err(panic) = ended {
            tracing::error!("{} {panic} as the run was halted", self.context);
        }
        self.publish_counts();
    }
}
