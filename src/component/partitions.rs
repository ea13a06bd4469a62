//! The event time of each partition that a spout task reads: what is late, stray or silent.

use std::time::Duration;

use super::Context;
use crate::tuple::Timestamp;

/// Times far ahead are the truth, and no longer strays, after this many in a row that have kept
/// coming for `max_ahead`. Believing them wrongly makes the rest of the stream late for good.
const STRAYS_TO_BELIEVE: u32 = 1_000;
/// The same however fast they came, since their windows stay open meanwhile.
const MOST_STRAYS: u32 = 1_000_000;
/// The same once time has passed the clock, which is then no guide.
const STRAYS_TO_BELIEVE_OFF_THE_CLOCK: u32 = 2;

/// Strays that have come in a row.
#[derive(Clone, Copy)]
struct Strays {
    count: u32,
    earliest: Timestamp,
    /// When the first came, by the clock.
    since: Timestamp,
}

#[derive(Clone, Copy)]
struct Partition {
    newest: Timestamp,
    /// Up to this, a time needs no closer look.
    ceiling: Timestamp,
    was_heard: bool,
    is_open: bool,
    is_idle: bool,
    /// Whether the spout has said that it has records waiting.
    has_backlog: bool,
    strays: Option<Strays>,
    silent_since: Option<Timestamp>,
}

impl Partition {
    const UNUSED: Self = Self {
        newest: Timestamp::MIN,
        ceiling: Timestamp::MIN,
        was_heard: false,
        is_open: false,
        is_idle: false,
        has_backlog: false,
        strays: None,
        silent_since: None,
    };
}

/// Where the partitions stand together.
pub(super) struct Standing {
    /// The newest time of the slowest that is not idle, and its number unless none is open.
    pub(super) slowest: Option<(Timestamp, Option<usize>)>,
    pub(super) fastest: Timestamp,
    /// When one of them will become idle, unless it is heard.
    pub(super) next_idle: Timestamp,
}

pub(super) struct Partitions {
    /// By number.
    all: Vec<Partition>,
    open: Vec<usize>,
    /// Stands in for them while none is open.
    closed: Partition,
    pub(super) lag: Duration,
    lag_ns: i64,
    max_ahead: Option<Duration>,
}

impl Partitions {
    pub(super) fn new(lag: Duration, max_ahead: Option<Duration>) -> Self {
        let lag_ns = (Timestamp::from_nanos(0) + lag).as_nanos();
        Self {
            all: Vec::new(),
            open: Vec::new(),
            closed: Partition::UNUSED,
            lag,
            lag_ns,
            max_ahead,
        }
    }

    pub(super) fn open(&mut self, number: usize) {
        self.all.resize(self.all.len().max(number + 1), Partition::UNUSED);
        if !self.all[number].is_open {
            self.all[number] = Partition { is_open: true, ..Partition::UNUSED };
            self.open.push(number);
        }
    }

    pub(super) fn close(&mut self, number: usize) {
        if let Some(partition) = self.all.get_mut(number).filter(|partition| partition.is_open) {
            self.closed.newest = self.closed.newest.max(partition.newest);
            (*partition, self.closed.was_heard) = (Partition::UNUSED, true);
            self.open.retain(|&open| open != number);
        }
    }

    pub(super) fn open_ones(&self) -> impl Iterator<Item = (usize, Timestamp)> {
        self.open.iter().map(|&number| (number, self.all[number].newest))
    }

    pub(super) fn restore(
        &mut self,
        newest: Timestamp,
        open: impl Iterator<Item = (usize, Timestamp)>,
    ) {
        self.closed.newest = newest;
        for (number, newest) in open {
            self.open(number);
            self.all[number].newest = newest;
        }
    }

    pub(super) fn newest(&self, number: usize) -> Option<Timestamp> {
        Some(self.all.get(number)?.newest).filter(|&newest| newest != Timestamp::MIN)
    }

    pub(super) fn newest_of_all(&self) -> Timestamp {
        self.open
            .iter()
            .map(|&number| self.all[number].newest)
            .fold(self.closed.newest, Timestamp::max)
    }

