//! A connection to RabbitMQ with one channel, for a thread that may wait.

use std::time::Duration;

use anyhow::{Context as _, Error, Result};
use lapin::options::QueueDeclareOptions;
use lapin::protocol::{AMQPErrorKind, AMQPSoftError};
use lapin::types::{FieldTable, ShortString};
use lapin::uri::AMQPUri;
use lapin::{Channel, Connection, ConnectionProperties, ErrorKind};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

use crate::net::outage::{TIME_TO_CONNECT, naming};

const TIME_TO_CLOSE: Duration = Duration::from_secs(1);

pub(super) struct Link {
    pub(super) channel: Channel,
    connection: Connection,
    url: String,
    /// It has a thread of its own, which keeps the heartbeat going while its owner is held back.
    runtime: Option<Runtime>,
}

pub(super) fn name(text: &str) -> Result<ShortString> {
    ShortString::try_new(text)
        .ok()
        .with_context(|| format!("`{text:.60}` is longer than 255 bytes"))
}

/// Runs `future` on this thread, which may be in a runtime of the host's already.
fn finish<T>(runtime: &Runtime, future: impl AsyncFnOnce() -> T) -> T {
    let _inside = runtime.enter();
    futures_lite::future::block_on(future())
}

impl Link {
    pub(super) fn open(url: &str, client: &str) -> Result<Self> {
        // The text of a URL that is wrong may hold a password anywhere.
        let mut uri: AMQPUri = url.parse().ok().context(
            "its URL is not like amqp://HOST:PORT/VHOST, or its password is not percent-encoded",
        )?;
        if uri.vhost.is_empty() {
            // People end a URL with a slash, and no server has the host with no name.
            uri.vhost = "/".to_owned();
        }
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("eyewall-amqp")
            .enable_all()
            .build()?;
        let open = async {
            let properties = ConnectionProperties::default().with_connection_name(client.into());
            let connection = Connection::connect_uri(uri, properties).await?;
            lapin::Result::Ok((connection.create_channel().await?, connection))
        };
        let opened = finish(&runtime, async || timeout(TIME_TO_CONNECT, open).await);
        match opened.context("it does not answer").and_then(|opened| Ok(opened?)) {
            Ok((channel, connection)) => {
                Ok(Self { channel, connection, url: url.to_owned(), runtime: Some(runtime) })
            }
            Err(error) => {
                runtime.shutdown_background();
                Err(naming(url, error))
            }
        }
    }

    /// Waits for as long as it takes.
    pub(super) fn run<T>(&self, work: impl AsyncFnOnce() -> Result<T>) -> Result<T> {
        let runtime = self.runtime.as_ref().expect("it is there until the drop");
        finish(runtime, work).map_err(|error| naming(&self.url, error))
    }

    /// Waits for as long as the server may take to connect.
    pub(super) fn ask<T>(&self, request: impl Future<Output = lapin::Result<T>>) -> Result<T> {
        self.run(async || {
            Ok(timeout(TIME_TO_CONNECT, request).await.context("it does not answer")??)
        })
    }

    /// Makes the queue, as a durable one, unless it is there with whatever settings.
    pub(super) fn declare(&self, queue: &str) -> Result<()> {
        let queue = name(queue)?;
        let is_missing = |error: &lapin::Error| matches!(error.kind(), ErrorKind::ProtocolError(error) if *error.kind() == AMQPErrorKind::Soft(AMQPSoftError::NOTFOUND));
        self.ask(async {
            // A refusal closes its channel.
            let (trial, passive) = (
                self.connection.create_channel().await?,
                QueueDeclareOptions { passive: true, ..Default::default() },
            );
            match trial.queue_declare(queue.clone(), passive, FieldTable::default()).await {
                Err(error) if is_missing(&error) => self
                    .channel
                    .queue_declare(queue, QueueDeclareOptions::durable(), FieldTable::default())
                    .await
                    .map(drop),
                found => found.map(drop),
            }
        })
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // In turn, so that the server has had the last acks.
        let close = async {
            self.channel.close(200, "".into()).await?;
            self.connection.close(200, "".into()).await
        };
        drop(self.run(async || timeout(TIME_TO_CLOSE, close).await.map_err(Error::from)));
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}
