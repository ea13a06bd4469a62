//! Holds the job's own spouts to a number of records, and if need be to a schedule.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;

use crate::component::AnySpout;
use crate::connectors::forward_to_spout;
use crate::topology::{Body, Made, Plan};
use crate::{Context, Next, Spout, SpoutEmitter, Timestamp};

/// The latency of the first fifth of a run is not counted, since buffers are still growing.
const WARM_UP: u64 = 5;

/// When the records of one spout are due, whichever task sends them.
struct Schedule {
    rate: f64,
    start: OnceLock<Timestamp>,
    sent: AtomicU64,
}

struct Metered {
    spout: Box<dyn AnySpout>,
    records: u64,
    schedule: Option<Arc<Schedule>>,
    context: Option<Context>,
}

/// Has each spout task end after `records`. At a `rate` they are counted over a spout's tasks, and
/// each tree is timed from when its root was due, so that a stall counts against all that it delays.
pub(super) fn meter(plan: &mut Plan, records: u64, rate: Option<f64>) {
    for (planned, body) in plan.components.iter_mut().zip(&mut plan.bodies) {
        let Body::Spout(made) = body else { continue };
        planned.settings.tracking |= rate.is_some();
        let schedule =
            rate.map(|rate| Arc::new(Schedule { rate, start: OnceLock::new(), sent: 0.into() }));
        let (mut first, factory) = (made.first.take(), Arc::clone(&made.factory));
        let make = move || -> Box<dyn AnySpout> {
            let spout = first.take().unwrap_or_else(|| factory.lock()());
            Box::new(Metered { spout, records, schedule: schedule.clone(), context: None })
        };
        *made = Made { first: None, factory: Arc::new(Mutex::new(make)) };
    }
}

impl Spout for Metered {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.spout.open(self.context.insert(context.clone()))
    }

    #[inline]
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let context = self.context.as_ref().expect("`open` comes first");
        let before = out.emitted();
        let sent = self.schedule.as_ref().map_or(before, |schedule| schedule.sent.load(Relaxed));
        if sent >= self.records {
            return Ok(Next::Done);
        }
        let Some(schedule) = &self.schedule else {
            return self.spout.pump(1, &context.pulse, out);
        };
        let now = context.now();
        let after = Duration::from_secs_f64(sent as f64 / schedule.rate);
        let due = *schedule.start.get_or_init(|| now) + after;
        if due > now {
            return Ok(Next::Sleep(due.since(now)));
        }
        let slot = out.trees.next_slot();
        out.trees.sample_next = false;
        let next = self.spout.pump(1, &context.pulse, out)?;
        out.trees.time_from(slot, (sent >= self.records / WARM_UP).then_some(due));
        schedule.sent.fetch_add(out.emitted() - before, Relaxed);
        Ok(next)
    }

    forward_to_spout!();
}
