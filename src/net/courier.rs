//! The working part of a sink that sends its tuples in batches, and waits for each on its own thread.

use anyhow::{Error, Result};

use super::outage::persist;
use crate::tuple::Map;
use crate::{Anchor, Context, Counter, Emitter, Schema, Tuple};

const MOST_BYTES: usize = 256 << 10;

/// What became of a batch's messages, from its first on.
#[derive(Default)]
pub(super) struct Fates {
    known: usize,
    /// Those that were not stored, each after its place.
    setbacks: Vec<(usize, Setback)>,
}

pub(super) enum Setback {
    /// It can never be taken, and is set aside with these values.
    Refused(String, Map),
    /// The server cannot take it now, for this reason.
    Deferred(String),
}

impl Fates {
    /// The next so many have been stored.
    #[inline]
    pub(super) fn stored(&mut self, count: usize) {
        self.known += count;
    }

    /// The next has not.
    pub(super) fn set_back(&mut self, setback: Setback) {
        self.setbacks.push((self.known, setback));
        self.known += 1;
    }
}

/// The messages of one batch.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) bytes: Vec<u8>,
    /// Where each begins.
    pub(super) starts: Vec<usize>,
}

impl Batch {
    /// Adds the message that `write` appends, unless that fails.
    #[inline(always)]
    pub(super) fn push(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        let start = self.bytes.len();
        write(&mut self.bytes).inspect_err(|_| self.bytes.truncate(start))?;
        self.starts.push(start);
        Ok(())
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.starts.clear();
    }

    fn message(&self, at: usize) -> &[u8] {
        &self.bytes[self.starts[at]..self.starts.get(at + 1).map_or(self.bytes.len(), |&end| end)]
    }

    pub(super) fn messages(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.starts.len()).map(|at| self.message(at))
    }
}

/// One server's client. After an error it is asked to connect again.
pub(super) trait Courier: Clone + Send + 'static {
    /// Whether the server confirms, so that a tuple's ack waits for that.
    const CONFIRMS: bool;
    const MOST_MESSAGES: usize;

    fn fit(&mut self, inputs: &[&Schema]) -> Result<()>;

    fn connect(&mut self, context: &Context) -> Result<()>;

    /// Appends one message. An error sets the tuple aside.
    fn pack(&mut self, tuple: Tuple<'_>, input: usize, bytes: &mut Vec<u8>) -> Result<()>;

    /// Notes each message's fate in turn. Those that have none are sent again.
    fn deliver(&mut self, batch: &Batch, fates: &mut Fates, out: &mut Emitter) -> Result<()>;
}

pub(super) struct Round<C> {
    pub(super) courier: C,
    batch: Batch,
    /// One for each message, if the server confirms.
    anchors: Vec<Option<Anchor>>,
    is_connected: bool,
    resent: Counter,
    /// An error from `execute` would only set its tuple aside, so `wake` returns it.
    failure: Option<Error>,
}

impl<C: Courier> Clone for Round<C> {
    fn clone(&self) -> Self {
        Self::new(self.courier.clone())
    }
}

impl<C: Courier> Round<C> {
    pub(super) fn new(courier: C) -> Self {
        let (batch, anchors, resent) = Default::default();
        Self { courier, batch, anchors, is_connected: true, resent, failure: None }
    }

    pub(super) fn prepare(&mut self, context: &Context) -> Result<()> {
        context.repeats_on_rollback();
        if C::CONFIRMS {
            self.resent = context.counter("resent");
        }
        self.courier.fit(&Vec::from_iter(context.inputs()))?;
        self.courier.connect(context)
    }

    #[inline]
    pub(super) fn add(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        self.batch.push(|bytes| self.courier.pack(tuple, out.input(), bytes))?;
        let Batch { bytes, starts } = &self.batch;
        if starts.len() == 1 {
            // That comes when this run of tuples is over, so no message waits for a timer.
            out.wake_at(crate::Timestamp::MIN);
        }
        if C::CONFIRMS {
            self.anchors.push(out.hold_if_tracked());
        }
        if (bytes.len() >= MOST_BYTES || starts.len() >= C::MOST_MESSAGES) && self.failure.is_none()
        {
            self.failure = self.flush(out).err();
        }
        Ok(())
    }

    /// Returns once every message is settled, however long the server is away.
    pub(super) fn flush(&mut self, out: &mut Emitter) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        while !self.batch.starts.is_empty() && persist(out, |out| self.send(out))?.is_some() {}
        Ok(())
    }

    fn send(&mut self, out: &mut Emitter) -> Result<()> {
        if !self.is_connected {
            self.courier.connect(out.context())?;
        }
        let mut fates = Fates::default();
        let sent = self.courier.deliver(&self.batch, &mut fates, out);
        self.is_connected = sent.is_ok();
        self.resent.add((self.batch.starts.len() - fates.known) as u64);
        sent.and(self.settle(fates, out))
    }

    /// Acts on the fates, and keeps the messages that are to be sent again. A deferral is an error.
    fn settle(&mut self, fates: Fates, out: &mut Emitter) -> Result<()> {
        let (mut again, mut outcome) = (Vec::new(), Ok(()));
        for (at, setback) in fates.setbacks {
            match setback {
                Setback::Refused(cause, values) => {
                    out.on_behalf_of(&self.anchors[at], None, |out| out.set_aside(cause, values));
                }
                Setback::Deferred(reason) => {
                    again.push(at);
                    outcome = Err(Error::msg(reason));
                }
            }
        }
        again.extend(fates.known..self.batch.starts.len());
        let kept = Vec::from_iter(again.into_iter().map(|at| {
            (self.batch.message(at).to_vec(), self.anchors.get_mut(at).and_then(Option::take))
        }));
        self.anchors.drain(..).flatten().for_each(|anchor| anchor.ack(out));
        self.batch.clear();
        for (message, anchor) in kept {
            self.batch.starts.push(self.batch.bytes.len());
            self.batch.bytes.extend(message);
            self.anchors.push(anchor);
        }
        outcome
    }
}

/// Makes a bolt of a type whose field `round` is a [`Round`].
macro_rules! courier_bolt {
    ($sink:ty) => {
        impl crate::Bolt for $sink {
            fn declare(&self, bolt: &mut crate::Declaration) {
                bolt.seldom_blocking().stateless();
            }

            fn fit(&self, inputs: &[&crate::Schema], _: &mut crate::Declaration) -> Result<()> {
                Courier::fit(&mut self.round.courier.clone(), inputs)
            }

            fn prepare(&mut self, context: &crate::Context) -> Result<()> {
                self.round.prepare(context)
            }

            #[inline]
            fn execute(&mut self, tuple: crate::Tuple<'_>, out: &mut crate::Emitter) -> Result<()> {
                self.round.add(tuple, out)
            }

            fn wake(&mut self, out: &mut crate::Emitter) -> Result<()> {
                self.round.flush(out)
            }

            fn barrier(&mut self, _: u64, out: &mut crate::Emitter) -> Result<()> {
                self.round.flush(out)
            }

            fn wind_down(&mut self, out: &mut crate::Emitter) -> Result<()> {
                self.round.flush(out)
            }
        }
    };
}

pub(super) use courier_bolt;

/// A connection, which a clone does not have.
pub(super) struct Own<T>(pub(super) Option<T>);

impl<T> Default for Own<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Clone for Own<T> {
    fn clone(&self) -> Self {
        Self(None)
    }
}

impl<T> Own<T> {
    pub(super) fn get(&mut self) -> &mut T {
        self.0.as_mut().expect("it is made before it is used")
    }
}
