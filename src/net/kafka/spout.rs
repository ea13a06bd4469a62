use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::Waker;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use rdkafka::Message;
use rdkafka::consumer::base_consumer::PartitionQueue;
use rdkafka::error::KafkaError;

use super::client::Settings;
use super::group::{Claim, Group};
use super::member::{Member, judge};
use super::start::{FirstPoll, Place};
use super::subscription::Subscription;
use super::unacked::Unacked;
use crate::net::courier::Own;
use crate::net::reading::{Reading, reading_options, text_or_bytes};
use crate::{Context, Declaration, Next, Spout, SpoutEmitter, State, States, Timestamp, ValueRef};

/// How many records one partition gives before the next has its turn.
const TURN: u32 = 256;
const SHORT_SLEEP: Duration = Duration::from_millis(1);
const LONG_SLEEP: Duration = Duration::from_millis(200);

/// Reads Kafka topics as a member of a consumer group, and commits the unbroken run of acked offsets.
///
/// It emits Storm's fields: `topic`, `partition`, `offset`, `key` and `value`. A tuple that fails is
/// replayed with the back-off of [`replays`](crate::Configure::replays), and then set aside. With a
/// state folder its offsets are in the checkpoint, so each record counts exactly once.
#[derive(Clone)]
#[must_use]
pub struct KafkaSpout {
    subscription: Subscription,
    reading: Reading,
    live: Own<Live>,
    /// Those that another task had before are kept too, and the greatest counts.
    offsets: State<BTreeMap<Place, i64>>,
}

type Progress = Vec<(Arc<Claim>, i64)>;

struct Live {
    /// In the order of their serial numbers.
    readers: Vec<Reader>,
    next_serial: u64,
    /// Places in `readers`, of those that have yet to have their turn in this round. The last has it now.
    turns: Vec<usize>,
    left_in_turn: u32,
    /// Whether a partition has given a record in this round, and whether one was passed over.
    has_read: bool,
    has_skipped: bool,
    has_share: bool,
    has_epochs: bool,
    has_failed: bool,
    /// How far each claim was read at the end of each epoch that is not committed.
    epochs: VecDeque<(u64, Progress)>,
    seat: usize,
    waker: Waker,
    group: Arc<Group>,
}

struct Reader {
    serial: u64,
    claim: Arc<Claim>,
    queue: PartitionQueue<Member>,
    unacked: Unacked,
    is_at_end: bool,
}

impl KafkaSpout {
    /// The partitions of `topics` are shared out among its tasks.
    pub fn new(brokers: impl Into<String>, topics: impl IntoIterator<Item: Into<String>>) -> Self {
        let subscription = Subscription {
            settings: Settings { brokers: brokers.into(), given: BTreeMap::new() },
            topics: topics.into_iter().map(Into::into).collect(),
            group: None,
            first_poll: FirstPoll::default(),
            ends: false,
        };
        let reading =
            Reading::new(&["topic", "partition", "offset", "key", "timestamp"], &[0, 1, 2, 3]);
        Self { subscription, reading, live: Own(None), offsets: State::default() }
    }

    /// The consumer group. The default is the topology's name and this spout's id.
    pub fn group(mut self, name: impl Into<String>) -> Self {
        self.subscription.group = Some(name.into());
        self
    }

    /// Where to begin.
    pub fn first_poll(mut self, choice: FirstPoll) -> Self {
        self.subscription.first_poll = choice;
        self
    }

    /// Whether its input ends once it has caught up with every partition.
    pub fn until_end(mut self, on: bool) -> Self {
        self.subscription.ends = on;
        self
    }

    /// One of librdkafka's settings, such as `security.protocol` or `sasl.password`.
    pub fn set(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.subscription.settings.given.insert(name.into(), value.into());
        self
    }

    reading_options!("`topic`, `partition`, `offset`, `key` and `timestamp`");
}

