use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Both, Pace, Reader};
use crate::Spout;
use crate::manifest::optionally::Optionally;
use crate::manifest::parts::{Made, Site};
use crate::manifest::units::Time;
use crate::manifest::values::{Many, Short};
use crate::net::redis::{RedisLookup, RedisSink, RedisStreamSpout};

/// Reads a Redis stream in a consumer group.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Stream {
    /// Such as `redis://localhost`.
    url: String,
    /// Its key.
    stream: String,
    /// The consumer group. The default is the topology's name and this spout's id.
    group: Option<String>,
    /// Its name in the group. The default is the machine's.
    consumer: Option<String>,
    /// The field of each entry that is the payload. By default that is the whole entry, as JSON.
    field: Option<String>,
    /// A group that it makes begins at the stream's end.
    #[serde(default)]
    skip_history: bool,
    /// Take over entries that another consumer has held for this long. The default is a minute.
    claim_after: Option<Time>,
}

/// Sends Redis a command for each tuple.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Write {
    /// Such as `redis://localhost`.
    url: String,
    /// Its words, in which `{field}` stands for that field and `{*}` for the tuple as JSON.
    #[schemars(with = "Many<Short<String>>")]
    command: Many<String>,
}

/// Adds Redis's reply to each tuple.
#[derive(Deserialize, JsonSchema)]
pub(in crate::manifest) struct Read {
    /// Such as `redis://localhost`.
    url: String,
    /// Its words, in which `{field}` stands for that field.
    #[schemars(with = "Many<Short<String>>")]
    command: Many<String>,
    /// The field for the reply, or one for each of its items.
    into: Many<String>,
}

pub(super) fn stream(
    Both(own, Both(incoming, parsing)): Reader<Stream>,
    pace: Pace,
    _: Site<'_>,
) -> Made<dyn Spout> {
    let spout = RedisStreamSpout::new(own.url, own.stream)
        .skip_history(own.skip_history)
        .with(own.group, RedisStreamSpout::group)
        .with(own.consumer, RedisStreamSpout::consumer)
        .with(own.field, RedisStreamSpout::field)
        .with(own.claim_after, |spout, time| spout.claim_after(time.0));
    let spout =
        incoming.apply(spout, parsing, RedisStreamSpout::format, RedisStreamSpout::metadata)?;
    pace.spout(move || spout.clone())
}

pub(super) fn sink(own: Write) -> Result<RedisSink> {
    Ok(RedisSink::new(own.url, own.command.0))
}

pub(super) fn lookup(own: Read) -> Result<RedisLookup> {
    Ok(RedisLookup::new(own.url, own.command.0, own.into.0))
}
