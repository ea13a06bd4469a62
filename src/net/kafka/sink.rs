use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use anyhow::{Error, Result, bail};
use crossbeam_channel::{Receiver, RecvTimeoutError};

use super::client::Settings;
use super::producer::{Producer, Report, is_unfit};
use super::transaction::{Outbound, Transactor};
use crate::net::body::{Body, body_options};
use crate::net::courier::Own;
use crate::net::outage::GLANCE;
use crate::{Anchor, Bolt, Context, Declaration, Emitter, Schema, State, States, Tuple};

const POLL: Duration = Duration::from_millis(1);
/// With this much waiting for its commit, an epoch ends early.
const EPOCH_BYTES: usize = 8 << 20;
const SIZE_LIMIT: &str = "message.max.bytes";
const USUAL_SIZE_LIMIT: usize = 1_000_000;
/// From the least that librdkafka allows, to half of its queue.
const SIZE_LIMITS: RangeInclusive<usize> = 1_000..=32 << 20;
/// What librdkafka adds to a record at most.
const RECORD_OVERHEAD: usize = 128;
const UNTRACKED: usize = usize::MAX;

/// A bolt that writes each tuple to a Kafka topic, and acks it on delivery.
///
/// With a state folder it writes each epoch in one transaction, once that is committed. A reader
/// with `isolation.level=read_committed` then gets each record exactly once.
#[derive(Clone)]
#[must_use]
pub struct KafkaSink {
    settings: Settings,
    topic: String,
    key: Option<Body>,
    body: Body,
    bytes: Vec<u8>,
    lengths: Vec<[Option<u32>; 2]>,
    most_bytes: usize,
    mode: Own<Mode>,
    /// Whether a barrier is sure to follow the next commit, and can wait for its transaction.
    is_midway: bool,
    has_wound_down: bool,
    outbound: State<Outbound>,
}

enum Mode {
    /// Until it knows its id, which is in its state.
    Prepared(Context),
    AtOnce(Flight),
    AtCommit(Transactor),
    Committing(Receiver<Result<Transactor>>),
}

/// The records that are on their way.
struct Flight {
    producer: Producer,
    /// By the number that each was sent with.
    anchors: Vec<Option<Anchor>>,
    free: Vec<usize>,
    count: usize,
    reports: Vec<Report>,
    /// An error from `execute` would only set its tuple aside, so `wake` returns it.
    failure: Option<Error>,
}

impl KafkaSink {
    /// Each tuple is a record with no key, whose value is the tuple as JSON.
    pub fn new(brokers: impl Into<String>, topic: impl Into<String>) -> Self {
        Self {
            settings: Settings { brokers: brokers.into(), given: BTreeMap::new() },
            topic: topic.into(),
            key: None,
            body: Body::new(None),
            bytes: Vec::new(),
            lengths: Vec::new(),
            most_bytes: 0,
            mode: Own(None),
            is_midway: false,
            has_wound_down: false,
            outbound: State::default(),
        }
    }

    /// The field that is each record's key.
    pub fn key(mut self, field: impl Into<String>) -> Self {
        self.key = Some(Body::new(Some(field.into())));
        self
    }

    /// One of librdkafka's settings, such as `security.protocol` or `compression.type`.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.settings.given.insert(name.into(), value.into());
        self
    }

    body_options!(body);

    fn resolve(&mut self, inputs: &[&Schema]) -> Result<()> {
        self.key.iter_mut().chain([&mut self.body]).try_for_each(|part| part.fit(inputs))
    }

    /// Returns once nothing is on its way.
    fn flush(&mut self, out: &mut Emitter) -> Result<()> {
        while let Mode::AtOnce(flight) = self.mode.get() {
            flight.failure.take().map_or(Ok(()), |error| Err(self.settings.named(error)))?;
            if flight.count == 0 || out.context().is_killed() {
                break;
            }
            flight.land(POLL, out);
        }
        self.await_transaction(|| out.reset_timeout())
    }

    fn await_transaction(&mut self, mut meanwhile: impl FnMut()) -> Result<()> {
        while let Mode::Committing(outcome) = self.mode.get() {
            match outcome.recv_timeout(GLANCE) {
                Ok(transactor) => *self.mode.get() = Mode::AtCommit(transactor?),
                Err(RecvTimeoutError::Timeout) => meanwhile(),
                Err(RecvTimeoutError::Disconnected) => bail!("its transaction was cut short"),
            }
        }
        Ok(())
    }
}

impl Flight {
    /// Acks what has been delivered.
    fn land(&mut self, patience: Duration, out: &mut Emitter) {
        self.producer.collect(patience, &mut self.reports);
        self.count -= self.reports.len();
        for (number, failure) in self.reports.drain(..) {
            let anchor = self.anchors.get_mut(number).and_then(Option::take);
            match failure.map(|failure| *failure) {
                Some((error, values)) if is_unfit(&error) => {
                    out.on_behalf_of(&anchor, None, |out| {
                        out.set_aside(format_args!("Kafka refused it: {error}"), values)
                    })
                }
                Some((error, _)) => {
                    // Its anchor stays until the run has failed.
                    self.anchors
                        .get_mut(number)
                        .into_iter()
                        .zip([anchor])
                        .for_each(|(slot, anchor)| *slot = anchor);
                    self.failure.get_or_insert(error.into());
                    continue;
                }
                None => {}
            }
            if let Some(anchor) = anchor {
                self.free.push(number);
                anchor.ack(out);
            }
        }
        if !patience.is_zero() {
            out.reset_timeout();
        }
    }

