//! The three joins against nested loops.

use eyewall::prelude::*;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::feeds::{Event, FIELDS, admitted, cases, feeds, keys, sorted};
use crate::layouts::{SOURCES, layouts};
use crate::shapes::{Shape, shapes};
use crate::support::{MS, ms};

/// For each source, its tuple if the row has one.
type Joined<'a> = Vec<Option<&'a Event>>;

fn kinds() -> impl Strategy<Value = JoinKind> {
    select(&[JoinKind::Inner, JoinKind::Left, JoinKind::Right, JoinKind::Full][..])
}

fn keys_match(one: &Event, other: &Event, key: &[&str]) -> bool {
    one.key(key) == other.key(key) && !one.key(key).contains(&Value::Null)
}

/// Each source's id, and two names that any source may give.
fn select_list(sources: usize) -> String {
    let ids: String = SOURCES[..sources].iter().map(|source| format!("{source}:id, ")).collect();
    ids + "value, nest.in.part AS inner"
}

fn selected(row: &Joined<'_>, time: i64) -> Event {
    let any = |path| row.iter().flatten().map(|event| event.get(path)).find(|v| *v != Value::Null);
    let ids = row.iter().map(|event| event.map(|event| event.get("id")));
    Event {
        time,
        values: ids.chain([any("value"), any("nest.in.part")]).map(Value::from).collect(),
    }
}

/// Joins `right` to `rows`, which have `width` sources, as SQL does.
fn join<'a>(
    rows: &[Joined<'a>],
    width: usize,
    kind: JoinKind,
    right: &[&'a Event],
    on: impl Fn(&Joined<'a>, &Event) -> bool,
) -> Vec<Joined<'a>> {
    let mut joined = Vec::new();
    for row in rows {
        let partners = Vec::from_iter(right.iter().copied().filter(|event| on(row, event)));
        if partners.is_empty() && matches!(kind, JoinKind::Left | JoinKind::Full) {
            joined.push([&row[..], &[None]].concat());
        }
        joined.extend(partners.into_iter().map(|event| [&row[..], &[Some(event)]].concat()));
    }
    if matches!(kind, JoinKind::Right | JoinKind::Full) {
        let alone = right.iter().filter(|event| !rows.iter().any(|row| on(row, event)));
        joined.extend(alone.map(|&event| [vec![None; width], vec![Some(event)]].concat()));
    }
    joined
}

fn of_feed<'a>(events: impl IntoIterator<Item = &'a Event>, feed: usize) -> Vec<&'a Event> {
    events.into_iter().filter(|event| event.feed() == feed).collect()
}

