//! Writes each epoch's records to Kafka once.
//!
//! They go into the checkpoint first. When that is committed they are sent in one transaction, which
//! also stores the epoch's number, as an offset of a group of the sink's own. After a crash that
//! number says whether to send them again. A transaction that is only prepared would need no copy,
//! but librdkafka cannot finish one that another process has begun.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Error, Result, ensure};
use crossbeam_channel::Receiver;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerGroupMetadata};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::producer::Producer as _;
use rdkafka::{Offset, TopicPartitionList};
use serde::{Deserialize, Serialize};

use super::client::{Settings, Troubles};
use super::producer::{Producer, Record, is_unfit};
use super::start::number;
use crate::Context;
use crate::net::outage::{Fatal, GLANCE, Outage, TIME_TO_CONNECT};
use crate::tuple::Bytes;

const TIME_TO_COMMIT: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(1);

/// What a checkpoint keeps of one task.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Outbound {
    /// Its transactional id and its group, which is chosen at random when the job begins.
    pub(super) id: String,
    pub(super) epoch: u64,
    pub(super) bytes: Bytes,
    /// Of each record's key and value, unless that is null.
    pub(super) lengths: Vec<[Option<u32>; 2]>,
}

impl Outbound {
    fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let mut rest = &self.bytes[..];
        self.lengths
            .iter()
            .map(move |lengths| lengths.map(|length| rest.split_off(..length? as usize)))
    }
}

pub(super) struct Transactor {
    settings: Settings,
    topic: String,
    context: Context,
    session: Option<Session>,
}

struct Session {
    producer: Producer,
    group: ConsumerGroupMetadata,
    /// The last epoch that Kafka has.
    sent: u64,
}

impl Transactor {
    pub(super) fn start(
        settings: &Settings,
        topic: &str,
        id: &str,
        context: &Context,
    ) -> Result<Self> {
        let mut own = Self {
            settings: settings.clone(),
            topic: topic.to_owned(),
            context: context.clone(),
            session: None,
        };
        own.session = Some(own.connect(id)?);
        Ok(own)
    }

    fn connect(&self, id: &str) -> Result<Session> {
        let producer = Producer::connect(&self.settings, &self.topic, Some(id), &self.context)?;
        let ask = || {
            // This ends whatever transaction a forerunner has left, so the number below is final.
            producer
                .client
                .init_transactions(3 * TIME_TO_CONNECT)
                .context("cannot begin transactions")?;
            let reader: BaseConsumer<Troubles> =
                self.settings.create(&[], &[("group.id", id)], Troubles::default())?;
            let sent = self.last_sent(&reader)?;
            let group = reader.group_metadata().context("its group has no metadata")?;
            anyhow::Ok((group, sent))
        };
        let (group, sent) = ask().map_err(|error| self.settings.named(error))?;
        let noted =
            self.receipt(id).and_then(|file| std::fs::read_to_string(file).ok()?.parse().ok());
        Ok(Session { producer, group, sent: sent.max(noted.unwrap_or(0)) })
    }

    fn last_sent(&self, reader: &BaseConsumer<Troubles>) -> Result<u64> {
        use RDKafkaErrorCode::{
            CoordinatorLoadInProgress, CoordinatorNotAvailable, NotCoordinator,
        };
        let (began, mut marker) = (Instant::now(), TopicPartitionList::new());
        marker.add_partition(&self.topic, 0);
        // A group's coordinator takes a moment to be chosen, on a new cluster or after a failover.
        let is_passing = |error: &KafkaError| {
            let code = error.rdkafka_error_code();
            matches!(
                code,
                Some(CoordinatorLoadInProgress | CoordinatorNotAvailable | NotCoordinator)
            )
        };
        let found = loop {
            match reader.committed_offsets(marker.clone(), TIME_TO_COMMIT) {
                Err(error) if is_passing(&error) && began.elapsed() < TIME_TO_COMMIT => {
                    std::thread::sleep(5 * GLANCE)
                }
                found => break found?,
            }
        };
        let found = found.find_partition(&self.topic, 0).context("its group has no answer")?;
        found.error()?;
        Ok(number(found.offset()).unwrap_or(0) as u64)
    }

    /// Sends on a thread, so that the next epoch can fill meanwhile. It comes back once Kafka has
    /// the records, however long that is away.
    pub(super) fn dispatch(mut self, outbound: Outbound) -> Result<Receiver<Result<Self>>> {
        let (home, outcome) = crossbeam_channel::bounded(1);
        self.context.clone().spawn_helper("eyewall-kafka", move || {
            // After a rollback nobody listens, and the next sink asks Kafka what it has.
            drop(home.send(self.send(&outbound).map(|()| self)));
        })?;
        Ok(outcome)
    }

    fn send(&mut self, outbound: &Outbound) -> Result<()> {
        let mut outage = Outage::default();
        loop {
            let session = self.session.take().map_or_else(|| self.connect(&outbound.id), Ok);
            match session.and_then(|session| self.transact(session, outbound)) {
                Ok(session) => {
                    outage.end(&self.context);
                    self.session = Some(session);
                    return Ok(());
                }
                Err(error) => ensure!(
                    !error.is::<Fatal>() && outage.wait(&self.context, &error, || true),
                    error
                ),
            }
        }
    }

    fn transact(&self, session: Session, outbound: &Outbound) -> Result<Session> {
        let Session { producer, group, sent } = &session;
        if *sent >= outbound.epoch {
            return Ok(session);
        }
        let (mut reports, mut reported) = (Vec::new(), 0);
        let mut wait = || {
            ensure!(!self.context.is_killed(), "the run was killed");
            producer.collect(POLL, &mut reports);
            reported += reports.len();
            match reports.drain(..).find_map(|(_, failure)| failure) {
                Some(failure) => Err(self.judge(failure.0)),
                None => Ok(reported),
            }
        };
        producer.client.begin_transaction()?;
        for record in outbound.records() {
            while !producer.send(record, 0).map_err(|error| self.judge(error))? {
                wait()?;
            }
        }
        let mut marker = TopicPartitionList::new();
        marker.add_partition_offset(&self.topic, 0, Offset::Offset(outbound.epoch as i64))?;
        producer.client.send_offsets_to_transaction(&marker, group, TIME_TO_COMMIT)?;
        while wait()? < outbound.lengths.len() {}
        producer.client.commit_transaction(TIME_TO_COMMIT)?;
        if let Some(receipt) = self.receipt(&outbound.id) {
            // Without it, Kafka's number still holds for as long as Kafka keeps that.
            drop(std::fs::write(receipt, outbound.epoch.to_string()));
        }
        Ok(Session { sent: outbound.epoch, ..session })
    }

    fn judge(&self, error: KafkaError) -> Error {
        if !is_unfit(&error) {
            return error.into();
        }
        Error::new(Fatal(format!(
            "the topic `{}` refuses a record of a committed epoch: {error}; let it take that, and run again",
            self.topic
        )))
    }

    /// A file with the last epoch that was sent, since Kafka forgets an idle group after a week.
    fn receipt(&self, id: &str) -> Option<PathBuf> {
        Some(self.context.state_folder()?.join(format!("kafka-{}", id.rsplit('.').next()?)))
    }
}
