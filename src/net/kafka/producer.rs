//! A Kafka producer, and the reports of its deliveries.

use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use rdkafka::Message;
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::DeliveryResult;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer as _, ProducerContext};

use super::client::{Settings, Troubles, hears_troubles};
use crate::Context;
use crate::net::reading::text_or_bytes;
use crate::tuple::Map;

/// Its key and its value.
pub(super) type Record<'r> = [Option<&'r [u8]>; 2];

/// The number that a record was sent with, and why it was not stored, with its values.
pub(super) type Report = (usize, Option<Box<(KafkaError, Map)>>);

#[derive(Default)]
pub(super) struct Reports {
    troubles: Troubles,
    pub(super) due: Mutex<Vec<Report>>,
}

hears_troubles!(Reports);

impl ProducerContext for Reports {
    type DeliveryOpaque = usize;

    fn delivery(&self, result: &DeliveryResult<'_>, number: usize) {
        let failure = result.as_ref().err().map(|(error, message)| {
            let values = [
                ("key", text_or_bytes(message.key())),
                ("value", text_or_bytes(message.payload())),
            ];
            Box::new((error.clone(), values.into_iter().collect()))
        });
        self.due.lock().push((number, failure));
    }
}

pub(super) struct Producer {
    pub(super) client: BaseProducer<Reports>,
    topic: String,
}

/// Whether the fault is the record's own, so that the others can go on.
pub(super) fn is_unfit(error: &KafkaError) -> bool {
    use RDKafkaErrorCode::{
        InvalidRecord, InvalidTimestamp, MessageBatchTooLarge, MessageSizeTooLarge,
    };
    matches!(
        error.rdkafka_error_code(),
        Some(InvalidRecord | InvalidTimestamp | MessageBatchTooLarge | MessageSizeTooLarge)
    )
}

impl Producer {
    pub(super) fn connect(
        settings: &Settings,
        topic: &str,
        transactional_id: Option<&str>,
        context: &Context,
    ) -> Result<Self> {
        let mut defaults = vec![
            ("client.id", "eyewall"),
            ("enable.idempotence", "true"),
            // As Java's clients do, so that a key has one partition whoever writes it.
            ("partitioner", "murmur2_random"),
            ("queue.buffering.max.kbytes", "65536"),
        ];
        defaults.extend(transactional_id.is_none().then_some(("message.timeout.ms", "0")));
        let fixed = Vec::from_iter(transactional_id.map(|id| ("transactional.id", id)));
        let client: BaseProducer<Reports> =
            settings.create(&defaults, &fixed, Reports::default())?;
        let troubles = &client.context().troubles;
        settings.partitions(client.client(), troubles, topic, || client.poll(Duration::ZERO))?;
        troubles.reporter.get_or_init(|| context.clone());
        Ok(Self { client, topic: topic.to_owned() })
    }

    /// Returns false if its queue is full.
    #[inline]
    pub(super) fn send(
        &self,
        [key, payload]: Record<'_>,
        number: usize,
    ) -> Result<bool, KafkaError> {
        let record = BaseRecord { key, payload, ..BaseRecord::with_opaque_to(&self.topic, number) };
        match self.client.send::<[u8], [u8]>(record) {
            Err((KafkaError::MessageProduction(RDKafkaErrorCode::QueueFull), _)) => Ok(false),
            sent => sent.map(|()| true).map_err(|(error, _)| error),
        }
    }

    /// Waits for `patience`, and adds the reports that have come.
    pub(super) fn collect(&self, patience: Duration, reports: &mut Vec<Report>) {
        self.client.poll(patience);
        // Each poll takes the reports of one batch.
        loop {
            let before = reports.len();
            self.client.poll(Duration::ZERO);
            reports.append(&mut self.client.context().due.lock());
            if reports.len() == before {
                return;
            }
        }
    }
}
