//! A topology, its faults and its host's actions, all drawn from one seed.

use std::sync::Arc;

use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::{DEFAULT_STREAM, Declarer, Report};
use fastrand::Rng;
use parking_lot::Mutex;

use crate::actors::{AGAIN, FIELDS, Habits, KEYS, Shared, Source, Worker, World};
use crate::journal::{Journal, Role};

#[derive(Debug)]
pub struct Scenario {
    pub seed: u64,
    /// Sources first. Every edge but the one that closes a loop leads to a later node.
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    pub reads_dead_letters: bool,
    pub restarts: u32,
    stop: Stop,
}

#[derive(Debug)]
pub struct Node {
    pub name: String,
    pub part: Part,
    pub tasks: usize,
    executors: usize,
    habits: Habits,
    ring_slots: usize,
    batch_bytes: usize,
    blocking: bool,
    tick: Option<Duration>,
    max_pending: usize,
    timeout: Option<Duration>,
    replays: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Spout,
    Inlet,
    Bolt,
}

#[derive(Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub stream: &'static str,
    pub grouping: &'static str,
    pub when_full: WhenFull,
}

#[derive(Clone, Copy, Debug)]
enum Stop {
    EndOfInput,
    Drain,
    Kill,
    DrainThenKill,
}

/// A run that has ended.
pub struct Ended {
    pub journal: Journal,
    pub result: Result<Report, RunError>,
}

impl Ended {
    pub fn report(&self) -> &Report {
        self.result.as_ref().unwrap_or_else(|error| error.report().expect("the run started"))
    }
}

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

impl Node {
    fn new(index: usize, part: Part, faulty: bool, random: &mut Rng) -> Self {
        let tasks = if part == Part::Inlet { 1 } else { random.usize(1..=3) };
        let mut fault = |rates: &[u8]| if faulty { pick(random, rates) } else { 0 };
        let (panics, errs, fails) = (fault(&[0, 0, 0, 3]), fault(&[0, 10]), fault(&[0, 3, 20]));
        let holds = pick(random, &[0, 0, 30, 100]);
        let millis = |random: &mut Rng| random.bool().then(|| random.u64(10..80));
        Self {
            name: format!("{part:?}{index}").to_lowercase(),
            part,
            tasks,
            executors: random.usize(1..=tasks),
            habits: Habits { panics, errs, fails, holds, loops: 0, joins: random.bool() },
            ring_slots: pick(random, &[1, 1, 2, 8]),
            batch_bytes: pick(random, &[1, 64, 200, 4096]),
            blocking: random.u8(..8) == 0,
            tick: millis(random).filter(|_| holds > 0).map(Duration::from_millis),
            max_pending: pick(random, &[1, 3, 16, 1000]),
            timeout: millis(random).map(Duration::from_millis),
            replays: random.u32(..4),
        }
    }

    fn declare<'t, R: ?Sized>(&self, component: Declarer<'t, R>) -> Declarer<'t, R> {
        let component = component
            .outputs(FIELDS)
            .parallelism(self.executors)
            .tasks(self.tasks)
            .ring_slots(self.ring_slots)
            .batch_bytes(self.batch_bytes)
            .max_pending(self.max_pending)
            .message_timeout(self.timeout)
            .replays(Backoff::times(self.replays));
        if self.blocking { component.blocking() } else { component }
    }
}

impl Edge {
    const GROUPINGS: [&str; 10] = [
        "shuffle",
        "load-aware",
        "local",
        "fields",
        "consistent hash",
        "partial key",
        "hot key",
        "all",
        "global",
        "none",
    ];

    fn new(from: usize, to: usize, random: &mut Rng) -> Self {
        let when_full = match random.u8(..8) {
            0 => WhenFull::Drop,
            1 => WhenFull::conflate(["key"]),
            _ => WhenFull::Wait,
        };
        let grouping = pick(random, &Self::GROUPINGS);
        Self { from, to, stream: DEFAULT_STREAM, grouping, when_full }
    }

    fn subscribe<'t>(&self, from: &str, bolt: Declarer<'t, dyn Bolt>) -> Declarer<'t, dyn Bolt> {
        let from = (from, self.stream);
        let bolt = match self.grouping {
            "shuffle" => bolt.shuffle(from),
            "load-aware" => bolt.load_aware(from),
            "local" => bolt.local_or_shuffle(from),
            "fields" => bolt.fields(from, ["key"]),
            "partial key" => bolt.partial_key(from, ["key"]),
            "consistent hash" => bolt.consistent_hash(from, ["key"]),
            "hot key" => bolt.hot_key(from, ["key"]),
            "all" => bolt.all(from),
            "global" => bolt.global(from),
            _ => bolt.none(from),
        };
        if self.stream == AGAIN { bolt.feedback() } else { bolt.when_full(self.when_full.clone()) }
    }
}

