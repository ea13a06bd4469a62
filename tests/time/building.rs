//! What is settled or refused when the topology is built.

use eyewall::Declarer;
use eyewall::aggregate::{Aggregate, count, percentile, sum, top};
use eyewall::prelude::*;

use crate::support::*;

/// Two timed inlets whose `id`s differ in type, and one with no time.
fn inlets() -> Topology {
    let mut topology = Topology::new("built");
    let fields = |id| [("time", Kind::Int), ("id", id), ("name", Kind::Text)];
    topology.inlet("users").outputs(fields(Kind::Int)).event_time("time", Duration::ZERO);
    topology.inlet("orders").outputs(fields(Kind::Text)).event_time("time", Duration::ZERO);
    topology.inlet("untimed").outputs(fields(Kind::Int));
    topology
}

#[track_caller]
fn assert_refused_as(
    operator: impl Bolt + Clone,
    declare: impl FnOnce(Declarer<'_, dyn Bolt>) -> Declarer<'_, dyn Bolt>,
    message: &str,
) {
    let mut topology = inlets();
    declare(topology.operator("tested", operator).parallelism(2));
    topology.outlet("out").global("tested");
    let faults = topology.check().unwrap_err().faults;
    assert_eq!(faults.len(), 1, "{faults:?}");
    assert_eq!(faults[0].component.as_deref(), Some("tested"));
    assert_says(&faults[0].message, message);
}

#[track_caller]
fn assert_refused(operator: impl Bolt + Clone, message: &str) {
    assert_refused_as(operator, |bolt| bolt.from("users"), message);
}

fn window() -> Window {
    Window::tumbling(ms(10))
}

fn by_name() -> JoinBolt {
    JoinBolt::new(window(), "users", ["name"]).join("orders", ["name"], "users")
}

#[test]
fn a_grouping_that_splits_a_key_is_refused() {
    let keyed = || window().by(["id", "name"]).aggregate("n", count());
    let split = "would split the key [\"id\", \"name\"]";
    assert_refused_as(keyed(), |bolt| bolt.shuffle("users"), split);
    assert_refused_as(keyed(), |bolt| bolt.all("users"), split);
    assert_refused_as(keyed(), |bolt| bolt.partial_key("users", ["id"]), split);
    assert_refused_as(keyed(), |bolt| bolt.fields("users", ["id", "time"]), split);
    assert_refused_as(tens(), |bolt| bolt.fields("users", ["id"]), "would split the stream");
    assert_refused_as(by_name(), |bolt| bolt.global("users"), "equal keys would not meet");

    let mut topology = inlets();
    topology.operator("coarser", keyed()).parallelism(2).fields("users", ["name"]);
    topology.operator("single", keyed()).shuffle("users");
    topology.check().unwrap();
}

#[test]
fn event_time_is_needed_and_does_not_outlive_a_window_on_the_clock() {
    let untimed = "has no event time; declare `event_time` on its spout";
    assert_refused_as(tens(), |bolt| bolt.from("users").from("untimed"), untimed);
    assert_refused_as(InTimeOrder::new(), |bolt| bolt.from("untimed"), untimed);
    assert_refused(AsOfJoin::new("users", ["id"]).latest("untimed", ["id"]), untimed);
    assert_refused(IntervalJoin::new("users", ["id"], "untimed", ["id"]), untimed);

    let mut topology = one(window().processing_time().aggregate("n", count()));
    topology.operator("after", tens()).from("tested");
    assert_says(&topology.check().unwrap_err().to_string(), untimed);
}

#[test]
fn event_time_is_refused_in_and_after_a_loop() {
    for looped in ["head", "tested"] {
        let mut topology = inlets();
        let head = topology.bolt_fn("head", relay).outputs(["time", "id", "name"]);
        head.from("users").from(looped).feedback();
        topology.operator("tested", InTimeOrder::new()).from("head");
        assert_says(&topology.check().unwrap_err().to_string(), "in or after the loop of `head`");
    }
}

#[test]
fn unsound_windows_and_aggregates_are_refused() {
    let counted = |window: Window| window.aggregate("n", count());
    let forever = Duration::MAX;
    for unsound in [Window::tumbling(0), Window::sliding(3, ms(0)), Window::session(forever)] {
        assert_refused(counted(unsound), "must be above zero");
    }
    assert_refused(counted(Window::tumbling(3).offset(ms(1))), "`offset` is for");
    assert_refused(counted(Window::tumbling(3)).pre_aggregated().0, "can be pre-aggregated");
    assert_refused(tens().pre_aggregated().1, "is not the first half");
    assert_refused(counted(window().by(["nane"])), "`name`");
    assert_refused(counted(window().by(["id.part"])), "so it has no `part`");
    assert_refused(tens().aggregate("count", sum("id")), "more than one field `count`");
    assert_refused(window().aggregate("x", sum("name")), "`name` is text, and must be a number");
    assert_refused(window().aggregate("x", count().filter("id")), "must be true or false");
    assert_refused(window().aggregate("x", percentile("id", 99.0)), "from 0 to 1");
    assert_refused(window().aggregate("x", top(0, "id", "id")), "at least one place");
}

#[test]
fn unsound_joins_are_refused() {
    let users = || JoinBolt::new(window(), "users", ["id"]);
    assert_refused(users(), "from 2 to 64 sources");
    assert_refused(users().join("orders", ["id"], "users"), "so they would never be equal");
    assert_refused(users().join("orders", ["id", "name"], "users"), "has 2 field(s)");
    assert_refused(users().join("users", ["id"], "users"), "`users` is joined twice");
    assert_refused(by_name().join("untimed", ["name"], "untimed"), "does not come before it");
    assert_refused(by_name().join("untimed", ["name"], "user"), "no source `user`");
    assert_refused(by_name().join(JoinSource::stream("s"), ["id"], "users"), "no such stream");
    assert_refused_as(by_name(), |bolt| bolt.from("untimed"), "none of the sources");
    assert_refused(AsOfJoin::new("users", ["id"]), "the `latest` of");
    assert_refused(by_name().select("nane"), "no source has a field `nane`");
    assert_refused(by_name().select("orders:total"), "`orders` has no field `total`");
    assert_refused(by_name().select("order:id"), "no source `order`");
    assert_refused(by_name().select("id,,name"), "an empty entry");
    assert_refused(by_name().select("name, id AS name"), "more than one field `name`");
}

#[cfg(feature = "sql")]
#[test]
fn unsound_sql_is_refused() {
    assert_refused(window().select("name, count(*)"), "`name`");
    assert_refused(window().select("sum(name)"), "must be a number");
    assert_refused(window().select("sum(id, id)"), "`sum` is called as sum(x)");
    assert_refused(window().select("sum(DISTINCT id)"), "only for `count`");
    assert_refused(window().select("percentile(id, id)"), "must be a constant");
    assert_refused(window().select("sum(count(*))"), "count");
    assert_refused(window().select("count(*)").having("id > 1"), "`id`");
}

#[test]
fn a_select_list_names_and_fills_the_joined_fields() {
    let joined = |list: &str| {
        let mut topology = inlets();
        topology.operator("join", by_name().select(list).output_stream("rows"));
        topology.outlet("out").global(("join", "rows"));
        let mut test = eyewall::testing::Simulation::new(topology, 0).unwrap();
        test.feed("users", (1, 7, "ada")).unwrap();
        test.feed("orders", (2, "x", "ada")).unwrap();
        test.finish().unwrap();
        let row = test.take_tuples("out").remove(0);
        (Vec::from_iter(row.as_tuple().schema().names()).join(" "), row.as_tuple().to_vec())
    };
    let all = "time id name orders:time orders:id";
    assert_eq!(joined("*"), (all.into(), values![1, 7, "ada", 2, "x"]));
    assert_eq!(joined("orders:*"), ("time id name".into(), values![2, "x", "ada"]));
    assert_eq!(
        joined(" id ,ORDERS:id, orders:time as placed,window_end"),
        ("id ORDERS:id placed window_end".into(), values![7, "x", 2, at(10)])
    );
}
