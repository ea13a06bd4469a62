//! Barriers, commits and rollbacks, under the simulator.

use std::sync::Arc;

use eyewall::prelude::*;
use eyewall::testing::Simulation;
use parking_lot::Mutex;

use crate::support::*;

#[test]
fn keyed_counts_are_exact_whatever_happens() {
    for seed in 0..12 {
        let folder = Folder::new();
        fastrand::seed(seed);
        run_disturbed(seed, |tasks| {
            let mut topology = folder.topology();
            add_keys(&mut topology, 50, 6);
            let relay = topology.bolt_fn("relay", unlucky(fastrand::u64(..), 60));
            relay.outputs(["key"]).stateless().parallelism(5 - tasks).from("keys");
            topology.bolt("count", Count::default).parallelism(tasks).from("relay");
            add_sink(&mut topology, &folder, "count");
            topology
        });
        assert_eq!(folder.sorted("out"), counted(50, 6), "seed {seed}");
    }
}

#[test]
fn a_barrier_waits_until_a_loop_is_empty() {
    for seed in 0..8 {
        let folder = Folder::new();
        run_disturbed(seed, |tasks| {
            let mut topology = folder.topology();
            topology.batch_bytes(64);
            add_keys(&mut topology, 20, 10);
            let head = topology.bolt_fn("head", |tuple, out| {
                match tuple.get::<i64>(0)? {
                    key @ ..500 => out.stream("again").emit((key + 100,)),
                    key => out.emit((key - 500,)),
                }
                Ok(())
            });
            let head = head.outputs(["key"]).stream("again", ["key"]).parallelism(tasks);
            head.from("keys").from("tail").feedback();
            let tail = topology.bolt_fn("tail", unlucky(seed + tasks as u64, 400));
            tail.outputs(["key"]).stateless().parallelism(2).from(("head", "again"));
            topology.bolt("count", Count::default).from("head");
            add_sink(&mut topology, &folder, "count");
            topology
        });
        assert_eq!(folder.sorted("out"), counted(20, 10), "seed {seed}");
    }
}

type Calls = Arc<Mutex<Vec<String>>>;

/// Notes its hooks, holds each tuple until the barrier, and fails the first `fail` that it sees.
struct Hooks {
    calls: Calls,
    seen: State<u64>,
    held: Vec<eyewall::Anchor>,
}

impl Hooks {
    fn note(&self, call: &str, epoch: u64) -> Result<()> {
        self.calls.lock().push(format!("{call} {epoch}: {}", *self.seen));
        Ok(())
    }
}

impl Bolt for Hooks {
    fn state<'a>(&'a mut self, states: &mut States<'a>) {
        states.add("seen", &mut self.seen);
    }

    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        *self.seen += 1;
        self.held.push(out.hold());
        if tuple.get::<&str>(0)? == "fail" && !self.calls.lock().contains(&"rollback".into()) {
            out.fail("once");
        }
        Ok(())
    }

    fn init_state(&mut self, epoch: u64) -> Result<()> {
        self.note("init", epoch)
    }

    fn barrier(&mut self, epoch: u64, out: &mut Emitter) -> Result<()> {
        self.held.drain(..).for_each(|anchor| anchor.ack(out));
        self.note("barrier", epoch)
    }

    fn commit(&mut self, epoch: u64) -> Result<()> {
        self.note("commit", epoch)
    }

    fn rollback(&mut self) {
        self.calls.lock().push("rollback".into());
    }
}

#[test]
fn hooks_come_in_order_and_an_inlet_replays_until_its_pushes_are_committed() {
    let (folder, calls) = (Folder::new(), Calls::default());
    let mut topology = folder.topology();
    topology.inlet("in").outputs(["what"]);
    let own = calls.clone();
    topology
        .bolt("hooks", move || Hooks {
            calls: own.clone(),
            seen: State::default(),
            held: Vec::new(),
        })
        .from("in");
    let mut test = Simulation::new(topology, 0).unwrap();
    test.feed_tracked("in", 1, ("fine",)).unwrap();
    assert_eq!(test.completions(), []);
    test.advance(ms(10));
    assert_eq!(test.completions(), [Completion::Acked(1)]);
    test.feed_tracked("in", 2, ("fine",)).unwrap();
    test.feed_tracked("in", 3, ("fail",)).unwrap();
    test.advance(ms(11));
    assert_eq!(test.completions(), [Completion::Acked(2), Completion::Acked(3)]);
    assert_eq!(test.finish().unwrap().metrics.epochs.unwrap().rollbacks, 1);
    let expected = "init 0: 0, barrier 1: 1, commit 1: 1, rollback, init 1: 1, commit 1: 1, barrier 2: 3, \
                    commit 2: 3, barrier 3: 3, commit 3: 3";
    assert_eq!(calls.lock().join(", "), expected);
}

