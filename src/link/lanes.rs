//! The writing ends of one task's rings: the batch being filled for each, and those held for room.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Error, anyhow};

use super::{Bell, Circuit, Door, Pulse, Sender};
use crate::clock::Clock;
use crate::metrics::Meters;
use crate::tuple::{Batch, SegmentId, Timestamp, mix};

/// What a full ring does to the task that writes to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Pushback {
    /// The task takes no more input until the ring has room.
    Holds,
    /// The same, but the edge drops or conflates, so it seldom comes to that.
    Sheds,
    /// Nothing: reports on tuple trees are bounded by the trees that are open.
    Never,
    /// Nothing, until the held bytes pass a limit and the run fails. It holds the loop's path.
    Feedback(Arc<str>),
}

/// The way from one task to another.
#[repr(C)]
pub(crate) struct Lane {
    /// What each row of the open batch adds to its tuple tree. Zero towards a host.
    pub(crate) weight: u64,
    pub(crate) batch: Batch,
    sender: Sender,
    /// Full batches that found no slot, oldest first.
    held: VecDeque<Batch>,
    sealed_rows: u64,
    pushback: Pushback,
    pub(crate) circuit: Option<Arc<Circuit>>,
    unsent: bool,
    /// The last watermark written, if the reader waits for event time.
    watermark: Option<Timestamp>,
}

/// Both ends of a ring step through the same weights, one a batch, so none is ever sent.
#[inline]
pub(super) fn next_weight(weight: u64) -> u64 {
    // A full-period generator on the odd numbers, which leaves zero as it is.
    weight.wrapping_mul(0xf135_7aea_2e62_a9c5)
}

impl Lane {
    /// The first weight of the ring numbered `ring`.
    pub(crate) fn first_weight(ring: usize) -> u64 {
        mix(ring as u64) | 1
    }

    pub(crate) fn new(
        sender: Sender,
        weight: u64,
        pushback: Pushback,
        circuit: Option<Arc<Circuit>>,
    ) -> Self {
        let (batch, held) = Default::default();
        Self {
            weight,
            batch,
            sender,
            held,
            sealed_rows: 0,
            pushback,
            circuit,
            unsent: false,
            watermark: None,
        }
    }

    pub(crate) fn timed(self, timed: bool) -> Self {
        Self { watermark: timed.then_some(Timestamp::MIN), ..self }
    }

    /// Whether the open batch could be sent now.
    #[inline]
    pub(crate) fn has_room(&mut self) -> bool {
        self.held.is_empty() && self.sender.has_room()
    }

    pub(crate) fn reader(&self) -> &Door {
        &self.sender.reader
    }

    /// Rows that were written and have not been executed.
    pub(crate) fn backlog(&self) -> u64 {
        self.rows_written().saturating_sub(self.sender.rows_done())
    }

    pub(crate) fn rows_written(&self) -> u64 {
        self.sealed_rows + self.batch.rows() as u64
    }

    #[inline]
    fn seal(&mut self) {
        self.batch.close();
        self.sealed_rows += self.batch.rows() as u64;
        self.sender.set_rows_written(self.sealed_rows);
        self.weight = next_weight(self.weight);
    }
}

/// The bounds on what one task buffers.
#[derive(Clone)]
pub(crate) struct Limits {
    pub(crate) batch_bytes: usize,
    /// Past this, an emit waits for room, or fails the run if it cannot wait.
    pub(crate) held_bytes: usize,
    pub(crate) feedback_bytes: usize,
    /// Rung when an emit starts to wait, so that the thread's other executors are moved. `None`
    /// where a single thread steps every task, and waiting would never end.
    pub(crate) relief: Option<Arc<Bell>>,
}

pub(crate) struct Lanes {
    pub(crate) lanes: Box<[Lane]>,
    /// The lanes with an open or held batch.
    unsent: Vec<usize>,
    spare: Vec<Batch>,
    held_bytes: usize,
    feedback_bytes: usize,
    /// The last watermark that every lane has had.
    pub(crate) watermark: Timestamp,
    pub(crate) limits: Limits,
    pulse: Arc<Pulse>,
    meters: Arc<Meters>,
    clock: Clock,
    /// Why the run must fail. From then on, full batches are thrown away.
    pub(crate) overflow: Option<Error>,
}

