use std::pin::pin;

use anyhow::{Error, Result, bail, ensure};
use futures_lite::future::poll_once;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions, ExchangeDeclareOptions};
use lapin::types::{FieldTable, ShortString};
use lapin::{BasicProperties, ExchangeKind};

use super::link::{Link, name};
use crate::format::Output;
use crate::net::body::{Body, body_options};
use crate::net::courier::{Batch, Courier, Fates, Own, Round, Setback, courier_bolt};
use crate::net::outage::{Fatal, GLANCE};
use crate::net::reading::text_or_bytes;
use crate::net::template::Template;
use crate::{Context, Emitter, Schema, Tuple};

const PERSISTENT: u8 = 2;
/// The most that any RabbitMQ can be set to take.
const MOST_BODY_BYTES: usize = 512 << 20;

/// A bolt that publishes each tuple as a persistent message, and acks it on the server's confirm.
///
/// A message that no queue takes is set aside. Those that have no confirm when a connection breaks
/// are sent again; the counter `resent` says how many.
#[derive(Clone)]
#[must_use]
pub struct RabbitSink {
    round: Round<Publisher>,
}

#[derive(Clone)]
struct Publisher {
    url: String,
    /// Empty for the default one, which routes by the name of a queue.
    exchange: String,
    routing_key: String,
    body: Body,
    /// The server tells its limit only by closing the channel on a message past it.
    most_bytes: usize,
    /// By input.
    keys: Own<Vec<Template>>,
    link: Own<Link>,
}

impl RabbitSink {
    /// To a queue, which it makes, as a durable one, if it is not there.
    pub fn queue(url: impl Into<String>, queue: impl Into<String>) -> Self {
        Self::exchange(url, "", queue)
    }

    /// To an exchange that is there. In `routing_key`, `{field}` stands for that field.
    pub fn exchange(
        url: impl Into<String>,
        exchange: impl Into<String>,
        routing_key: impl Into<String>,
    ) -> Self {
        let (url, exchange, routing_key) = (url.into(), exchange.into(), routing_key.into());
        let publisher = Publisher {
            url,
            exchange,
            routing_key,
            body: Body::new(None),
            most_bytes: MOST_BODY_BYTES,
            keys: Own(None),
            link: Own(None),
        };
        Self { round: Round::new(publisher) }
    }

    body_options!(round.courier.body);
}

courier_bolt!(RabbitSink);

/// A packed message is the length of its routing key in one byte, that key, and its body.
fn unpack(message: &[u8]) -> (&[u8], &[u8]) {
    message[1..].split_at(message[0].into())
}

fn refused(cause: impl Into<String>, key: &[u8], body: &[u8]) -> Setback {
    let values = [("routing_key", key), ("value", body)];
    let values = values.map(|(name, part)| (name, text_or_bytes(Some(part))));
    Setback::Refused(cause.into(), values.into_iter().collect())
}

/// A missing permission closes the channel at every try. A message past the server's limit does so
/// until that limit is known.
fn judge(error: Error, most_bytes: &mut usize) -> Error {
    let text = error.to_string();
    let after = text.split_once("max size ").map_or("", |(_, after)| after);
    let digits = after.split(|letter: char| !letter.is_ascii_digit()).next();
    if let Some(limit) = digits.and_then(|digits| digits.parse().ok())
        && limit < *most_bytes
    {
        *most_bytes = limit;
        return error;
    }
    let is_lasting =
        ["ACCESS_REFUSED", "PRECONDITION_FAILED"].iter().any(|code| text.contains(code));
    if is_lasting { Fatal(text).into() } else { error }
}

impl Courier for Publisher {
    const CONFIRMS: bool = true;
    const MOST_MESSAGES: usize = 4_096;

    fn fit(&mut self, inputs: &[&Schema]) -> Result<()> {
        let literal = self.routing_key.replace('{', "{{").replace('}', "}}");
        let key = if self.exchange.is_empty() { &literal } else { &self.routing_key };
        self.keys =
            Own(Some(inputs.iter().map(|input| Template::new(key, input)).collect::<Result<_>>()?));
        self.body.fit(inputs)
    }

