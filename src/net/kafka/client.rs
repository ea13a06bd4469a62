//! What Kafka's consumers and producers share: their settings, their errors, and their first contact.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Error, Result, anyhow, bail, ensure};
use parking_lot::Mutex;
use rdkafka::admin::{AdminClient, AdminOptions, ResourceSpecifier};
use rdkafka::client::Client;
use rdkafka::config::{FromClientConfigAndContext, RDKafkaLogLevel};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientConfig, ClientContext};

use crate::Context;
use crate::format::secrets::mask;
use crate::net::outage::{TIME_TO_CONNECT, naming};

/// A topic that has just been made takes a moment to show.
const TIME_TO_APPEAR: Duration = Duration::from_secs(3);
/// While a broker is away the client has an error for each try.
const REPORT_EVERY: Duration = Duration::from_secs(5);
const ONE_TRY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) brokers: String,
    pub(super) given: BTreeMap<String, String>,
}

impl Settings {
    /// The user's settings come between `defaults`, which they change, and `fixed`, which they may not.
    pub(super) fn create<T: FromClientConfigAndContext<C>, C: ClientContext>(
        &self,
        defaults: &[(&str, &str)],
        fixed: &[(&str, &str)],
        context: C,
    ) -> Result<T> {
        let mut config = ClientConfig::new();
        config.set("bootstrap.servers", &self.brokers).set("reconnect.backoff.max.ms", "5000");
        // Starting over has no back-off, and can leave a transaction waiting for ever.
        config.set("metadata.recovery.strategy", "none");
        config.set_log_level(RDKafkaLogLevel::Debug);
        let given = self.given.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        for (name, value) in defaults.iter().copied().chain(given).chain(fixed.iter().copied()) {
            config.set(name, value);
        }
        if let Some((name, _)) = fixed.iter().find(|(name, _)| self.given.contains_key(*name)) {
            bail!("`{name}` cannot be set, since the guarantees depend on it");
        }
        config.create_with_context(context).map_err(|error| match error {
            // Its own text has the value, which may be a password.
            KafkaError::ClientConfig(_, fault, name, value) if !value.is_empty() => {
                anyhow!(
                    "the setting `{name}`: {}",
                    fault.replace(&format!("\"{value}\""), "\"***\"")
                )
            }
            error => self.named(error),
        })
    }

    pub(super) fn named(&self, cause: impl std::fmt::Display) -> Error {
        naming(format_args!("Kafka at {}", self.brokers), cause)
    }

    /// The largest batch that `topic` takes, if the broker will say.
    pub(super) fn size_limit(&self, topic: &str) -> Option<usize> {
        let admin: AdminClient<Troubles> = self.create(&[], &[], Troubles::default()).ok()?;
        let options = AdminOptions::new().request_timeout(Some(TIME_TO_CONNECT));
        let topics = [ResourceSpecifier::Topic(topic)];
        let asked = admin.describe_configs(&topics, &options);
        let about = futures_lite::future::block_on(asked).ok()?.pop()?.ok()?;
        about.get("max.message.bytes")?.value.as_ref()?.parse().ok()
    }

    /// The number of partitions of `topic`. `poll` lets the client tell of its errors.
    pub(super) fn partitions<C: ClientContext>(
        &self,
        client: &Client<C>,
        troubles: &Troubles,
        topic: &str,
        poll: impl Fn(),
    ) -> Result<usize> {
        ensure!(!topic.starts_with('^'), "`{topic}` is a pattern; name each topic");
        let began = Instant::now();
        loop {
            let found = client.fetch_metadata(Some(topic), ONE_TRY);
            let about = found.as_ref().ok().and_then(|found| found.topics().first());
            match about
                .map(|about| (about.error().map(RDKafkaErrorCode::from), about.partitions().len()))
            {
                Some((None, partitions @ 1..)) => return Ok(partitions),
                Some((error, _)) if began.elapsed() >= TIME_TO_APPEAR => {
                    let error = error.unwrap_or(RDKafkaErrorCode::UnknownTopicOrPartition);
                    return Err(self.named(format_args!("the topic `{topic}`: {error}")));
                }
                Some(_) => std::thread::sleep(ONE_TRY / 5),
                None => {
                    // Each poll takes one event, and lines of its log go ahead of its errors.
                    (0..10_000).for_each(|_| poll());
                    if troubles.is_hopeless.load(Ordering::Relaxed)
                        || began.elapsed() >= TIME_TO_CONNECT
                    {
                        return Err(self.named(
                            troubles
                                .reason
                                .lock()
                                .take()
                                .unwrap_or("it does not answer".to_owned()),
                        ));
                    }
                }
            }
        }
    }
}

/// Hears a client's errors. It mends most of them by itself.
#[derive(Default)]
pub(super) struct Troubles {
    /// Set once the client has been seen to work. Until then an error is kept for the caller.
    pub(super) reporter: std::sync::OnceLock<Context>,
    reason: Mutex<Option<String>>,
    reported_at: Mutex<Option<Instant>>,
    is_hopeless: AtomicBool,
}

impl ClientContext for Troubles {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        // It has these only if the user has set `debug`. Its errors also come to `error`.
        match level {
            RDKafkaLogLevel::Debug => tracing::info!("{facility}: {}", mask(message)),
            _ => tracing::debug!("{facility}: {}", mask(message)),
        }
    }

    fn error(&self, error: KafkaError, reason: &str) {
        use RDKafkaErrorCode::{AllBrokersDown, Authentication, PartitionEOF, SSL};
        let code = error.rdkafka_error_code();
        if matches!(code, Some(AllBrokersDown | Authentication | SSL)) {
            self.is_hopeless.store(true, Ordering::Relaxed);
        }
        if !matches!(code, Some(AllBrokersDown | PartitionEOF)) {
            *self.reason.lock() = Some(reason.to_owned());
            let mut reported_at = self.reported_at.lock();
            if let Some(task) = self.reporter.get()
                && reported_at.is_none_or(|at| at.elapsed() >= REPORT_EVERY)
            {
                task.report_error(naming("Kafka", reason));
                *reported_at = Some(Instant::now());
            }
        }
    }
}

/// Makes a client's context of a type that has a field `troubles`.
macro_rules! hears_troubles {
    ($context:ty) => {
        impl rdkafka::ClientContext for $context {
            fn log(&self, level: rdkafka::config::RDKafkaLogLevel, facility: &str, message: &str) {
                self.troubles.log(level, facility, message);
            }

            fn error(&self, error: rdkafka::error::KafkaError, reason: &str) {
                self.troubles.error(error, reason);
            }
        }
    };
}

pub(super) use hears_troubles;

impl rdkafka::consumer::ConsumerContext for Troubles {}
