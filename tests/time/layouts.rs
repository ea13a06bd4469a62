//! Random ways to run an operator on some feeds, none of which may change its results.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::tuple::Origin;
use proptest::prelude::*;
use proptest::sample::select;

use crate::feeds::{Event, Feed, admitted, sorted};
use crate::support::ms;

/// Emits the partitions of a feed that are its task's.
struct Reader {
    records: Vec<(Event, usize, bool)>,
    next: usize,
    is_tracked: bool,
}

impl Spout for Reader {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.records.retain(|record| record.1 % context.task_count() == context.task_index());
        Ok(())
    }

    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        if self.next == 0 {
            self.records.iter().for_each(|record| out.open_partition(record.1));
        }
        let Some((event, partition, pauses)) = self.records.get(self.next) else {
            return Ok(Next::Done);
        };
        self.next += 1;
        let emit = out.origin(*partition, self.next as u64);
        let is_tracked = self.is_tracked && !self.next.is_multiple_of(7);
        (if is_tracked { emit.reliable() } else { emit }).emit(&event.values[..]);
        if self.records[self.next..].iter().all(|later| later.1 != *partition) {
            out.close_partition(*partition);
        }
        Ok(if *pauses { Next::Idle } else { Next::Ready })
    }
}

/// Keeps what it gets, and refuses what is behind its watermark.
#[derive(Clone)]
struct Collector {
    rows: Arc<Mutex<Vec<Event>>>,
    watermark: Timestamp,
}

impl Bolt for Collector {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.follows_watermarks();
    }

    fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        let time = tuple.time().ok_or_else(|| anyhow!("it has no time"))?;
        ensure!(time >= self.watermark, "{time} is behind {}", self.watermark);
        self.rows.lock().unwrap().push(Event { time: time.as_nanos(), values: tuple.to_vec() });
        Ok(())
    }

    fn watermark(&mut self, time: Timestamp, _: &mut Emitter) -> Result<()> {
        self.watermark = time;
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Untracked,
    /// For most tuples.
    Tracked,
    /// The same, and each task of a relay fails some of them once.
    Replayed,
    /// Untracked, with every state encoded and decoded after up to this many steps.
    Reloaded(usize),
    Threads,
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub tasks: usize,
    mode: Mode,
    /// The tasks of a bolt that shuffles each feed on its way, if any.
    relays: usize,
    batch_bytes: usize,
    ring_slots: usize,
    max_lead: u64,
    seed: u64,
}

pub fn layouts() -> impl Strategy<Value = Layout> {
    let mode = prop_oneof![
        3 => Just(Mode::Untracked),
        4 => Just(Mode::Tracked),
        3 => Just(Mode::Replayed),
        6 => (1..30_usize).prop_map(Mode::Reloaded),
        1 => Just(Mode::Threads),
    ];
    let sizes = (select(&[1, 300, 32_768][..]), select(&[1, 8][..]), select(&[2, 65_536][..]));
    (1..5_usize, mode, 0..4_usize, sizes, any::<u64>()).prop_map(
        |(tasks, mode, relays, (batch_bytes, ring_slots, max_lead), seed)| Layout {
            tasks,
            mode,
            relays,
            batch_bytes,
            ring_slots,
            max_lead,
            seed,
        },
    )
}

/// The components that the feeds come from.
pub const SOURCES: [&str; 4] = ["a", "b", "c", "d"];

impl Layout {
    /// Adds `operator` as `id`, reading each feed.
    pub fn add(&self, to: &mut Topology, id: &str, operator: impl Bolt + Clone, feeds: &[Feed]) {
        let added = to.operator(id, operator).parallelism(self.tasks);
        SOURCES[..feeds.len()].iter().fold(added, |added, &source| added.from(source));
    }

    /// What `operator` emits, sorted.
    pub fn through(&self, feeds: &[Feed], operator: impl Bolt + Clone) -> Vec<Event> {
        sorted(self.run(feeds, |topology| self.add(topology, "tested", operator, feeds)))
    }

    /// What the bolt `tested` emits, in its order. The late must be those that the model says.
    pub fn run(&self, feeds: &[Feed], build: impl FnOnce(&mut Topology)) -> Vec<Event> {
        let mut topology = Topology::new("model");
        topology.pinning(false).batch_bytes(self.batch_bytes).ring_slots(self.ring_slots);
        topology.max_lead(self.max_lead).max_ahead(None).accept_replays();
        for (feed, source) in feeds.iter().zip(SOURCES) {
            self.add_feed(&mut topology, feed, source);
        }
        build(&mut topology);
        let rows = Arc::new(Mutex::new(Vec::new()));
        let collector = Collector { rows: Arc::clone(&rows), watermark: Timestamp::MIN };
        topology.operator("collector", collector).from("tested");

        let total = self.finish(topology).unwrap().metrics.total();
        let records: usize = feeds.iter().map(|feed| feed.records.len()).sum();
        assert_eq!(total.late as usize, records - admitted(feeds).len());
        assert_eq!(total.pending, 0);
        assert_eq!(total.failed, if self.mode == Mode::Replayed { total.replayed } else { 0 });
        std::mem::take(&mut rows.lock().unwrap())
    }

    fn add_feed(&self, topology: &mut Topology, feed: &Feed, source: &str) {
        let spout = if self.relays == 0 { source.to_owned() } else { format!("{source}_spout") };
        let records = feed.records.clone();
        let is_tracked = matches!(self.mode, Mode::Tracked | Mode::Replayed | Mode::Threads);
        topology
            .spout(&spout, move || Reader { records: records.clone(), next: 0, is_tracked })
            .outputs(feed.fields())
            .event_time("time", ms(feed.lag))
            .parallelism(feed.tasks);
        topology.bolt_fn(&format!("{source}_late"), |_, _| Ok(())).from((&spout, LATE));
        if self.relays > 0 {
            let (is_flaky, mut failed) = (self.mode == Mode::Replayed, BTreeSet::new());
            let relay = topology.bolt_fn(source, move |tuple, out| {
                let is_unlucky = |origin: &Origin| origin.position() % 7 == 3;
                match tuple.origin().filter(is_unlucky) {
                    Some(origin) if is_flaky && failed.insert(origin) => out.fail("not yet"),
                    _ => out.emit(tuple),
                }
                Ok(())
            });
            relay.outputs(feed.fields()).parallelism(self.relays).shuffle(&spout);
        }
    }

    fn finish(&self, topology: Topology) -> Result<eyewall::Report, RunError> {
        if self.mode == Mode::Threads {
            let running = topology.start()?;
            assert!(running.wait_for(Duration::from_secs(60)), "the run has stalled");
            return running.wait();
        }
        let mut test = Simulation::new(topology, self.seed)?;
        if let Mode::Reloaded(most) = self.mode {
            let mut random = fastrand::Rng::with_seed(self.seed);
            while test.step() {
                if random.usize(..most) == 0 {
                    test.reload().unwrap();
                }
            }
        }
        test.finish()
    }
}
