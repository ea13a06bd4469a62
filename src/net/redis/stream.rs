use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ahash::AHashSet;
use anyhow::Result;
use parking_lot::Mutex;
use redis::Value as Reply;

use super::link::Link;
use crate::format::write_json;
use crate::net::courier::Own;
use crate::net::outage::Fatal;
use crate::net::queue::{Broker, Message, Queue};
use crate::net::reading::{Reading, reading_options, text_or_bytes};
use crate::{Context, Declaration, Next, Spout, SpoutEmitter, State, States, Value};

const BATCH: usize = 1_024;
const BLOCK_MS: u64 = 100;

/// Reads a Redis stream as a member of a consumer group, and acks each entry when its tree is complete.
///
/// It emits `id` and `value`, which is the entry as a JSON object of texts. Give a
/// [`format`](Self::format) of JSON with `columns` to get its fields apart. With a state folder each
/// entry counts exactly once.
#[derive(Clone)]
#[must_use]
pub struct RedisStreamSpout {
    client: Client,
    reading: Reading,
    queue: Own<Queue>,
    context: Own<Context>,
    /// The entries that a checkpoint covers, and that Redis may still have as pending.
    covered: State<Vec<String>>,
}

#[derive(Clone)]
struct Client {
    link: Link,
    stream: String,
    group: Option<String>,
    consumer: Option<String>,
    field: Option<String>,
    skips_history: bool,
    claim_after: Duration,
    /// Where it is in its own pending entries, which come first on each connection.
    pending_after: Option<String>,
    /// Where it is in the others' pending entries, and when to look at more.
    claims: (String, Option<Instant>),
    /// The names of all of this spout's tasks.
    fellows: Vec<String>,
    last_id: u64,
    unacked: Arc<Mutex<Unacked>>,
}

#[derive(Default)]
struct Unacked {
    /// Not until the run has begun, when every task has acked what its checkpoint covers.
    may_claim: bool,
    by_id: BTreeMap<u64, crate::tuple::Text>,
    entries: AHashSet<crate::tuple::Text>,
}

impl RedisStreamSpout {
    /// Makes the stream and the group if need be.
    pub fn new(url: impl Into<String>, stream: impl Into<String>) -> Self {
        let client = Client {
            link: Link::new(url),
            stream: stream.into(),
            group: None,
            consumer: None,
            field: None,
            skips_history: false,
            claim_after: Duration::from_secs(60),
            pending_after: None,
            claims: ("-".to_owned(), None),
            fellows: Vec::new(),
            last_id: 0,
            unacked: Arc::default(),
        };
        let reading = Reading::new(&["id"], &[0]).named_by(0);
        Self { client, reading, queue: Own(None), context: Own(None), covered: State::default() }
    }

    /// The consumer group. The default is the topology's name and this spout's id.
    pub fn group(mut self, name: impl Into<String>) -> Self {
        self.client.group = Some(name.into());
        self
    }

    /// Its name in the group, to which each task adds its index. The default is the machine's name.
    pub fn consumer(mut self, name: impl Into<String>) -> Self {
        self.client.consumer = Some(name.into());
        self
    }

    /// Takes this field of each entry as the payload, in place of the whole entry.
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.client.field = Some(name.into());
        self
    }

    /// Whether a group that it makes begins at the stream's end, and not at its start.
    pub fn skip_history(mut self, on: bool) -> Self {
        self.client.skips_history = on;
        self
    }

    /// It takes over the entries that another consumer has held for this long. The default is a minute.
    pub fn claim_after(mut self, time: Duration) -> Self {
        self.client.claim_after = time;
        self
    }

    reading_options!("`id`");
}

impl Client {
    fn command(&self, name: &str) -> redis::Cmd {
        redis::cmd(name).arg(&self.stream).arg(&self.group).take()
    }

