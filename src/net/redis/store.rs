use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use redis::{Connection, RedisError};

use super::link::Link;
use crate::Value;
use crate::format::{json_value, write_json};
use crate::net::outage::BACKOFF;
use crate::trident::{Entry, MapStore};

/// How long it tries again before it fails its batch.
const PATIENCE: Duration = Duration::from_secs(30);
/// No JSON begins with it.
const BINARY: u8 = 0xff;

/// Trident's [`MapStore`] in one Redis hash.
///
/// A key that is text is the hash's field as it is, and any other key is JSON. A value is the JSON
/// `[txid, value]`, with the value before as a third item under the opaque rule. What JSON would
/// change, such as a timestamp, is kept in a binary form. The newest txid is in `HASH:txid`.
#[derive(Clone)]
pub struct RedisStore {
    link: Link,
    hash: String,
    /// Until some clone has, a failure is more likely a wrong address than an outage.
    has_connected: Arc<AtomicBool>,
}

fn read_json(bytes: &[u8]) -> Option<Value> {
    json_value(serde_json::from_slice::<&serde_json::value::RawValue>(bytes).ok()?.get()).ok()
}

fn encode(value: &Value) -> Result<Vec<u8>> {
    let mut json = Vec::new();
    write_json(value.as_ref(), &mut json);
    if read_json(&json).as_ref() == Some(value) {
        return Ok(json);
    }
    postcard::to_extend(value, vec![BINARY]).context("an object cannot be stored")
}

/// Text that could be taken for another key is quoted.
fn field(key: &Value) -> Result<Vec<u8>> {
    match key {
        Value::Text(text) if read_json(text.as_bytes()).is_none() => Ok(text.as_bytes().to_vec()),
        key => encode(key),
    }
}

fn entry(bytes: &[u8]) -> Result<Entry> {
    let stored = match bytes {
        [BINARY, rest @ ..] => postcard::from_bytes(rest).ok(),
        json => read_json(json),
    };
    if let Some(Value::List(items)) = stored
        && let [Value::Int(txid), value, previous @ ..] = &items[..]
    {
        return Ok(Entry {
            txid: *txid as u64,
            value: value.clone(),
            previous: previous.first().cloned(),
        });
    }
    bail!("its hash holds `{:.60}`, which is no entry of Trident's", String::from_utf8_lossy(bytes))
}

impl RedisStore {
    /// The hash called `hash`, which is for one state alone.
    pub fn new(url: impl Into<String>, hash: impl Into<String>) -> Self {
        Self { link: Link::new(url), hash: hash.into(), has_connected: Arc::default() }
    }

    fn txid_key(&self) -> String {
        format!("{}:txid", self.hash)
    }

    fn ask<T>(&mut self, ask: impl Fn(&mut Connection) -> Result<T, RedisError>) -> Result<T> {
        let (began, mut failures) = (Instant::now(), 0);
        loop {
            let connected = if self.link.is_connected() { Ok(()) } else { self.link.connect() };
            let error = match connected.and_then(|()| self.link.with(&ask)) {
                Ok(answer) => {
                    self.has_connected.store(true, Ordering::Relaxed);
                    return Ok(answer);
                }
                Err(error) => error,
            };
            let may_pass = self.has_connected.load(Ordering::Relaxed)
                && !error.to_string().contains("WRONGTYPE");
            ensure!(may_pass && began.elapsed() < PATIENCE, error);
            if failures == 0 {
                tracing::warn!("{error:#}; it keeps trying");
            }
            std::thread::sleep(BACKOFF.delay(failures).unwrap_or_default());
            failures += 1;
        }
    }
}

impl MapStore for RedisStore {
    fn get(&mut self, keys: &[Value]) -> Result<Vec<Option<Entry>>> {
        let mut command = redis::cmd("HMGET");
        command.arg(&self.hash).arg(keys.iter().map(field).collect::<Result<Vec<_>>>()?);
        let found: Vec<Option<Vec<u8>>> =
            if keys.is_empty() { Vec::new() } else { self.ask(|redis| command.query(redis))? };
        found.iter().map(|bytes| bytes.as_deref().map(entry).transpose()).collect()
    }

    fn put(&mut self, entries: Vec<(Value, Entry)>) -> Result<()> {
        let Some(newest) = entries.iter().map(|(_, entry)| entry.txid).max() else { return Ok(()) };
        let mut both = redis::pipe();
        both.atomic().cmd("HSET").arg(&self.hash);
        for (key, Entry { txid, value, previous }) in entries {
            let items = [Value::Int(txid as i64), value].into_iter().chain(previous);
            both.arg(field(&key)?).arg(encode(&Value::List(items.collect()))?);
        }
        // Tasks put in any order, and a score that only rises is the greatest.
        both.cmd("ZADD").arg(self.txid_key()).arg("GT").arg(newest).arg("newest");
        self.ask(|redis| both.exec(redis))
    }

    fn newest_txid(&mut self) -> Result<u64> {
        let key = self.txid_key();
        let score: Option<f64> =
            self.ask(|redis| redis::cmd("ZSCORE").arg(&key).arg("newest").query(redis))?;
        Ok(score.unwrap_or_default() as u64)
    }
}
