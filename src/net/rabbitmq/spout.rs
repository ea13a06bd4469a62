use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use futures_lite::StreamExt;
use futures_lite::future::poll_once;
use lapin::Consumer;
use lapin::options::{BasicAckOptions, BasicConsumeOptions, BasicQosOptions};
use lapin::types::FieldTable;

use super::link::{Link, name};
use crate::net::courier::Own;
use crate::net::queue::{Broker, Message, Queue};
use crate::net::reading::{Reading, reading_options};
use crate::{Context, Declaration, Next, Spout, SpoutEmitter};

const BATCH: usize = 256;
/// While acks may come, which the server waits for before it sends more.
const SHORT_WAIT: Duration = Duration::from_millis(1);
const LONG_WAIT: Duration = Duration::from_millis(50);

/// Reads a RabbitMQ queue, and acks each message when its tree is complete.
///
/// It emits `routing_key` and `value`. What is not acked when a connection or the process ends comes
/// again, so each message counts at least once.
#[derive(Clone)]
#[must_use]
pub struct RabbitSpout {
    client: Client,
    reading: Reading,
    queue: Own<Queue>,
    /// The id of the last message of the epoch before.
    at_barrier: u64,
}

#[derive(Clone)]
struct Client {
    url: String,
    queue: String,
    prefetch: u16,
    name: String,
    session: Own<(Consumer, Link)>,
    /// A message's id is its tag and the last id of the connections before.
    base: u64,
    last_id: u64,
    unacked: BTreeSet<u64>,
}

impl RabbitSpout {
    /// Makes `queue`, as a durable one, if it is not there.
    pub fn new(url: impl Into<String>, queue: impl Into<String>) -> Self {
        let client = Client {
            url: url.into(),
            queue: queue.into(),
            prefetch: 2_048,
            name: String::new(),
            session: Own(None),
            base: 0,
            last_id: 0,
            unacked: BTreeSet::new(),
        };
        Self {
            client,
            reading: Reading::new(&["routing_key", "redelivered"], &[0]),
            queue: Own(None),
            at_barrier: 0,
        }
    }

    /// How many messages each task may have that it has not acked. The default is 2,048.
    pub fn prefetch(mut self, messages: u16) -> Self {
        self.client.prefetch = messages;
        self
    }

    reading_options!("`routing_key` and `redelivered`");
}

impl Broker for Client {
    fn connect(&mut self) -> Result<()> {
        (self.session, self.base) = (Own(None), self.last_id);
        self.unacked.clear();
        let link = Link::open(&self.url, &self.name)?;
        link.declare(&self.queue)?;
        link.ask(link.channel.basic_qos(self.prefetch, BasicQosOptions::default()))?;
        let (options, arguments) = (BasicConsumeOptions::default(), FieldTable::default());
        let consumer = link.ask(link.channel.basic_consume(
            name(&self.queue)?,
            "".into(),
            options,
            arguments,
        ))?;
        self.session = Own(Some((consumer, link)));
        Ok(())
    }

    fn fetch(&mut self) -> Result<Vec<Message>> {
        let patience = if self.unacked.is_empty() { LONG_WAIT } else { SHORT_WAIT };
        let ((consumer, link), base) = (self.session.get(), self.base);
        let messages = link.run(async || {
            let (mut messages, mut next) =
                (Vec::new(), tokio::time::timeout(patience, consumer.next()).await.ok());
            while let Some(delivery) = next {
                let delivery = delivery
                    .context("it has cancelled the consumer, as when a queue is deleted")??;
                let extras = [delivery.routing_key.as_str().into(), delivery.redelivered.into()];
                messages.push(Message {
                    id: base + delivery.delivery_tag,
                    payload: Ok(delivery.data),
                    extras,
                });
                next = if messages.len() < BATCH { poll_once(consumer.next()).await } else { None };
            }
            Ok(messages)
        })?;
        self.unacked.extend(messages.iter().map(|message| message.id));
        self.last_id = messages.last().map_or(self.last_id, |last| last.id);
        Ok(messages)
    }

    /// One frame covers all that are older than the oldest that is still on its way.
    fn ack(&mut self, ids: &[u64]) -> Result<()> {
        let done = Vec::from_iter(ids.iter().copied().filter(|id| self.unacked.remove(id)));
        let oldest = self.unacked.first().copied().unwrap_or(u64::MAX);
        let run = done.iter().filter(|&&id| id < oldest).max().map(|&id| (id, true));
        let strays = done.iter().filter(|&&id| id > oldest).map(|&id| (id, false));
        let ((_, link), base) = (self.session.get(), self.base);
        link.ask(async {
            for (id, multiple) in run.into_iter().chain(strays) {
                link.channel.basic_ack(id - base, BasicAckOptions { multiple }).await?;
            }
            Ok(())
        })
    }

    fn close(&mut self) {
        self.session = Own(None);
    }
}

impl Spout for RabbitSpout {
    fn declare(&self, spout: &mut Declaration) {
        spout.outputs(self.reading.fields()).consumes().stateless();
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        ensure!(self.client.prefetch > 0, "`prefetch` must be at least 1");
        context.await_helpers();
        context.name_partition(context.task_index(), &self.client.queue);
        let mut client = Client {
            name: format!("eyewall {} {context}", context.topology()),
            ..self.client.clone()
        };
        client.connect()?;
        self.queue = Own(Some(Queue::start(context, client)?));
        Ok(())
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let queue = self.queue.get();
        // With epochs the acks wait for a commit, and the server for the acks.
        if queue.emitted - self.at_barrier >= u64::from(self.client.prefetch.div_ceil(2)) {
            self.at_barrier = queue.emitted;
            out.context().hurry_epoch();
        }
        queue.next(&mut self.reading, out)
    }

    fn barrier(&mut self, _: u64, _: &mut SpoutEmitter) -> Result<()> {
        self.at_barrier = self.queue.get().emitted;
        Ok(())
    }

    fn ack(&mut self, id: u64) {
        self.queue.get().ack(id);
    }

    fn fail(&mut self, _: u64) {
        self.queue.get().fail();
    }
}
