//! Answers for one run, in its own process.

use std::collections::BTreeMap;
use std::sync::Once;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;

use super::{
    Begun, Killed, Listing, Order, Reason, Rebalance, Refusal, Reply, Request, Service, reply,
};
use crate::drpc::{CallError, Switchboard};
use crate::format::secrets::mask;
use crate::format::{Encoder, Output, plain_text};
use crate::monitor::{Mishap, Monitor, Picture, Status, Summary};
use crate::runtime::{Reseating, usable_cores};
use crate::{Handle, OwnedTuple};

const GLANCE: Duration = Duration::from_millis(10);
const MOST_TAPPED_BYTES: usize = 16 << 10;

pub(crate) struct Agent {
    monitor: Monitor,
    /// Held for the whole of a rebalance, and while the spouts are started or stopped.
    steering: Mutex<()>,
    /// Whether the run was active before the rebalance that now waits.
    paused: Mutex<Option<bool>>,
    begun: Once,
    /// What the topology itself asks for, when a supervisor begins it.
    starts_active: bool,
    first_epoch: u64,
    usable: Vec<usize>,
}

impl Agent {
    pub(crate) fn start(handle: Handle) -> Result<Self> {
        let (steering, paused) = Default::default();
        let board = handle.any_context().directory.board.as_ref();
        let first_epoch = board.map_or(0, |board| board.committed.load(Ordering::Acquire));
        Ok(Self {
            monitor: Monitor::start(handle)?,
            steering,
            paused,
            begun: Once::new(),
            starts_active: true,
            first_epoch,
            usable: usable_cores(),
        })
    }

    pub(super) fn starting_active(self, starts_active: bool) -> Self {
        Self { starts_active, ..self }
    }

    pub(super) fn has_begun(&self) -> bool {
        self.begun.is_completed()
    }

    pub(super) fn mishaps(&self) -> Vec<Mishap> {
        self.monitor.mishaps()
    }

    pub(crate) fn handle(&self) -> &Handle {
        &self.monitor.handle
    }

    pub(crate) fn picture(&self, window: Option<u64>) -> Picture {
        let picture = self.monitor.picture(window);
        Picture { summary: self.with_status(picture.summary), ..picture }
    }

    fn with_status(&self, summary: Summary) -> Summary {
        match summary.status == Status::Inactive && self.paused.lock().is_some() {
            true => Summary { status: Status::Rebalancing, ..summary },
            false => summary,
        }
    }

    /// Waits for at most `time`, and says whether `is_over` ended the wait.
    fn wait(&self, time: Duration, is_over: fn(&Handle) -> bool) -> bool {
        let began = Instant::now();
        while !is_over(self.handle()) {
            let Some(left) = time.checked_sub(began.elapsed()) else { return false };
            std::thread::sleep(left.min(GLANCE));
        }
        true
    }

    fn obey(&self, order: Order) -> Reply {
        order.check()?;
        let handle = self.handle();
        match order {
            Order::Look { window } => reply(self.picture(window)),
            Order::Series { component, after } => reply(self.monitor.series(&component, after)),
            Order::Mishaps => reply(self.mishaps()),
            Order::Log { .. } => Err(Reason::Invalid
                .because("no supervisor runs it, so its log is its own standard error")),
            Order::Tap { component, stream, most, lasting } => {
                self.must_be_running()?;
                let tap = handle
                    .tap((component, stream), most)
                    .map_err(|e| Reason::Unknown.because(e))?;
                self.wait(lasting, Handle::is_finished);
                reply(Vec::from_iter(tap.close().iter().map(json_line)))
            }
            Order::Activate(is_on) => {
                let _steering = self.steer()?;
                self.set_active(is_on);
                reply(())
            }
            Order::Rebalance(change) => reply(self.rebalance(change)?),
            Order::Kill { wait } => {
                handle.drain();
                let time = Order::time_to_drain(wait, handle.message_timeout());
                let was_forced = !self.wait(time, Handle::is_finished);
                if was_forced {
                    handle.kill();
                }
                reply(Killed { was_forced, has_state: self.monitor.summary().has_state })
            }
            Order::Begin { cores, executors, is_active } => {
                self.move_or_warn(Some(cores), BTreeMap::new());
                executors.into_iter().for_each(|one| self.move_or_warn(None, [one].into()));
                self.begun.call_once(|| self.set_active(is_active.unwrap_or(self.starts_active)));
                let functions = Switchboard::of(handle.any_context()).functions();
                reply(Begun { functions, epoch: self.first_epoch })
            }
            Order::Move { cores } => {
                self.move_or_warn(Some(cores), BTreeMap::new());
                reply(())
            }
        }
    }

