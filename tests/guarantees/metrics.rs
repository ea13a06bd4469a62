//! Counts, ring fill, held-back time, latencies and the user's counters.

use eyewall::metrics::TaskMetrics;
use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::*;

fn only_task(test: &Simulation, component: &str) -> TaskMetrics {
    test.metrics().tasks_of(component).next().unwrap().clone()
}

#[test]
fn counts_are_exact_for_each_task_and_stream() {
    let (mut topology, _) = numbers(10_001);
    let split = topology.bolt_fn("split", |tuple, out| {
        out.stream(if tuple.get::<u64>("n")? % 2 == 0 { "even" } else { "odd" }).emit(tuple);
        Ok(())
    });
    split.stream("even", ["n"]).stream("odd", ["n"]).shuffle("numbers");
    sink(&mut topology, "sink").parallelism(3).all(("split", "even")).global(("split", "odd"));
    let metrics = topology.run().unwrap().metrics;

    let outputs = metrics.tasks_of("split").flat_map(|task| &task.outputs);
    let outputs: Vec<_> = outputs.map(|to| (&*to.stream, to.emitted, to.transferred)).collect();
    assert_eq!(outputs, [("even", 5001, 15_003), ("odd", 5000, 5000), (DEAD_LETTERS, 0, 0)]);
    let inputs = |task: &TaskMetrics| task.inputs.iter().map(|from| from.executed).collect();
    let inputs: Vec<Vec<_>> = metrics.tasks_of("sink").map(inputs).collect();
    assert_eq!(inputs, [[5001, 5000], [5001, 0], [5001, 0]]);
    let total = metrics.total();
    assert_eq!((total.transferred, total.executed), (30_004, 30_004));
    assert_eq!((total.acked, total.pending), (10_001, 0));
}

#[test]
fn ring_fill_and_held_back_time_point_at_a_slow_bolt() {
    let (mut topology, _) = numbers(1000);
    topology.ring_slots(2).batch_bytes(128);
    sink(&mut topology, "slow").shuffle("numbers");
    let mut test = simulate(topology);
    test.stall("slow", ms(100));
    test.advance(ms(60));
    let (ring, spout) = (test.metrics().rings[0].clone(), only_task(&test, "numbers"));
    assert_eq!((ring.from, ring.to), (spout.task, only_task(&test, "slow").task));
    assert_eq!((ring.fill, ring.queued, spout.held_back), (1.0, spout.counts.emitted, ms(60)));

    let ring = test.finish().unwrap().metrics.rings[0].clone();
    assert_eq!((ring.fill, ring.queued), (0.0, 0));
    assert_eq!(only_task(&test, "numbers").held_back, ms(100));
    assert_eq!(only_task(&test, "slow").held_back, Duration::ZERO);
}

#[test]
fn process_and_complete_latency_run_to_the_ack() {
    #[derive(Default)]
    struct UntilTick(Vec<Anchor>);

    impl Bolt for UntilTick {
        fn execute(&mut self, _: Tuple<'_>, out: &mut Emitter) -> Result<()> {
            self.0.push(out.hold());
            Ok(())
        }

        fn tick(&mut self, _: Tick, out: &mut Emitter) -> Result<()> {
            self.0.drain(..).for_each(|anchor| anchor.ack(out));
            Ok(())
        }
    }

    let (mut topology, _) = numbers(1000);
    topology.bolt("bolt", UntilTick::default).tick_every(ms(100)).shuffle("numbers");
    let mut test = simulate(topology);
    test.stall("bolt", ms(30));
    test.finish().unwrap();
    let (spout, bolt) = (only_task(&test, "numbers"), only_task(&test, "bolt"));
    let latencies =
        [(bolt.execute_latency, 0), (bolt.process_latency, 70), (spout.complete_latency, 100)];
    for (latency, expected) in latencies {
        assert!((1..=1000).contains(&latency.count()));
        assert!(latency.percentile(50.0).abs_diff(ms(expected)) < ms(2), "{latency:?}");
    }
}

#[test]
fn execute_latency_is_the_time_in_a_call_and_can_be_turned_off() {
    for on in [true, false] {
        let (mut topology, _) = numbers(20);
        let slow = topology.bolt_fn("slow", |_, _| {
            std::thread::sleep(ms(2));
            Ok(())
        });
        slow.latencies(on).shuffle("numbers");
        let metrics = topology.run().unwrap().metrics;
        let latency = &metrics.tasks_of("slow").next().unwrap().execute_latency;
        assert_eq!((latency.count() > 0, latency.mean() > ms(1)), (on, on));
    }
}

#[test]
fn another_thread_reads_snapshots_and_user_counters_as_the_run_goes_on() {
    struct Odd(Option<Counter>);

    impl Bolt for Odd {
        fn prepare(&mut self, context: &Context) -> Result<()> {
            self.0 = Some(context.counter("odd"));
            Ok(())
        }

        fn execute(&mut self, tuple: Tuple<'_>, _: &mut Emitter) -> Result<()> {
            self.0.as_mut().unwrap().add(tuple.get::<u64>("n")? % 2);
            Ok(())
        }
    }

    let (mut topology, _) = numbers(u64::MAX);
    topology.bolt("odd", || Odd(None)).parallelism(2).shuffle("numbers");
    let running = topology.start().unwrap();
    let handle = running.handle();
    let watcher = std::thread::spawn(move || {
        let mut last = 0;
        for _ in 0..3 {
            eventually(|| handle.metrics().counter("odd") > last);
            last = handle.metrics().counter("odd");
        }
    });
    watcher.join().unwrap();
    running.drain();
    let metrics = running.wait().unwrap().metrics;
    assert_eq!(metrics.counter("odd"), metrics.counts("numbers").emitted / 2);
}

#[test]
fn a_user_counter_survives_a_restart() {
    let (mut topology, _) = numbers(10);
    let fragile = topology.bolt_fn("fragile", |tuple, out| {
        out.context().counter("calls").increment();
        if tuple.get::<u64>("n")? == 4 { crash() } else { Ok(()) }
    });
    fragile.shuffle("numbers");
    assert_eq!(incomplete(simulate(topology).finish()).metrics.counter("calls"), 10);
}
