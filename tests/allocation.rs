//! Steady state allocates nothing. The count is for the whole process, so this binary has one test.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use eyewall::prelude::*;

static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);
static COUNTED: AtomicU64 = AtomicU64::new(0);

struct Counting;

// SAFETY: every request is passed to the system allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Relaxed);
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `pointer` came from `System`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const PATIENCE: Duration = Duration::from_secs(60);

/// Buffers grow until they have seen their fullest, and the schedule decides when that is. So this
/// asks for three windows in a row without an allocation, each long enough to lap every ring.
fn assert_settles(case: &str, mut window: impl FnMut()) {
    let mut counts = Vec::with_capacity(100);
    while !counts.ends_with(&[0; 3]) {
        assert!(counts.len() < 100, "{case} keeps allocating: {counts:?}");
        let before = ALLOCATIONS.load(Relaxed);
        window();
        counts.push(ALLOCATIONS.load(Relaxed) - before);
    }
}

fn word_count(case: &str, tracked: bool, line: String) {
    let mut topology = Topology::new(case);
    topology.tracking(tracked);
    topology
        .spout_fn("lines", move |out| {
            out.reliable().emit((line.as_str(),));
            Ok(Next::Ready)
        })
        .outputs(["line"]);
    topology
        .bolt_fn("split", |tuple, out| {
            tuple.get::<&str>("line")?.split(' ').for_each(|word| out.emit((word, 1)));
            Ok(())
        })
        .outputs(["word", "count"])
        .parallelism(2)
        .shuffle("lines");
    let mut counts = KeyMap::<u64>::new();
    topology
        .bolt_fn("count", move |tuple, _| {
            *counts.entry(tuple.get("word")?) += tuple.get::<u64>("count")?;
            COUNTED.fetch_add(1, Relaxed);
            Ok(())
        })
        .parallelism(2)
        .fields("split", ["word"]);

    let running = topology.start().unwrap();
    assert_settles(case, || {
        let (goal, began) = (COUNTED.load(Relaxed) + 200_000, Instant::now());
        while COUNTED.load(Relaxed) < goal {
            assert!(began.elapsed() < PATIENCE, "{case} has stalled");
            std::thread::sleep(Duration::from_millis(1));
        }
    });
    running.drain();
    assert!(running.wait_for(PATIENCE));
    assert_eq!(running.wait().unwrap().metrics.total().pending, 0);
}

fn host_push_and_poll() {
    let mut topology = Topology::new("host");
    topology.inlet("in").outputs(["n", "text"]);
    topology
        .bolt_fn("relay", |tuple, out| {
            out.emit(tuple);
            Ok(())
        })
        .outputs(["n", "text"])
        .shuffle("in");
    topology.outlet("out").global("relay");

    let running = topology.start().unwrap();
    let (mut inlet, mut outlet) = (running.inlet("in").unwrap(), running.outlet("out").unwrap());
    assert_settles("a host", || {
        for _ in 0..20 {
            for n in 0..200_i64 {
                assert!(inlet.push((n, "text that is too long to be held inline")).is_ok());
            }
            for n in 0..200_i64 {
                assert_eq!(outlet.recv_timeout(PATIENCE).unwrap().get::<i64>("n").unwrap(), n);
            }
        }
    });
}

#[test]
fn steady_state_allocates_nothing() {
    let short = "to be or not to be that is the question";
    let long = ["a".repeat(16), "b".repeat(90), "c".repeat(400)].join(" ");
    word_count("untracked", false, short.to_owned());
    word_count("tracked", true, short.to_owned());
    word_count("long text, untracked", false, long.clone());
    word_count("long text, tracked", true, long);
    host_push_and_poll();
}
