//! The servers' own clients, which fill and read what the connectors use.

use std::time::Duration;

use futures_lite::StreamExt;
use futures_lite::future::block_on;
use lapin::options::{BasicConsumeOptions, QueueDeclareOptions};
use lapin::{BasicProperties, Channel, Connection};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

use crate::desk::{PATIENCE, eventually};
use crate::servers::Server;

pub struct Topic {
    pub brokers: String,
    pub name: &'static str,
    partitions: i32,
}

impl Topic {
    pub fn new(server: &Server, name: &'static str, partitions: i32) -> Self {
        Self::with(server, name, partitions, &[])
    }

    pub fn with(
        server: &Server,
        name: &'static str,
        partitions: i32,
        settings: &[(&'static str, &'static str)],
    ) -> Self {
        let topic = Self { brokers: server.address(), name, partitions };
        let admin: AdminClient<_> = topic.config().create().unwrap();
        let new = NewTopic {
            config: settings.to_vec(),
            ..NewTopic::new(name, partitions, TopicReplication::Fixed(1))
        };
        block_on(admin.create_topics([&new], &AdminOptions::new())).unwrap().remove(0).unwrap();
        topic
    }

    pub fn config(&self) -> ClientConfig {
        ClientConfig::from_iter([("bootstrap.servers".to_owned(), self.brokers.clone())])
    }

    /// Each is a partition, a key and a value.
    pub fn put<'r>(&self, records: impl IntoIterator<Item = (i32, &'r str, &'r [u8])>) {
        let producer: BaseProducer = self
            .config()
            .set("enable.idempotence", "true")
            .set("queue.buffering.max.messages", "0")
            .create()
            .unwrap();
        for (partition, key, value) in records {
            producer
                .send(BaseRecord::to(self.name).partition(partition).key(key).payload(value))
                .unwrap();
        }
        producer.flush(PATIENCE).unwrap();
    }

    pub fn fill(&self, values: &[impl AsRef<str>]) {
        let values = values.iter().map(|value| value.as_ref());
        self.put(
            (0..self.partitions)
                .cycle()
                .zip(values)
                .map(|(at, value)| (at, value, value.as_bytes())),
        );
    }

    fn all(&self, offset: Offset) -> TopicPartitionList {
        let mut list = TopicPartitionList::new();
        (0..self.partitions)
            .for_each(|at| list.add_partition_offset(self.name, at, offset).unwrap());
        list
    }

    fn consumer(&self, group: &str) -> BaseConsumer {
        let mut config = self.config();
        config
            .set("group.id", group)
            .set("enable.auto.commit", "false")
            .set("enable.partition.eof", "true");
        config
            .set("isolation.level", "read_committed")
            .set("fetch.wait.max.ms", "10")
            .create()
            .unwrap()
    }

    pub fn values(&self) -> Vec<String> {
        let (consumer, mut values, mut ended) =
            (self.consumer("reader"), Vec::new(), std::collections::BTreeSet::new());
        consumer.assign(&self.all(Offset::Beginning)).unwrap();
        while ended.len() < self.partitions as usize {
            match consumer.poll(PATIENCE).unwrap() {
                Ok(record) => {
                    values.push(String::from_utf8_lossy(record.payload().unwrap()).into_owned())
                }
                Err(rdkafka::error::KafkaError::PartitionEOF(partition)) => {
                    _ = ended.insert(partition)
                }
                Err(error) => eprintln!("{error}"),
            }
        }
        values
    }

    pub fn forget_group(&self, prefix: &str) {
        let groups = self.consumer("reader").fetch_group_list(None, PATIENCE).unwrap();
        let group = groups.groups().iter().find(|group| group.name().starts_with(prefix)).unwrap();
        let admin: AdminClient<_> = self.config().create().unwrap();
        let deleted = block_on(admin.delete_groups(&[group.name()], &AdminOptions::new()));
        deleted.unwrap().remove(0).unwrap();
    }

    /// The next offset of its first partition.
    pub fn end(&self) -> i64 {
        self.consumer("reader").fetch_watermarks(self.name, 0, PATIENCE).unwrap().1
    }

    /// The sum of the group's offsets.
    pub fn committed(&self, group: &str) -> i64 {
        let consumer = self.consumer(group);
        let list = eventually("the commits", || {
            consumer.committed_offsets(self.all(Offset::Invalid), PATIENCE).ok()
        });
        list.elements().iter().map(|one| one.offset().to_raw().unwrap().max(0)).sum()
    }
}

pub struct Rabbit {
    pub channel: Channel,
    _connection: Connection,
    pub runtime: tokio::runtime::Runtime,
}

impl Rabbit {
    pub fn new(server: &Server) -> Self {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let (channel, _connection) = runtime.block_on(async {
            let connection =
                Connection::connect(&server.address(), Default::default()).await.unwrap();
            let channel = connection.create_channel().await.unwrap();
            channel.confirm_select(Default::default()).await.unwrap();
            (channel, connection)
        });
        Self { channel, _connection, runtime }
    }

    /// The messages that no consumer has.
    pub fn ready(&self, queue: &str) -> usize {
        let declared = self.channel.queue_declare(
            queue.into(),
            QueueDeclareOptions::durable(),
            Default::default(),
        );
        self.runtime.block_on(declared).unwrap().message_count() as usize
    }

    pub fn fill(&self, queue: &str, values: &[impl AsRef<str>]) {
        self.ready(queue);
        self.runtime.block_on(async {
            let mut confirms = Vec::new();
            for value in values {
                let (body, kept) =
                    (value.as_ref().as_bytes(), BasicProperties::default().with_delivery_mode(2));
                confirms.push(
                    self.channel
                        .basic_publish("".into(), queue.into(), Default::default(), body, kept)
                        .await
                        .unwrap(),
                );
            }
            for confirm in confirms {
                assert!(confirm.await.unwrap().is_ack());
            }
        });
    }

    /// Empties the queue.
    pub fn take(&self, queue: &str) -> Vec<String> {
        let options = BasicConsumeOptions { no_ack: true, ..Default::default() };
        self.runtime.block_on(async {
            let mut values = Vec::new();
            let mut consumer = self
                .channel
                .basic_consume(queue.into(), "".into(), options, Default::default())
                .await
                .unwrap();
            while let Ok(Some(delivery)) =
                tokio::time::timeout(Duration::from_secs(2), consumer.next()).await
            {
                values.push(String::from_utf8(delivery.unwrap().data).unwrap());
            }
            self.channel.basic_cancel(consumer.tag(), Default::default()).await.unwrap();
            values
        })
    }
}

/// Waits until the server has loaded its data.
pub fn redis<T: redis::FromRedisValue>(server: &Server, command: &[&str]) -> T {
    let client = redis::Client::open(server.address()).unwrap();
    let mut connection = eventually("Redis", || client.get_connection().ok());
    crate::desk::until("its data", || redis::cmd("DBSIZE").exec(&mut connection).is_ok());
    redis::cmd(command[0]).arg(&command[1..]).query(&mut connection).unwrap()
}
