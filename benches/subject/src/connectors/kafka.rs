use std::time::Instant;

use eyewall::net::kafka::{KafkaSink, KafkaSpout};
use eyewall::prelude::*;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};
use rdkafka::{ClientConfig, Message};
use workloads::connectors::MESSAGE;

use super::{Job, Timed, check, reached, time_bolt, time_spout, timed, topology};

const PARTITIONS: i32 = 4;
const PATIENCE: Duration = Duration::from_secs(60);

type Writer = ThreadedProducer<DefaultProducerContext>;

/// Dropping it deletes it.
struct Topic {
    name: String,
    config: ClientConfig,
}

impl Topic {
    fn new(job: &Job, suffix: &str) -> Result<Self> {
        let (name, mut config) = (format!("{}-{suffix}", job.name), ClientConfig::new());
        let admin: AdminClient<_> = config.set("bootstrap.servers", &job.server).create()?;
        let new = NewTopic::new(&name, PARTITIONS, TopicReplication::Fixed(1));
        tokio::runtime::Runtime::new()?
            .block_on(admin.create_topics([&new], &AdminOptions::new()))?;
        let topic = Self { name, config };
        // Its partitions take a moment to get their leader.
        while topic.length().is_err() {}
        Ok(topic)
    }

    fn producer(&self, settings: &[(&str, &str)]) -> Result<Writer> {
        let mut config = self.config.clone();
        settings.iter().for_each(|&(name, value)| _ = config.set(name, value));
        let producer: Writer = config.set("enable.idempotence", "true").create()?;
        producer.client().fetch_metadata(Some(&self.name), PATIENCE)?;
        Ok(producer)
    }

    fn send(&self, producer: &Writer, payload: &[u8]) {
        while producer.send(BaseRecord::<[u8], _>::to(&self.name).payload(payload)).is_err() {
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn fill(&self, count: u64) -> Result<Duration> {
        let producer = self.producer(&[])?;
        timed(|| {
            (0..count).for_each(|_| self.send(&producer, MESSAGE.as_bytes()));
            // `flush` looks only ten times a second.
            while producer.in_flight_count() > 0 {
                std::thread::sleep(Duration::from_millis(1));
            }
            Ok(())
        })
    }

    fn consumer(&self) -> Result<BaseConsumer> {
        let mut config = self.config.clone();
        // By default it stops fetching for a second whenever its queue is full.
        config
            .set("group.id", &self.name)
            .set("auto.offset.reset", "earliest")
            .set("fetch.queue.backoff.ms", "5");
        Ok(config
            .set("enable.auto.commit", "false")
            .set("enable.auto.offset.store", "false")
            .create()?)
    }

    /// Calls `commit` every second and at the end.
    fn consume(
        &self,
        count: u64,
        mut handle: impl FnMut(&[u8]) -> Result<()>,
        mut commit: impl FnMut(&BaseConsumer) -> Result<()>,
    ) -> Result<Duration> {
        let consumer = self.consumer()?;
        consumer.subscribe(&[&self.name])?;
        let (mut began, mut commits) = (Instant::now(), 0);
        for read in 0..count {
            // A poll that has served a rebalance or a commit returns nothing.
            let Some(record) = (0..10).find_map(|_| consumer.poll(PATIENCE)) else {
                bail!("the topic has only {read} records")
            };
            handle(record?.payload().unwrap_or_default())?;
            if read == 0 {
                began = Instant::now();
            } else if read % 1_024 == 0 && began.elapsed().as_secs() > commits {
                commit(&consumer)?;
                commits += 1;
            }
        }
        commit(&consumer)?;
        Ok(began.elapsed())
    }

    fn length(&self) -> Result<u64> {
        let consumer = self.consumer()?;
        (0..PARTITIONS)
            .map(|at| Ok(consumer.fetch_watermarks(&self.name, at, PATIENCE)?.1 as u64))
            .sum()
    }
}

impl Drop for Topic {
    fn drop(&mut self) {
        if let (Ok(admin), Ok(runtime)) =
            (self.config.create::<AdminClient<_>>(), tokio::runtime::Runtime::new())
        {
            drop(runtime.block_on(admin.delete_topics(&[&self.name], &AdminOptions::new())));
        }
    }
}

pub(super) fn read(job: &Job) -> Timed {
    let topic = Topic::new(job, "in")?;
    topic.fill(job.count)?;
    if !job.is_bare {
        return time_spout(job, KafkaSpout::new(&job.server, [&topic.name]), || ());
    }
    let commit =
        |consumer: &BaseConsumer| Ok(consumer.commit(&consumer.position()?, CommitMode::Async)?);
    Ok((topic.consume(job.count, check, commit)?, job.count))
}

pub(super) fn write(job: &Job) -> Timed {
    let topic = Topic::new(job, "out")?;
    let sink = KafkaSink::new(&job.server, &topic.name).value("value");
    let add = |topology: &mut Topology| _ = topology.operator("out", sink).from("in");
    let elapsed = if job.is_bare { topic.fill(job.count) } else { time_bolt(job, add) }?;
    Ok((elapsed, topic.length()?))
}

pub(super) fn copy(job: &Job) -> Timed {
    let (from, to) = (Topic::new(job, "in")?, Topic::new(job, "out")?);
    from.fill(job.count)?;
    let elapsed =
        if job.is_bare { copy_bare(job, &from, &to) } else { copy_in_topology(job, &from, &to) }?;
    // The ends of transactions have offsets too, so the records are counted.
    to.consume(job.count, check, |_| Ok(()))?;
    ensure!(to.length()? < job.count + 1_000, "records were written twice");
    Ok((elapsed, job.count))
}

fn copy_bare(job: &Job, from: &Topic, to: &Topic) -> Result<Duration> {
    let producer = to.producer(&[("transactional.id", &job.name)])?;
    producer.init_transactions(PATIENCE)?;
    producer.begin_transaction()?;
    let commit = |consumer: &BaseConsumer| {
        let Some(group) = consumer.group_metadata() else { bail!("it has no group") };
        producer.send_offsets_to_transaction(&consumer.position()?, &group, PATIENCE)?;
        producer.commit_transaction(PATIENCE)?;
        Ok(producer.begin_transaction()?)
    };
    from.consume(
        job.count,
        |payload| {
            to.send(&producer, payload);
            Ok(())
        },
        commit,
    )
}

fn copy_in_topology(job: &Job, from: &Topic, to: &Topic) -> Result<Duration> {
    // Not in the usual temporary folder, which may be in memory.
    let (mut topology, folder) = (topology(job), tempfile::tempdir_in(env!("CARGO_MANIFEST_DIR"))?);
    let spout = KafkaSpout::new(&job.server, [&from.name]);
    topology.state(folder.path());
    topology.spout("in", move || spout.clone());
    topology.operator("out", KafkaSink::new(&job.server, &to.name).value("value")).from("in");
    let running = topology.start()?;
    let began = reached(&running, "out", 1);
    reached(&running, "out", job.count);
    running.drain();
    running.wait()?;
    Ok(began.elapsed())
}
