//! A spout task's event time: the time of each tuple that it emits, and its watermark.

use std::collections::VecDeque;
use std::time::Duration;

use ahash::AHashSet;

use super::marks::Mark;
use super::partitions::Partitions;
use super::{Context, Peers, Trees};
use crate::tuple::{DEFAULT_STREAM, Origin, Packed, Schema, Timestamp, Value, ValueRef};

/// How long the watermark waits for a spout to emit a failed id again.
const GRACE: Duration = Duration::from_secs(1);

/// The settings of event time.
pub(crate) struct Timing {
    pub(crate) field: String,
    pub(crate) lag: Duration,
    pub(crate) max_ahead: Option<Duration>,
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
    pub(super) timing: Timing,
    peers: Peers,
    time: Timestamp,
    /// While the task is idle: when its time was last moved.
    drifted: Option<Timestamp>,
    /// The ids that have just failed, each with the end of its grace.
    graces: VecDeque<(Timestamp, u64, Mark)>,
    failed_ids: AHashSet<u64>,
    pub(crate) is_paused: bool,
    /// When it must be reviewed again, even if nothing happens.
    pub(crate) deadline: Timestamp,
    context: Context,
}

impl Timeline {
    pub(crate) fn new(timing: Timing, peers: Peers, context: Context) -> Self {
        let position = |schema: &Schema| {
            schema
                .position(&timing.field)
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
            partitions: Partitions::new(timing.lag, timing.max_ahead),
            own_partition,
            last_origin: timing.needs_origins.then(|| Origin::base(spout, own_partition)),
            refusal: None,
            timing,
            peers,
            time: Timestamp::MIN,
            drifted: None,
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
                *last = Origin::next_word(*last);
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
            self.timing.field,
            format!("{value:?}")
        )
    }

    /// Keeps the watermark back for the ids that have failed, so that the spout can replay them.
    pub(crate) fn await_replays(&mut self, trees: &mut Trees) {
        for (id, mark) in trees.failed_ids.drain(..) {
            self.graces.push_back((self.context.now() + GRACE, id, mark));
            self.failed_ids.insert(id);
        }
    }

    /// Moves the watermark on. The task `is_listening` if the spout could emit were there anything.
    pub(crate) fn review(&mut self, is_listening: bool, emitted: u64, trees: &mut Trees) {
        self.await_replays(trees);
        while let Some((_, id, mark)) =
            self.graces.pop_front_if(|grace| grace.0 <= self.context.now())
        {
            self.failed_ids.remove(&id);
            trees.marks.release(mark);
        }
        self.deadline = self.graces.front().map_or(Timestamp::MAX, |grace| grace.0);
        if !self.timing.is_followed {
            return;
        }
        let idling = self.timing.idle_after.map(|after| (self.context.now(), after));
        if idling.is_some() && !is_listening {
            self.partitions.excuse_silence();
        }
        let standing = self.partitions.review(idling);
        self.time = self.time.max(standing.watermark);
        self.deadline = self.deadline.min(standing.next_idle);
        match idling.filter(|_| standing.is_idle) {
            Some((now, after)) => self.drift(now, after),
            None => self.drifted = None,
        }
        // The greatest time is left to mean the end of input.
        trees.marks.advance(self.time.min(Timestamp::MAX - Duration::from_nanos(1)));
        self.peers.publish(self.time, !standing.is_idle);
        self.is_paused =
            !standing.is_idle && self.peers.is_too_far_ahead(self.time, emitted, &self.context);
    }

    /// An idle task follows the slowest of its live peers, or the clock if there is none.
    fn drift(&mut self, now: Timestamp, idle_after: Duration) {
        let elapsed = now.since(self.drifted.replace(now).unwrap_or(now));
        self.time = match self.peers.slowest() {
            Some((slowest, _)) => self.time.max(slowest),
            None if self.time == Timestamp::MIN => self.peers.fastest(),
            None => self.peers.fastest().max(self.time + elapsed),
        };
        let period = (idle_after / 4).clamp(Duration::from_millis(1), Duration::from_millis(100));
        self.deadline = self.deadline.min(now + period);
    }

    /// The newest time that the task has emitted, or has drifted to.
    pub(crate) fn newest(&self) -> Timestamp {
        self.partitions.newest_of_all().max(self.time)
    }

    /// Lets the peers go on without this task, which has no more to emit.
    pub(crate) fn retire(&mut self) {
        self.peers.publish(self.time, false);
        self.is_paused = false;
    }
}