    fn connect(&mut self, context: &Context) -> Result<()> {
        self.link = Own(None);
        let link = Link::open(&self.url, &format!("eyewall {} {context}", context.topology()))?;
        if self.exchange.is_empty() {
            link.declare(&self.routing_key)?;
        } else {
            let passive = ExchangeDeclareOptions { passive: true, ..Default::default() };
            link.ask(link.channel.exchange_declare(
                name(&self.exchange)?,
                ExchangeKind::Direct,
                passive,
                FieldTable::default(),
            ))?;
        }
        link.ask(link.channel.confirm_select(ConfirmSelectOptions::default()))?;
        self.link = Own(Some(link));
        Ok(())
    }

    fn pack(&mut self, tuple: Tuple<'_>, input: usize, bytes: &mut Vec<u8>) -> Result<()> {
        let start = bytes.len();
        bytes.push(0);
        self.keys.get()[input].write(tuple, bytes)?;
        let key =
            str::from_utf8(&bytes[start + 1..]).ok().and_then(|key| u8::try_from(key.len()).ok());
        let Some(length) = key else { bail!("its routing key is not text of 255 bytes at most") };
        bytes[start] = length;
        ensure!(self.body.write(tuple, input, bytes), "its value is null");
        Ok(())
    }

    fn deliver(&mut self, batch: &Batch, fates: &mut Fates, out: &mut Emitter) -> Result<()> {
        let (link, exchange) = (&*self.link.get(), name(&self.exchange)?);
        let most_bytes = self.most_bytes;
        let mut properties = BasicProperties::default().with_delivery_mode(PERSISTENT);
        if self.body.field.is_none() && self.body.encoder.output == Output::Jsonl {
            properties = properties.with_content_type("application/json".into());
        }
        let publish = async {
            let (mandatory, mut sending) =
                (BasicPublishOptions { mandatory: true, immediate: false }, Vec::new());
            let messages = batch.messages().map(unpack);
            for (key, body) in messages.filter(|(_, body)| body.len() <= most_bytes) {
                let key = ShortString::truncated(String::from_utf8_lossy(key));
                let mut sent = Box::pin(link.channel.basic_publish(
                    exchange.clone(),
                    key,
                    mandatory,
                    body,
                    properties.clone(),
                ));
                // The first poll queues it, so the next need not wait until it is written.
                sending.push((poll_once(&mut sent).await, sent));
            }
            let (mut confirmed, mut returned) = (Vec::new(), Vec::new());
            for (early, sent) in sending {
                let confirm = match early {
                    Some(confirm) => confirm,
                    None => sent.await,
                };
                let confirmation = confirm?.await?;
                confirmed.push(confirmation.is_ack());
                returned.extend(confirmation.take_message());
            }
            anyhow::Ok((confirmed, returned))
        };
        // A server that is short of memory or disk takes nothing, for as long as that lasts.
        let (confirmed, mut returned) = link
            .run(async || {
                let mut publish = pin!(publish);
                loop {
                    if let Ok(outcome) = tokio::time::timeout(GLANCE, &mut publish).await {
                        return outcome;
                    }
                    ensure!(!out.context().is_killed(), "the run was killed");
                    out.reset_timeout();
                }
            })
            .map_err(|error| judge(error, &mut self.most_bytes))?;
        let mut confirmed = confirmed.into_iter();
        for (key, body) in batch.messages().map(unpack) {
            if body.len() > most_bytes {
                let cause = format!("it is larger than the server's limit of {most_bytes} bytes");
                fates.set_back(refused(cause, key, body));
                continue;
            }
            let is_confirmed = confirmed.next() == Some(true);
            // The client may hand a returned message to another's confirm.
            let own = returned
                .iter()
                .position(|back| back.routing_key.as_str().as_bytes() == key && back.data == body);
            match own.map(|at| returned.remove(at)) {
                Some(_) => fates.set_back(refused("no queue takes its routing key", key, body)),
                None if is_confirmed => fates.stored(1),
                None => fates.set_back(Setback::Deferred(
                    "RabbitMQ has refused a message, as a full queue does".to_owned(),
                )),
            }
        }
        Ok(())
    }
}
