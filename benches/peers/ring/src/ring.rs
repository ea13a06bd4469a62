//! A single-producer ring, read by polling.

use disruptor::{
    BusySpin, EventPoller, Polling, Producer, SingleConsumerBarrier, SingleProducer,
    SingleProducerBarrier,
};

const SLOTS: usize = 1024;

pub struct Sender<T>(SingleProducer<T, SingleConsumerBarrier>);

pub struct Receiver<T>(EventPoller<T, SingleProducerBarrier>);

pub fn new<T: Default + Send + Sync + 'static>() -> (Sender<T>, Receiver<T>) {
    let (poller, builder) =
        disruptor::build_single_producer(SLOTS, T::default, BusySpin).new_event_poller();
    (Sender(builder.build()), Receiver(poller))
}

impl<T> Sender<T> {
    /// Publishes `record`, spinning while the ring is full.
    #[inline]
    pub fn send(&mut self, record: T) {
        self.0.publish(|slot| *slot = record);
    }
}

impl<T: Copy> Receiver<T> {
    /// Hands every waiting record to `handle`. Returns false once the sender is gone and the ring
    /// is empty.
    #[inline]
    pub fn drain(&mut self, handle: impl FnMut(T)) -> bool {
        match self.0.poll() {
            Ok(mut records) => {
                (&mut records).copied().for_each(handle);
                true
            }
            Err(polling) => polling == Polling::NoEvents,
        }
    }
}
