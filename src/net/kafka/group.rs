//! What a Kafka spout's tasks share with the thread that is their member of the consumer group.
//!
//! Each partition has a queue of its own in librdkafka, which its task polls without waiting. So one
//! that is left unread holds up no other, and records are not copied on their way.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering};
use std::task::Waker;

use anyhow::Error;
use parking_lot::Mutex;
use rdkafka::consumer::base_consumer::PartitionQueue;

use super::member::Member;
use super::start::Place;

/// The right to read one partition.
pub(super) struct Claim {
    pub(super) place: Place,
    /// Its number among the spout's partitions.
    pub(super) number: usize,
    /// The offset after the last that was emitted, and the one that may be committed. Its task
    /// writes both.
    pub(super) read: AtomicI64,
    pub(super) done: AtomicI64,
    /// Set when the group takes it back, and then when its acks no longer count.
    pub(super) is_revoked: AtomicBool,
    pub(super) is_gone: AtomicBool,
}

pub(super) type Grant = (Arc<Claim>, PartitionQueue<Member>);

#[derive(Default)]
pub(super) struct Seat {
    /// `Some` when there has been a rebalance since the task last looked.
    pub(super) grants: Mutex<Option<Vec<Grant>>>,
    pub(super) has_news: AtomicBool,
    /// `Some` once the task is ready.
    pub(super) waker: Mutex<Option<Waker>>,
}

pub(super) struct Group {
    /// By task.
    pub(super) seats: Vec<Seat>,
    /// Each partition, by its number.
    pub(super) places: Mutex<Vec<Place>>,
    /// The offsets in the checkpoint, and where a sole member has begun in the other partitions.
    pub(super) saved: Mutex<BTreeMap<Place, i64>>,
    pub(super) tasks_gone: AtomicUsize,
    pub(super) failure: Mutex<Option<Error>>,
}

impl Claim {
    pub(super) fn new(place: Place, number: usize, offset: i64) -> Self {
        let (is_revoked, is_gone) = Default::default();
        Self { place, number, read: offset.into(), done: offset.into(), is_revoked, is_gone }
    }

    pub(super) fn is_settled(&self) -> bool {
        self.done.load(Ordering::Relaxed) >= self.read.load(Ordering::Relaxed)
    }
}

impl Group {
    pub(super) fn new(tasks: usize) -> Self {
        let (places, saved, tasks_gone, failure) = Default::default();
        Self {
            seats: (0..tasks).map(|_| Seat::default()).collect(),
            places,
            saved,
            tasks_gone,
            failure,
        }
    }

    pub(super) fn tell_tasks(&self) {
        for seat in &self.seats {
            seat.has_news.store(true, Ordering::Release);
            seat.waker.lock().iter().for_each(Waker::wake_by_ref);
        }
    }

    /// The first task to hear of it fails the run.
    pub(super) fn fail(&self, error: Error) {
        self.failure.lock().get_or_insert(error);
        self.tell_tasks();
    }
}
