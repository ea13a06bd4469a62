//! The spout tasks that feed one window or join, and how far each has got in event time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use crate::tuple::{TaskId, Timestamp};

/// Only its own task writes it. Nothing is ordered by it: a stale value makes a peer wait a little
/// longer.
#[repr(align(128))]
pub(crate) struct Progress {
    task: TaskId,
    watermark: AtomicI64,
    /// The same before the lag is taken off. Tasks keep pace by it, so sources that are read side
    /// by side never wait for each other, whatever their lags.
    reached: AtomicI64,
    /// False while it is idle, and once it has ended.
    is_live: AtomicBool,
}

impl Progress {
    pub(crate) fn new(task: TaskId) -> Self {
        Self { task, watermark: i64::MIN.into(), reached: i64::MIN.into(), is_live: true.into() }
    }
}

fn load(time: &AtomicI64) -> Timestamp {
    Timestamp::from_nanos(time.load(Ordering::Relaxed))
}

pub(crate) struct Peers {
    pub(crate) own: Arc<Progress>,
    pub(crate) others: Vec<Arc<Progress>>,
}

impl Peers {
    /// A task that has `reached` nothing holds no other back.
    pub(super) fn publish(&self, watermark: Timestamp, reached: Option<Timestamp>) {
        self.own.watermark.store(watermark.as_nanos(), Ordering::Relaxed);
        reached
            .into_iter()
            .for_each(|time| self.own.reached.store(time.as_nanos(), Ordering::Relaxed));
        self.own.is_live.store(reached.is_some(), Ordering::Relaxed);
    }

    fn live(&self) -> impl Iterator<Item = &Arc<Progress>> {
        self.others.iter().filter(|peer| peer.is_live.load(Ordering::Relaxed))
    }

    pub(super) fn slowest(&self) -> Option<(Timestamp, TaskId)> {
        self.live().map(|peer| (load(&peer.reached), peer.task)).min()
    }

    pub(super) fn least_live_watermark(&self) -> Option<Timestamp> {
        self.live().map(|peer| load(&peer.watermark)).min()
    }

    pub(super) fn greatest_watermark(&self) -> Timestamp {
        self.others.iter().map(|peer| load(&peer.watermark)).max().unwrap_or(Timestamp::MIN)
    }
}
