use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::forward_to_spout;
use crate::component::{Context, Next, Spout, SpoutEmitter};
use crate::tuple::Timestamp;

/// So much lost time is made up for, since sleeps overrun. A longer stall causes no burst.
const SLACK: Duration = Duration::from_millis(10);

/// Holds any spout to so many tuples a second, over all its tasks. Replays are not counted.
///
/// ```
/// use eyewall::prelude::*;
///
/// let mut topology = Topology::new("slowly");
/// topology.spout("lines", || RateLimit::new(FileSpout::lines("Cargo.toml"), 100.0));
/// ```
#[derive(Clone)]
pub struct RateLimit<S> {
    spout: S,
    per_second: f64,
    due: Arc<Due>,
    /// The part of a nanosecond that has not been charged yet.
    owed: f64,
}

/// When the next tuple may be emitted, in nanoseconds.
#[derive(Default)]
struct Due(AtomicI64);

impl<S: Spout> RateLimit<S> {
    /// Limits `spout`. A rate that is not above zero stops the topology from starting.
    pub fn new(spout: S, per_second: f64) -> Self {
        Self { spout, per_second, due: Arc::default(), owed: 0.0 }
    }
}

impl<S: Spout> Spout for RateLimit<S> {
    fn open(&mut self, context: &Context) -> Result<()> {
        ensure!(self.per_second > 0.0, "the rate is {}; it must be above zero", self.per_second);
        self.due = context.shared(|| Ok(Due(context.now().as_nanos().into())))?;
        self.spout.open(context)
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let (now, due) = (out.context().now(), Timestamp::from_nanos(self.due.0.load(Relaxed)));
        if now < due {
            return Ok(Next::Sleep(due.since(now)));
        }
        let before = out.emitted();
        let next = self.spout.next_tuple(out)?;
        self.owed += (out.emitted() - before) as f64 * 1e9 / self.per_second;
        let (charge, earliest) = (self.owed as i64, (now - SLACK).as_nanos());
        self.owed = self.owed.fract();
        self.due.0.update(Relaxed, Relaxed, |due| due.max(earliest).saturating_add(charge));
        Ok(next)
    }

    forward_to_spout!();
}
