mod epochs;

use std::time::Duration;

use anyhow::{Context as _, Result};

use super::pace::Pace;
use super::{Instance, Saver, Stall, Step, Task, Turn, guard};
use crate::clock::Ticker;
use crate::component::{AnyBolt, AnySpout, Context, Emitter, Ending, Rows};
use crate::link::{Inbox, Situation};
use crate::state::{Share, States};
use crate::topology::Planned;
use crate::tuple::{Timestamp, Tuple};

pub(in crate::runtime) struct BoltTask {
    out: Emitter,
    inbox: Inbox,
    bolt: Instance<dyn AnyBolt>,
    context: Context,
    pace: Pace,
    tick: Option<Duration>,
    ticker: Option<Ticker>,
    /// The weight of the batch whose payloads the emitter knows of.
    offered: Option<u64>,
    /// Whether only a tuple, a signal, an anchor, a waker or a timer can give it work.
    is_at_rest: bool,
    wound_down: bool,
    finished: bool,
    follows_watermarks: bool,
    blocks_seldom: bool,
    /// The last watermark that the bolt was told, unless no input has event time.
    watermark: Option<Timestamp>,
    /// `None` if the run has no epochs.
    saver: Option<Box<Saver>>,
    commits_in_order: bool,
    /// Whether it waits at a barrier for the rest of its loop.
    waits_for_loop: bool,
}

impl BoltTask {
    pub(in crate::runtime) fn new(
        bolt: Instance<dyn AnyBolt>,
        inbox: Inbox,
        mut out: Emitter,
        planned: &Planned,
        saver: Option<Box<Saver>>,
    ) -> Self {
        let Planned { settings, declaration, .. } = planned;
        out.holds_time = !(declaration.follows_watermarks || declaration.ends_event_time);
        let (context, pace) = (out.context().clone(), Pace::new(settings.latencies));
        Self {
            watermark: Some(inbox.watermark()).filter(|&time| time != Timestamp::MAX),
            out,
            inbox,
            bolt,
            context,
            pace,
            tick: settings.tick,
            ticker: None,
            offered: None,
            is_at_rest: false,
            wound_down: false,
            finished: false,
            follows_watermarks: declaration.follows_watermarks,
            blocks_seldom: declaration.blocks_seldom,
            saver,
            commits_in_order: declaration.commits_in_order,
            waits_for_loop: false,
        }
    }

    /// The next time at which the bolt is owed a call.
    #[inline]
    fn deadline(&self) -> Timestamp {
        let tick = self.ticker.as_ref().map_or(Timestamp::MAX, Ticker::next);
        tick.min(self.out.wake_at.unwrap_or(Timestamp::MAX))
    }

    /// Calls a hook other than `execute`. Its error fails the run, and its panic restarts the task.
    fn call(
        &mut self,
        hook: &str,
        call: impl FnOnce(&mut dyn AnyBolt, &mut Emitter) -> Result<()>,
    ) -> Result<()> {
        let had_ended = self.saver.as_ref().is_some_and(|saver| saver.had_ended);
        let Some(bolt) = self.bolt.live.as_mut().filter(|_| !had_ended) else { return Ok(()) };
        if let Some(told) = self.watermark {
            let has_ended = self.finished || told == Timestamp::MAX;
            let time = if has_ended { self.inbox.newest } else { told };
            // Before event time has begun nothing is late, and the clock is the only guide.
            self.out.set_time(if time == Timestamp::MIN { self.context.now() } else { time });
        }
        let result = guard(|| call(&mut **bolt, &mut self.out));
        self.context.pulse.beats.add(1);
        self.out.recover();
        self.out.put_down();
        let fault = self.out.outbox.take_fault();
        let failure =
            self.out.failure.take().map_or(Ok(()), |cause| Err(anyhow::Error::msg(cause)));
        match result {
            Ok(returned) => {
                returned.and(fault).and(failure).with_context(|| format!("in `{hook}`"))
            }
            Err(panic) if self.finished && self.saver.is_none() => {
                Err(panic.context(format!("in `{hook}`")))
            }
            Err(panic) => self.bolt.crashed(panic, &self.context),
        }
    }

    #[inline]
    fn run_timers(&mut self) -> Result<bool> {
        let mut woken = self.context.pulse.take_wake();
        let mut ticked = false;
        if self.deadline() != Timestamp::MAX {
            let now = self.context.now();
            woken |= self.out.wake_at.take_if(|due| *due <= now).is_some();
            if let Some(tick) = self.ticker.as_mut().and_then(|ticker| ticker.poll(now)) {
                self.call("tick", |bolt, out| bolt.tick(tick, out))?;
                ticked = true;
            }
        }
        if woken {
            self.out.is_paused = false;
            self.call("wake", |bolt, out| bolt.wake(out))?;
        }
        Ok(woken || ticked)
    }

