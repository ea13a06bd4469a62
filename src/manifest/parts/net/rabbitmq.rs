use anyhow::bail;
use schemars::JsonSchema;
use serde::Deserialize;

use super::messages::Outgoing;
use super::{Both, Pace, Reader};
use crate::manifest::optionally::Optionally;
use crate::manifest::parts::{Made, Site, operator};
use crate::net::rabbitmq::{RabbitSink, RabbitSpout};
use crate::{Bolt, Spout};

/// Reads a RabbitMQ queue.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Queue {
    /// Such as `amqp://user:password@localhost`.
    url: String,
    /// It is made, as a durable one, if it is not there.
    queue: String,
    /// How many messages each task may have that it has not acked. The default is 2,048.
    prefetch: Option<u16>,
}

/// Publishes each tuple to RabbitMQ.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Destination {
    /// Such as `amqp://user:password@localhost`.
    url: String,
    /// It is made, as a durable one, if it is not there.
    queue: Option<String>,
    /// One that is there, in place of a queue.
    exchange: Option<String>,
    /// For an exchange. `{field}` stands for that field.
    routing_key: Option<String>,
}

pub(super) fn spout(
    Both(own, Both(incoming, parsing)): Reader<Queue>,
    pace: Pace,
    _: Site<'_>,
) -> Made<dyn Spout> {
    let spout = RabbitSpout::new(own.url, own.queue).with(own.prefetch, RabbitSpout::prefetch);
    let spout = incoming.apply(spout, parsing, RabbitSpout::format, RabbitSpout::metadata)?;
    pace.spout(move || spout.clone())
}

pub(super) fn sink(own: Destination, outgoing: Outgoing, _: Site<'_>) -> Made<dyn Bolt> {
    let sink = match (own.queue, own.exchange, own.routing_key) {
        (Some(queue), None, None) => RabbitSink::queue(own.url, queue),
        (None, Some(exchange), key) => {
            RabbitSink::exchange(own.url, exchange, key.unwrap_or_default())
        }
        _ => bail!("it needs either a `queue`, or an `exchange` with its `routing_key`"),
    };
    operator(outgoing.apply(sink, RabbitSink::format, RabbitSink::value)?)
}
