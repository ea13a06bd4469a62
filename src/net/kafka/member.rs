//! A Kafka spout's member of its consumer group: it takes and gives up partitions, and commits.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};
use parking_lot::Mutex;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext, RebalanceProtocol};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::types::RDKafkaRespErr;
use rdkafka::{Offset, TopicPartitionList};

use super::client::{Troubles, hears_troubles};
use super::group::{Claim, Group};
use super::start::{FirstPoll, Place, number, offsets_at};
use crate::Context;
use crate::metrics::Lag;
use crate::net::outage::{GLANCE, Outage};
use crate::tuple::Origin;

const COMMIT_EVERY: Duration = Duration::from_secs(1);
/// How long a partition that is taken away waits for its acks, which spares its next reader repeats.
const TIME_TO_SETTLE: Duration = Duration::from_secs(5);
pub(super) const WHY_SOLE: &str = "a topology with a state folder, state or `until_end` needs every partition, so it \
                        cannot share its group; give each its own `group`";

pub(super) struct Member {
    pub(super) troubles: Troubles,
    pub(super) context: Context,
    pub(super) group: Arc<Group>,
    pub(super) is_sole: bool,
    pub(super) consumer: OnceLock<Weak<BaseConsumer<Self>>>,
    /// The user's, until it has been used.
    pub(super) first_poll: Mutex<FirstPoll>,
    /// Each with the offset that the broker has.
    pub(super) claims: Mutex<Vec<(Arc<Claim>, Option<i64>)>>,
}

hears_troubles!(Member);

impl Member {
    fn is_wanted(&self) -> bool {
        self.group.tasks_gone.load(Acquire) < self.group.seats.len() && !self.context.is_killed()
    }

    pub(super) fn number(&self, place: &Place) -> Result<usize> {
        let mut places = self.group.places.lock();
        let number = places.iter().position(|known| known == place).unwrap_or(places.len());
        ensure!(number < Origin::PARTITIONS, "a spout can read {} partitions", Origin::PARTITIONS);
        if number == places.len() {
            places.push(place.clone());
            self.context.name_partition(number, format!("{}-{}", place.0, place.1));
        }
        Ok(number)
    }

    /// A claim for each place. A sole member goes on with those that it had.
    fn claim(&self, consumer: &BaseConsumer<Self>, places: Vec<Place>) -> Result<Vec<Arc<Claim>>> {
        let had = |place: &Place| {
            self.claims
                .lock()
                .iter()
                .map(|(claim, _)| claim)
                .find(|claim| claim.place == *place)
                .cloned()
        };
        let saved = self.group.saved.lock().clone();
        let unknown = Vec::from_iter(
            places
                .iter()
                .filter(|place| had(place).is_none() && !saved.contains_key(place))
                .cloned(),
        );
        // A partition that is new since the checkpoint has nothing to skip.
        let first_poll =
            if saved.is_empty() { *self.first_poll.lock() } else { FirstPoll::Earliest };
        let mut outage = Outage::default();
        let mut starts = loop {
            match unknown.is_empty().then(Vec::new).map_or_else(
                || first_poll.offsets(consumer, &unknown, self.context.deployment()),
                Ok,
            ) {
                Ok(offsets) => break offsets.into_iter(),
                Err(error) => {
                    ensure!(outage.wait(&self.context, &error, || self.is_wanted()), error)
                }
            }
        };
        if !places.is_empty() {
            *self.first_poll.lock() = FirstPoll::UncommittedEarliest;
        }
        let claim = |place: Place| {
            if let Some(claim) = had(&place) {
                return Ok(claim);
            }
            let offset =
                saved.get(&place).copied().or_else(|| starts.next()).context("it has no offset")?;
            if self.is_sole {
                self.group.saved.lock().insert(place.clone(), offset);
            }
            let claim = Arc::new(Claim::new(place.clone(), self.number(&place)?, offset));
            self.claims.lock().push((Arc::clone(&claim), None));
            Ok(claim)
        };
        places.into_iter().map(claim).collect()
    }