    /// Takes note of a time that is plainly neither late nor a stray, or returns false.
    #[inline(always)]
    pub(super) fn admit_quickly(&mut self, number: usize, time: Timestamp) -> bool {
        let Some(partition) = self.all.get_mut(number) else { return false };
        // An overflow gives a number that is out of bounds or right, and the slow path decides.
        let is_plain = time <= partition.ceiling
            && time.as_nanos().wrapping_add(self.lag_ns) >= partition.newest.as_nanos();
        if is_plain {
            (partition.newest, partition.was_heard) = (partition.newest.max(time), true);
        }
        is_plain
    }

    /// Takes note of any time. If it is late, returns the newest of its partition.
    pub(super) fn admit(
        &mut self,
        number: usize,
        time: Timestamp,
        context: &Context,
    ) -> Result<(), Timestamp> {
        self.open(number);
        let partition = &mut self.all[number];
        partition.was_heard = true;
        if time < partition.newest - self.lag {
            return Err(partition.newest);
        }
        let now = context.now();
        let ceiling = |newest: Timestamp| {
            self.max_ahead.map_or(Timestamp::MAX, |ahead| newest.max(now) + ahead)
        };
        let mut believed = time;
        if let Some(ahead) = self.max_ahead.filter(|_| time > ceiling(partition.newest)) {
            let run =
                partition.strays.get_or_insert(Strays { count: 0, earliest: time, since: now });
            (run.count, run.earliest) = (run.count + 1, run.earliest.min(time));
            let enough = match (partition.newest > now + ahead, run.since + ahead <= now) {
                (true, _) => STRAYS_TO_BELIEVE_OFF_THE_CLOCK,
                (false, true) => STRAYS_TO_BELIEVE,
                (false, false) => MOST_STRAYS,
            };
            if run.count < enough {
                note_stray(number, time, context);
                // So that the next tuple comes this way too, and ends the run of strays.
                partition.ceiling = Timestamp::MIN;
                return Ok(());
            }
            believed = run.earliest;
        }
        partition.newest = partition.newest.max(believed);
        (partition.ceiling, partition.strays) = (ceiling(partition.newest), None);
        Ok(())
    }

    /// `idling` is the time now, and the silence after which a partition stops counting.
    pub(super) fn review(&mut self, idling: Option<(Timestamp, Duration)>) -> Standing {
        let (mut slowest, mut fastest, mut next_idle) = (None, self.closed.newest, Timestamp::MAX);
        let mut review = |partition: &mut Partition, number| {
            fastest = fastest.max(partition.newest);
            if let Some((now, after)) = idling {
                if std::mem::take(&mut partition.was_heard) || partition.has_backlog {
                    partition.silent_since = None;
                }
                let idle_at = *partition.silent_since.get_or_insert(now) + after;
                partition.is_idle = idle_at <= now;
                if partition.is_idle {
                    return;
                }
                next_idle = next_idle.min(idle_at);
            }
            slowest = slowest.into_iter().chain([(partition.newest, number)]).min();
        };
        self.open.iter().for_each(|&number| review(&mut self.all[number], Some(number)));
        if self.open.is_empty() {
            review(&mut self.closed, None);
        }
        Standing { slowest, fastest, next_idle }
    }

    pub(super) fn set_backlog(&mut self, number: usize, has_one: bool) {
        self.all.get_mut(number).into_iter().for_each(|partition| partition.has_backlog = has_one);
    }

    pub(super) fn is_past_a_dry_one(&self, number: usize) -> bool {
        let mut dry = self
            .open
            .iter()
            .map(|&open| &self.all[open])
            .filter(|other| !(other.has_backlog || other.is_idle));
        self.newest(number).is_some_and(|newest| dry.any(|other| other.newest < newest))
    }
}

fn note_stray(partition: usize, time: Timestamp, context: &Context) {
    if context.meters.strays.get() == 0 {
        tracing::warn!(
            topology = context.topology(),
            "{} has the time {time}, too far ahead of the clock to fire windows; if such times are \
             right, raise `max_ahead` on `{}`",
            context.partition_name(partition),
            context.component()
        );
    }
    context.meters.strays.add(1);
}
