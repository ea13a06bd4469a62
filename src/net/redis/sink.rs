use anyhow::Result;

use super::command::Command;
use super::link::{Link, Objection};
use super::lookup::value_of;
use crate::net::courier::{Batch, Courier, Fates, Round, Setback, courier_bolt};
use crate::{Context, Emitter, Schema, Tuple};

/// A bolt that sends Redis one command for each tuple, in pipelines, and acks the tuple on its reply.
///
/// A command that Redis refuses is set aside. Those that have no reply when a connection breaks are
/// sent again, so one such as `INCRBY` may count twice; the counter `resent` says how many.
#[derive(Clone)]
#[must_use]
pub struct RedisSink {
    round: Round<Writer>,
}

#[derive(Clone)]
struct Writer {
    link: Link,
    command: Command,
}

impl RedisSink {
    /// In each word of `command`, `{field}` stands for that field and `{*}` for the tuple as JSON:
    /// `["ZADD", "words", "{count}", "{word}"]`.
    pub fn new(url: impl Into<String>, command: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { round: Round::new(Writer { link: Link::new(url), command: Command::new(command) }) }
    }
}

courier_bolt!(RedisSink);

impl Courier for Writer {
    const CONFIRMS: bool = true;
    const MOST_MESSAGES: usize = 4_096;

    fn fit(&mut self, inputs: &[&Schema]) -> Result<()> {
        self.command.fit(inputs)
    }

    fn connect(&mut self, _: &Context) -> Result<()> {
        self.link.connect()?;
        self.command.check(&mut self.link)
    }

    #[inline]
    fn pack(&mut self, tuple: Tuple<'_>, input: usize, bytes: &mut Vec<u8>) -> Result<()> {
        self.command.pack(tuple, input, bytes)
    }

    fn deliver(&mut self, batch: &Batch, fates: &mut Fates, out: &mut Emitter) -> Result<()> {
        self.link.with(|redis| redis.send_packed_command(&batch.bytes))?;
        let mut is_deferred = false;
        for (at, command) in batch.messages().enumerate() {
            let reply = self.link.reply(at, out)?;
            // What follows a deferred command is sent again after it, or an old value would win.
            if is_deferred {
                continue;
            }
            let redis::Value::ServerError(error) = reply else {
                fates.stored(1);
                continue;
            };
            fates.set_back(match self.link.judge(&error)? {
                Objection::Deferred(reason) => {
                    is_deferred = true;
                    Setback::Deferred(reason)
                }
                Objection::Refused(cause) => {
                    let words = value_of(redis::parse_redis_value(command)?);
                    Setback::Refused(cause, [("command", words)].into_iter().collect())
                }
            });
        }
        Ok(())
    }
}