    /// Acts on the signals that have come, and says whether any had.
    #[inline]
    fn keep_time(&mut self) -> Result<bool> {
        let Some(time) = self.inbox.take_watermark() else { return Ok(false) };
        if self.watermark.is_some_and(|told| told < time) {
            self.watermark = Some(time);
            self.context.meters.watermark.set(time);
            self.tell_watermark()?;
        }
        Ok(true)
    }

    fn tell_watermark(&mut self) -> Result<()> {
        let Some(time) = self.watermark.filter(|&time| time != Timestamp::MIN) else {
            return Ok(());
        };
        if self.follows_watermarks {
            self.call("watermark", |bolt, out| bolt.watermark(time, out))?;
        }
        // The end is passed on after `finish`, which may still emit.
        if time != Timestamp::MAX {
            self.out.marks.advance(time);
        }
        Ok(())
    }

    /// Executes tuples until the slice is over, the input is dry or the task is interrupted.
    #[inline]
    fn execute_slice(&mut self, turn: Turn) -> Result<()> {
        self.pace.begin_slice(turn);
        while self.execute_burst()? && self.pace.has_time() && self.inbox.poll() {}
        if self.offered.take().is_some() {
            self.out.outbox.staging.offer(&[]);
        }
        Ok(())
    }

    /// Returns whether to go on.
    #[inline]
    fn execute_burst(&mut self) -> Result<bool> {
        let Self { out, context, pace, .. } = self;
        let Some(bolt) = &mut self.bolt.live else { return Ok(false) };
        let segment = self.inbox.segment();
        let (layout, input) = segment.rows.expect("a bolt's rings carry tuples");
        let (heap, weight, pulse) = (segment.heap, segment.weight, &*context.pulse);
        out.outbox.carry(layout.carried);
        if !heap.shared_values().is_empty() && self.offered.replace(weight) != Some(weight) {
            out.outbox.staging.offer(heap.shared_values());
        }

        let burst = pace.begin_burst(context);
        (out.sample, out.input) = (burst.sample(), input);
        let words = &segment.words[..segment.words.len().min(burst.calls * layout.stride)];
        let result = guard(|| bolt.execute_rows(Rows { words, heap, weight, pulse }, layout, out));
        let mut rows = pulse.calls.get() as usize;
        let smooth = matches!(result, Ok(Ok(false)));
        let mut panic = None;
        if !smooth {
            let tuple = Tuple::new(&words[rows * layout.stride..][..layout.stride], layout, heap);
            panic = settle_troubled(tuple, result, out);
            out.settle(weight);
            rows += 1;
        }
        out.put_down();
        let sample = pace.end_burst(burst, rows, context);
        if let Some((elapsed, calls)) = sample.filter(|_| out.sample.take().is_some()) {
            context.meters.process.record(elapsed, calls);
        }
        context.meters.inputs[input].add(rows as u64);
        let words = rows * layout.stride;
        self.inbox.consume(words, rows);
        panic.map_or(Ok(smooth), |panic| self.bolt.crashed(panic, &self.context).map(|()| false))
    }

    #[inline(never)]
    fn work(&mut self, turn: Turn) -> Result<Step> {
        self.out.outbox.dispatch.eager = turn.may_block;
        let returned = !self.out.outbox.is_closed() && self.out.has_returns();
        if returned {
            self.out.collect_returns();
        }
        let sent = (returned || !self.out.outbox.is_empty()) && self.out.flush();
        let flushed = sent || returned;
        if flushed {
            self.out.outbox.publish_counts();
        }
        if self.out.outbox.check_backed_up() {
            return Ok(Step::unless_moved(flushed, Situation::RingFull, Timestamp::MAX));
        }
        if self.finished {
            return self.wind_up(flushed);
        }
        if self.bolt.live.is_none() {
            if self.context.now() < self.bolt.restart_at {
                return Ok(Step::unless_moved(flushed, Situation::NoInput, self.bolt.restart_at));
            }
            self.open().context("on its restart")?;
            self.tell_watermark()?;
        }
        if self.context.pulse.resume() {
            self.pace.distrust();
        }
        self.out.outbox.follow_taps();

        let called = self.run_timers()?;
        // A call that may block comes after the flush of what the last one emitted.
        let must_flush = called && turn.may_block && self.out.outbox.check_backed_up();
        if !(must_flush || self.out.is_paused) && self.inbox.poll() {
            self.execute_slice(turn)?;
            self.keep_time()?;
        } else if self.keep_time()? {
            // What that emitted goes out below, before `finish` is called at the next step.
        } else if self.inbox.has_ended() && !self.wound_down {
            self.wound_down = true;
            self.call("wind_down", |bolt, out| bolt.wind_down(out))?;
        } else if self.inbox.has_ended()
            && self.bolt.live.as_ref().is_some_and(|bolt| !bolt.is_busy())
        {
            let ending =
                if self.inbox.was_stopped() { Ending::Stopped } else { Ending::EndOfInput };
            self.finished = true;
            let is_durable = self.saver.as_ref().is_some_and(|saver| saver.board.is_durable);
            if ending == Ending::EndOfInput || !is_durable {
                self.call("finish", |bolt, out| bolt.finish(ending, out))?;
            }
        } else if !called {
            return Ok(Step::unless_moved(flushed, Situation::NoInput, self.deadline()));
        }
        self.send().map(|()| Step::Moved)
    }

