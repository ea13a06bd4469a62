//! The settings, for the topology under `config` and for a component beside its part.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use super::optionally::Optionally;
use super::units::{Bytes, Time, Written};
use super::values::{Cores, Literal, Ordered, Short};
use crate::{Backoff, Configure, Situation, Topology, Wait};

type Limit = Written<Option<Duration>>;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Settings {
    /// Settings of your own, for components to read.
    #[serde(default)]
    set: Ordered<Literal>,
    /// Log every emit.
    debug: Option<bool>,
    /// The period of a bolt's ticks, or `none`.
    tick_every: Option<Limit>,
    /// How to wait, in every situation.
    wait_strategy: Option<Waiting>,
    /// How to wait in one situation.
    wait_strategy_for: Option<Situations>,
    /// The size at which a batch is full.
    batch_bytes: Option<Written<Bytes>>,
    /// How many batches a ring holds, a power of two.
    ring_slots: Option<usize>,
    /// How much one call may emit beyond what its rings take.
    held_bytes: Option<Written<Bytes>>,
    /// How much a task may hold for its feedback edges.
    feedback_bytes: Option<Written<Bytes>>,
    /// Whether a spout's tuple trees are tracked, as they are by default.
    tracking: Option<bool>,
    /// How many roots a spout task may have on their way.
    max_pending: Option<usize>,
    /// How long a task may make no progress before roots fail, or `none`.
    message_timeout: Option<Limit>,
    /// How often a root is replayed.
    replays: Option<Short<Retries>>,
    /// How often a task is restarted within a minute.
    restarts: Option<Short<Retries>>,
    /// The silence after which a source no longer holds event time back, or `none`.
    idle_after: Option<Limit>,
    /// How far past the clock an event time may be and still move time, or `none`.
    max_ahead: Option<Limit>,
    /// How many tuples a spout task may be ahead of another in event time.
    max_lead: Option<u64>,
    /// Whether latencies are sampled, as they are by default.
    latencies: Option<bool>,
}

// What only the topology as a whole has.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Overall {
    /// The cores to place executors on, by the system's numbers.
    cores: Option<Cores>,
    /// Whether threads are pinned to their cores, as they are by default.
    pinning: Option<bool>,
    /// Use only one hardware thread of each physical core.
    avoid_siblings: Option<bool>,
    /// The NUMA node to keep the threads and their memory on.
    numa_node: Option<usize>,
    /// Lock the process's memory, so that none is swapped out.
    lock_memory: Option<bool>,
    /// Ask for transparent huge pages, or with `false` forbid them.
    huge_pages: Option<bool>,
    /// The real-time priority of the pinned threads, from 1 to 99.
    realtime_priority: Option<u8>,
    /// If the system refuses a setting such as `lock_memory`, warn and run without it.
    accept_refusals: Option<bool>,
    /// A duplicate does no harm, so a run with replays is a success.
    #[serde(default)]
    accept_replays: bool,
    /// A broker may feed a window with no `--state`, although a crash then loses what that holds.
    #[serde(default)]
    accept_lost_state: bool,
    /// With `--state`, the time between checkpoints. The default is 1 s.
    epoch_every: Option<Time>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Waiting {
    Spin,
    Yield,
    Progressive,
    Park(Time),
    Block,
}

#[derive(Default, Deserialize, JsonSchema)]
struct Situations {
    spout_idle: Option<Waiting>,
    no_input: Option<Waiting>,
    ring_full: Option<Waiting>,
}

#[derive(Deserialize, JsonSchema)]
struct Retries {
    /// How many times to try again.
    limit: u32,
    /// The first wait. The default is 10 ms.
    first: Option<Time>,
    /// The longest wait. The default is 1 s.
    longest: Option<Time>,
}

impl From<Waiting> for Wait {
    fn from(waiting: Waiting) -> Self {
        match waiting {
            Waiting::Spin => Self::Spin,
            Waiting::Yield => Self::Yield,
            Waiting::Progressive => Self::Progressive,
            Waiting::Park(longest) => Self::Park(longest.0),
            Waiting::Block => Self::Block,
        }
    }
}

fn backoff(Short(retries): Short<Retries>) -> Backoff {
    Backoff::times(retries.limit)
        .with(retries.first, |backoff, first| Backoff { first: first.0, ..backoff })
        .with(retries.longest, |backoff, longest| Backoff { longest: longest.0, ..backoff })
}

impl Settings {
    pub(super) fn apply<C: Configure>(self, to: C) -> C {
        let bytes = |size: Option<Written<Bytes>>| size.map(|size| size.0.0);
        let limit = |limit: Option<Limit>| limit.map(|limit| limit.0);
        let waits = self.wait_strategy_for.unwrap_or_default();
        let wait_for =
            |situation| move |to: C, how| to.wait_strategy_for(situation, Wait::from(how));
        (self.set.0.into_iter())
            .fold(to, |to, (name, value)| to.set(&name, value.0))
            .with(self.debug, C::debug)
            .with(limit(self.tick_every), C::tick_every)
            .with(self.wait_strategy.map(Wait::from), C::wait_strategy)
            .with(waits.spout_idle, wait_for(Situation::SpoutIdle))
            .with(waits.no_input, wait_for(Situation::NoInput))
            .with(waits.ring_full, wait_for(Situation::RingFull))
            .with(bytes(self.batch_bytes), C::batch_bytes)
            .with(self.ring_slots, C::ring_slots)
            .with(bytes(self.held_bytes), C::held_bytes)
            .with(bytes(self.feedback_bytes), C::feedback_bytes)
            .with(self.tracking, C::tracking)
            .with(self.max_pending, C::max_pending)
            .with(limit(self.message_timeout), C::message_timeout)
            .with(self.replays.map(backoff), C::replays)
            .with(self.restarts.map(backoff), C::restarts)
            .with(limit(self.idle_after), C::idle_after)
            .with(limit(self.max_ahead), C::max_ahead)
            .with(self.max_lead, C::max_lead)
            .with(self.latencies, C::latencies)
    }
}

impl Overall {
    pub(super) fn apply(self, topology: &mut Topology) {
        topology
            .with(self.cores, |topology, cores| topology.cores(cores.numbers()))
            .with(self.epoch_every, |topology, period| topology.epoch_every(period.0))
            .with(self.pinning, Topology::pinning)
            .with(self.avoid_siblings, Topology::avoid_siblings)
            .with(self.numa_node, Topology::numa_node)
            .with(self.lock_memory, Topology::lock_memory)
            .with(self.huge_pages, Topology::huge_pages)
            .with(self.realtime_priority, Topology::realtime_priority)
            .with(self.accept_refusals, Topology::accept_refusals)
            .when(self.accept_lost_state, Topology::accept_lost_state)
            .when(self.accept_replays, Topology::accept_replays);
    }
}
