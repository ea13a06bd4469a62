//! Memory follows the open windows, and not the length of the stream.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use eyewall::aggregate::{count_distinct, max, percentile};
use eyewall::prelude::*;
use eyewall::testing::Simulation;

use crate::support::{listing, ms};

thread_local! {
    /// A simulation runs on its test's thread, so other tests do not count.
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Weighing;

// SAFETY: every request is passed to the system allocator unchanged.
unsafe impl GlobalAlloc for Weighing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size() as isize);
        // SAFETY: `pointer` came from `System`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Weighing = Weighing;

/// Two reliable spouts emit a tuple each millisecond, with a new key after every four.
fn assert_level(case: &str, operator: impl Bolt + Clone) {
    const STRETCH: u64 = 10_000;
    let mut topology = Topology::new(case);
    topology.batch_bytes(512).ring_slots(2).latencies(false);
    for id in ["a", "b"] {
        let mut time = 0_i64;
        let spout = topology.spout_fn(id, move |out| {
            out.reliable().emit((
                time,
                time,
                format!("a key that is kept on the heap, {}", time / 4),
            ));
            time += 1;
            Ok(if time % 20 == 0 { Next::Sleep(ms(20)) } else { Next::Ready })
        });
        spout.outputs(["time", "value", "key"]).event_time("time", ms(5));
    }
    topology.operator("tested", operator).from("a").from("b");
    topology.bolt_fn("sink", |_, _| Ok(())).from("tested");
    let mut test = Simulation::new(topology, 0).unwrap();
    let [warm, later] = [(); 2].map(|()| {
        test.advance(ms(STRETCH));
        LIVE_BYTES.get()
    });
    assert!(test.metrics().counts("sink").executed > STRETCH / 100, "{case} emits too little");
    // Less than a word for each key.
    assert!(later - warm < STRETCH as isize * 2, "{case} grew by {} bytes", later - warm);
}

fn windows() -> [Window; 8] {
    let keyed = |window: Window| window.by(["key"]);
    [
        keyed(Window::tumbling(ms(10))),
        keyed(Window::sliding(ms(50), ms(7))),
        keyed(Window::session(ms(10))),
        keyed(Window::sliding(ms(50), ms(10)).processing_time()),
        Window::sliding(ms(50), ms(7)),
        Window::sliding(ms(50), 4),
        Window::sliding(30, 7),
        Window::sliding(30, ms(7)),
    ]
}

#[test]
fn aggregations_stay_level() {
    let emptying =
        [Window::tumbling(4), Window::sliding(ms(50), 4)].map(|window| window.by(["key"]));
    for window in windows().into_iter().chain(emptying) {
        let all = window.clone().aggregate("keys", count_distinct("key"));
        let all = all.aggregate("max", max("key")).aggregate("median", percentile("value", 0.5));
        assert_level(&format!("{window:?}"), all);
    }
}

#[test]
fn windowed_bolts_stay_level() {
    for window in windows() {
        assert_level(&format!("{window:?}"), listing(window));
    }
}

#[test]
fn joins_stay_level() {
    for window in [Window::sliding(ms(20), ms(10)), Window::session(ms(10)), Window::tumbling(50)] {
        let join = JoinBolt::new(window.clone(), "a", ["key"]).join("b", ["key"], "a");
        assert_level(&format!("a join of {window:?}"), join);
    }
    assert_level("as-of", AsOfJoin::new("a", ["key"]).latest("b", ["key"]).tolerance(ms(50)));
    assert_level("interval", IntervalJoin::new("a", ["key"], "b", ["key"]).within(ms(9), ms(9)));
    assert_level("in time order", InTimeOrder::new());
}

#[test]
fn a_tuple_far_ahead_keeps_none_of_its_neighbours() {
    let mut topology = Topology::new("strays");
    topology.batch_bytes(512).ring_slots(2).latencies(false).max_ahead(Some(ms(60_000)));
    let mut time = 0_i64;
    let spout = topology.spout_fn("in", move |out| {
        time += 1;
        let is_stray = time % 500 == 0;
        out.emit((if is_stray { 9_000_000_000_000 } else { time }, "some text ".repeat(10)));
        Ok(if is_stray { Next::Sleep(ms(500)) } else { Next::Ready })
    });
    spout.outputs(["time", "text"]).event_time("time", ms(5));
    topology.operator("tested", InTimeOrder::new()).from("in");
    topology.bolt_fn("sink", |_, _| Ok(())).from("tested");
    let mut test = Simulation::new(topology, 0).unwrap();
    let [warm, later] = [(); 2].map(|()| {
        test.advance(ms(50_000));
        LIVE_BYTES.get()
    });
    assert!(test.metrics().counts("sink").executed > 99_000);
    // A hundred more wait, and the neighbours of each take 50 KB.
    assert!(later - warm < 500_000, "it grew by {} bytes", later - warm);
}
