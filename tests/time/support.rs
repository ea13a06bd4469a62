//! Small parts for the cases that are written out by hand.

use eyewall::aggregate::count;
use eyewall::operators::Aggregation;
use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::{Declarer, Report};

/// A millisecond, in nanoseconds.
pub const MS: i64 = 1_000_000;

pub const NOTHING: [Vec<Value>; 0] = [];

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn at(millis: i64) -> Timestamp {
    Timestamp::from_millis(millis)
}

pub fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Value::Map(entries.into_iter().collect())
}

pub fn relay(tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
    out.emit(tuple);
    Ok(())
}

/// Adds an inlet of `time` and `value`, on event time with no lag.
pub fn timed_inlet<'t>(topology: &'t mut Topology, id: &str) -> Declarer<'t, dyn Spout> {
    topology.inlet(id).outputs(["time", "value"]).event_time("time", Duration::ZERO)
}

/// Counts the tuples of each 10 ms.
pub fn tens() -> Aggregation {
    Window::tumbling(ms(10)).aggregate("count", count())
}

/// The row of [`tens`] for the window that begins at `start`.
pub fn ten(start: i64, count: i64) -> Vec<Value> {
    values![at(start), at(start + 10), count]
}

/// A windowed bolt that emits the list of each window's `value`s.
pub fn listing(window: Window) -> impl Bolt + Clone {
    #[derive(Clone)]
    struct Listing;

    impl WindowedBolt for Listing {
        fn declare(&self, bolt: &mut Declaration) {
            bolt.outputs(["values"]);
        }

        fn execute(&mut self, window: &TupleWindow<'_>, out: &mut Emitter) -> Result<()> {
            let values = window.tuples().map(|tuple| tuple.get::<Value>("value"));
            out.emit((Value::from(values.collect::<Result<Vec<_>>>()?),));
            Ok(())
        }
    }

    window.apply(Listing)
}

/// The rows of [`listing`] for these windows.
pub fn lists(windows: &[&[i64]]) -> Vec<Vec<Value>> {
    let list = |window: &&[i64]| vec![Value::List(window.iter().copied().collect())];
    windows.iter().map(list).collect()
}

/// Simulates `topology`, with the outlet `out` on its bolt `tested`.
pub fn simulate(mut topology: Topology) -> Simulation {
    topology.outlet("out").global("tested");
    Simulation::new(topology, 1).unwrap()
}

/// The timed inlet `in`, and `operator` after it as `tested`.
pub fn one(operator: impl Bolt + Clone) -> Topology {
    let mut topology = Topology::new("one");
    timed_inlet(&mut topology, "in");
    topology.operator("tested", operator).from("in");
    topology
}

/// Feeds each time as the time and the value of a tuple, and settles after each.
pub fn feed_times(test: &mut Simulation, inlet: &str, times: impl IntoIterator<Item = i64>) {
    for time in times {
        test.feed(inlet, (time, time)).unwrap();
        test.settle();
    }
}

/// Ends a run that need not be a plain success.
pub fn finish_anyhow(test: &mut Simulation) -> Report {
    test.finish().or_else(RunError::allow_incomplete).unwrap()
}

/// The cause and the values of each record that has reached an outlet of a side stream.
pub fn set_aside(test: &mut Simulation, outlet: &str) -> Vec<(String, Value)> {
    let records = test.take(outlet).into_iter();
    records.map(|record| (record[0].to_string(), record[3].clone())).collect()
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

/// The ids that have been acked since the last call, in order. None may have failed.
pub fn acked(test: &mut Simulation) -> Vec<u64> {
    crate::feeds::sorted(test.completions().into_iter().map(|completion| match completion {
        Completion::Acked(id) => id,
        Completion::Failed(id) => panic!("{id} has failed"),
    }))
}