    fn take(&self, consumer: &BaseConsumer<Self>, offered: &TopicPartitionList) -> Result<()> {
        let Some(own) = self.consumer.get().and_then(Weak::upgrade) else {
            return assign(consumer, offered);
        };
        let places = Vec::from_iter(
            offered.elements().iter().map(|one| (one.topic().to_owned(), one.partition())),
        );
        let is_whole = self.group.places.lock().iter().all(|place| places.contains(place));
        ensure!(is_whole || !self.is_sole, "another consumer has joined its group, and {WHY_SOLE}");
        let (mut starts, mut grants) = (TopicPartitionList::new(), Vec::new());
        for claim in self.claim(consumer, places)? {
            let (topic, partition) = (&claim.place.0, claim.place.1);
            starts.add_partition_offset(
                topic,
                partition,
                Offset::Offset(claim.read.load(Relaxed)),
            )?;
            // Before the assignment, so that no record goes to the common queue.
            let queue =
                own.split_partition_queue(topic, partition).context("a partition has no queue")?;
            grants.push((claim, queue));
        }
        assign(consumer, &starts)?;
        // A task must get all of its share at once, or event time would pass the partitions that come later.
        let mut inboxes = Vec::from_iter(self.group.seats.iter().map(|seat| seat.grants.lock()));
        inboxes.iter_mut().for_each(|inbox| _ = inbox.get_or_insert_default());
        for (claim, queue) in grants {
            claim.is_revoked.store(false, Release);
            inboxes[claim.number % self.group.seats.len()]
                .get_or_insert_default()
                .push((claim, queue));
        }
        drop(inboxes);
        self.group.tell_tasks();
        Ok(())
    }

    fn give_up(&self, consumer: &BaseConsumer<Self>, taken: &TopicPartitionList) {
        let is_taken =
            |claim: &Claim| taken.find_partition(&claim.place.0, claim.place.1).is_some();
        let claims = Vec::from_iter(
            self.claims
                .lock()
                .iter()
                .map(|(claim, _)| Arc::clone(claim))
                .filter(|claim| is_taken(claim)),
        );
        claims.iter().for_each(|claim| claim.is_revoked.store(true, Release));
        if self.is_sole {
            return;
        }
        if !consumer.assignment_lost() && self.is_wanted() {
            let began = Instant::now();
            while self.is_wanted() && began.elapsed() < TIME_TO_SETTLE {
                std::thread::sleep(GLANCE / 4);
                if claims.iter().all(|claim| claim.is_settled()) {
                    break;
                }
            }
            drop(self.commit(consumer));
        }
        self.claims.lock().retain(|(claim, _)| !is_taken(claim));
        claims.iter().for_each(|claim| claim.is_gone.store(true, Release));
        self.group.tell_tasks();
    }

    fn commit(&self, consumer: &BaseConsumer<Self>) -> Result<()> {
        let (mut claims, mut offsets) = (self.claims.lock(), TopicPartitionList::new());
        let done = Vec::from_iter(claims.iter().map(|(claim, _)| claim.done.load(Relaxed)));
        for ((claim, _), &done) in
            claims.iter().zip(&done).filter(|((_, known), done)| *known != Some(**done))
        {
            let mut entry = offsets.add_partition(&claim.place.0, claim.place.1);
            entry.set_metadata(self.context.deployment());
            entry.set_offset(Offset::Offset(done))?;
        }
        if offsets.count() > 0 {
            consumer.commit(&offsets, CommitMode::Sync)?;
            claims.iter_mut().zip(done).for_each(|((_, known), done)| *known = Some(done));
        }
        Ok(())
    }

