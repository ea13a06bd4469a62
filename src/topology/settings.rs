use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use crate::clock::Backoff;
use crate::link::{Situation, Wait, WaitStrategy};
use crate::tuple::Value;

/// The settings of one component, after the topology's and its own have been applied.
#[derive(Clone)]
pub struct Settings {
    pub(crate) debug: bool,
    pub(crate) tick: Option<Duration>,
    /// By [`Situation`].
    pub(crate) waits: [Arc<dyn WaitStrategy>; 3],
    pub(crate) batch_bytes: Option<usize>,
    pub(crate) ring_slots: Option<usize>,
    pub(crate) held_bytes: Option<usize>,
    pub(crate) feedback_bytes: usize,
    pub(crate) tracking: bool,
    pub(crate) max_pending: usize,
    pub(crate) message_timeout: Option<Duration>,
    pub(crate) replays: Backoff,
    pub(crate) restarts: Backoff,
    pub(crate) latencies: bool,
    pub(crate) idle_after: Option<Duration>,
    /// `None` for the default, which depends on the clock.
    pub(crate) max_ahead: Option<Option<Duration>>,
    pub(crate) max_lead: u64,
    pub(crate) values: BTreeMap<String, Value>,
}

impl Settings {
    pub(crate) const MESSAGE_TIMEOUT: Duration = Duration::from_secs(30);
    pub(crate) const MAX_PENDING: usize = 32_768;
    pub(crate) const MAX_AHEAD: Duration = Duration::from_secs(60);
    const MOST_BATCH_BYTES: usize = 16 << 20;
    const MOST_RING_SLOTS: usize = 1 << 16;

    pub(super) fn from_changes<'a>(changes: impl Iterator<Item = &'a Change>) -> Self {
        let mut settings = Self {
            debug: false,
            tick: None,
            waits: std::array::from_fn(|_| Arc::new(Wait::default()) as _),
            batch_bytes: None,
            ring_slots: None,
            held_bytes: None,
            feedback_bytes: 64 << 20,
            tracking: true,
            max_pending: Self::MAX_PENDING,
            message_timeout: Some(Self::MESSAGE_TIMEOUT),
            replays: Backoff::times(5),
            restarts: Backoff::times(10),
            latencies: true,
            idle_after: None,
            max_ahead: None,
            max_lead: 65_536,
            values: BTreeMap::new(),
        };
        changes.for_each(|change| change(&mut settings));
        settings
    }

    /// The rules that these settings break.
    pub(super) fn problems(&self) -> impl Iterator<Item = &'static str> + use<> {
        let bad_slots = |slots: usize| !slots.is_power_of_two() || slots > Self::MOST_RING_SLOTS;
        let bad_batch = |bytes: usize| !(1..=Self::MOST_BATCH_BYTES).contains(&bytes);
        [
            (
                self.tick.is_some_and(|tick| tick < Duration::from_micros(1)),
                "`tick_every` must be at least 1 µs",
            ),
            (
                self.ring_slots.is_some_and(bad_slots),
                "`ring_slots` must be a power of two up to 65,536",
            ),
            (self.batch_bytes.is_some_and(bad_batch), "`batch_bytes` must be from 1 to 16 MiB"),
            (
                self.idle_after.is_some_and(|after| after < Duration::from_millis(1)),
                "`idle_after` must be at least 1 ms, or `None`",
            ),
            (self.max_pending == 0, "`max_pending` must be at least 1"),
            (
                self.message_timeout.is_some_and(|timeout| timeout < Duration::from_millis(1)),
                "`message_timeout` must be at least 1 ms, or `None`",
            ),
        ]
        .into_iter()
        .filter_map(|(broken, rule)| broken.then_some(rule))
    }
}

/// One call of a [`Configure`] method.
pub(super) type Change = Box<dyn Fn(&mut Settings) + Send>;

