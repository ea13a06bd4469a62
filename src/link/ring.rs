//! A single-producer `disruptor` ring whose slots are batches. No other file names that crate.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crossbeam_utils::CachePadded;
use disruptor::{
    BusySpin, EventPoller, Producer, SingleConsumerBarrier, SingleProducer, SingleProducerBarrier,
};
use parking_lot::Mutex;

use super::Door;
use crate::metrics::Count;
use crate::tuple::{Batch, prefetch_for_read};

/// As many as make a slot two cache lines.
const INLINE_WORDS: usize = 13;

/// A batch of a few words is copied through the slot, which saves the reader two cache misses. A
/// larger one is swapped for the emptied buffer that the reader left there a lap ago.
#[repr(C, align(128))]
#[derive(Default)]
struct Slot {
    /// Zero when the content is in `batch`.
    inline_len: usize,
    inline: [u64; INLINE_WORDS],
    /// Never contended. The ring lends its reader only `&Slot`, and this lets it swap all the same.
    batch: Mutex<Option<Box<Batch>>>,
}

#[derive(Default)]
struct Sent {
    batches: Count,
    bytes: Count,
    rows: Count,
    /// The same, and those that still wait for a slot.
    rows_written: Count,
}

#[derive(Default)]
struct Taken {
    /// Stored with `Release` after the slot is given back, so a sender that sees it finds room.
    batches: AtomicU64,
    bytes: Count,
    rows_done: Count,
}

/// The counts and flags of one ring. Each group has one writer and a cache line of its own.
pub(crate) struct Gauge {
    sent: CachePadded<Sent>,
    taken: CachePadded<Taken>,
    /// Written only by the sender, which sets it before its last look for room.
    wants_room: AtomicBool,
    /// Set when the receiver is dropped.
    abandoned: AtomicBool,
    slots: u64,
    capacity_bytes: u64,
}

impl Gauge {
    /// How full the ring is, by slots or by bytes, from 0 to 1.
    pub(crate) fn fill(&self) -> f64 {
        let batches =
            self.sent.batches.get().saturating_sub(self.taken.batches.load(Ordering::Relaxed));
        let bytes = self.sent.bytes.get().saturating_sub(self.taken.bytes.get());
        (batches as f64 / self.slots as f64).max(bytes as f64 / self.capacity_bytes as f64).min(1.0)
    }

    /// Whether the reader has gone. What is sent to it then stays counted as queued.
    #[inline]
    pub(crate) fn is_abandoned(&self) -> bool {
        self.abandoned.load(Ordering::Relaxed)
    }

    /// Rows that were written and have not been executed.
    pub(crate) fn queued(&self) -> u64 {
        let done = self.taken.rows_done.get();
        self.sent.rows_written.get().saturating_sub(done)
    }

    /// Whether the reader has been sent a row that it has not executed.
    pub(crate) fn has_work(&self) -> bool {
        self.taken.rows_done.get() < self.sent.rows.get()
    }
}

/// Makes a ring of `slots` batches, a power of two. It also counts as full with twice the bytes of
/// that many full batches in it, which bounds a ring of large payloads.
pub(crate) fn ring(
    slots: usize,
    batch_bytes: usize,
    from: &Arc<Door>,
    to: &Arc<Door>,
) -> (Sender, Receiver) {
    let (poller, builder) =
        disruptor::build_single_producer(slots, Slot::default, BusySpin).new_event_poller();
    let gauge = Arc::new(Gauge {
        sent: CachePadded::default(),
        taken: CachePadded::default(),
        wants_room: AtomicBool::new(false),
        abandoned: AtomicBool::new(false),
        slots: slots as u64,
        capacity_bytes: (slots * batch_bytes * 2) as u64,
    });
    let sender = Sender {
        producer: builder.build(),
        gauge: Arc::clone(&gauge),
        writer: Arc::clone(from),
        reader: Arc::clone(to),
        batch_limit: 0,
        byte_limit: 0,
        wants_room: false,
    };
    (
        sender,
        Receiver {
            poller,
            gauge,
            next_slot: Arc::as_ptr(to).addr(),
            writer: Arc::clone(from),
            reader: Arc::clone(to),
        },
    )
}

/// The writing end of a ring.
pub(crate) struct Sender {
    producer: SingleProducer<Slot, SingleConsumerBarrier>,
    gauge: Arc<Gauge>,
    writer: Arc<Door>,
    pub(super) reader: Arc<Door>,
    /// How far the counts may go before the reader's must be looked at again.
    batch_limit: u64,
    byte_limit: u64,
    wants_room: bool,
}