    /// The ends are asked for, since a partition that is held back is not fetched and learns none.
    fn report_lag(&self, consumer: &BaseConsumer<Self>) -> Result<()> {
        let claims = Vec::from_iter(self.claims.lock().iter().map(|(claim, _)| Arc::clone(claim)));
        let places = Vec::from_iter(claims.iter().map(|claim| claim.place.clone()));
        let heads = if places.is_empty() {
            Vec::new()
        } else {
            offsets_at(consumer, &places, Offset::End)?
        };
        let positions = consumer.position()?;
        let lag = |(claim, head): (&Arc<Claim>, Option<i64>)| {
            let (topic, partition) = claim.place.clone();
            // The marker of a transaction has an offset too, which is passed but never emitted.
            let position =
                positions.find_partition(&topic, partition).and_then(|own| number(own.offset()));
            let done =
                position.filter(|_| claim.is_settled()).unwrap_or(0).max(claim.done.load(Relaxed));
            Some(Lag { topic, partition, done, head: head? })
        };
        self.context.report_lag(claims.iter().zip(heads).filter_map(lag).collect());
        Ok(())
    }

    pub(super) fn serve(&self, consumer: &BaseConsumer<Self>, topics: &[String]) -> Result<()> {
        while self.group.seats.iter().any(|seat| seat.waker.lock().is_none()) {
            if self.group.tasks_gone.load(Acquire) > 0 || !self.is_wanted() {
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        consumer.subscribe(&Vec::from_iter(topics.iter().map(String::as_str)))?;
        let mut committed_at = Instant::now();
        while self.is_wanted() {
            match consumer.poll(GLANCE) {
                Some(Ok(_)) => bail!("a record has come by the wrong queue"),
                Some(Err(error)) => judge(&error)?,
                None if committed_at.elapsed() >= COMMIT_EVERY => {
                    // Neither is urgent, and the client reports why the broker is away.
                    drop(self.commit(consumer).and_then(|()| self.report_lag(consumer)));
                    committed_at = Instant::now();
                }
                None => {}
            }
        }
        if let Err(error) = self.commit(consumer) {
            tracing::warn!("{} could not commit its last offsets: {error:#}", self.context);
        }
        Ok(())
    }
}

fn assign(consumer: &BaseConsumer<Member>, starts: &TopicPartitionList) -> Result<()> {
    match consumer.rebalance_protocol() {
        RebalanceProtocol::Cooperative => Ok(consumer.incremental_assign(starts)?),
        _ => Ok(consumer.assign(starts)?),
    }
}

/// Fails for an error that will not pass by itself.
pub(super) fn judge(error: &KafkaError) -> Result<()> {
    use RDKafkaErrorCode::*;
    match error.rdkafka_error_code() {
        Some(AutoOffsetReset | OffsetOutOfRange) => bail!(
            "its offset is no longer in the topic, so records have been deleted unread; to go on \
             from what is there, set `auto.offset.reset` to `earliest`"
        ),
        Some(InconsistentGroupProtocol) => {
            bail!(
                "its group has members with another `partition.assignment.strategy`, and {WHY_SOLE}"
            )
        }
        Some(
            Fatal
            | GroupAuthorizationFailed
            | TopicAuthorizationFailed
            | InvalidSessionTimeout
            | BadCompression
            | BadMessage
            | NotImplemented,
        ) => bail!("{error}"),
        _ if matches!(error, KafkaError::MessageConsumptionFatal(_)) => bail!("{error}"),
        _ => Ok(()),
    }
}

impl ConsumerContext for Member {
    fn rebalance(
        &self,
        consumer: &BaseConsumer<Self>,
        event: RDKafkaRespErr,
        partitions: &mut TopicPartitionList,
    ) {
        let outcome = if event == RDKafkaRespErr::RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS {
            // The client waits for an answer either way.
            self.take(consumer, partitions)
                .inspect_err(|_| drop(assign(consumer, &TopicPartitionList::new())))
        } else {
            self.give_up(consumer, partitions);
            match consumer.rebalance_protocol() {
                RebalanceProtocol::Cooperative => consumer.incremental_unassign(partitions),
                _ => consumer.unassign(),
            }
            .map_err(Into::into)
        };
        outcome.unwrap_or_else(|error| self.group.fail(error));
    }
}