    #[inline]
    fn send(&mut self, record: [Option<&[u8]>; 2], out: &mut Emitter) {
        let anchor = out.hold_if_tracked();
        let number = anchor.map_or(UNTRACKED, |anchor| {
            let number = self.free.pop().unwrap_or(self.anchors.len());
            self.anchors.resize_with(self.anchors.len().max(number + 1), || None);
            self.anchors[number] = Some(anchor);
            number
        });
        if self.count == 0 {
            out.wake_at(out.context().now() + POLL);
        }
        while self.failure.is_none() && !out.context().is_killed() {
            match self.producer.send(record, number) {
                Ok(true) => return self.count += 1,
                Ok(false) => self.land(POLL, out),
                Err(error) => self.failure = Some(error.into()),
            }
        }
    }
}

impl Bolt for KafkaSink {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.seldom_blocking().commits_in_order().stateless();
    }

    fn fit(&self, inputs: &[&Schema], _: &mut Declaration) -> Result<()> {
        self.clone().resolve(inputs)
    }

    fn prepare(&mut self, context: &Context) -> Result<()> {
        if !self.settings.given.contains_key(SIZE_LIMIT) {
            // A wrong address or password shows here at once, and with its cause.
            Producer::connect(&self.settings, &self.topic, None, context)?;
            // Past its limit a topic refuses a whole batch, with the records that would fit.
            let limit = self.settings.size_limit(&self.topic).unwrap_or(USUAL_SIZE_LIMIT);
            let limit = limit.clamp(*SIZE_LIMITS.start(), *SIZE_LIMITS.end());
            self.settings.given.insert(SIZE_LIMIT.to_owned(), limit.to_string());
        }
        let limit = self.settings.given[SIZE_LIMIT].parse().unwrap_or(USUAL_SIZE_LIMIT);
        self.most_bytes = limit.saturating_sub(RECORD_OVERHEAD);
        self.mode = Own(Some(Mode::Prepared(context.clone())));
        self.resolve(&Vec::from_iter(context.inputs()))
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states
            .depends_on(format_args!("the topic {}", self.topic))
            .add("outbound", &mut self.outbound);
    }

    fn init_state(&mut self, _: u64) -> Result<()> {
        let Mode::Prepared(context) = self.mode.get() else { return Ok(()) };
        if self.outbound.id.is_empty() {
            let (topology, id) = (context.topology(), context.component());
            self.outbound.id = format!("eyewall.{topology}.{id}.{:016x}", fastrand::u64(..));
        }
        *self.mode.get() = if context.state_folder().is_some() {
            Mode::AtCommit(Transactor::start(
                &self.settings,
                &self.topic,
                &self.outbound.id,
                context,
            )?)
        } else {
            context.repeats_on_rollback();
            let (anchors, free, reports) = Default::default();
            let producer = Producer::connect(&self.settings, &self.topic, None, context)?;
            Mode::AtOnce(Flight { producer, anchors, free, count: 0, reports, failure: None })
        };
        Ok(())
    }

    #[inline]
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let (start, input) = (self.bytes.len(), out.input());
        let lengths = [self.key.as_mut(), Some(&mut self.body)].map(|part| {
            let before = self.bytes.len();
            part?.write(tuple, input, &mut self.bytes).then(|| (self.bytes.len() - before) as u32)
        });
        let size = self.bytes.len() - start;
        if size > self.most_bytes {
            self.bytes.truncate(start);
            bail!("its {size} bytes are more than the {} that a record may have", self.most_bytes);
        }
        if let Mode::AtOnce(flight) = self.mode.get() {
            let mut rest = &self.bytes[..];
            flight.send(lengths.map(|length| rest.split_off(..length? as usize)), out);
            self.bytes.clear();
        } else {
            self.lengths.push(lengths);
            if self.bytes.len() >= EPOCH_BYTES {
                out.context().hurry_epoch();
            }
        }
        Ok(())
    }

    fn wake(&mut self, out: &mut Emitter) -> Result<()> {
        let Mode::AtOnce(flight) = self.mode.get() else { return Ok(()) };
        flight.land(Duration::ZERO, out);
        if flight.count > 0 {
            out.wake_at(out.context().now() + POLL);
        }
        flight.failure.take().map_or(Ok(()), |error| Err(self.settings.named(error)))
    }

    fn wind_down(&mut self, out: &mut Emitter) -> Result<()> {
        (self.has_wound_down, self.is_midway) = (true, false);
        self.flush(out)
    }

    fn barrier(&mut self, epoch: u64, out: &mut Emitter) -> Result<()> {
        // The next checkpoint no longer holds the last epoch's records.
        self.flush(out)?;
        self.is_midway = !self.has_wound_down;
        let outbound = &mut *self.outbound;
        outbound.bytes = std::mem::take(&mut self.bytes).into();
        (outbound.epoch, outbound.lengths) = (epoch, std::mem::take(&mut self.lengths));
        Ok(())
    }

    fn commit(&mut self, epoch: u64) -> Result<()> {
        let is_due = self.outbound.epoch <= epoch && !self.outbound.lengths.is_empty();
        let is_ready = |mode: &mut Mode| is_due && matches!(mode, Mode::AtCommit(_));
        if let Some(Mode::AtCommit(transactor)) = self.mode.0.take_if(is_ready) {
            self.mode = Own(Some(Mode::Committing(transactor.dispatch((*self.outbound).clone())?)));
        }
        if self.is_midway { Ok(()) } else { self.await_transaction(|| ()) }
    }
}