impl Lanes {
    pub(crate) fn new(
        lanes: Vec<Lane>,
        limits: Limits,
        pulse: Arc<Pulse>,
        meters: Arc<Meters>,
        clock: Clock,
    ) -> Self {
        Self {
            unsent: Vec::with_capacity(lanes.len()),
            watermark: if lanes.iter().any(|lane| lane.watermark.is_some()) {
                Timestamp::MIN
            } else {
                Timestamp::MAX
            },
            lanes: lanes.into(),
            spare: Vec::new(),
            held_bytes: 0,
            feedback_bytes: 0,
            limits,
            pulse,
            meters,
            clock,
            overflow: None,
        }
    }

    pub(crate) fn held_limit(&self) -> usize {
        self.limits.held_bytes
    }

    /// Whether the task must stop taking input. One that `may_block` in its next call must not
    /// leave a part-filled batch behind either.
    #[inline]
    pub(crate) fn is_backed_up(&self, may_block: bool) -> bool {
        self.held_bytes > 0
            || may_block
                && self.unsent.iter().any(|&lane| self.lanes[lane].pushback == Pushback::Holds)
    }

    /// Whether everything that was written has been sent.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.unsent.is_empty()
    }

    /// Whether `words` more, and a header, would overfill the open batch of a lane.
    #[inline]
    pub(crate) fn is_full(&self, lane: usize, words: usize) -> bool {
        let batch = &self.lanes[lane].batch;
        !batch.is_empty()
            && batch.bytes() + (words + 1) * size_of::<u64>() > self.limits.batch_bytes
    }

    /// A lane whose batch has the segment `id` open and room for a row of `stride` words.
    #[inline]
    pub(crate) fn prepare(&mut self, index: usize, id: SegmentId, stride: usize) -> &mut Lane {
        if self.is_full(index, stride) {
            self.ship(index);
        }
        let lane = &mut self.lanes[index];
        if lane.batch.is_empty() {
            if let Some(circuit) = &lane.circuit {
                circuit.enter();
            }
            if !std::mem::replace(&mut lane.unsent, true) {
                self.unsent.push(index);
            }
        }
        lane.batch.reserve(stride + 1, self.limits.batch_bytes);
        lane.batch.open(id, stride);
        lane
    }

    /// Appends a signal or a report.
    #[inline(always)]
    pub(crate) fn push<const N: usize>(&mut self, index: usize, id: SegmentId, words: [u64; N]) {
        if !self.lanes[index].batch.try_push(id, words) {
            self.push_slowly(index, id, words);
        }
    }

    #[inline(never)]
    fn push_slowly<const N: usize>(&mut self, index: usize, id: SegmentId, words: [u64; N]) {
        let pushed = self.prepare(index, id, N).batch.try_push(id, words);
        assert!(pushed, "the lane was prepared");
    }

    /// Appends a signal to every lane but the feedback ones.
    pub(crate) fn signal<const N: usize>(&mut self, id: SegmentId, words: [u64; N]) {
        for index in 0..self.lanes.len() {
            if !matches!(self.lanes[index].pushback, Pushback::Feedback(_)) {
                self.push(index, id, words);
            }
        }
    }

    /// Ends an epoch on every lane, but for those to a host and those inside a loop.
    pub(crate) fn pass_barrier(&mut self, epoch: u64) {
        for index in 0..self.lanes.len() {
            if self.lanes[index].weight != 0 && self.lanes[index].circuit.is_none() {
                self.push(index, SegmentId::BARRIER, [epoch]);
                self.ship(index);
            }
        }
    }

    /// Appends a watermark to each lane that carries them, and says whether there was one. A lane
    /// that sheds must not push back, nor pass rows that wait to be conflated, so it may get the
    /// watermark at a later call.
    #[inline(never)]
    pub(crate) fn pass_watermark(&mut self, time: Timestamp, is_conflating: bool) -> bool {
        let (mut any, mut all) = (false, true);
        for index in 0..self.lanes.len() {
            let is_full = self.is_full(index, 1);
            let lane = &mut self.lanes[index];
            if lane.watermark.is_none_or(|written| written >= time) {
                continue;
            }
            if !lane.has_room() && (is_conflating || is_full && lane.pushback == Pushback::Sheds) {
                all = false;
                continue;
            }
            let word = time.as_nanos() as u64;
            (lane.watermark, any) = (Some(time), true);
            if !lane.batch.try_replace(SegmentId::WATERMARK, word) {
                self.push(index, SegmentId::WATERMARK, [word]);
            }
        }
        if all {
            self.watermark = time;
        }
        any
    }

    /// Sends a lane's open batch, or holds it until there is room.
    #[inline(never)]
    pub(crate) fn ship(&mut self, index: usize) {
        self.send_held(index);
        let lane = &mut self.lanes[index];
        lane.seal();
        if lane.has_room() {
            return lane.sender.send(&mut lane.batch);
        }
        if self.overflow.is_some() || self.pulse.is_halted() {
            return lane.batch.clear();
        }
        let bytes = lane.batch.bytes();
        let empty = self.spare.pop().unwrap_or_default();
        lane.held.push_back(std::mem::replace(&mut lane.batch, empty));
        match &lane.pushback {
            Pushback::Never => {}
            Pushback::Holds | Pushback::Sheds => {
                let held_before = self.held_bytes;
                self.held_bytes += bytes;
                self.pulse.interrupt();
                // One batch may be of any size, as one tuple may.
                if held_before > self.limits.held_bytes {
                    self.wait_for_room();
                }
            }
            Pushback::Feedback(path) => {
                self.feedback_bytes += bytes;
                let limit = self.limits.feedback_bytes;
                if self.feedback_bytes > limit {
                    self.overflow = Some(anyhow!(
                        "the loop {path} holds more than its `feedback_bytes` of {limit}"
                    ));
                    self.pulse.interrupt();
                }
            }
        }
    }

    #[cold]
    fn wait_for_room(&mut self) {
        let Some(relief) = self.limits.relief.clone() else {
            let limit = self.limits.held_bytes;
            self.overflow = Some(anyhow!(
                "one call emitted more than the `held_bytes` of {limit} to a full ring, and with a \
                 single thread it cannot wait for room"
            ));
            return;
        };
        let pulse = Arc::clone(&self.pulse);
        self.set_held_back(true);
        pulse.set_parked(true);
        relief.ring();
        loop {
            let armed = pulse.door.bell().arm();
            let sent = self.flush();
            if self.held_bytes <= self.limits.held_bytes / 2 || pulse.is_halted() {
                break;
            }
            if !sent {
                // The executor may move to another bell meanwhile, hence the timeout.
                armed.wait(Some(Duration::from_millis(5)));
            }
        }
        pulse.set_parked(false);
        self.set_held_back(false);
    }

    #[inline]
    pub(crate) fn set_held_back(&self, held_back: bool) {
        self.meters.held_back.set_running(held_back, || self.clock.now());
    }

    #[inline]
    fn send_held(&mut self, index: usize) -> bool {
        let lane = &mut self.lanes[index];
        let mut sent = false;
        while let Some(mut batch) = lane.held.pop_front_if(|_| lane.sender.has_room()) {
            match lane.pushback {
                Pushback::Holds | Pushback::Sheds => self.held_bytes -= batch.bytes(),
                Pushback::Feedback(_) => self.feedback_bytes -= batch.bytes(),
                Pushback::Never => {}
            }
            lane.sender.send(&mut batch);
            self.spare.push(batch);
            sent = true;
        }
        sent
    }

    /// Sends whatever has room, and says whether anything had. A batch that has none stays open
    /// and goes on filling, so batches grow by themselves under load.
    #[inline]
    pub(crate) fn flush(&mut self) -> bool {
        let mut sent = false;
        let mut kept = 0;
        for position in 0..self.unsent.len() {
            let index = self.unsent[position];
            sent |= self.send_held(index);
            let lane = &mut self.lanes[index];
            if !lane.batch.is_empty() && lane.has_room() {
                lane.seal();
                lane.sender.send(&mut lane.batch);
                sent = true;
            }
            lane.unsent = !(lane.batch.is_empty() && lane.held.is_empty());
            if lane.unsent {
                lane.sender.set_rows_written(lane.sealed_rows + lane.batch.rows() as u64);
                self.unsent[kept] = index;
                kept += 1;
            }
        }
        self.unsent.truncate(kept);
        sent
    }
}