impl Sender {
    pub(crate) fn gauge(&self) -> &Arc<Gauge> {
        &self.gauge
    }

    /// Whether a batch can be sent. If not, the reader will knock when it has taken one.
    #[inline]
    pub(crate) fn has_room(&mut self) -> bool {
        self.is_within_limits() || self.look_for_room()
    }

    #[inline]
    fn is_within_limits(&self) -> bool {
        let sent = &self.gauge.sent;
        sent.batches.get() < self.batch_limit && sent.bytes.get() < self.byte_limit
    }

    fn look_for_room(&mut self) -> bool {
        let gauge = &*self.gauge;
        self.batch_limit = gauge.taken.batches.load(Ordering::Acquire) + gauge.slots;
        self.byte_limit = gauge.taken.bytes.get() + gauge.capacity_bytes;
        let room = self.is_within_limits() || gauge.is_abandoned();
        if self.wants_room == room {
            self.wants_room = !room;
            gauge.wants_room.store(!room, Ordering::Relaxed);
        }
        room
    }

    /// Sends a closed batch and leaves an empty one in its place. The caller has seen room.
    #[inline]
    pub(crate) fn send(&mut self, batch: &mut Batch) {
        if self.gauge.is_abandoned() {
            return batch.clear();
        }
        let bytes = batch.bytes();
        self.gauge.sent.rows.add(batch.rows() as u64);
        let published = self.producer.try_publish(|slot| {
            let words = batch.words();
            if words.len() <= INLINE_WORDS && bytes == size_of_val(words) {
                slot.inline_len = words.len();
                slot.inline[..words.len()].copy_from_slice(words);
                batch.clear();
            } else {
                slot.inline_len = 0;
                let sent = &mut **slot.batch.get_mut().get_or_insert_default();
                std::mem::swap(sent, batch);
                batch.warm_up(sent);
            }
        });
        assert!(published.is_ok(), "sent to a full ring");
        self.gauge.sent.batches.add(1);
        self.gauge.sent.bytes.add(bytes as u64);
        if !self.reader.shares_thread_with(&self.writer) {
            self.reader.knock();
        }
    }

    #[inline]
    pub(super) fn set_rows_written(&self, rows: u64) {
        self.gauge.sent.rows_written.set(rows);
    }

    #[inline]
    pub(super) fn rows_done(&self) -> u64 {
        self.gauge.taken.rows_done.get()
    }
}

/// The reading end of a ring.
pub(crate) struct Receiver {
    poller: EventPoller<Slot, SingleProducerBarrier>,
    gauge: Arc<Gauge>,
    /// An address, for prefetching only.
    next_slot: usize,
    writer: Arc<Door>,
    reader: Arc<Door>,
}

impl Receiver {
    #[inline]
    pub(super) fn has_batch(&self) -> bool {
        // The slot then crosses from the writer's core along with the cursor, and not after it.
        prefetch_for_read(std::ptr::without_provenance::<Slot>(self.next_slot));
        self.poller.has_available()
    }

    /// Moves the next batch into `empty`, and frees its slot at once.
    #[inline]
    pub(super) fn take(&mut self, empty: &mut Batch) {
        // A guard consumes its whole range, so the range is one slot.
        let mut guard = self.poller.take(1).expect("a batch is available");
        let (taken, slots) = (&self.gauge.taken, self.gauge.slots);
        let batches = taken.batches.load(Ordering::Relaxed) + 1;
        for slot in &mut guard {
            let lap = if batches & (slots - 1) == 0 { slots as usize } else { 0 };
            self.next_slot = std::ptr::from_ref(slot).wrapping_add(1).wrapping_sub(lap).addr();
            match slot.inline_len {
                0 => std::mem::swap(&mut **slot.batch.lock().get_or_insert_default(), empty),
                len => empty.fill(&slot.inline[..len]),
            }
        }
        drop(guard);
        taken.bytes.add(empty.bytes() as u64);
        taken.batches.store(batches, Ordering::Release);
    }

    #[inline]
    pub(super) fn crosses_threads(&self) -> bool {
        !self.reader.shares_thread_with(&self.writer)
    }

    /// Wakes the writer if it waits for room. Needs a `SeqCst` fence since the last `take`.
    #[inline]
    pub(super) fn offer_room(&self) {
        if self.is_room_wanted() {
            self.writer.bell().ring_fenced();
        }
    }

    #[inline]
    pub(super) fn is_room_wanted(&self) -> bool {
        self.gauge.wants_room.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn add_rows_done(&self, rows: u64) {
        self.gauge.taken.rows_done.add(rows);
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.gauge.abandoned.store(true, Ordering::Relaxed);
        self.writer.knock();
    }
}
