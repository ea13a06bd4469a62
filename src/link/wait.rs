//! What a thread does when none of its tasks can move.

use std::time::Duration;

/// Why a task cannot move. Each has its own wait strategy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Situation {
    /// A spout has nothing to emit, or has reached its bound on pending roots.
    SpoutIdle,
    /// A bolt's rings are empty.
    NoInput,
    /// A ring that the task writes to is full.
    RingFull,
}

/// What a wait strategy is told.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Idle {
    /// Why the task cannot move.
    pub situation: Situation,
    /// How long it is since any task on the thread moved.
    pub elapsed: Duration,
    /// Whether the task is a spout that must be polled, because nothing will wake it.
    pub polled: bool,
}

/// What a wait strategy answers. A thread takes the most eager answer among its tasks.
///
/// A sleeping thread is always woken by a tuple, room in a full ring, a tick, a waker or a stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pause {
    /// Look again at once. A thread that does not have its core to itself yields instead.
    Spin,
    /// Let other threads run, then look again.
    Yield,
    /// Sleep for at most this long.
    Park(Duration),
    /// Sleep until woken. A spout that must be polled is still polled every 25 ms.
    Block,
}

impl Pause {
    pub(crate) const LONGEST_POLL: Duration = Duration::from_millis(25);
}

/// Decides how a thread waits. [`Wait`] has the usual ones, and a closure is one too.
///
/// ```
/// use eyewall::prelude::*;
/// use eyewall::{Idle, Pause};
///
/// let spin_a_second = |idle: Idle| {
///     if idle.elapsed < Duration::from_secs(1) { Pause::Spin } else { Pause::Block }
/// };
/// Topology::new("bursty").wait_strategy(spin_a_second);
/// ```
pub trait WaitStrategy: Send + Sync + 'static {
    /// What to do next. It is asked again for as long as the thread stays idle.
    fn pause(&self, idle: Idle) -> Pause;

    /// Whether `pause` ever says to sleep. If no strategy of a topology does, sending needs no
    /// memory fence. Where this says no, an answer to sleep is taken as one to yield.
    fn may_sleep(&self) -> bool {
        true
    }
}

impl<F: Fn(Idle) -> Pause + Send + Sync + 'static> WaitStrategy for F {
    fn pause(&self, idle: Idle) -> Pause {
        self(idle)
    }
}

/// The built-in wait strategies, from the lowest latency to the lowest CPU use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wait {
    /// Never give up the core.
    Spin,
    /// Stay runnable, but let other threads go first.
    Yield,
    /// Spin for 50 µs, yield until 200 µs, then sleep. An idle spout is polled after an eighth of
    /// the time that it has been idle, and at least every 25 ms.
    #[default]
    Progressive,
    /// Sleep at once, for at most this long.
    Park(Duration),
    /// Sleep at once, until woken.
    Block,
}

impl WaitStrategy for Wait {
    fn may_sleep(&self) -> bool {
        !matches!(self, Self::Spin | Self::Yield)
    }

    fn pause(&self, idle: Idle) -> Pause {
        match *self {
            Self::Spin => Pause::Spin,
            Self::Yield => Pause::Yield,
            Self::Progressive if idle.elapsed < Duration::from_micros(50) => Pause::Spin,
            Self::Progressive if idle.elapsed < Duration::from_micros(200) => Pause::Yield,
            Self::Progressive if idle.polled => {
                Pause::Park((idle.elapsed / 8).min(Pause::LONGEST_POLL))
            }
            Self::Park(longest) => Pause::Park(longest),
            Self::Progressive | Self::Block => Pause::Block,
        }
    }
}
