//! Windows and joins on one thread, from a spout to a bolt that drops their rows, with few keys and
//! with many.

use criterion::{Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use eyewall::aggregate::{count, max, sum};
use eyewall::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A thousand to the millisecond, so that a second has a million.
const TUPLES: i64 = 6_000_000;
const SECOND: Duration = Duration::from_secs(1);

fn add_spout(topology: &mut Topology, id: &str, keys: i64, every: i64) {
    let (mut random, mut number) = (fastrand::Rng::with_seed(id.len() as u64), 0);
    let next = move |out: &mut SpoutEmitter| {
        out.emit((
            Timestamp::from_nanos(number * 1_000),
            random.i64(0..keys),
            random.i64(0..1_000),
        ));
        number += every;
        Ok(if number < TUPLES { Next::Ready } else { Next::Done })
    };
    topology
        .spout_fn(id, next)
        .outputs(["time", "key", "value"])
        .event_time("time", Duration::ZERO);
}

fn run(mut topology: Topology) {
    topology.bolt_fn("drop", |_, _| Ok(())).shuffle("timed");
    let report = topology.stepper().and_then(eyewall::Stepper::finish).expect("the run succeeds");
    assert!(report.metrics.counts("drop").executed > 0);
}

fn window(window: &Window, keys: i64) {
    let mut topology = Topology::new("window");
    add_spout(&mut topology, "left", keys, 1);
    let aggregates = window
        .clone()
        .by(["key"])
        .aggregate("n", count())
        .aggregate("sum", sum("value"))
        .aggregate("max", max("value"));
    topology.operator("timed", aggregates).from("left");
    run(topology);
}

fn join(join: &(impl Bolt + Clone), keys: i64) {
    let mut topology = Topology::new("join");
    add_spout(&mut topology, "left", keys, 2);
    add_spout(&mut topology, "right", keys, 2);
    topology.operator("timed", join.clone());
    run(topology);
}

fn operators(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("operators");
    group
        .throughput(Throughput::Elements(TUPLES as u64))
        .sampling_mode(SamplingMode::Flat)
        .sample_size(10);
    group.warm_up_time(Duration::from_millis(1)).measurement_time(SECOND);
    for keys in [10, 1_000_000] {
        // About the time between two tuples of a key, so that sessions hold a few each.
        let gap = Duration::from_micros(keys as u64);
        let windows = [
            ("tumbling", Window::tumbling(SECOND)),
            ("sliding", Window::sliding(4 * SECOND, SECOND)),
            ("counted", Window::sliding(100, 10)),
            ("sessions", Window::session(gap)),
        ];
        for (name, form) in windows {
            group.bench_function(format!("{name}/{keys}"), |timer| {
                timer.iter(|| window(&form, keys))
            });
        }
        let select = "left:key, left:value, right:value";
        let as_of = AsOfJoin::new("left", ["key"]).latest("right", ["key"]).select(select);
        group.bench_function(format!("as_of/{keys}"), |timer| timer.iter(|| join(&as_of, keys)));
        let interval =
            IntervalJoin::new("left", ["key"], "right", ["key"]).within(gap, gap).select(select);
        group.bench_function(format!("interval/{keys}"), |timer| {
            timer.iter(|| join(&interval, keys))
        });
    }
}

criterion_group!(benches, operators);
criterion_main!(benches);
