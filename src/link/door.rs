//! How other threads reach a task, wherever it runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering, fence};
use std::task::Wake;

use super::Bell;
use crate::metrics::Count;

/// Wakes whichever thread steps a task at the moment.
#[repr(align(128))]
pub(crate) struct Door {
    /// An index into `bells`. Whoever changes it then rings the new seat's bell.
    seat: AtomicUsize,
    bells: Arc<[Bell]>,
    /// False if the threads that can step the task sleep only with a short timeout, or never.
    may_sleep: bool,
    /// Roughly what a call costs behind this door, for load-aware groupings. Seldom written.
    pub(crate) call_ns: Count,
}

impl Door {
    /// High, so that work is shared out evenly until its cost is known.
    const UNKNOWN_CALL_NS: u64 = 100_000;

    pub(crate) fn new(bells: &Arc<[Bell]>, may_sleep: bool) -> Self {
        let call_ns = Count::default();
        call_ns.set(Self::UNKNOWN_CALL_NS);
        Self { seat: AtomicUsize::new(0), bells: Arc::clone(bells), may_sleep, call_ns }
    }

    /// A door with a bell of its own, for a host's thread to wait at.
    pub(crate) fn for_host() -> Arc<Self> {
        let bells: Arc<[Bell]> = Arc::new([Bell::default()]);
        Arc::new(Self::new(&bells, true))
    }

    /// Writes only a large change, since every writer to the task reads this cache line.
    #[inline]
    pub(crate) fn note_call_ns(&self, nanos: u64) {
        let (known, nanos) = (self.call_ns.get(), nanos.max(1));
        if known.abs_diff(nanos) > known / 2 {
            self.call_ns.set(nanos);
        }
    }

    #[inline]
    pub(crate) fn seat(&self) -> usize {
        self.seat.load(Ordering::Relaxed)
    }

    pub(crate) fn move_to(&self, seat: usize) {
        self.seat.store(seat, Ordering::Relaxed);
    }

    #[inline]
    pub(crate) fn bell(&self) -> &Bell {
        &self.bells[self.seat()]
    }

    /// Whether one thread steps both, and so needs no waking. If one has just been moved, that
    /// thread wakes every other when it learns of it.
    #[inline]
    pub(crate) fn shares_thread_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.bell(), other.bell())
    }

    /// If this reads the seat just before a move, the new thread has yet to look at the rings.
    #[inline]
    pub(crate) fn knock(&self) {
        if self.may_sleep {
            fence(Ordering::SeqCst);
        }
        self.bell().ring_fenced();
    }
}

/// The flags and progress that one task shares with other threads.
#[repr(align(128))]
pub(crate) struct Pulse {
    /// Rows done in the present run of calls. Only the task writes it.
    pub(crate) calls: Count,
    /// Grows with each run of calls, and each reset of the timeout. Only the task writes it.
    pub(crate) beats: Count,
    /// Ends the step after the present call. Anyone sets it, and the task clears it.
    interrupted: AtomicBool,
    /// Set with `interrupted` when a step has run far past its slice.
    overran: AtomicBool,
    woken: AtomicBool,
    /// Set when a tap has been opened on one of its streams.
    tapped: AtomicBool,
    halted: AtomicBool,
    /// Set by the task while an emit waits for room.
    parked: AtomicBool,
    pub(crate) door: Arc<Door>,
}

impl Pulse {
    pub(crate) fn new(door: Arc<Door>) -> Self {
        Self {
            calls: Count::default(),
            beats: Count::default(),
            interrupted: AtomicBool::new(false),
            overran: AtomicBool::new(false),
            woken: AtomicBool::new(false),
            tapped: AtomicBool::new(false),
            halted: AtomicBool::new(false),
            parked: AtomicBool::new(false),
            door,
        }
    }

    /// Changes whenever the task has got further.
    pub(crate) fn progress(&self) -> (u64, u64) {
        (self.beats.get(), self.calls.get())
    }

    #[inline]
    pub(crate) fn interrupt(&self) {
        self.interrupted.store(true, Ordering::Relaxed);
    }

    #[inline(always)]
    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub(crate) fn interrupt_overrun(&self) {
        self.overran.store(true, Ordering::Relaxed);
        self.interrupt();
    }

    /// Clears the interrupt, unless the task is halted, and says whether it was for an overrun.
    #[inline]
    pub(crate) fn resume(&self) -> bool {
        if take(&self.interrupted) && self.is_halted() {
            self.interrupt();
        }
        take(&self.overran)
    }

    #[inline]
    pub(crate) fn is_woken(&self) -> bool {
        self.woken.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn take_wake(&self) -> bool {
        take(&self.woken)
    }

    pub(crate) fn announce_tap(&self) {
        self.tapped.store(true, Ordering::Release);
    }

    #[inline]
    pub(crate) fn take_tap(&self) -> bool {
        take(&self.tapped)
    }

    /// Tells the task to stop at once, even inside an emit.
    pub(crate) fn halt(&self) {
        self.halted.store(true, Ordering::Release);
        self.interrupt();
        self.door.knock();
    }

    #[inline]
    pub(crate) fn is_halted(&self) -> bool {
        self.halted.load(Ordering::Acquire)
    }

    pub(super) fn set_parked(&self, parked: bool) {
        self.parked.store(parked, Ordering::Relaxed);
    }

    pub(crate) fn is_parked(&self) -> bool {
        self.parked.load(Ordering::Relaxed)
    }
}

/// The load keeps an idle poll free of locked instructions.
#[inline]
fn take(flag: &AtomicBool) -> bool {
    flag.load(Ordering::Relaxed) && flag.swap(false, Ordering::Acquire)
}

impl Wake for Pulse {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        // A swap, so that the task also sees the writes of a waker whose flag this one covers.
        self.woken.swap(true, Ordering::Release);
        self.door.knock();
    }
}