/// The settings. On a [`Topology`](super::Topology) they hold for every component, and on a
/// component they override those, whichever was given first.
///
/// ```
/// use eyewall::prelude::*;
///
/// let mut topology = Topology::new("quotes");
/// topology.wait_strategy(Wait::Spin).set("venue", "XNYS");
/// topology.inlet("feed").outputs(["price"]).debug(true);
/// ```
pub trait Configure: Sized {
    #[doc(hidden)]
    fn change(self, change: impl Fn(&mut Settings) + Send + 'static) -> Self;

    /// A setting of your own, to read with [`Context::setting`](crate::Context::setting).
    fn set(self, name: &str, value: impl Into<Value>) -> Self {
        let (name, value) = (name.to_owned(), value.into());
        self.change(move |settings| drop(settings.values.insert(name.clone(), value.clone())))
    }

    /// Logs every emit through `tracing`, at the info level. Off by default.
    fn debug(self, on: bool) -> Self {
        self.change(move |settings| settings.debug = on)
    }

    /// Calls [`Bolt::tick`](crate::Bolt::tick) with this period, of at least a microsecond. `None`,
    /// the default, is no ticks.
    fn tick_every(self, period: impl Into<Option<Duration>>) -> Self {
        let period = period.into();
        self.change(move |settings| settings.tick = period)
    }

    /// How to wait in all three [situations](Situation). The default is [`Wait::Progressive`].
    fn wait_strategy(self, strategy: impl WaitStrategy) -> Self {
        let strategy: Arc<dyn WaitStrategy> = Arc::new(strategy);
        self.change(move |settings| settings.waits.fill(Arc::clone(&strategy)))
    }

    /// How to wait in one situation.
    fn wait_strategy_for(self, situation: Situation, strategy: impl WaitStrategy) -> Self {
        let strategy: Arc<dyn WaitStrategy> = Arc::new(strategy);
        self.change(move |settings| settings.waits[situation as usize] = Arc::clone(&strategy))
    }

    /// The size at which a batch that the component writes is full. By default it is 32 KiB, and
    /// less for a task with many receivers or next to a host. A batch never waits to be full.
    fn batch_bytes(self, bytes: usize) -> Self {
        self.change(move |settings| settings.batch_bytes = Some(bytes))
    }

    /// How many batches each ring that the component writes to holds, a power of two. By default
    /// it is 8, and 1,024 for a ring from or to a host.
    fn ring_slots(self, slots: usize) -> Self {
        self.change(move |settings| settings.ring_slots = Some(slots))
    }

    /// How much one call may emit beyond what its rings take, before the emit waits for room. The
    /// default is 1 MiB. Under a [`Stepper`](crate::Stepper) nothing can wait, so the default is
    /// 256 MiB and the run fails past it.
    fn held_bytes(self, bytes: usize) -> Self {
        self.change(move |settings| settings.held_bytes = Some(bytes))
    }

    /// How much a task may hold for its feedback edges before the run fails. The default is 64 MiB.
    fn feedback_bytes(self, bytes: usize) -> Self {
        self.change(move |settings| settings.feedback_bytes = bytes)
    }

    /// Whether a spout's tuple trees are tracked, as they are by default. Without tracking nothing
    /// is replayed, and an id is acked as soon as the call that emitted it has returned.
    fn tracking(self, on: bool) -> Self {
        self.change(move |settings| settings.tracking = on)
    }

    /// A spout task is not asked for more while this many of its roots are on their way. The
    /// default is 32,768. Nor is it while the copies of its reliable tuples among them take 64 MiB.
    fn max_pending(self, roots: usize) -> Self {
        self.change(move |settings| settings.max_pending = roots)
    }

    /// When a task downstream of a spout has had input but made no progress for this long, the
    /// spout's roots that are at least as old fail. The default is 30 s, and `None` is never.
    fn message_timeout(self, timeout: impl Into<Option<Duration>>) -> Self {
        let timeout = timeout.into();
        self.change(move |settings| settings.message_timeout = timeout)
    }

    /// How a spout's [reliable](crate::SpoutEmitter::reliable) tuples are replayed. The default is
    /// `Backoff::times(5)`.
    fn replays(self, backoff: Backoff) -> Self {
        self.change(move |settings| settings.replays = backoff)
    }

    /// How a task is restarted after a panic. One more panic than the limit within a minute fails
    /// the run, as does any in `finish`, `cleanup` or `close`. The default is `Backoff::times(10)`.
    fn restarts(self, backoff: Backoff) -> Self {
        self.change(move |settings| settings.restarts = backoff)
    }

    /// A partition of a spout with event time that is silent for this long stops holding the
    /// watermark back. When all are silent, event time moves on with the clock. The default is
    /// `None`: windows wait, since only you can know that silence does not mean delay.
    fn idle_after(self, silence: impl Into<Option<Duration>>) -> Self {
        let silence = silence.into();
        self.change(move |settings| settings.idle_after = silence)
    }

    /// An event time that is more than this past both the clock and the newest of its partition is
    /// a stray. The tuple goes on, but does not move time. The default is a minute, and `None`
    /// under a simulated clock.
    fn max_ahead(self, ahead: impl Into<Option<Duration>>) -> Self {
        let ahead = ahead.into();
        self.change(move |settings| settings.max_ahead = Some(ahead))
    }

    /// A spout task pauses when it is this many tuples ahead, in event time, of another that feeds
    /// the same window or join. The default is 65,536.
    fn max_lead(self, tuples: u64) -> Self {
        self.change(move |settings| settings.max_lead = tuples)
    }

    /// Whether latencies are sampled for the [`Metrics`](crate::Metrics), as they are by default.
    fn latencies(self, on: bool) -> Self {
        self.change(move |settings| settings.latencies = on)
    }
}