    #[inline(always)]
    fn send(&mut self) -> Result<()> {
        self.out.flush();
        self.inbox.offer_room();
        self.out.outbox.publish_counts();
        self.out.outbox.check_overflow()
    }

    /// Ends the bolt, and then the task's rings, once nothing waits to be conflated.
    fn wind_up(&mut self, moved: bool) -> Result<Step> {
        let outbox = &mut self.out.outbox;
        if !outbox.is_empty() {
            return Ok(Step::unless_moved(moved, Situation::RingFull, Timestamp::MAX));
        }
        if self.saver.is_some() {
            return self.wind_up_in_epochs().map(|step| step.or_moved(moved));
        }
        if outbox.is_closed() {
            return Ok(Step::Done);
        }
        self.bolt.end(|bolt| bolt.cleanup()).context("in `cleanup`")?;
        self.out.collect_returns();
        self.out.flush();
        self.out.outbox.close(self.inbox.was_stopped(), self.inbox.newest);
        self.out.flush();
        self.out.outbox.publish_counts();
        Ok(Step::Moved)
    }
}

/// Deals with a tuple whose call did not simply return. Returns the panic, if there was one.
#[cold]
fn settle_troubled(
    tuple: Tuple<'_>,
    result: Result<Result<bool>>,
    out: &mut Emitter,
) -> Option<anyhow::Error> {
    let (fault, failure) = (out.outbox.take_fault(), out.failure.take());
    out.recover();
    match (result, failure) {
        (Err(panic), _) => {
            out.reject(tuple, &panic.to_string());
            return Some(panic);
        }
        (Ok(_), Some(cause)) => out.reject(tuple, &cause),
        (Ok(returned), None) => {
            if let Err(error) = fault.and(returned) {
                out.set_aside(format_args!("{error:#}"), tuple.to_map());
            }
        }
    }
    None
}

impl Task for BoltTask {
    fn context(&self) -> &Context {
        &self.context
    }

    fn open(&mut self) -> Result<()> {
        (self.out.is_paused, self.wound_down) = (false, false);
        self.out.set_working(false);
        self.bolt.start(|bolt| {
            bolt.prepare(&self.context)?;
            let Some(saver) = &mut self.saver else { return bolt.init_state(0) };
            saver.restore(bolt, |bolt, states| bolt.state(states), |bolt, old| bolt.adopt(old))?;
            bolt.init_state(saver.epoch - 1)
        })?;
        if self.ticker.is_none() {
            self.ticker = self.tick.map(|period| Ticker::new(period, self.context.now()));
        }
        Ok(())
    }

    #[inline(always)]
    fn step(&mut self, turn: Turn) -> Result<Step> {
        // The commonest step by far finds nothing to do, and how soon it does is part of latency.
        if self.is_at_rest
            && !self.inbox.has_news()
            && !self.out.has_returns()
            && !self.context.pulse.is_woken()
        {
            let deadline = self.deadline();
            if deadline == Timestamp::MAX || self.context.now() < deadline {
                return Ok(Step::Stalled(Stall::new(Situation::NoInput, deadline)));
            }
        }
        let turn = Turn { may_block: turn.may_block && !self.blocks_seldom, ..turn };
        if self.saver.is_some() {
            return self.work_in_epochs(turn);
        }
        let step = self.work(turn);
        self.is_at_rest = self.bolt.live.is_some()
            && self.inbox.open_inputs() > 0
            && self.out.outbox.is_empty()
            && !self.context.meters.held_back.is_running();
        step
    }

    fn reload(&mut self) -> Result<()> {
        let Some(bolt) = &mut self.bolt.live else { return Ok(()) };
        let mut states = States::default();
        bolt.state(&mut states);
        if states.is_empty() {
            return Ok(());
        }
        let everything =
            Share { task: 0, tasks: 1, key: None, places: Vec::new(), is_consistent: false };
        let encoded = states.save_whole(&everything)?;
        self.bolt.end(|bolt| bolt.cleanup())?;
        self.bolt.start(|bolt| {
            bolt.prepare(&self.context)?;
            let mut states = States::default();
            bolt.state(&mut states);
            states.load(&encoded, 0)?;
            bolt.init_state(0)
        })
    }

    fn roll_back(mut self: Box<Self>) -> Option<Box<dyn AnySpout>> {
        // A panic here changes nothing, as the instance is dropped either way.
        let _ = guard(|| self.bolt.live.iter_mut().for_each(|bolt| bolt.rollback()));
        self.halt();
        None
    }

    fn halt(&mut self) {
        self.out.outbox.dispatch.lanes.set_held_back(false);
        if let Err(panic) = self.bolt.end(|bolt| bolt.cleanup()) {
            tracing::error!("{} {panic} in `cleanup`", self.context);
        }
    }
}