impl Live {
    #[cold]
    fn follow_group(&mut self, out: &mut SpoutEmitter) -> Result<()> {
        self.group.failure.lock().take().map_or(Ok(()), Err)?;
        self.readers.retain(|reader| !reader.claim.is_gone.load(Acquire));
        let grants = self.group.seats[self.seat].grants.lock().take();
        self.has_share |= grants.is_some();
        for (claim, queue) in
            grants.into_iter().flatten().filter(|(claim, _)| !claim.is_gone.load(Acquire))
        {
            out.open_partition(claim.number);
            out.set_backlog(claim.number, true);
            // The old handle goes first, since its drop takes the queue's callback away.
            let reader =
                match self.readers.iter_mut().find(|reader| Arc::ptr_eq(&reader.claim, &claim)) {
                    Some(reader) => {
                        reader.queue = queue;
                        reader
                    }
                    None => {
                        self.next_serial += 1;
                        let (serial, unacked) = (self.next_serial, Unacked::default());
                        self.readers.push_mut(Reader {
                            serial,
                            claim,
                            queue,
                            unacked,
                            is_at_end: false,
                        })
                    }
                };
            let waker = self.waker.clone();
            reader.queue.set_nonempty_callback(move || waker.wake_by_ref());
        }
        if self.has_share {
            let is_own = |number| self.readers.iter().any(|reader| reader.claim.number == number);
            (0..self.group.places.lock().len())
                .filter(|&number| !is_own(number))
                .for_each(|number| out.close_partition(number));
        }
        (self.turns, self.has_read) = (Vec::new(), true);
        Ok(())
    }

    /// Says how to wait if the last round found nothing, and begins the next.
    fn next_round(&mut self, ends: bool, out: &SpoutEmitter) -> Next {
        if ends && self.has_share && self.readers.iter().all(|reader| reader.is_at_end) {
            return Next::Done;
        }
        self.turns.extend(0..self.readers.len());
        // The one that is furthest behind goes first, and more often, which keeps the fewest windows open.
        self.turns.sort_by_key(|&at| {
            std::cmp::Reverse(out.partition_time(self.readers[at].claim.number))
        });
        self.left_in_turn = TURN;
        match (std::mem::take(&mut self.has_read), std::mem::take(&mut self.has_skipped)) {
            (true, _) => Next::Ready,
            (false, true) => Next::Sleep(SHORT_SLEEP),
            (false, false) => Next::Sleep(LONG_SLEEP),
        }
    }

    #[inline]
    fn ack(&mut self, id: u64) {
        if let Ok(at) =
            self.readers.binary_search_by_key(&(id >> Unacked::TICKET_BITS), |reader| reader.serial)
        {
            let Reader { unacked, claim, .. } = &mut self.readers[at];
            unacked.ack(id).into_iter().for_each(|done| claim.done.store(done, Relaxed));
        }
    }

    /// Emits the next record of one partition, and says whether its turn goes on.
    #[inline]
    fn read(&mut self, at: usize, reading: &mut Reading, out: &mut SpoutEmitter) -> Result<bool> {
        let Reader { serial, claim, queue, unacked, is_at_end } = &mut self.readers[at];
        if claim.is_revoked.load(Acquire) || unacked.is_full() || out.is_ahead(claim.number) {
            self.has_skipped = true;
            return Ok(false);
        }
        let Some(polled) = queue.poll(Duration::ZERO) else { return Ok(false) };
        self.has_read = true;
        let message = match polled {
            Ok(message) => message,
            Err(KafkaError::PartitionEOF(_)) => {
                *is_at_end = true;
                out.set_backlog(claim.number, false);
                return Ok(true);
            }
            Err(error) => return judge(&error).map(|()| true),
        };
        if std::mem::take(is_at_end) {
            out.set_backlog(claim.number, true);
        }
        let offset = message.offset();
        // A member that has lost its session may be given again what it has just read.
        if offset + 1 == claim.read.load(Relaxed) {
            return Ok(true);
        }
        claim.read.store(offset + 1, Relaxed);
        let extra = |at| match at {
            0 => ValueRef::Text(&claim.place.0),
            1 => ValueRef::Int(claim.place.1.into()),
            2 => ValueRef::Int(offset),
            3 => text_or_bytes(message.key()),
            _ => message
                .timestamp()
                .to_millis()
                .and_then(Timestamp::try_from_millis)
                .map_or(ValueRef::Null, ValueRef::Timestamp),
        };
        let id = (!self.has_epochs).then(|| *serial << Unacked::TICKET_BITS | unacked.push(offset));
        let emit = out.reliable().origin(claim.number, offset as u64);
        let is_record = reading.emit(
            message.payload(),
            extra,
            |_| (),
            if let Some(id) = id { emit.id(id) } else { emit },
        );
        drop(message);
        id.filter(|_| !is_record).into_iter().for_each(|id| self.ack(id));
        Ok(true)
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        // First, so that the consumer is closed on the member's thread.
        self.readers.clear();
        self.group.tasks_gone.fetch_add(1, AcqRel);
    }
}

