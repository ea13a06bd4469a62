//! Keeps a step to its slice of time, and samples latencies, while seldom reading the clock.
//!
//! Calls are made in bursts. Now and then a burst is timed, which gives the cost of a call; the
//! others are charged at that cost. So a slow component is timed call by call, and a lone tuple
//! through a fast one meets no clock at all.

use std::time::Duration;

use super::Turn;
use crate::component::Context;
use crate::tuple::Timestamp;

/// A step ends after about this long, and so this is the longest that a batch waits to be sent.
const SLICE_NS: f32 = 100_000.0;
const BURST_NS: f32 = 25_000.0;
const LONGEST_BURST: usize = 4_096;
/// What a burst is charged beside its calls, so that a trickle gets timed too.
const BURST_OVERHEAD_NS: f32 = 150.0;
const TIME_EVERY_NS: f32 = 10_000.0;
const SAMPLE_EVERY_NS: f32 = 50_000.0;

pub(super) struct Pace {
    call_ns: f32,
    burst_calls: usize,
    since_timing_ns: f32,
    since_sample_ns: f32,
    unsampled_calls: u64,
    samples: bool,
    slice_left_ns: f32,
    calls_left: usize,
}

/// A run of calls.
#[derive(Clone, Copy)]
pub(super) struct Burst {
    pub(super) calls: usize,
    started: Option<Timestamp>,
    /// If it is one call whose latency is recorded: how many calls that stands for.
    stands_for: Option<u32>,
}

impl Burst {
    pub(super) fn sample(self) -> Option<(Timestamp, u32)> {
        self.started.zip(self.stands_for)
    }
}

impl Pace {
    pub(super) fn new(samples: bool) -> Self {
        Self {
            call_ns: BURST_NS,
            burst_calls: 1,
            since_timing_ns: TIME_EVERY_NS,
            since_sample_ns: SAMPLE_EVERY_NS,
            unsampled_calls: 0,
            samples,
            slice_left_ns: 0.0,
            calls_left: 0,
        }
    }

    #[inline]
    pub(super) fn begin_slice(&mut self, turn: Turn) {
        self.slice_left_ns = SLICE_NS;
        self.calls_left = if turn.may_block { 1 } else { turn.most_calls };
    }

    #[inline]
    pub(super) fn has_time(&self) -> bool {
        self.slice_left_ns > 0.0 && self.calls_left > 0
    }

    #[inline]
    pub(super) fn begin_burst(&mut self, context: &Context) -> Burst {
        context.pulse.calls.set(0);
        let sampled = self.samples && self.since_sample_ns + self.call_ns >= SAMPLE_EVERY_NS;
        let timed = sampled || self.since_timing_ns >= TIME_EVERY_NS;
        Burst {
            calls: if sampled { 1 } else { self.burst_calls.min(self.calls_left) },
            stands_for: sampled
                .then(|| u32::try_from(self.unsampled_calls + 1).unwrap_or(u32::MAX)),
            started: timed.then(|| context.now()),
        }
    }

    /// Charges a burst that made `calls` calls. If it was a sample, returns it.
    #[inline]
    pub(super) fn end_burst(
        &mut self,
        burst: Burst,
        calls: usize,
        context: &Context,
    ) -> Option<(Duration, u64)> {
        let elapsed = burst.started.map(|started| context.now().since(started));
        let spent_ns =
            elapsed.map_or(calls as f32 * self.call_ns, |elapsed| elapsed.as_nanos() as f32);
        let charge_ns = spent_ns + BURST_OVERHEAD_NS;
        context.pulse.beats.add(1);
        context.meters.busy_ns.add(spent_ns as u64);
        self.calls_left = self.calls_left.saturating_sub(calls);
        self.slice_left_ns -= charge_ns;
        self.since_timing_ns += charge_ns;
        self.since_sample_ns += charge_ns;
        self.unsampled_calls += calls as u64;
        let elapsed = elapsed?;
        // One quick call is mostly the clock's own time, and says little about the cost of many.
        if burst.stands_for.is_none() || self.burst_calls == 1 || spent_ns >= TIME_EVERY_NS {
            self.call_ns = (spent_ns / calls.max(1) as f32).max(0.25);
            context.pulse.door.note_call_ns(self.call_ns as u64);
            self.burst_calls = ((BURST_NS / self.call_ns) as usize)
                .clamp(1, (self.burst_calls * 8).min(LONGEST_BURST));
            self.since_timing_ns = if self.call_ns >= TIME_EVERY_NS { TIME_EVERY_NS } else { 0.0 };
        }
        let stands_for = burst.stands_for?.into();
        self.unsampled_calls = 0;
        self.since_sample_ns = 0.0;
        context.meters.execute.record(elapsed, stands_for);
        Some((elapsed, stands_for))
    }

    /// Times the next call by itself, because the cost of a call may have changed.
    pub(super) fn distrust(&mut self) {
        (self.burst_calls, self.since_timing_ns) = (1, TIME_EVERY_NS);
    }
}
