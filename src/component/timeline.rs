//! A spout task's event time: the time of each tuple that it emits, and its watermark.

use std::collections::VecDeque;
use std::time::Duration;

use ahash::AHashSet;
use anyhow::Result;

use super::lead::Lead;
use super::marks::Mark;
use super::partitions::{Partitions, Standing};
use super::{Context, Peers, Trees};
use crate::tuple::{DEFAULT_STREAM, Origin, Packed, Schema, Timestamp, Value, ValueRef};

/// How long the watermark waits for a spout to emit a failed id again.
const GRACE: Duration = Duration::from_secs(1);

/// The watermark, the last origin that was made up, the newest time, and the open partitions.
type SavedTime = (Timestamp, Option<u64>, Timestamp, Vec<(usize, Option<String>, Timestamp)>);

/// The settings of event time.
pub(crate) struct TimeSettings {
    pub(crate) field: String,
    pub(crate) lag: Duration,
    pub(crate) max_ahead: Option<Duration>,
    pub(crate) max_lead: u64,
    pub(crate) idle_after: Option<Duration>,
    /// Whether a bolt downstream follows watermarks, and whether one needs origins.
    pub(crate) is_followed: bool,
    pub(crate) needs_origins: bool,
}

/// A tuple that is set aside instead of emitted.
pub(super) struct Refusal {
    pub(super) is_late: bool,
    pub(super) cause: String,
    pub(super) values: Vec<Value>,
}

pub(crate) struct Timeline {
    /// The position of the time in the default stream, and in each named one. Past any row if the
    /// stream has no time.
    default_field: usize,
    named_fields: Box<[usize]>,
    pub(super) partitions: Partitions,
    /// The partition of tuples without an origin, and the last origin that was made up for one.
    own_partition: usize,
    last_origin: Option<u64>,
    pub(super) refusal: Option<Refusal>,
    pub(super) settings: TimeSettings,
    peers: Peers,
    /// Over the other tasks, and of this one's partitions over each other.
    lead: Lead,
    inner_lead: Lead,
    is_uneven: bool,
    time: Timestamp,
    /// A clock that runs only while the spout could emit. Silences and graces go by it.
    listened: Timestamp,
    /// When it was last read, if it runs.
    listening_since: Option<Timestamp>,
    was_idle: bool,
    /// The ids that have just failed, each with the end of its grace.
    graces: VecDeque<(Timestamp, u64, Mark)>,
    failed_ids: AHashSet<u64>,
    pub(crate) is_paused: bool,
    /// When it must be reviewed again, even if nothing happens.
    pub(crate) deadline: Timestamp,
    context: Context,
}

impl Timeline {
    pub(crate) fn new(settings: TimeSettings, peers: Peers, context: Context) -> Self {
        let position = |schema: &Schema| {
            schema
                .position(&settings.field)
                .ok()
                .filter(|_| schema.has_event_time())
                .unwrap_or(usize::MAX)
        };
        let (default, named): (Vec<_>, Vec<_>) =
            context.outputs().partition(|schema| schema.stream() == DEFAULT_STREAM);
        let (spout, own_partition) =
            (context.entry().spout_number.unwrap_or(0), context.task_index());
        Self {
            default_field: default.into_iter().map(position).next().unwrap_or(usize::MAX),
            named_fields: named.into_iter().map(position).collect(),
            partitions: Partitions::new(settings.lag, settings.max_ahead),
            own_partition,
            last_origin: settings.needs_origins.then(|| Origin::base(spout, own_partition)),
            refusal: None,
            lead: Lead::new(settings.max_lead),
            inner_lead: Lead::new(settings.max_lead),
            is_uneven: false,
            listened: Timestamp::default(),
            listening_since: None,
            settings,
            peers,
            time: Timestamp::MIN,
            was_idle: false,
            graces: VecDeque::new(),
            failed_ids: AHashSet::new(),
            is_paused: false,
            deadline: Timestamp::MAX,
            context,
        }
    }

    /// The origin for a tuple that was given `origin`, or zero, and its partition.
    #[inline(always)]
    pub(super) fn place(&mut self, origin: u64) -> (u64, usize) {
        match (Origin::from_word(origin), &mut self.last_origin) {
            (Some(given), _) => (origin, given.partition()),
            (None, Some(last)) => {
                *last = Origin::moved(last.wrapping_add(1), *last);
                (*last, self.own_partition)
            }
            (None, None) => (0, self.own_partition),
        }
    }

    /// Where the time stands in the rows of a stream, if they have one.
    #[inline(always)]
    pub(super) fn field(&self, stream: u32) -> usize {
        match stream.checked_sub(1) {
            None => self.default_field,
            Some(named) => self.named_fields.get(named as usize).copied().unwrap_or(usize::MAX),
        }
    }

    /// The time of a row that plainly may be emitted.
    #[inline(always)]
    pub(super) fn admit_quickly(
        &mut self,
        row: Packed<'_>,
        field: usize,
        partition: usize,
    ) -> Option<Timestamp> {
        row.time_at(field).filter(|&time| self.partitions.admit_quickly(partition, time))
    }

    /// The time of any row, if it has one. It leaves a refusal if the row must not be emitted.
    #[inline(never)]
    pub(super) fn admit(
        &mut self,
        row: Packed<'_>,
        field: usize,
        partition: usize,
        id: Option<u64>,
        watermark: Timestamp,
    ) -> Option<Timestamp> {
        let value = row.values().nth(field)?;
        let (is_late, cause) = match row.time_at(field) {
            None => (false, self.no_time(value)),
            Some(time) => match self.partitions.admit(partition, time, &self.context) {
                Ok(()) => return Some(time),
                Err(_) if id.is_some_and(|id| self.failed_ids.contains(&id)) => {
                    if time >= watermark {
                        return Some(time);
                    }
                    (
                        false,
                        "it failed after its event time had passed, so it is not replayed"
                            .to_owned(),
                    )
                }
                Err(newest) => {
                    let lag = self.partitions.lag;
                    (
                        true,
                        format!(
                            "it is late: {time} is before {newest} by more than the lag, {lag:?}"
                        ),
                    )
                }
            },
        };
        self.refusal =
            Some(Refusal { is_late, cause, values: row.values().map(Value::from).collect() });
        None
    }

