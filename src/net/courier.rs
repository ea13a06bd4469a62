//! The working part of a sink that sends its tuples in batches, and waits for each on its own thread.

use std::ops::Range;

use anyhow::{Error, Result};

use super::outage::{Fatal, Outage};
use crate::tuple::Map;
use crate::{Anchor, Context, Counter, Emitter, Schema, Tuple};

const MOST_BYTES: usize = 256 << 10;

/// What became of one message.
pub(super) enum Fate {
    Stored,
    /// It can never be taken, and is set aside with these values.
    Refused(String, Map),
    /// The server cannot take it now, for this reason.
    Deferred(String),
}

/// The messages of one batch.
pub(super) struct Batch<'b> {
    pub(super) bytes: &'b [u8],
    spans: &'b [Range<usize>],
}

impl<'b> Batch<'b> {
    pub(super) fn messages(&self) -> impl ExactSizeIterator<Item = &'b [u8]> + Clone {
        let bytes = self.bytes;
        self.spans.iter().map(move |span| &bytes[span.clone()])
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

    /// Pushes each message's fate in turn. After an error, those that have none are sent again.
    fn deliver(
        &mut self,
        batch: &Batch<'_>,
        fates: &mut Vec<Fate>,
        out: &mut Emitter,
    ) -> Result<()>;
}

pub(super) struct Round<C> {
    pub(super) courier: C,
    bytes: Vec<u8>,
    spans: Vec<Range<usize>>,
    /// One for each span.
    anchors: Vec<Option<Anchor>>,
    fates: Vec<Fate>,
    is_connected: bool,
    outage: Outage,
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
        let (bytes, spans, anchors, fates, outage, resent) = Default::default();
        Self {
            courier,
            bytes,
            spans,
            anchors,
            fates,
            is_connected: true,
            outage,
            resent,
            failure: None,
        }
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
        let start = self.bytes.len();
        self.courier
            .pack(tuple, out.input(), &mut self.bytes)
            .inspect_err(|_| self.bytes.truncate(start))?;
        if self.spans.is_empty() {
            // That comes when this run of tuples is over, so no message waits for a timer.
            out.wake_at(crate::Timestamp::MIN);
        }
        self.spans.push(start..self.bytes.len());
        if C::CONFIRMS {
            self.anchors.push(out.hold_if_tracked());
        }
        if (self.bytes.len() >= MOST_BYTES || self.spans.len() >= C::MOST_MESSAGES)
            && self.failure.is_none()
        {
            self.failure = self.flush(out).err();
        }
        Ok(())
    }

    /// Returns once every message is settled, however long the server is away.
    pub(super) fn flush(&mut self, out: &mut Emitter) -> Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        while !self.spans.is_empty() {
            let sent = self.send(out);
            let deferral = self.settle(out);
            let trouble = match (sent, deferral) {
                (Err(error), _) if error.is::<Fatal>() => return Err(error),
                (Err(error), _) => error,
                (Ok(()), Some(reason)) => Error::msg(reason),
                (Ok(()), None) => {
                    self.outage.end(out.context());
                    continue;
                }
            };
            if !self.outage.wait_in_bolt(trouble, out) {
                break;
            }
        }
        Ok(())
    }

    fn send(&mut self, out: &mut Emitter) -> Result<()> {
        if !self.is_connected {
            self.courier.connect(out.context())?;
        }
        let batch = Batch { bytes: &self.bytes, spans: &self.spans };
        let sent = self.courier.deliver(&batch, &mut self.fates, out);
        self.is_connected = sent.is_ok();
        self.resent.add((self.spans.len() - self.fates.len()) as u64);
        sent
    }

    /// Acts on the fates, and keeps the messages that are to be sent again.
    fn settle(&mut self, out: &mut Emitter) -> Option<String> {
        let (mut kept, mut deferral) = (Vec::new(), None);
        let (mut fates, mut anchors) = (self.fates.drain(..), self.anchors.drain(..));
        for span in self.spans.drain(..) {
            let anchor = anchors.next().flatten();
            match fates.next() {
                Some(Fate::Stored) => {}
                Some(Fate::Refused(cause, values)) => {
                    out.on_behalf_of(&anchor, None, |out| out.set_aside(cause, values))
                }
                fate => {
                    if let Some(Fate::Deferred(reason)) = fate {
                        deferral = Some(reason);
                    }
                    kept.push((self.bytes[span].to_vec(), anchor));
                    continue;
                }
            }
            anchor.into_iter().for_each(|anchor| anchor.ack(out));
        }
        drop((fates, anchors));
        self.bytes.clear();
        for (message, anchor) in kept {
            self.spans.push(self.bytes.len()..self.bytes.len() + message.len());
            self.bytes.extend(message);
            self.anchors.push(anchor);
        }
        deferral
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