/// Emits the ids that are in a queue, and puts back those that fail, as a broker does.
struct Broker(Arc<Mutex<(Vec<u64>, Vec<u64>)>>);

impl Spout for Broker {
    fn next_tuple(&mut self, out: &mut SpoutEmitter) -> Result<Next> {
        let Some(id) = self.0.lock().0.pop() else { return Ok(Next::Done) };
        out.id(id).emit((id % 10,));
        Ok(Next::Sleep(ms(1)))
    }

    fn ack(&mut self, id: u64) {
        self.0.lock().1.push(id);
    }

    fn fail(&mut self, id: u64) {
        self.0.lock().0.push(id);
    }
}

#[test]
fn an_id_is_acked_at_its_commit_or_failed_at_its_rollback() {
    for seed in 0..5 {
        let (folder, queue) =
            (Folder::new(), Arc::new(Mutex::new((Vec::from_iter(0..100), Vec::new()))));
        let (mut topology, own) = (folder.topology(), queue.clone());
        topology.spout("broker", move || Broker(own.clone())).outputs(["key"]).stateless();
        topology.bolt_fn("relay", unlucky(seed, 20)).outputs(["key"]).stateless().from("broker");
        topology.bolt("count", Count::default).from("relay");
        add_sink(&mut topology, &folder, "count");
        let report = Simulation::new(topology, seed).unwrap().finish().unwrap();
        assert!(report.metrics.epochs.unwrap().rollbacks > 0);
        queue.lock().1.sort_unstable();
        assert_eq!(
            (folder.sorted("out"), &queue.lock().1),
            (counted(10, 10), &Vec::from_iter(0..100))
        );
    }
}

#[test]
fn a_tuple_that_always_fails_ends_the_run_with_its_cause() {
    let folder = Folder::new();
    let mut topology = folder.topology();
    topology.restarts(Backoff::times(2));
    add_keys(&mut topology, 1, 1);
    let poisoned = |_: Tuple<'_>, out: &mut Emitter| {
        out.fail("poison");
        Ok(())
    };
    topology.bolt_fn("bolt", poisoned).from("keys");
    let error = Simulation::new(topology, 0).unwrap().finish().unwrap_err().to_string();
    assert_says(&error, "`bolt` (task 1) failed: poison, after 2 rollback(s)");
}

#[test]
fn an_anchor_that_is_never_settled_ends_the_run() {
    let folder = Folder::new();
    let mut topology = folder.topology();
    topology.message_timeout(ms(20));
    add_keys(&mut topology, 1, 1);
    let hoarding = |_: Tuple<'_>, out: &mut Emitter| {
        std::mem::forget(out.hold());
        Ok(())
    };
    topology.bolt_fn("bolt", hoarding).from("keys");
    let error = Simulation::new(topology, 0).unwrap().finish().unwrap_err().to_string();
    assert_says(&error, "settle anchors in `barrier`");
}

#[test]
fn an_outlet_misses_nothing_in_a_rollback_and_the_report_warns_of_repeats() {
    let folder = Folder::new();
    let mut topology = folder.topology();
    add_keys(&mut topology, 200, 1);
    topology.bolt_fn("relay", unlucky(1, 30)).outputs(["key"]).stateless().from("keys");
    topology.outlet("out").from("relay");
    let running = topology.start().unwrap();
    let (mut outlet, mut keys) =
        (running.outlet("out").unwrap(), std::collections::BTreeSet::new());
    while let Some(tuple) = outlet.recv() {
        keys.insert(tuple.get::<i64>(0).unwrap());
    }
    assert!(keys.into_iter().eq(0..200));
    assert_says(&running.wait().unwrap_err().to_string(), "may have had duplicates");
}

#[test]
fn threads_count_exactly_through_rollbacks_under_backpressure() {
    let folder = Folder::new();
    let mut topology = folder.topology();
    topology.batch_bytes(512).ring_slots(2).epoch_every(ms(2));
    let rows = || IterSpout::new((0..400_000).map(|n| (n % 1_000,)));
    topology.spout("keys", rows).outputs(["key"]).parallelism(2);
    let relay = topology.bolt_fn("relay", unlucky(1, 60_000));
    relay.outputs(["key"]).stateless().parallelism(3).from("keys");
    topology.bolt("count", Count::default).parallelism(3).from("relay");
    add_sink(&mut topology, &folder, "count");
    assert!(topology.run().unwrap().metrics.epochs.unwrap().rollbacks > 0);
    assert_eq!(folder.sorted("out"), counted(1_000, 400));
}
