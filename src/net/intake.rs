//! The way from a spout's threads, which wait for the network, to the spout, which never does.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::Waker;

use anyhow::Result;
use crossbeam_channel::{Receiver, SendTimeoutError, Sender};

use super::outage::GLANCE;
use crate::Context;

/// Past this the threads stop reading, which is how a slow topology pushes back.
const MOST_BATCHES: usize = 8;

/// The spout's end. Dropping it ends the threads.
pub(super) struct Intake<T> {
    batches: Receiver<Result<T>>,
    is_open: Arc<AtomicBool>,
    has_ended: Arc<AtomicBool>,
}

pub(super) struct Supply<T> {
    batches: Sender<Result<T>>,
    is_open: Arc<AtomicBool>,
    waker: Waker,
    pub(super) context: Context,
}

impl<T: Send + 'static> Intake<T> {
    /// An error from `work` fails the run.
    pub(super) fn start(
        context: &Context,
        work: impl FnOnce(&Supply<T>) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let ((sender, batches), is_open) =
            (crossbeam_channel::bounded(MOST_BATCHES), Arc::new(AtomicBool::new(true)));
        let supply = Supply {
            batches: sender,
            is_open: Arc::clone(&is_open),
            waker: context.waker(),
            context: context.clone(),
        };
        let has_ended = Arc::new(AtomicBool::new(false));
        let ended = Arc::clone(&has_ended);
        context.spawn_helper("eyewall-intake", move || {
            if let Err(error) = crate::runtime::guard(|| work(&supply)).flatten() {
                supply.send(Err(error), || ());
            }
            ended.store(true, Ordering::Release);
            supply.waker.wake();
        })?;
        Ok(Self { batches, is_open, has_ended })
    }

    #[inline]
    pub(super) fn take(&self) -> Result<Option<T>> {
        self.batches.try_recv().ok().transpose()
    }

    /// Asks the threads to stop reading. What they have read can still be taken.
    pub(super) fn stop(&self) {
        self.is_open.store(false, Ordering::Release);
    }

    /// Whether the threads have ended, and everything has been taken.
    pub(super) fn is_spent(&self) -> bool {
        self.has_ended.load(Ordering::Acquire) && self.batches.is_empty()
    }
}

impl<T> Drop for Intake<T> {
    fn drop(&mut self) {
        self.is_open.store(false, Ordering::Release);
    }
}

impl<T> Supply<T> {
    pub(super) fn is_open(&self) -> bool {
        self.is_open.load(Ordering::Acquire) && !self.context.is_killed()
    }

    /// Waits for room, and calls `meanwhile` now and then as it does.
    pub(super) fn offer(&self, batch: T, meanwhile: impl FnMut()) {
        self.send(Ok(batch), meanwhile);
    }

    fn send(&self, mut batch: Result<T>, mut meanwhile: impl FnMut()) {
        while let Err(SendTimeoutError::Timeout(unsent)) = self.batches.send_timeout(batch, GLANCE)
            && !self.context.is_killed()
        {
            batch = unsent;
            meanwhile();
        }
        self.waker.wake_by_ref();
    }
}
