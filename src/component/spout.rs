use std::time::Duration;

use anyhow::Result;

use super::{Context, Declaration, SpoutEmitter};
use crate::link::Pulse;
use crate::state::States;

/// A source of tuples.
///
/// Each task has its own instance, and its methods are never called at the same time. They run in
/// this order: `open`; `activate`; then `next_tuple`, `ack` and `fail` in any order, with
/// `deactivate` and `activate` in pairs; `close`.
///
/// ```
/// use eyewall::prelude::*;
///
/// struct Countdown(u32);
///
/// impl Spout for Countdown {
///     fn declare(&self, spout: &mut Declaration) {
///         spout.outputs(["left"]);
///     }
///
///     fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
///         if self.0 == 0 {
///             return Ok(Next::Done);
///         }
///         self.0 -= 1;
///         out.reliable().emit((self.0,));
///         Ok(Next::Sleep(Duration::from_secs(1)))
///     }
/// }
/// ```
#[allow(unused_variables)]
pub trait Spout: Send + 'static {
    /// States the spout's streams and needs. The topology's builder can add to them.
    fn declare(&self, spout: &mut Declaration) {}

    /// Called first, by the thread that starts the topology or restarts the task.
    ///
    /// # Errors
    /// An error stops the topology from starting, or after a restart fails the run.
    fn open(&mut self, context: &Context) -> Result<()> {
        Ok(())
    }

    /// Emits any number of tuples, and says when to be called again. It should not block.
    ///
    /// # Errors
    /// An error fails the run. For one bad record, call [`SpoutEmit::set_aside`](super::SpoutEmit::set_aside).
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next>
    where
        Self: Sized;

    /// Called in place of `next_tuple` once the topology drains, until it returns [`Next::Done`].
    /// A spout that has taken records from its source and not yet emitted them does so here.
    ///
    /// # Errors
    /// An error fails the run.
    fn drain(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        Ok(Next::Done)
    }

    /// The tree of the tuple that was emitted with this [`id`](SpoutEmitter::id) is complete.
    fn ack(&mut self, id: u64) {}

    /// That tree failed. For a [`reliable`](SpoutEmitter::reliable) tuple, its last replay did.
    fn fail(&mut self, id: u64) {}

    /// As [`Bolt::state`](crate::Bolt::state). A spout keeps its position in its source there.
    fn state<'a>(&'a mut self, states: &mut States<'a>) {}

    /// As [`Bolt::init_state`](crate::Bolt::init_state). It is called after `open`.
    ///
    /// # Errors
    /// As for `open`.
    fn init_state(&mut self, epoch: u64) -> Result<()> {
        Ok(())
    }

    /// Called as `epoch` ends, just before the state is saved. What it emits is part of the epoch.
    ///
    /// # Errors
    /// An error fails the run.
    fn barrier(&mut self, epoch: u64, out: &mut SpoutEmitter) -> Result<()> {
        Ok(())
    }

    /// As [`Bolt::commit`](crate::Bolt::commit). The ids of those epochs have just been acked.
    ///
    /// # Errors
    /// An error rolls the topology back, which tries the commit again.
    fn commit(&mut self, epoch: u64) -> Result<()> {
        Ok(())
    }

    /// As [`Bolt::rollback`](crate::Bolt::rollback). Each id since the last commit is failed next.
    fn rollback(&mut self) {}

    /// `next_tuple` is about to be called, at the start or after a pause.
    fn activate(&mut self) {}

    /// `next_tuple` will not be called until the next `activate`. Acks and fails still come.
    fn deactivate(&mut self) {}

    /// Called last, however the run ends, unless this instance panicked.
    fn close(&mut self) {}
}

/// A spout as its task holds it. See [`AnyBolt`](super::AnyBolt).
pub(crate) trait AnySpout: Spout {
    /// Calls `next_tuple` at least once and at most `most` times, and counts the calls in the pulse.
    fn pump(&mut self, most: u64, pulse: &Pulse, out: &mut SpoutEmitter) -> Result<Next>;
}

impl<S: Spout> AnySpout for S {
    fn pump(&mut self, most: u64, pulse: &Pulse, out: &mut SpoutEmitter) -> Result<Next> {
        let mut left = most;
        let next = loop {
            left -= 1;
            match self.next_tuple(out)? {
                Next::Ready if left > 0 && !pulse.is_interrupted() => {}
                next => break next,
            }
        };
        pulse.calls.set(most - left);
        Ok(next)
    }
}

/// When a spout wants its next call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Next {
    /// At once.
    Ready,
    /// There is nothing now. Poll again as the wait strategy says.
    Idle,
    /// After this long, or when [`Context::waker`] is woken.
    Sleep(Duration),
    /// When [`Context::waker`] is woken, or after the next `ack`, `fail`, `barrier` or `commit`.
    Wait,
    /// The input has ended. The spout is asked again only after a `fail`, so that it can replay.
    Done,
}

pub(crate) struct SpoutFn<F>(pub(crate) F);

impl<F: FnMut(&mut SpoutEmitter) -> Result<Next> + Send + 'static> Spout for SpoutFn<F> {
    #[inline(always)]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        self.0(out)
    }
}