    fn read(&mut self) -> Result<Vec<Reply>> {
        let mut command = redis::cmd("XREADGROUP");
        command
            .arg("GROUP")
            .arg(&self.group)
            .arg(&self.consumer)
            .arg("COUNT")
            .arg(BATCH)
            .arg("BLOCK")
            .arg(BLOCK_MS);
        command.arg("STREAMS").arg(&self.stream).arg(self.pending_after.as_deref().unwrap_or(">"));
        let streams: Reply = self.link.with(|redis| command.query(redis))?;
        let entries = match streams {
            Reply::Map(mut streams) => streams.pop().map(|(_, entries)| entries),
            streams => items(streams).pop().and_then(|stream| items(stream).pop()),
        };
        let entries = entries.map(items).unwrap_or_default();
        if self.pending_after.is_some() {
            self.pending_after = entries
                .last()
                .and_then(|entry| text(entry.as_sequence()?.first()?))
                .map(str::to_owned);
        }
        Ok(entries)
    }

    /// Leaves alone what its fellow tasks hold, however long, since they are alive.
    fn claim(&mut self) -> Result<Vec<Reply>> {
        let (mut list, idle) = (self.command("XPENDING"), self.claim_after.as_millis() as u64);
        list.arg("IDLE").arg(idle).arg(&self.claims.0).arg("+").arg(BATCH);
        let held: Vec<(String, String, u64, u64)> = self.link.with(|redis| list.query(redis))?;
        self.claims = match held.last() {
            Some((id, ..)) => (format!("({id}"), None),
            None => ("-".to_owned(), Some(Instant::now() + self.claim_after / 2)),
        };
        let ids = Vec::from_iter(
            held.iter().filter(|entry| !self.fellows.contains(&entry.1)).map(|entry| &entry.0),
        );
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let command = self.command("XCLAIM").arg(&self.consumer).arg(idle).arg(ids).take();
        Ok(items(self.link.with(|redis| command.query(redis))?))
    }

    fn payload(&self, fields: Vec<Reply>) -> Result<Vec<u8>, (String, Value)> {
        let pairs = fields.as_chunks().0.iter().map(|[name, value]| (bytes(name), bytes(value)));
        let entry = || {
            let name = |name| String::from_utf8_lossy(name).into_owned();
            Value::Map(
                pairs.clone().map(|(key, value)| (name(key), text_or_bytes(Some(value)))).collect(),
            )
        };
        if fields.is_empty() {
            return Err((
                "it was trimmed from the stream before it was handled".to_owned(),
                Value::Null,
            ));
        }
        if let Some(wanted) = &self.field {
            let found = pairs.clone().find(|(name, _)| *name == wanted.as_bytes());
            return found
                .map(|(_, value)| value.to_vec())
                .ok_or_else(|| (format!("it has no field `{wanted}`"), entry()));
        }
        let mut json = Vec::with_capacity(128);
        for (name, value) in pairs.clone() {
            for (mark, part) in [(if json.is_empty() { b'{' } else { b',' }, name), (b':', value)] {
                let not_text = |_| ("it is not UTF-8, so give `field`".to_owned(), entry());
                json.push(mark);
                write_json(
                    crate::ValueRef::Text(str::from_utf8(part).map_err(not_text)?),
                    &mut json,
                );
            }
        }
        json.push(b'}');
        Ok(json)
    }
}

fn items(reply: Reply) -> Vec<Reply> {
    reply.into_sequence().unwrap_or_default()
}

fn bytes(reply: &Reply) -> &[u8] {
    if let Reply::BulkString(bytes) = reply { bytes } else { &[] }
}

fn text(reply: &Reply) -> Option<&str> {
    str::from_utf8(bytes(reply)).ok().filter(|text| !text.is_empty())
}

impl Broker for Client {
    fn connect(&mut self) -> Result<()> {
        self.link.connect()?;
        // If the group is lost later, with the stream, nothing that comes after may be skipped.
        let start = if std::mem::take(&mut self.skips_history) { "$" } else { "0" };
        let mut create = redis::cmd("XGROUP");
        create.arg("CREATE").arg(&self.stream).arg(&self.group).arg(start).arg("MKSTREAM");
        let refusal = self.link.with(|redis| match create.exec(redis) {
            Err(error) if error.code() == Some("BUSYGROUP") => Ok(None),
            Err(error) if error.code() == Some("WRONGTYPE") => {
                Ok(Some(format!("`{}` is not a stream", self.stream)))
            }
            made => made.map(|()| None),
        })?;
        self.pending_after = Some("0".to_owned());
        refusal.map_or(Ok(()), |refusal| Err(Fatal(refusal).into()))
    }

