use std::time::Instant;

use eyewall::net::rabbitmq::{RabbitSink, RabbitSpout};
use eyewall::prelude::*;
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use lapin::options::{BasicAckOptions, BasicPublishOptions, QueueDeclareOptions};
use lapin::{BasicProperties, Channel, Connection};
use tokio::runtime::Runtime;
use workloads::connectors::MESSAGE;

use super::{Job, Timed, batches, check, time_bolt, time_spout, timed};

const PREFETCH: u16 = 2_048;
const ACK_EVERY: u64 = 256;
const UNCONFIRMED: u64 = 4_096;

struct Queue<'j> {
    job: &'j Job,
    channel: Channel,
    _connection: Connection,
    runtime: Runtime,
}

impl<'j> Queue<'j> {
    fn new(job: &'j Job) -> Result<Self> {
        let runtime = Runtime::new()?;
        let (channel, _connection) = runtime.block_on(async {
            let connection = Connection::connect(&job.server, Default::default()).await?;
            let channel = connection.create_channel().await?;
            channel
                .queue_declare(
                    job.name.as_str().into(),
                    QueueDeclareOptions::durable(),
                    Default::default(),
                )
                .await?;
            channel.confirm_select(Default::default()).await?;
            lapin::Result::Ok((channel, connection))
        })?;
        Ok(Self { job, channel, _connection, runtime })
    }

    fn fill(&self) -> Result<Duration> {
        let publish = async |_| {
            let (name, kept) =
                (self.job.name.as_str().into(), BasicProperties::default().with_delivery_mode(2));
            let mandatory = BasicPublishOptions { mandatory: true, immediate: false };
            self.channel
                .basic_publish("".into(), name, mandatory, MESSAGE.as_bytes(), kept)
                .await?
                .await
        };
        let send = |size| self.runtime.block_on(try_join_all((0..size).map(&publish))).map(drop);
        timed(|| Ok(batches(self.job.count, UNCONFIRMED).try_for_each(send)?))
    }

    async fn consume(&self) -> Result<Duration> {
        self.channel.basic_qos(PREFETCH, Default::default()).await?;
        let name = self.job.name.as_str().into();
        let mut consumer = self
            .channel
            .basic_consume(name, "".into(), Default::default(), Default::default())
            .await?;
        let (mut began, mut elapsed) = (None, Duration::ZERO);
        for read in 1..=self.job.count {
            let Some(delivery) = consumer.next().await.transpose()? else {
                bail!("it was cancelled")
            };
            let began = began.get_or_insert_with(Instant::now);
            check(&delivery.data)?;
            if read % ACK_EVERY == 0 || read == self.job.count {
                elapsed = began.elapsed();
                delivery.ack(BasicAckOptions { multiple: true }).await?;
            }
        }
        Ok(elapsed)
    }

    /// Returns the number of its messages.
    fn delete(self) -> Result<u64> {
        Ok(self
            .runtime
            .block_on(self.channel.queue_delete(self.job.name.as_str().into(), Default::default()))?
            .into())
    }
}

pub(super) fn read(job: &Job) -> Timed {
    let queue = Queue::new(job)?;
    queue.fill()?;
    let (elapsed, read) = if job.is_bare {
        (queue.runtime.block_on(queue.consume())?, job.count)
    } else {
        time_spout(job, RabbitSpout::new(&job.server, &job.name), || ())?
    };
    Ok((elapsed, read - queue.delete()?))
}

pub(super) fn write(job: &Job) -> Timed {
    let (queue, sink) =
        (Queue::new(job)?, RabbitSink::queue(&job.server, &job.name).value("value"));
    let add = |topology: &mut Topology| _ = topology.operator("out", sink).from("in");
    let elapsed = if job.is_bare { queue.fill() } else { time_bolt(job, add) }?;
    Ok((elapsed, queue.delete()?))
}
