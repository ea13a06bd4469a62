use std::collections::VecDeque;

use anyhow::{Error, Result, ensure};

use super::command::Command;
use super::link::Link;
use crate::net::courier::{Batch, Own};
use crate::net::outage::persist;
use crate::net::reading::text_or_bytes;
use crate::tuple::{FieldSpec, TupleStore};
use crate::{Anchor, Bolt, Context, Declaration, Emitter, Row, Schema, Timestamp, Tuple, Value};

const MOST_IN_A_PIPELINE: usize = 2_048;

/// A bolt that asks Redis about each tuple, in pipelines, and emits the tuple with the reply.
///
/// Tuples keep their order. A key that is missing gives null, and a command that Redis refuses sets
/// its tuple aside. Commands are sent again after a broken connection, so they should only read.
#[derive(Clone)]
#[must_use]
pub struct RedisLookup {
    link: Link,
    command: Command,
    fields: Vec<String>,
    waiting: Own<Waiting>,
}

#[derive(Default)]
struct Waiting {
    commands: Batch,
    tuples: TupleStore,
    /// Of the last tuples, which have had no reply.
    anchors: VecDeque<Anchor>,
    /// An error from `execute` would only set its tuple aside, so `wake` returns it.
    failure: Option<Error>,
}

pub(super) fn value_of(reply: redis::Value) -> Value {
    match reply {
        redis::Value::Int(int) => int.into(),
        redis::Value::Double(float) => float.into(),
        redis::Value::Boolean(truth) => truth.into(),
        redis::Value::Okay => "OK".into(),
        redis::Value::BulkString(bytes) => text_or_bytes(Some(&bytes)).into(),
        redis::Value::SimpleString(text) | redis::Value::VerbatimString { text, .. } => text.into(),
        redis::Value::Array(items) | redis::Value::Set(items) => {
            Value::List(items.into_iter().map(value_of).collect())
        }
        redis::Value::Map(pairs) => {
            Value::List(pairs.into_iter().flat_map(<[_; 2]>::from).map(value_of).collect())
        }
        _ => Value::Null,
    }
}

impl RedisLookup {
    /// `command` is as for a [`RedisSink`](super::RedisSink). One of `fields` gets the whole reply,
    /// and several get its items, as of `HMGET`.
    pub fn new(
        url: impl Into<String>,
        command: impl IntoIterator<Item: Into<String>>,
        fields: impl IntoIterator<Item: Into<String>>,
    ) -> Self {
        let fields = fields.into_iter().map(Into::into).collect();
        Self { link: Link::new(url), command: Command::new(command), fields, waiting: Own(None) }
    }

    /// Emits each tuple as its reply comes, so that the server works on the later ones meanwhile.
    fn ask(&mut self, out: &mut Emitter) -> Result<()> {
        if !self.link.is_connected() {
            self.link.connect()?;
        }
        let Waiting { commands, tuples, anchors, .. } = self.waiting.get();
        let answered = tuples.len() - anchors.len();
        let unanswered = &commands.bytes[commands.starts[answered]..];
        self.link.with(|redis| redis.send_packed_command(unanswered))?;
        for at in answered..tuples.len() {
            let reply = match self.link.reply(at, out)? {
                redis::Value::ServerError(error) => Err(self.link.refusal(&error)?),
                reply => Ok(reply),
            };
            let anchor = anchors.pop_front().expect("each tuple has one");
            answer(tuples.get(at).0, reply, self.fields.len(), &anchor, out);
            anchor.ack(out);
        }
        commands.clear();
        tuples.clear();
        Ok(())
    }

    fn flush(&mut self, out: &mut Emitter) -> Result<()> {
        self.waiting.get().failure.take().map_or(Ok(()), Err)?;
        if self.waiting.get().anchors.is_empty() {
            return Ok(());
        }
        persist(out, |out| self.ask(out)).map(drop)
    }
}

#[inline]
fn answer(
    tuple: Tuple<'_>,
    reply: Result<redis::Value, String>,
    fields: usize,
    anchor: &Anchor,
    out: &mut Emitter,
) {
    if let (1, Ok(redis::Value::BulkString(bytes))) = (fields, &reply) {
        return out.anchored([anchor]).emit(tuple.and((text_or_bytes(Some(bytes)),)));
    }
    match reply.map(value_of) {
        Ok(reply) if fields == 1 => out.anchored([anchor]).emit(tuple.and((reply,))),
        Ok(Value::List(items)) if items.len() == fields => {
            out.anchored([anchor]).emit(tuple.and(&items[..]))
        }
        misfit => {
            let cause = misfit.err().unwrap_or(format!("the reply is no list of {fields} items"));
            out.on_behalf_of([anchor], None, |out| out.set_aside(cause, tuple.to_map()));
        }
    }
}

impl Bolt for RedisLookup {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.seldom_blocking().stateless();
    }

    fn fit(&self, inputs: &[&Schema], bolt: &mut Declaration) -> Result<()> {
        ensure!(!self.fields.is_empty(), "it needs a field for the reply");
        let is_alike = inputs.windows(2).all(|pair| pair[0].names().eq(pair[1].names()));
        ensure!(is_alike, "its inputs must have the same fields");
        let own = self.fields.iter().map(|name| FieldSpec::from(name.as_str()));
        bolt.outputs(Schema::merged_fields(inputs).into_iter().chain(own));
        self.command.clone().fit(inputs)
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        self.waiting = Own(Some(Waiting::default()));
        self.command.fit(&Vec::from_iter(context.inputs()))?;
        self.link.connect()?;
        self.command.check(&mut self.link)
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let waiting = self.waiting.get();
        waiting.commands.push(|bytes| self.command.pack(tuple, out.input(), bytes))?;
        if waiting.anchors.is_empty() {
            out.wake_at(Timestamp::MIN);
        }
        waiting.tuples.push(tuple, 0);
        waiting.anchors.push_back(out.hold());
        if waiting.anchors.len() >= MOST_IN_A_PIPELINE && waiting.failure.is_none() {
            self.waiting.get().failure = self.flush(out).err();
        }
        Ok(())
    }

    fn wake(&mut self, out: &mut Emitter) -> Result<()> {
        self.flush(out)
    }

    fn barrier(&mut self, _: u64, out: &mut Emitter) -> Result<()> {
        self.flush(out)
    }

    fn wind_down(&mut self, out: &mut Emitter) -> Result<()> {
        self.flush(out)
    }
}