    fn set_active(&self, is_on: bool) {
        if is_on { self.handle().activate() } else { self.handle().deactivate() }
    }

    fn must_be_running(&self) -> Result<(), Refusal> {
        match self.handle().is_ending() || self.handle().is_finished() {
            true => Err(Reason::Unavailable.because("the topology is ending, or has ended")),
            false => Ok(()),
        }
    }

    fn steer(&self) -> Result<impl Drop, Refusal> {
        self.must_be_running()?;
        let steering = self.steering.try_lock_for(10 * GLANCE);
        steering.ok_or_else(|| Reason::Unavailable.because("the topology is being rebalanced"))
    }

    fn rebalance(&self, Rebalance { executors, cores, wait }: Rebalance) -> Result<(), Refusal> {
        if cores.is_some() {
            return Err(Reason::Invalid.because("only a supervisor gives out cores"));
        }
        let (handle, _steering) = (self.handle(), self.steer()?);
        let reseat = |is_trial| {
            let change = Reseating { executors: executors.clone(), cores: None, is_trial };
            handle.reseat(change).map_err(|error| Reason::Invalid.because(error))
        };
        if !wait.is_zero() {
            reseat(true)?;
            *self.paused.lock() = Some(handle.is_active());
            handle.deactivate();
            self.wait(wait, Handle::is_ending);
        }
        let outcome = reseat(false);
        let mut paused = self.paused.lock();
        if paused.take() == Some(true) {
            handle.activate();
        }
        outcome
    }

    /// The topology may have been edited since it was rebalanced, which must not keep it down.
    fn move_or_warn(&self, cores: Option<Vec<usize>>, executors: BTreeMap<String, usize>) {
        let cores = cores.filter(|cores| !cores.is_empty());
        if let Err(error) = self.handle().reseat(Reseating { executors, cores, is_trial: false })
            && !self.handle().is_finished()
        {
            tracing::warn!("its executors stay as they are: {error:#}");
        }
    }

    fn call(&self, function: &str, args: String, timeout: Duration) -> Reply {
        let result = self.handle().call(function, args, timeout).map_err(|error| {
            let reason = match error {
                CallError::Unknown(_) => Reason::Unknown,
                CallError::Failed(_) => Reason::Invalid,
                CallError::TimedOut => Reason::TimedOut,
                CallError::Busy | CallError::Stopped => Reason::Unavailable,
            };
            reason.because(mask(&error.to_string()))
        })?;
        reply(plain_text(result.as_ref()))
    }
}

/// A tuple that is too long is shown as the beginning of its JSON, under the key `clipped`.
fn json_line(tuple: &OwnedTuple) -> String {
    let mut line = Vec::new();
    Encoder::new(Output::Jsonl).encode(tuple.as_tuple(), &mut line);
    let text = String::from_utf8_lossy(line.trim_ascii_end());
    if text.len() <= MOST_TAPPED_BYTES {
        return text.into_owned();
    }
    let beginning = &text[..text.floor_char_boundary(MOST_TAPPED_BYTES)];
    serde_json::json!({ "clipped": beginning }).to_string()
}

impl Service for Agent {
    fn answer(&self, request: Request) -> Reply {
        match request {
            Request::List => {
                let summary = self.with_status(self.monitor.summary());
                let (uptime, cores) = (summary.uptime, self.usable.clone());
                reply(Listing { is_supervisor: false, uptime, cores, topologies: vec![summary] })
            }
            Request::Submit(_) => Err(Reason::Invalid.because("this is no supervisor")),
            Request::Call { function, args, timeout } => self.call(&function, args, timeout),
            Request::To(wanted, order) => {
                let Summary { id, name, .. } = self.monitor.summary();
                if wanted != id && wanted != name {
                    return Err(Refusal::no_topology(&wanted, [name.as_str()].into_iter()));
                }
                self.obey(order)
            }
        }
    }
}
