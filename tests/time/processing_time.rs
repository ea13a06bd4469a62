//! Windows that go by the clock and the order of arrival.

use eyewall::aggregate::{count, first, last};
use eyewall::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::feeds::{Event, FIELDS, cases, sorted};
use crate::shapes::shapes;
use crate::support::*;

proptest! {
    #![proptest_config(cases(500))]

    /// The model is that of event time, with the time of arrival for each tuple's own.
    #[test]
    fn each_form_follows_the_clock(
        arrivals in vec((prop_oneof![5 => 0..4_u64, 1 => 4..60_u64], 0..3, any::<bool>()), 0..40),
        shape in shapes(), tasks in 1..4_usize,
    ) {
        let window = shape.window().by(["key"]).processing_time().aggregate("count", count());
        let window = window.aggregate("first", first("id")).aggregate("last", last("id"));
        let mut topology = Topology::new("clock");
        topology.inlet("in").outputs(FIELDS.into_iter().take(3));
        topology.operator("tested", window).parallelism(tasks).from("in");
        let mut test = simulate(topology);
        let mut events = Vec::new();
        for (id, (wait, key, reloads)) in (0..).zip(arrivals) {
            test.advance(ms(wait));
            events.push(Event { time: test.now().as_nanos(), values: values![0, -id, key] });
            test.feed("in", &events[id as usize].values[..]).unwrap();
            test.settle();
            if reloads {
                test.reload().unwrap();
            }
        }
        test.advance(ms(3));
        let (mut found, now) = (test.take("out"), test.now().as_nanos());
        let on_time = found.len();
        test.finish().unwrap();
        found.extend(test.take("out"));

        let frames = shape.frames(&events, |event| event.key(&["key"]));
        let rows = frames.iter().map(|frame| {
            let id = |place: usize| frame.events[place].get("id");
            frame.row(values![frame.events.len(), id(0), id(frame.events.len() - 1)]).values
        });
        prop_assert_eq!(sorted(found), sorted(rows));
        if shape.slides_by_time() {
            prop_assert_eq!(on_time, frames.iter().filter(|frame| frame.time < now).count());
        }
    }
}

#[test]
fn a_count_window_needs_no_time() {
    let mut topology = Topology::new("counted");
    topology.inlet("in").outputs(["time", "value"]);
    topology.operator("tested", listing(Window::tumbling(2))).from("in");
    let mut test = simulate(topology);
    feed_times(&mut test, "in", [9, 3, 5]);
    assert_eq!(test.take("out"), lists(&[&[9, 3]]));
    test.finish().unwrap();
    assert_eq!(test.take("out"), lists(&[&[5]]));
}

#[test]
fn a_join_by_the_clock_fires_with_no_more_input() {
    let mut topology = Topology::new("join");
    topology.inlet("left").outputs(["key", "x"]);
    topology.inlet("right").outputs(["key", "y"]);
    let join = JoinBolt::new(Window::tumbling(ms(10)).processing_time(), "left", ["key"]);
    topology.operator("tested", join.left_join("right", ["key"], "left")).parallelism(2);
    let mut test = simulate(topology);
    test.feed_tracked("left", 0, (1, "x")).unwrap();
    test.advance(ms(9));
    test.feed_tracked("right", 1, (1, "y")).unwrap();
    assert_eq!((test.take("out").len(), acked(&mut test).len()), (0, 0));
    test.advance(ms(1));
    assert_eq!(test.take("out"), [values![1, "x", "y"]]);
    assert_eq!(acked(&mut test), [0, 1]);
}
