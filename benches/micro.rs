//! The cost of single operations, on one thread and through the public API.
//!
//! `cargo bench --bench micro`

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use eyewall::Stepper;
use eyewall::prelude::*;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Tuples for each iteration, so that a step's own cost is shared out as it is under load.
const TUPLES: u64 = 4_096;
const LINE: &str = "the Refraction of the Rays of Light, is their Disposition to be refracted";

/// A bolt that calls `emit` `TUPLES` times at every push, and four tasks that ignore the tuples.
fn burst_topology(
    fields: &[&str],
    grouping: Grouping,
    emit: impl Fn(&mut Emitter, i64) + Clone + Send + 'static,
) -> Topology {
    let mut topology = Topology::new("micro");
    topology.inlet("go").outputs(["go"]);
    let source = topology.bolt_fn("source", move |_, out| {
        (0..TUPLES as i64).for_each(|n| emit(out, black_box(n)));
        Ok(())
    });
    match grouping {
        Grouping::Direct => source.direct_stream("default", fields.iter().copied()),
        _ => source.outputs(fields.iter().copied()),
    }
    .shuffle("go");
    topology.bolt_fn("sink", |_, _| Ok(())).parallelism(4).subscribe("source", grouping);
    topology
}

fn settle(stepper: &mut Stepper) {
    while stepper.step() {}
}

fn time_bursts(criterion: &mut Criterion, group: &str, cases: Vec<(String, Topology)>) {
    let mut group = criterion.benchmark_group(group);
    group.throughput(Throughput::Elements(TUPLES));
    for (name, topology) in cases {
        let mut stepper = topology.stepper().unwrap();
        let mut go = stepper.inlet("go").unwrap();
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                go.push((true,)).unwrap();
                settle(&mut stepper);
            });
        });
    }
}

fn emit(criterion: &mut Criterion) {
    let (one, three, to_one) = (&["a"], &["a", "b", "c"], || Grouping::Global);
    let cases = [
        ("three_ints", burst_topology(three, to_one(), |out, n| out.emit((n, n, n)))),
        (
            "short_text",
            burst_topology(one, to_one(), |out, n| out.emit((&LINE[..n as usize % 16],))),
        ),
        ("long_text", burst_topology(one, to_one(), |out, _| out.emit((black_box(LINE),)))),
        ("dynamic_row", burst_topology(three, to_one(), |out, n| out.emit([n, n, n]))),
    ];
    time_bursts(criterion, "emit", cases.map(|(name, case)| (name.to_owned(), case)).into());
}

fn groupings(criterion: &mut Criterion) {
    let key = || vec!["key".to_owned()];
    let by_remainder = |tuple: Tuple<'_>, tasks: &[TaskId], chosen: &mut Vec<TaskId>| {
        chosen.push(tasks[tuple.get::<usize>(0)? % tasks.len()]);
        Ok(())
    };
    let routed = [
        Grouping::Shuffle,
        Grouping::LoadAware,
        Grouping::LocalOrShuffle,
        Grouping::Fields(key()),
        Grouping::PartialKey(key()),
        Grouping::ConsistentHash(key()),
        Grouping::HotKey(key()),
        Grouping::All,
        Grouping::Global,
        Grouping::None,
        Grouping::Custom(std::sync::Arc::new(move || Box::new(by_remainder))),
    ];
    let case = |grouping| {
        (format!("{grouping:?}"), burst_topology(&["key"], grouping, |out, n| out.emit((n,))))
    };
    let mut cases = Vec::from(routed.map(case));
    // Task ids follow the order of names, so the sink's are 2 to 5.
    let to_task = |out: &mut Emitter, n: i64| out.direct(TaskId(2 + n as u32 % 4)).emit((n,));
    cases.push(("direct".to_owned(), burst_topology(&["key"], Grouping::Direct, to_task)));
    time_bursts(criterion, "grouping", cases);
}

/// Two rings in a row: from the host to an inlet's task, and from there to an outlet.
fn echo(fields: &[&str]) -> Stepper {
    let mut topology = Topology::new("echo");
    topology.inlet("in").outputs(fields.iter().copied());
    topology.outlet("out").global("in");
    topology.stepper().unwrap()
}

fn field_access(criterion: &mut Criterion) {
    let mut stepper = echo(&["time", "venue", "symbol", "price"]);
    let (mut inlet, mut outlet) = (stepper.inlet("in").unwrap(), stepper.outlet("out").unwrap());
    inlet.push((Timestamp::from_secs(1), "XNYS", "IBM", 1_825_000)).unwrap();
    settle(&mut stepper);
    let (tuple, price) = (outlet.try_recv().unwrap(), Field::<i64>::new("price"));
    criterion
        .benchmark_group("field")
        .bench_function("by_position", |b| b.iter(|| black_box(&tuple).get::<i64>(3).unwrap()))
        .bench_function("by_name", |b| b.iter(|| black_box(&tuple).get::<i64>("price").unwrap()))
        .bench_function("by_handle", |b| b.iter(|| black_box(&tuple).get(&price).unwrap()))
        .bench_function("text", |b| b.iter(|| black_box(&tuple).get::<&str>(2).unwrap()));
}

fn ring(criterion: &mut Criterion) {
    let mut stepper = echo(&["n"]);
    let (mut inlet, mut outlet) = (stepper.inlet("in").unwrap(), stepper.outlet("out").unwrap());
    let mut group = criterion.benchmark_group("ring");
    for tuples in [1, TUPLES] {
        group.throughput(Throughput::Elements(tuples)).bench_function(
            format!("batch_of_{tuples}"),
            |bencher| {
                bencher.iter(|| {
                    inlet.push_batch((0..tuples).map(|n| (n,))).unwrap();
                    settle(&mut stepper);
                    let received = std::iter::from_fn(|| outlet.try_recv().map(drop)).count();
                    assert_eq!(received as u64, tuples);
                });
            },
        );
    }
}

criterion_group!(benches, emit, groupings, field_access, ring);
criterion_main!(benches);