impl Spout for KafkaSpout {
    fn declare(&self, spout: &mut Declaration) {
        spout.outputs(self.reading.fields()).consumes();
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        let group: Arc<Group> = Arc::clone(&*context.shared(|| self.subscription.join(context))?);
        let seat = context.task_index();
        ensure!(
            group.seats[seat].waker.lock().is_none(),
            "a task of a Kafka spout cannot restart by itself"
        );
        self.live = Own(Some(Live {
            readers: Vec::new(),
            next_serial: 0,
            turns: Vec::new(),
            left_in_turn: 0,
            has_read: false,
            has_skipped: false,
            has_share: false,
            has_epochs: context.has_epochs(),
            has_failed: false,
            epochs: VecDeque::new(),
            seat,
            waker: context.waker(),
            group,
        }));
        Ok(())
    }

    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.add("offsets", &mut self.offsets);
    }

    fn init_state(&mut self, _: u64) -> Result<()> {
        let Live { group, seat, waker, .. } = self.live.get();
        let mut saved = group.saved.lock();
        for (place, &offset) in self.offsets.iter() {
            saved
                .entry(place.clone())
                .and_modify(|known| *known = offset.max(*known))
                .or_insert(offset);
        }
        *group.seats[*seat].waker.lock() = Some(waker.clone());
        Ok(())
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let live = self.live.get();
        let news = &live.group.seats[live.seat].has_news;
        if news.load(Relaxed) && news.swap(false, Acquire) {
            live.follow_group(out)?;
        }
        if live.has_failed {
            bail!("a dead letter was not handled, so its offset cannot be committed");
        }
        let Some(&at) = live.turns.last() else {
            return Ok(live.next_round(self.subscription.ends, out));
        };
        live.left_in_turn -= 1;
        if !live.read(at, &mut self.reading, out)? {
            live.turns.pop();
            live.left_in_turn = TURN;
        } else if live.left_in_turn == 0 {
            live.turns.pop();
            live.left_in_turn = TURN;
            if out.partition_time(live.readers[at].claim.number).is_some() {
                live.turns.clear();
            }
        }
        Ok(Next::Ready)
    }

    #[inline]
    fn ack(&mut self, id: u64) {
        self.live.get().ack(id);
    }

    fn fail(&mut self, _: u64) {
        self.live.get().has_failed = true;
    }

    fn barrier(&mut self, epoch: u64, _: &mut SpoutEmitter) -> Result<()> {
        let Live { readers, epochs, group, .. } = self.live.get();
        // Another task may not have taken its share yet, and a checkpoint must have all or none.
        for (place, &offset) in group.saved.lock().iter() {
            self.offsets.entry(place.clone()).or_insert(offset);
        }
        let read = Vec::from_iter(
            readers
                .iter()
                .map(|reader| (Arc::clone(&reader.claim), reader.claim.read.load(Relaxed))),
        );
        self.offsets.extend(read.iter().map(|(claim, offset)| (claim.place.clone(), *offset)));
        epochs.push_back((epoch, read));
        Ok(())
    }

    /// The group's offsets then only show how far it is. The checkpoint's are those that count.
    fn commit(&mut self, epoch: u64) -> Result<()> {
        while let Some((_, read)) =
            self.live.get().epochs.pop_front_if(|(ended, _)| *ended <= epoch)
        {
            read.into_iter().for_each(|(claim, offset)| claim.done.store(offset, Relaxed));
        }
        Ok(())
    }
}
