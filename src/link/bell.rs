//! How a thread sleeps without missing the work that arrives as it lies down.
//!
//! The sleeper arms the bell, looks for work once more, and waits. A producer publishes, then rings.
//! Each has a `SeqCst` fence between its write and its read, so at least one of them sees the other.

#[cfg(eyewall_loom)]
use loom::sync::{Condvar, Mutex, atomic};
use std::sync::PoisonError;
use std::sync::atomic::Ordering;
#[cfg(not(eyewall_loom))]
use std::sync::{Condvar, Mutex, atomic};
use std::time::{Duration, Instant};

/// Wakes the threads that wait on it. Ringing it while none does costs a fence and a load.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct Bell {
    /// Set by sleepers, cleared by the one ringer that goes on to wake them.
    armed: atomic::AtomicBool,
    rings: Mutex<u64>,
    rung: Condvar,
}

/// Permission to sleep until the next ring.
pub(crate) struct Armed<'a> {
    bell: &'a Bell,
    rings: u64,
}

impl Bell {
    /// Call this, then check for work, and only then wait.
    pub(crate) fn arm(&self) -> Armed<'_> {
        let rings = *self.rings.lock().unwrap_or_else(PoisonError::into_inner);
        self.armed.swap(true, Ordering::AcqRel);
        atomic::fence(Ordering::SeqCst);
        Armed { bell: self, rings }
    }

    /// Sleeps until `ready` returns something, or for at most `timeout`.
    pub(crate) fn wait_for<T>(
        &self,
        timeout: Option<Duration>,
        mut ready: impl FnMut() -> Option<T>,
    ) -> Option<T> {
        if let Some(found) = ready() {
            return Some(found);
        }
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        loop {
            let armed = self.arm();
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            match ready() {
                None if left != Some(Duration::ZERO) => armed.wait(left),
                result => return result,
            }
        }
    }

    /// Call this after the write that a sleeper should see.
    #[inline]
    pub(crate) fn ring(&self) {
        atomic::fence(Ordering::SeqCst);
        self.ring_fenced();
    }

    /// As [`ring`](Self::ring), for a caller that has issued the fence.
    #[inline]
    pub(super) fn ring_fenced(&self) {
        if self.armed.load(Ordering::Relaxed) {
            self.wake_sleepers();
        }
    }

    #[cold]
    fn wake_sleepers(&self) {
        if self.armed.swap(false, Ordering::AcqRel) {
            *self.rings.lock().unwrap_or_else(PoisonError::into_inner) += 1;
            self.rung.notify_all();
        }
    }
}

impl Armed<'_> {
    /// Sleeps until the bell rings or `timeout` passes. It may return sooner.
    pub(crate) fn wait(self, timeout: Option<Duration>) {
        let rings = self.bell.rings.lock().unwrap_or_else(PoisonError::into_inner);
        if *rings == self.rings {
            match timeout {
                Some(timeout) => drop(self.bell.rung.wait_timeout(rings, timeout)),
                None => drop(self.bell.rung.wait(rings)),
            }
        }
    }
}

#[cfg(all(test, eyewall_loom))]
mod loom_tests {
    use loom::sync::Arc;
    use loom::sync::atomic::AtomicUsize;
    use loom::thread;

    use super::*;

    /// `cursor` stands for a ring's, which is stored with `Release` and loaded with `Acquire`.
    fn await_count(bell: &Bell, cursor: &AtomicUsize, count: usize) {
        bell.wait_for(None, || (cursor.load(Ordering::Acquire) >= count).then_some(()));
    }

    /// Loom reports a lost wake-up as a deadlock.
    fn check(producers: usize, publishes: usize, sleepers: usize) {
        let mut model = loom::model::Builder::new();
        model.preemption_bound = Some(3);
        model.check(move || {
            let bell = Arc::new(Bell::default());
            let cursors: Arc<Vec<_>> =
                Arc::new((0..producers).map(|_| AtomicUsize::new(0)).collect());
            let mut threads = Vec::new();
            for producer in 0..producers {
                let (bell, cursors) = (bell.clone(), cursors.clone());
                threads.push(thread::spawn(move || {
                    for published in 1..=publishes {
                        cursors[producer].store(published, Ordering::Release);
                        bell.ring();
                    }
                }));
            }
            let sleep =
                move || cursors.iter().for_each(|cursor| await_count(&bell, cursor, publishes));
            threads.extend((1..sleepers).map(|_| thread::spawn(sleep.clone())));
            sleep();
            assert!(threads.into_iter().all(|thread| thread.join().is_ok()));
        });
    }

    #[test]
    fn every_publish_wakes_the_sleeper() {
        check(1, 2, 1);
    }

    #[test]
    fn two_producers_wake_one_sleeper() {
        check(2, 1, 1);
    }

    #[test]
    fn one_producer_wakes_two_sleepers() {
        check(1, 1, 2);
    }
}
