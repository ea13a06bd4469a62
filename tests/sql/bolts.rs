use eyewall::operators::{Delimiter, Filter, Matches, Route, Select, Split};
use eyewall::prelude::*;
use eyewall::tuple::{FieldSpec, List};

use crate::support::*;

fn numbers() -> Vec<Vec<Value>> {
    vec![values![1], values![0], values![None::<i64>], values![20]]
}

#[test]
fn a_filter_keeps_what_is_true_and_sets_failures_aside() {
    let topology = around(Filter::new("10 / n > 1"), [("n", Kind::Int)], numbers());
    let wanted = ["default {n: 1}", "set aside: in `10 / n > 1`: division by zero: 10 / 0"];
    assert_eq!(outcome(topology, &["default"]), wanted);
}

#[test]
fn a_select_makes_new_fields() {
    let select = Select::new("*, n * 2 AS twice, 'the number is exactly ' || n AS words");
    let wanted = [
        r#"default {n: null, twice: null, words: null}"#,
        r#"default {n: 20, twice: 40, words: "the number is exactly 20"}"#,
    ];
    assert_eq!(outcome(around(select, [("n", Kind::Int)], numbers()), &["default"])[2..], wanted);
}

#[test]
fn a_mistake_is_a_fault_of_the_topology() {
    fn check(bolt: impl Bolt + Clone) -> Result<(), eyewall::Invalid> {
        around(bolt, [("n", Kind::Int), ("line", Kind::Text)], Vec::new()).check()
    }
    assert_error(check(Filter::new("n")), "expected true or false");
    assert_error(check(Select::new("lien")), "did you mean `line`?");
    assert_error(check(Split::new("n")), "only text or a list");
    assert_error(check(Split::new("line").by(Delimiter::Separator(String::new()))), "is empty");
    assert_error(check(Split::new("line").by(Delimiter::Regex("(".into()))), "unclosed group");
    assert_error(check(Split::new("line").keep_fields(true).output("n")), "already has a field");
    assert_error(check(Route::new()), "no route");
    assert_error(check(Route::new().to("default", "n > 1")), "another use");
    assert_error(check(Route::new().to("a", "n > 1").to("a", "n < 0")), "two routes");
}

#[test]
fn several_inputs_must_agree() {
    let with_second = |field: FieldSpec, value: Value| {
        let mut topology = Topology::new("two");
        topology.spout("a", || IterSpout::new([(1,)])).outputs([("n", Kind::Int)]);
        topology.spout("b", move || IterSpout::new([(value.clone(),)])).outputs([field]);
        topology.operator("sql", Select::new("n * 2 AS twice")).from("a").from("b");
        topology
    };
    let mut seen = outcome(with_second("n".into(), 0.25.into()), &["default"]);
    seen.sort();
    assert_eq!(seen, ["default {twice: 0.5}", "default {twice: 2}"]);
    assert_error(
        with_second("m".into(), 1.into()).check(),
        "`a` has [n] and stream `default` of `b`",
    );
    assert_error(with_second(("n", Kind::Text).into(), "".into()).check(), "`n` is int in");
}

#[test]
fn a_split_emits_each_part() {
    let parts = |split: Split, value: Value| {
        let seen = outcome(around(split, ["v"], vec![vec![value]]), &["default"]);
        seen.join("").replace("default {part: ", "").replace('}', ";")
    };
    let by = |separator: &str| Split::new("v").by(Delimiter::Separator(separator.into()));
    assert_eq!(parts(Split::new("upper(v)"), " a\t b\n".into()), r#""A";"B";"#);
    assert_eq!(parts(by(","), "a,,b".into()), r#""a";"";"b";"#);
    assert_eq!(parts(by("--").skip_empty(true), "a----b--".into()), r#""a";"b";"#);
    let digits = Split::new("v").by(Delimiter::Regex(r"\d+".into()));
    assert_eq!(parts(digits, "a12b".into()), r#""a";"b";"#);
    assert_eq!(parts(Split::new("v"), List::from(values![1, "a b"]).into()), r#"1;"a b";"#);
    assert_eq!(parts(Split::new("v"), Value::Null), "");
    assert!(parts(Split::new("v"), 5.into()).starts_with("set aside: `v` is the int 5"));
}

#[test]
fn a_split_can_keep_the_other_fields() {
    let split = Split::new("tags").output("tag").keep_fields(true);
    let topology = around(split, ["tags", "id"], vec![values!["a b", 1]]);
    let wanted = [r#"default {id: 1, tag: "a"}"#, r#"default {id: 1, tag: "b"}"#];
    assert_eq!(outcome(topology, &["default"]), wanted);
}

#[test]
fn a_route_takes_the_first_match_or_all() {
    let route = Route::new().to("high", "n > 9").to("positive", "n > 0");
    let routed = |route: &Route, streams| outcome(around(route.clone(), ["n"], numbers()), streams);
    let streams = ["high", "positive", "default"];
    let mut wanted = vec!["default {n: 0}", "default {n: null}", "high {n: 20}", "positive {n: 1}"];
    assert_eq!(routed(&route, &streams), wanted);
    wanted.push("positive {n: 20}");
    assert_eq!(routed(&route.clone().matches(Matches::All), &streams), wanted);

    let unread = "set aside: it meets no route, and nothing reads the default stream";
    assert_eq!(routed(&route, &streams[..2])[2..], [unread; 2]);
}

#[test]
fn a_tuple_whose_condition_fails_takes_no_route() {
    let route = Route::new().to("a", "n = 0").to("b", "1 / n > 0").matches(Matches::All);
    let seen = outcome(around(route, ["n"], vec![values![0]]), &["a", "b", "default"]);
    assert_eq!(seen, ["set aside: in `1 / n > 0`: division by zero: 1 / 0"]);
}
