//! Which tuples each window has, and the order of event time.

use eyewall::aggregate::{count, distinct, first, last, sum};
use eyewall::prelude::*;
use proptest::prelude::*;

use crate::feeds::{Event, FIELDS, admitted, cases, feeds, keys, sorted};
use crate::layouts::{SOURCES, layouts};
use crate::shapes::{Frame, fixed_shapes, shapes};

fn ids<'a>(events: impl IntoIterator<Item = &'a &'a Event>) -> Vec<Value> {
    events.into_iter().map(|event| event.get("id")).collect()
}

/// Emits all that a window shows.
#[derive(Clone)]
struct Witness;

impl Witness {
    fn report(call: &str, window: &TupleWindow<'_>, out: &mut Emitter) -> Result<()> {
        let ids = |tuples: &mut dyn Iterator<Item = Tuple<'_>>| {
            Value::List(tuples.map(|tuple| tuple.value(1)).collect())
        };
        ensure!(window.len() == window.tuples().count(), "its length is wrong");
        let (all, new) = (ids(&mut window.tuples()), ids(&mut window.new_tuples()));
        let expired = ids(&mut window.expired_tuples());
        out.emit(values![window.start(), window.end(), window.key(), call, all, new, expired]);
        Ok(())
    }

    fn expected(frame: &Frame<'_>) -> Event {
        let Frame { key, events, before, .. } = frame;
        let key = match &key[..] {
            [] => Value::Null,
            [only] => only.clone(),
            parts => parts.to_vec().into(),
        };
        let call = if events.is_empty() { "emptied" } else { "execute" };
        let new = ids(events.iter().filter(|event| !before.contains(event)));
        let expired = ids(before.iter().filter(|event| !events.contains(event)));
        let values = [frame.bounds(), values![key, call, ids(events), new, expired]].concat();
        Event { time: frame.time, values }
    }
}

impl WindowedBolt for Witness {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.outputs(["start", "end", "key", "call", "all", "new", "expired"]);
    }

    fn execute(&mut self, window: &TupleWindow<'_>, out: &mut Emitter) -> Result<()> {
        Self::report("execute", window, out)
    }

    fn emptied(&mut self, window: &TupleWindow<'_>, out: &mut Emitter) -> Result<()> {
        Self::report("emptied", window, out)
    }
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn an_aggregation_has_the_tuples_of_each_window(
        feeds in feeds(1..3, 50), shape in shapes(), key in keys(), layout in layouts(),
    ) {
        let window = shape.window().by(key.iter().copied());
        let aggregation = window.aggregate("count", count()).aggregate("ids", distinct("id"));
        let events = admitted(&feeds);
        let frames = shape.frames(&events, |event| event.key(key));
        let row = |frame: &Frame<'_>| frame.row(values![frame.events.len(), sorted(ids(&frame.events))]);
        prop_assert_eq!(layout.through(&feeds, aggregation), sorted(frames.iter().map(row)));
    }

    #[test]
    fn a_windowed_bolt_sees_all_the_new_and_the_expired_in_order(
        feeds in feeds(1..3, 50), shape in shapes(), key in keys(), layout in layouts(),
    ) {
        let witness = shape.window().by(key.iter().copied()).apply(Witness);
        let events = admitted(&feeds);
        let frames = shape.frames_and_emptied(&events, |event| event.key(key));
        prop_assert_eq!(layout.through(&feeds, witness), sorted(frames.iter().map(Witness::expected)));
    }

    /// The rows of a window have no origin, so those of one time are ordered by their values.
    #[test]
    fn a_window_after_a_window_misses_nothing(
        feeds in feeds(1..3, 40), inner in shapes(), outer in shapes(), layout in layouts(),
    ) {
        let found = layout.run(&feeds, |topology| {
            layout.add(topology, "inner", inner.window().by(["key"]).aggregate("n", count()), &feeds);
            let total = outer.window().aggregate("rows", count()).aggregate("n", sum("n"));
            topology.operator("tested", total).from("inner");
        });
        let events = admitted(&feeds);
        let frames = inner.frames(&events, |event| event.key(&["key"]));
        let rows = sorted(frames.iter().map(|frame| frame.row(values![frame.events.len()])));
        let expected = outer.frames(&rows, |_| Vec::new()).into_iter().map(|frame| {
            let counts = frame.events.iter().map(|row| row.values[3].to_string().parse::<i64>().unwrap());
            frame.row(values![frame.events.len(), counts.sum::<i64>()]).values
        });
        prop_assert_eq!(sorted(found.into_iter().map(|row| row.values)), sorted(expected));
    }

    #[test]
    fn a_pre_aggregated_window_emits_the_same_rows(
        feeds in feeds(1..3, 50), shape in fixed_shapes(), key in keys(), layout in layouts(),
    ) {
        let whole = shape.window().by(key.iter().copied()).aggregate("count", count());
        let whole = whole.aggregate("first", first("id")).aggregate("last", last("id"));
        let (partial, total) = whole.pre_aggregated();
        let found = layout.run(&feeds, |topology| {
            layout.add(topology, "partial", partial, &feeds);
            topology.operator("tested", total).parallelism(2).from("partial");
        });
        let events = admitted(&feeds);
        let expected = shape.frames(&events, |event| event.key(key)).into_iter().map(|frame| {
            let ids = ids(&frame.events);
            frame.row(values![ids.len(), ids[0].clone(), ids[ids.len() - 1].clone()])
        });
        prop_assert_eq!(sorted(found), sorted(expected));
    }

    #[test]
    fn in_time_order_sorts_each_key_by_time_and_origin(
        feeds in feeds(1..4, 50), key in keys(), layout in layouts(),
    ) {
        let ordered = InTimeOrder::new().by(key.iter().copied());
        let mut found = layout.run(&feeds, |topology| layout.add(topology, "tested", ordered, &feeds));
        let mut expected = admitted(&feeds);
        found.sort_by_key(|event| event.key(key));
        expected.sort_by_key(|event| event.key(key));
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn tuples_made_from_one_are_ordered_as_they_were_emitted(feeds in feeds(1..2, 30), layout in layouts()) {
        let copies = |values: &[Value]| [2, 0, 1].map(|n| [&values[..6], &[n.into()]].concat());
        let found = layout.run(&feeds, |topology| {
            let split = topology.bolt_fn("split", move |tuple, out| {
                copies(&tuple.to_vec()).into_iter().for_each(|copy| out.emit(copy));
                Ok(())
            });
            split.outputs(FIELDS).from(SOURCES[0]);
            let spread = topology.bolt_fn("spread", crate::support::relay);
            spread.outputs(FIELDS).parallelism(layout.tasks).shuffle("split");
            topology.operator("tested", InTimeOrder::new()).from("spread");
        });
        let expected = admitted(&feeds).into_iter().flat_map(|Event { time, values }| {
            copies(&values).map(|values| Event { time, values })
        });
        prop_assert_eq!(found, Vec::from_iter(expected));
    }
}
