//! The working part of a spout whose broker takes an ack for each message.

use anyhow::{Result, bail};
use crossbeam_channel::{Receiver, Sender};

use super::intake::{Intake, Supply};
use super::outage::{Fatal, Outage};
use super::reading::Reading;
use crate::{Context, Next, SpoutEmitter, Value};

pub(super) struct Message {
    /// They rise from one, across reconnections.
    pub(super) id: u64,
    /// With the cause, if it must be set aside.
    pub(super) payload: Result<Vec<u8>, (String, Value)>,
    pub(super) extras: [Value; 2],
}

/// A broker's client, on a thread of its own. After an error it is asked to connect again.
pub(super) trait Broker: Send + 'static {
    fn connect(&mut self) -> Result<()>;

    /// Waits only briefly, since acks are sent between calls.
    fn fetch(&mut self) -> Result<Vec<Message>>;

    fn ack(&mut self, ids: &[u64]) -> Result<()>;

    fn close(&mut self) {}
}

pub(super) struct Queue {
    intake: Intake<Vec<Message>>,
    batch: std::vec::IntoIter<Message>,
    acks: Sender<u64>,
    /// The id of the last message that was emitted.
    pub(super) emitted: u64,
    has_failed: bool,
}

impl Queue {
    /// `broker` is connected.
    pub(super) fn start(context: &Context, mut broker: impl Broker) -> Result<Self> {
        let (acks, due) = crossbeam_channel::unbounded();
        let intake = Intake::start(context, move |supply| {
            let outcome = serve(&mut broker, supply, &due);
            broker.close();
            outcome
        })?;
        Ok(Self { intake, batch: Vec::new().into_iter(), acks, emitted: 0, has_failed: false })
    }

    #[inline]
    pub(super) fn next(&mut self, reading: &mut Reading, out: &mut SpoutEmitter) -> Result<Next> {
        if self.has_failed {
            bail!("a dead letter was not handled, so its message stays with the broker");
        }
        let Some(Message { id, payload, extras }) = self.batch.next() else {
            let Some(batch) = self.intake.take()? else { return Ok(Next::Wait) };
            self.batch = batch.into_iter();
            return Ok(Next::Ready);
        };
        self.emitted = id;
        let partition = out.context().task_index();
        let emit = out.id(id).origin(partition, id);
        let extra = |at: usize| extras[at].as_ref();
        match payload {
            Ok(bytes) => {
                if !reading.emit(Some(&bytes), extra, |_| (), emit.reliable()) {
                    self.ack(id);
                }
            }
            Err((cause, record)) => reading.set_aside(cause, record, extra, emit),
        }
        Ok(Next::Ready)
    }

    #[inline]
    pub(super) fn ack(&mut self, id: u64) {
        // The thread has gone only if it has failed the run.
        let _ = self.acks.send(id);
    }

    pub(super) fn fail(&mut self) {
        self.has_failed = true;
    }
}

fn serve(
    broker: &mut impl Broker,
    supply: &Supply<Vec<Message>>,
    due: &Receiver<u64>,
) -> Result<()> {
    let (context, mut outage, mut acks, mut is_connected) =
        (&supply.context, Outage::default(), Vec::new(), true);
    loop {
        let is_last = !supply.is_open();
        let mut exchange = || {
            if !is_connected {
                broker.connect()?;
            }
            let mut sent = send_acks(broker, &mut acks, due);
            if sent.is_ok() && !is_last {
                let messages = broker.fetch()?;
                if !messages.is_empty() {
                    supply.offer(messages, || {
                        if sent.is_ok() {
                            sent = send_acks(broker, &mut acks, due);
                        }
                    });
                }
            }
            sent
        };
        let outcome = exchange();
        is_connected = outcome.is_ok();
        match outcome {
            Ok(()) if is_last => return Ok(()),
            Ok(()) => outage.end(context),
            Err(error) if error.is::<Fatal>() => return Err(error),
            Err(error) if is_last || !outage.wait(context, &error, || supply.is_open()) => {
                tracing::warn!(
                    "{context} could not send its last acks, so those messages will come again"
                );
                return Ok(());
            }
            Err(_) => {}
        }
    }
}

/// What cannot be sent stays in `acks`, for the next connection.
fn send_acks(broker: &mut impl Broker, acks: &mut Vec<u64>, due: &Receiver<u64>) -> Result<()> {
    acks.extend(due.try_iter());
    if !acks.is_empty() {
        broker.ack(acks)?;
        acks.clear();
    }
    Ok(())
}
