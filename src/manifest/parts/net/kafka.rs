use anyhow::bail;
use schemars::JsonSchema;
use serde::Deserialize;

use super::messages::Outgoing;
use super::{Both, Pace, Reader};
use crate::manifest::optionally::Optionally;
use crate::manifest::parts::{Made, Site, operator};
use crate::manifest::units::Written;
use crate::manifest::values::{Many, Ordered, Short};
use crate::net::kafka::{FirstPoll, KafkaSink, KafkaSpout};
use crate::{Bolt, Spout, Timestamp};

/// Reads Kafka topics in a consumer group.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Topics {
    /// Such as `localhost:9092`.
    brokers: Many<String>,
    /// One, or a list.
    topic: Many<String>,
    /// The consumer group. The default is the topology's name and this spout's id.
    group: Option<String>,
    /// Where to begin. The default is `uncommitted_earliest`.
    first_poll: Option<Start>,
    /// For a `first_poll` by timestamp.
    start_time: Option<Written<Timestamp>>,
    /// End once every partition has been read to its end.
    #[serde(default)]
    until_end: bool,
    /// librdkafka's settings, such as those of TLS and SASL.
    #[serde(default)]
    #[schemars(with = "Ordered<Short<String>>")]
    properties: Ordered<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Start {
    UncommittedEarliest,
    UncommittedLatest,
    UncommittedTimestamp,
    Earliest,
    Latest,
    Timestamp,
}

/// Writes each tuple to a Kafka topic.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Topic {
    /// Such as `localhost:9092`.
    brokers: Many<String>,
    /// Its name.
    topic: String,
    /// The field that is each record's key.
    key: Option<String>,
    /// librdkafka's settings, such as those of TLS and SASL.
    #[serde(default)]
    #[schemars(with = "Ordered<Short<String>>")]
    properties: Ordered<String>,
}

pub(super) fn spout(
    Both(own, Both(incoming, parsing)): Reader<Topics>,
    pace: Pace,
    _: Site<'_>,
) -> Made<dyn Spout> {
    let first_poll = match (own.first_poll, own.start_time.map(|time| time.0)) {
        (None | Some(Start::UncommittedEarliest), None) => FirstPoll::UncommittedEarliest,
        (Some(Start::UncommittedLatest), None) => FirstPoll::UncommittedLatest,
        (Some(Start::Earliest), None) => FirstPoll::Earliest,
        (Some(Start::Latest), None) => FirstPoll::Latest,
        (Some(Start::UncommittedTimestamp), Some(time)) => FirstPoll::UncommittedTimestamp(time),
        (Some(Start::Timestamp), Some(time)) => FirstPoll::Timestamp(time),
        _ => {
            bail!("`start_time` goes with a `first_poll` of `timestamp` or `uncommitted_timestamp`")
        }
    };
    let spout = KafkaSpout::new(own.brokers.0.join(","), own.topic.0)
        .first_poll(first_poll)
        .until_end(own.until_end);
    let spout =
        own.properties.0.into_iter().fold(spout, |spout, (name, value)| spout.set(name, value));
    let spout = incoming.apply(
        spout.with(own.group, KafkaSpout::group),
        parsing,
        KafkaSpout::format,
        KafkaSpout::metadata,
    )?;
    pace.spout(move || spout.clone())
}

pub(super) fn sink(own: Topic, outgoing: Outgoing, _: Site<'_>) -> Made<dyn Bolt> {
    let sink = KafkaSink::new(own.brokers.0.join(","), own.topic).with(own.key, KafkaSink::key);
    let sink = own.properties.0.into_iter().fold(sink, |sink, (name, value)| sink.set(name, value));
    operator(outgoing.apply(sink, KafkaSink::format, KafkaSink::value)?)
}