impl Scenario {
    pub fn new(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let (sources, bolts, faulty) =
            (random.usize(1..=2), random.usize(1..=4), random.u8(..4) > 0);
        let nodes = (0..sources + bolts).map(|index| {
            let source = pick(random, &[Part::Spout, Part::Spout, Part::Inlet]);
            Node::new(index, if index < sources { source } else { Part::Bolt }, faulty, random)
        });
        let mut nodes: Vec<_> = nodes.collect();
        let mut edges = Vec::new();
        for to in sources..nodes.len() {
            let surely = random.usize(..to);
            for from in 0..to {
                if from == surely || random.u8(..3) == 0 {
                    edges.push(Edge::new(from, to, random));
                }
            }
        }
        if random.u8(..4) == 0 {
            let from = random.usize(sources..nodes.len());
            let feeders = edges.iter().filter(|edge| edge.to == from && edge.from >= sources);
            let ends: Vec<_> = feeders.map(|edge| edge.from).chain([from]).collect();
            let to = pick(random, &ends);
            let edge = Edge::new(from, to, random);
            edges.push(Edge { stream: AGAIN, when_full: WhenFull::Wait, ..edge });
            nodes[from].habits.loops = 40;
            // A loop ends when it has run empty, so what is held must not be emitted into it later.
            nodes[to..from].iter_mut().for_each(|node| node.habits.joins = false);
        }
        let stops = [Stop::Drain, Stop::Drain, Stop::Kill, Stop::DrainThenKill];
        Self {
            seed,
            nodes,
            edges,
            reads_dead_letters: random.bool(),
            restarts: if random.u8(..10) == 0 { 1 } else { 10_000 },
            stop: if random.bool() { Stop::EndOfInput } else { pick(random, &stops) },
        }
    }

    /// How many tasks get each tuple of an edge.
    pub fn copies(&self, edge: &Edge) -> usize {
        if edge.grouping == "all" { self.nodes[edge.to].tasks } else { 1 }
    }

    pub fn run(&self) -> Ended {
        let mut random = Rng::with_seed(!self.seed);
        let left = self.nodes.iter().map(|_| random.u32(..40)).collect();
        let world = World { journal: Journal::default(), random: random.fork(), left };
        let world = Arc::new(Mutex::new(world));
        let mut simulation = Simulation::new(self.topology(&world), self.seed)
            .unwrap_or_else(|error| panic!("seed {}: {error}", self.seed));

        for _ in 0..random.u8(..30) {
            self.meddle(&mut simulation, &world, &mut random);
        }
        match self.stop {
            Stop::EndOfInput => simulation.activate(),
            Stop::Drain => simulation.drain(),
            Stop::Kill => simulation.kill(),
            Stop::DrainThenKill => {
                simulation.drain();
                (0..random.u8(..20)).for_each(|_| _ = simulation.step());
                simulation.kill();
            }
        }
        let result = simulation.finish();
        collect_completions(&mut simulation, &world);
        let journal = std::mem::take(&mut world.lock().journal);
        Ended { journal, result }
    }

    /// Does one thing that a host, or a slow machine, might.
    fn meddle(&self, simulation: &mut Simulation, world: &Shared, random: &mut Rng) {
        let index = random.usize(..self.nodes.len());
        let node = &self.nodes[index];
        match random.u8(..12) {
            0 | 1 => simulation.stall(&node.name, Duration::from_millis(random.u64(..250))),
            2 => simulation.advance(Duration::from_millis(random.u64(..60))),
            3 => simulation.deactivate(),
            4 | 5 => simulation.activate(),
            6 => collect_completions(simulation, world),
            _ => (0..random.u8(..12)).for_each(|_| _ = simulation.step()),
        }
        for _ in 0..if node.part == Part::Inlet { random.u8(..12) } else { 0 } {
            let (key, role) =
                (random.u64(..KEYS), pick(random, &[Role::Plain, Role::ReliableRoot]));
            let id = world.lock().journal.send((index, None), DEFAULT_STREAM, key, role);
            let pushed = match role {
                Role::Plain => simulation.feed(&node.name, (id, key)),
                _ => simulation.feed_tracked(&node.name, id, (id, key)),
            };
            if pushed.is_err() {
                world.lock().journal.sent[id as usize].role = Role::Refused;
            }
        }
    }

    fn topology(&self, world: &Shared) -> Topology {
        let mut topology = Topology::new("simulated");
        topology.restarts(Backoff::times(self.restarts)).latencies(self.seed.is_multiple_of(16));
        for (index, node) in self.nodes.iter().enumerate() {
            let (world, habits) = (Arc::clone(world), node.habits);
            match node.part {
                Part::Inlet => _ = node.declare(topology.inlet(&node.name)),
                Part::Spout => {
                    let task = TaskId(0);
                    let make = move || Source { node: index, habits, world: world.clone(), task };
                    node.declare(topology.spout(&node.name, make));
                }
                Part::Bolt => {
                    let make = move || Worker {
                        node: index,
                        habits,
                        world: world.clone(),
                        held: Vec::new(),
                    };
                    let bolt = node.declare(topology.bolt(&node.name, make));
                    let mut bolt = bolt.stream(AGAIN, FIELDS).tick_every(node.tick);
                    for edge in self.edges.iter().filter(|edge| edge.to == index) {
                        bolt = edge.subscribe(&self.nodes[edge.from].name, bolt);
                    }
                }
            }
        }
        if self.reads_dead_letters {
            let world = Arc::clone(world);
            let mut reader = topology.bolt_fn("dead-letters", move |_, _| {
                world.lock().journal.dead_letters += 1;
                Ok(())
            });
            for node in &self.nodes {
                reader = reader.global((&node.name, DEAD_LETTERS));
            }
        }
        topology
    }
}

fn collect_completions(simulation: &mut Simulation, world: &Shared) {
    for completion in simulation.completions() {
        let (Completion::Acked(id) | Completion::Failed(id)) = completion;
        world.lock().journal.outcome(id, completion == Completion::Acked(id), None);
    }
}