fn first_rows<'a>(events: impl IntoIterator<Item = &'a Event>) -> Vec<Joined<'a>> {
    of_feed(events, 0).into_iter().map(|event| vec![Some(event)]).collect()
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn a_join_bolt_joins_each_window_as_sql_does(
        feeds in feeds(2..5, 16), shape in shapes(), key in keys(), per_key in any::<bool>(),
        steps in vec((kinds(), any::<Index>()), 3), by_stream in any::<bool>(), layout in layouts(),
    ) {
        let steps = Vec::from_iter((1..feeds.len()).zip(steps).map(|(side, (kind, prior))| {
            (side, kind, prior.index(side))
        }));
        let source = |side: usize| match by_stream {
            true => JoinSource::stream(SOURCES[side]),
            false => SOURCES[side].into(),
        };
        let mut bolt = JoinBolt::new(shape.window(), source(0), key.iter().copied());
        for &(side, kind, prior) in &steps {
            bolt = bolt.join_as(kind, source(side), key.iter().copied(), SOURCES[prior]);
        }
        bolt = bolt.select(&format!("{}, window_start, window_end", select_list(feeds.len())));
        let bolt = if per_key { bolt.per_key() } else { bolt };
        let found = layout.run(&feeds, |topology| {
            if !by_stream {
                topology.operator("tested", bolt).parallelism(layout.tasks);
                return;
            }
            let sources = &SOURCES[..feeds.len()];
            let router = topology.bolt_fn("router", |tuple, out| {
                out.stream(tuple.source_component()).emit(tuple);
                Ok(())
            });
            sources.iter().fold(router.parallelism(2), |router, &s| router.stream(s, FIELDS).from(s));
            let tested = topology.operator("tested", bolt).parallelism(layout.tasks);
            sources.iter().fold(tested, |tested, &stream| tested.from(("router", stream)));
        });

        let events = admitted(&feeds);
        let window_key = if per_key || matches!(shape, Shape::Session { .. }) { key } else { &[] };
        let mut expected = Vec::new();
        for frame in shape.frames(&events, |event| event.key(window_key)) {
            let mut rows = first_rows(frame.events.clone());
            for &(side, kind, prior) in &steps {
                rows = join(&rows, side, kind, &of_feed(frame.events.clone(), side), |row, event| {
                    row[prior].is_some_and(|prior| keys_match(prior, event, key))
                });
            }
            for mut row in rows.iter().map(|row| selected(row, frame.time)) {
                row.values.extend(frame.bounds());
                expected.push(row);
            }
        }
        prop_assert_eq!(sorted(found), sorted(expected));
    }

    #[test]
    fn an_as_of_join_takes_the_latest_of_each_source(
        feeds in feeds(2..5, 30), key in keys(), is_strict in any::<bool>(), is_inner in any::<bool>(),
        tolerance in prop::option::of(0..12_i64), layout in layouts(),
    ) {
        let mut bolt = AsOfJoin::new(SOURCES[0], key.iter().copied()).select(&select_list(feeds.len()));
        for &source in &SOURCES[1..feeds.len()] {
            bolt = bolt.latest(source, key.iter().copied());
        }
        bolt = if is_strict { bolt.strictly_before() } else { bolt };
        bolt = if is_inner { bolt.inner() } else { bolt };
        bolt = tolerance.into_iter().fold(bolt, |bolt, tolerance| bolt.tolerance(ms(tolerance as u64)));

        let events = admitted(&feeds);
        let expected = of_feed(&events, 0).into_iter().filter_map(|left| {
            let ages = i64::from(is_strict)..=tolerance.map_or(i64::MAX, |tolerance| tolerance * MS);
            let latest = (1..feeds.len()).map(|side| {
                let fits = |right: &&Event| keys_match(left, right, key) && ages.contains(&(left.time - right.time));
                of_feed(&events, side).into_iter().rfind(fits)
            });
            let row = Vec::from_iter([Some(left)].into_iter().chain(latest));
            (!is_inner || !row.contains(&None)).then(|| selected(&row, left.time))
        });
        prop_assert_eq!(layout.through(&feeds, bolt), sorted(expected));
    }

    #[test]
    fn an_interval_join_pairs_what_is_near_in_time(
        feeds in feeds(2..3, 40), key in keys(), kind in kinds(), before in 0..8_i64, after in 0..8_i64,
        layout in layouts(),
    ) {
        let bolt = IntervalJoin::new("a", key.iter().copied(), "b", key.iter().copied())
            .within(ms(before as u64), ms(after as u64))
            .kind(kind)
            .select(&select_list(2));

        let events = admitted(&feeds);
        let rows = join(&first_rows(&events), 1, kind, &of_feed(&events, 1), |row, right| {
            let left = row[0].unwrap();
            keys_match(left, right, key) && (-before * MS..=after * MS).contains(&(right.time - left.time))
        });
        let expected = rows.iter().map(|row| {
            selected(row, match (row[0], row[1]) {
                (Some(left), Some(right)) => left.time.max(right.time),
                (Some(left), None) => left.time + after * MS,
                (None, right) => right.unwrap().time + before * MS,
            })
        });
        prop_assert_eq!(layout.through(&feeds, bolt), sorted(expected));
    }
}