    fn fetch(&mut self) -> Result<Vec<Message>> {
        let is_time_to_claim = self.pending_after.is_none()
            && self.unacked.lock().may_claim
            && self.claims.1.is_none_or(|due| due <= Instant::now());
        let entries = if is_time_to_claim { self.claim() } else { self.read() }?;
        let (mut messages, mut unacked) = (Vec::with_capacity(entries.len()), self.unacked.lock());
        for entry in entries {
            let Ok([name, fields]) = <[Reply; 2]>::try_from(items(entry)) else { continue };
            let name = crate::tuple::Text::from(text(&name).unwrap_or_default());
            // Its own pending entries include those that are on their way through the topology.
            if unacked.entries.insert(name.clone()) {
                self.last_id += 1;
                unacked.by_id.insert(self.last_id, name.clone());
                let extras = [Value::Text(name), Value::Null];
                messages.push(Message {
                    id: self.last_id,
                    payload: self.payload(items(fields)),
                    extras,
                });
            }
        }
        Ok(messages)
    }

    fn ack(&mut self, ids: &[u64]) -> Result<()> {
        let mut command = self.command("XACK");
        let unacked = self.unacked.lock();
        ids.iter().filter_map(|id| unacked.by_id.get(id)).for_each(|name| _ = command.arg(&**name));
        drop(unacked);
        self.link.with(|redis| command.exec(redis))?;
        let Unacked { by_id, entries, .. } = &mut *self.unacked.lock();
        ids.iter().filter_map(|id| by_id.remove(id)).for_each(|name| _ = entries.remove(&name));
        Ok(())
    }
}

impl Spout for RedisStreamSpout {
    fn declare(&self, spout: &mut Declaration) {
        spout.outputs(self.reading.fields()).consumes();
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        context.await_helpers();
        let Client { group, consumer, fellows, unacked, stream, .. } = &mut self.client;
        let machine = || rustix::system::uname().nodename().to_string_lossy().into_owned();
        group.get_or_insert_with(|| format!("{}.{}", context.topology(), context.component()));
        let name = consumer.take().unwrap_or_else(machine);
        *fellows = (0..context.task_count()).map(|index| format!("{name}-{index}")).collect();
        *consumer = Some(fellows[context.task_index()].clone());
        context.name_partition(context.task_index(), &*stream);
        (*unacked, self.context) = (Arc::default(), Own(Some(context.clone())));
        Ok(())
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states
            .depends_on(format_args!("the stream {}", self.client.stream))
            .add("covered", &mut self.covered);
    }

    fn init_state(&mut self, _: u64) -> Result<()> {
        let mut client = self.client.clone();
        client.connect()?;
        if !self.covered.is_empty() {
            let command = client.command("XACK").arg(&*self.covered).take();
            client.link.with(|redis| command.exec(redis))?;
        }
        self.queue = Own(Some(Queue::start(self.context.get(), client)?));
        Ok(())
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let queue = self.queue.get();
        if queue.emitted == 0 {
            self.client.unacked.lock().may_claim = true;
        }
        queue.next(&mut self.reading, out)
    }

    fn ack(&mut self, id: u64) {
        self.queue.get().ack(id);
    }

    fn fail(&mut self, _: u64) {
        self.queue.get().fail();
    }

    fn barrier(&mut self, _: u64, _: &mut SpoutEmitter) -> Result<()> {
        let unacked = self.client.unacked.lock();
        *self.covered = unacked
            .by_id
            .range(..=self.queue.get().emitted)
            .map(|(_, name)| name.to_string())
            .collect();
        Ok(())
    }
}