    fn no_time(&self, value: ValueRef<'_>) -> String {
        format!(
            "its event time `{}` is {:.60}, which is not a timestamp or milliseconds within the years 1678 to 2261",
            self.settings.field,
            format!("{value:?}")
        )
    }

    /// Keeps the watermark back for the ids that have failed, so that the spout can replay them.
    pub(crate) fn await_replays(&mut self, trees: &mut Trees) {
        for (id, mark) in trees.failed_ids.drain(..) {
            self.graces.push_back((self.listened + GRACE, id, mark));
            self.failed_ids.insert(id);
        }
    }

    /// Moves the watermark on. The task `is_listening` if the spout could emit were there anything.
    pub(crate) fn review(&mut self, is_listening: bool, emitted: u64, trees: &mut Trees) {
        self.await_replays(trees);
        let now = (self.settings.idle_after.is_some() || !self.graces.is_empty())
            .then(|| self.context.now());
        let silence =
            now.zip(self.listening_since).map_or(Duration::ZERO, |(now, then)| now.since(then));
        self.listened = self.listened + silence;
        while let Some((_, id, mark)) = self.graces.pop_front_if(|grace| grace.0 <= self.listened) {
            self.failed_ids.remove(&id);
            trees.marks.release(mark);
        }
        let mut due = self.graces.front().map_or(Timestamp::MAX, |grace| grace.0);
        if self.settings.is_followed {
            due = due.min(self.move_on(emitted, silence));
            // The greatest time is left to mean the end of input.
            trees.marks.advance(self.time.min(Timestamp::MAX - Duration::from_nanos(1)));
        }
        self.listening_since = now.filter(|_| is_listening && !self.is_paused);
        let deadline = self
            .listening_since
            .filter(|_| due != Timestamp::MAX)
            .map(|now| now + due.since(self.listened));
        self.deadline = deadline.unwrap_or(Timestamp::MAX);
    }

    /// Returns when to do so again, by the clock that listens.
    fn move_on(&mut self, emitted: u64, elapsed: Duration) -> Timestamp {
        let Self { settings, context, .. } = self;
        let Standing { slowest, fastest, mut next_idle } =
            self.partitions.review(settings.idle_after.map(|after| (self.listened, after)));
        let reached = slowest.map(|(time, _)| time);
        self.time = self.time.max(reached.unwrap_or(fastest) - settings.lag);
        if let Some(after) = settings.idle_after.filter(|_| reached.is_none()) {
            // An idle task follows the slowest of its live peers, or the clock if there is none.
            self.time = match self.peers.least_live_watermark() {
                Some(least) => self.time.max(least),
                None if self.time == Timestamp::MIN || !self.was_idle => {
                    self.time.max(self.peers.greatest_watermark())
                }
                None => self.peers.greatest_watermark().max(self.time + elapsed),
            };
            next_idle = self.listened
                + (after / 4).clamp(Duration::from_millis(1), Duration::from_millis(100));
        }
        self.was_idle = reached.is_none();
        self.peers.publish(self.time, reached);

        let peer = self.peers.slowest();
        self.is_paused = reached
            .is_some_and(|time| self.lead.is_too_long(time, emitted, peer.map(|peer| peer.0)));
        if let Some((time, task)) = peer.filter(|_| self.is_paused) {
            let name =
                || format!("`{}` (task {task})", context.component_of(task).unwrap_or_default());
            self.lead.watch(time, name, context);
        }
        self.is_uneven = self.inner_lead.is_too_long(fastest, emitted, reached);
        if let Some((time, Some(partition))) = slowest.filter(|_| self.is_uneven) {
            self.inner_lead.watch(time, || context.partition_name(partition), context);
        }
        next_idle
    }

    /// Whether to leave a partition unread, since it is far ahead of one that has nothing to read.
    pub(super) fn is_ahead(&self, partition: usize) -> bool {
        self.is_uneven && self.partitions.is_past_a_dry_one(partition)
    }

    /// The newest time that the task has emitted, or has drifted to.
    pub(crate) fn newest(&self) -> Timestamp {
        self.partitions.newest_of_all().max(self.time)
    }

    pub(crate) fn save(&self) -> Result<Vec<u8>> {
        let named = |(number, newest)| (number, self.context.given_name(number), newest);
        let open = self.partitions.open_ones().map(named).collect();
        let saved: SavedTime = (self.time, self.last_origin, self.partitions.newest_of_all(), open);
        Ok(postcard::to_stdvec(&saved)?)
    }

    /// A partition with a name is found by that, since its number may have changed.
    pub(crate) fn restore(&mut self, saved: &[u8]) -> Result<()> {
        let (time, last_origin, newest, open): SavedTime = postcard::from_bytes(saved)?;
        self.time = time;
        self.last_origin =
            self.last_origin.map(|own| last_origin.map_or(own, |last| Origin::moved(last, own)));
        let open = open.into_iter().map(|(number, name, newest)| {
            (name.and_then(|name| self.context.partition_called(&name)).unwrap_or(number), newest)
        });
        self.partitions.restore(newest, open);
        Ok(())
    }

    /// Lets the peers go on without this task, which has signalled its end.
    pub(crate) fn retire(&mut self) {
        self.peers.publish(self.time, None);
        self.is_paused = false;
    }
}
