use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use eyewall::Metrics;
use eyewall::prelude::*;
use parking_lot::Mutex;

use crate::support::*;

/// Fails on a tuple that is not the next of its key.
#[derive(Default)]
struct InOrder(HashMap<i64, i64>);

impl Bolt for InOrder {
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        let (key, n): (i64, i64) = tuple.unpack()?;
        let next = self.0.entry(key).or_default();
        ensure!(n == *next, "{key} had {n} in place of {next}");
        *next += 1;
        out.emit(tuple);
        Ok(())
    }
}

fn executors(metrics: &Metrics, component: &str) -> usize {
    BTreeSet::from_iter(metrics.tasks_of(component).map(|task| task.executor)).len()
}

#[test]
fn hundreds_of_rebalances_under_load_lose_repeat_and_reorder_nothing() {
    for wait in [Wait::Progressive, Wait::Block, Wait::Spin] {
        let mut topology = Topology::new("moving");
        topology.wait_strategy(wait).batch_bytes(512);
        let mut count = 0_i64;
        let spout = topology.spout_fn("source", move |out| {
            let key = out.context().task_index() as i64 * 64 + count % 64;
            out.reliable().emit((key, count / 64));
            count += 1;
            Ok(Next::Ready)
        });
        spout.outputs(["key", "n"]).tasks(3);
        topology
            .bolt("first", InOrder::default)
            .outputs(["key", "n"])
            .tasks(7)
            .fields("source", ["key"]);
        let second = topology.bolt("second", InOrder::default).outputs(["key", "n"]);
        second.tasks(4).blocking().fields("first", ["key"]);
        let running = topology.start().unwrap();
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..100 {
            let counts = [("source", 3), ("first", 7), ("second", 4)]
                .map(|(id, tasks)| (id, random.usize(1..=tasks)));
            running.rebalance(counts).unwrap();
            let metrics = running.metrics();
            assert_eq!(counts.map(|(id, _)| (id, executors(&metrics, id))), counts);
            let before = metrics.counts("second").executed;
            if random.u8(..4) == 0 {
                until("progress", || running.metrics().counts("second").executed > before);
            }
        }
        running.drain();
        let metrics = running.wait().unwrap().metrics;
        let source = metrics.counts("source");
        assert_eq!([source.acked, metrics.counts("second").emitted], [source.emitted; 2]);
    }
}

#[test]
fn each_executor_of_a_blocking_bolt_is_a_thread() {
    let threads = Arc::new(Mutex::new(HashMap::new()));
    let (mut topology, seen) = (counting("threads", 2_000.0), Arc::clone(&threads));
    let note = topology.bolt_fn("note", move |_, out| {
        seen.lock().insert(out.context().task(), std::thread::current().id());
        Ok(())
    });
    note.blocking().tasks(6).shuffle("numbers");
    let running = topology.start().unwrap();
    for count in [6, 2, 1] {
        running.rebalance([("note", count)]).unwrap();
        threads.lock().clear();
        until("the threads", || {
            let threads = threads.lock();
            threads.len() == 6
                && std::collections::HashSet::<_>::from_iter(threads.values()).len() == count
        });
    }
}

#[test]
fn a_call_that_is_stuck_holds_up_neither_the_rebalance_nor_its_siblings() {
    let is_stuck = Arc::new(AtomicBool::new(true));
    let (mut topology, gate) = (counting("stuck", 1_000.0), Arc::clone(&is_stuck));
    let wait = topology.bolt_fn("wait", move |_, out| {
        while out.context().task_index() == 0 && gate.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    });
    wait.blocking().tasks(2).shuffle("numbers");
    let running = topology.start().unwrap();
    let executed = |index| running.metrics().tasks_of("wait").nth(index).unwrap().counts.executed;
    until("a backlog", || running.metrics().counts("numbers").emitted > 10);
    running.rebalance([("wait", 2)]).unwrap();
    until("the sibling", || executed(1) > 20);
    assert_eq!(executed(0), 0);
    is_stuck.store(false, Ordering::Relaxed);
    running.drain();
    let total = running.wait().unwrap().metrics.total();
    assert_eq!(total.executed, total.emitted);
}

#[test]
fn an_emit_that_waits_for_room_flows_on_through_rebalances() {
    let is_over = Arc::new(AtomicBool::new(false));
    let (mut topology, gate) = (Topology::new("flood"), Arc::clone(&is_over));
    // On one core the writer and the reader are given one seat, and nothing but a knock wakes it.
    topology.cores([rustix::thread::sched_getcpu()]).wait_strategy(Wait::Block).held_bytes(4 << 10);
    topology.spout("one", || IterSpout::new([(0_i64,)])).outputs(["n"]);
    let flood = topology.bolt_fn("flood", move |_, out| {
        while !gate.load(Ordering::Relaxed) {
            out.emit((0_i64,));
        }
        Ok(())
    });
    flood.outputs(["n"]).shuffle("one");
    topology.bolt_fn("read", |_, _| Ok(())).shuffle("flood");
    let running = topology.start().unwrap();
    let read = || running.metrics().counts("read").executed;
    for _ in 0..3 {
        let before = read();
        until("the flood", || read() > before + 5_000_000);
        running.rebalance([]).unwrap();
    }
    is_over.store(true, Ordering::Relaxed);
    let metrics = running.wait().unwrap().metrics;
    assert_eq!(metrics.counts("read").executed, metrics.counts("flood").emitted);
}

#[test]
fn what_cannot_be_done_is_refused_and_changes_nothing() {
    let make = || {
        let mut topology = counting("refusals", 1_000.0);
        topology.bolt_fn("count", |_, _| Ok(())).tasks(4).parallelism(2).shuffle("numbers");
        topology
    };
    let running = make().start().unwrap();
    let refusal = |counts: &[(&str, usize)]| running.rebalance(counts.iter().copied()).unwrap_err();
    assert_says(refusal(&[("count", 3), ("number", 1)]), "did you mean `numbers`?");
    assert_says(refusal(&[("count", 5)]), "`count` has 4 task(s)");
    assert_says(refusal(&[("count", 0)]), "at least one");
    assert_eq!(executors(&running.metrics(), "count"), 2);
    let handle = running.handle();
    drop(running);
    assert_says(handle.rebalance([]).unwrap_err(), "has ended");
    assert_says(make().stepper().unwrap().rebalance([]).unwrap_err(), "no threads");
}
