use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::tuple::Map;

use crate::support::*;

#[test]
fn the_keys_of_the_head_are_the_fields() {
    let lines = r#"{"n": 1, "s": "a\n\u00e9", "at": "2024-01-31T14:05:00+01:00", "x": 1}

        {"x": 0.5, "s": "007", "n": 18446744073709551616, "deep": {"list": [1, null]}, "ok": true}
        {"n": 3, "s": ""
        [1]"#;
    let found = read(Format::json_lines(), lines);
    assert_eq!(found.names, ["n", "s", "at", "x", "deep", "ok"]);
    let (big, deep) = (Decimal::from(1_u128 << 64), Map::from_iter([("list", values![1, NULL])]));
    assert_eq!(found.rows[0], values![1, "a\né", time("2024-01-31T13:05:00Z"), 1.0, NULL, NULL]);
    assert_eq!(found.rows[1], values![big, "007", NULL, 0.5, deep, true]);
    assert_mentions(&found.bad[0], &["in:4", "not a JSON object"]);
    assert_mentions(&found.bad[1], &["in:5", "not a JSON object"]);
}

#[test]
fn declared_columns_are_picked_out_and_converted() {
    let columns = [("price", Kind::Decimal), ("user_id", Kind::Text), ("at", Kind::Timestamp)];
    let lines = r#"{"userId": 7, "price": 0.10, "at": 1706709900.5, "other": []}
        {"price": "2", "at": null}
        {"price": [2]}"#;
    let found = read(Format::json_lines().columns(columns).time_format("unix"), lines);
    assert_eq!(found.rows[0], values![Decimal::new(1, 1), "7", time("2024-01-31T14:05:00.5Z")]);
    assert_eq!(found.rows[1], values![Decimal::TWO, NULL, NULL]);
    assert_mentions(&found.bad[0], &["in:3", "`price`", "decimal"]);
}

#[test]
fn nesting_past_the_limit_is_set_aside() {
    let line = |depth| format!("{{\"a\":{}{}}}\n", "[".repeat(depth), "]".repeat(depth));
    let found = read(Format::json_lines(), [line(127), line(128), line(500_000)].concat());
    assert_eq!((found.rows.len(), found.bad.len()), (1, 2));
    assert_mentions(&found.bad[0], &["in:2", "more than 127 deep"]);
}

#[test]
fn a_whole_document_is_told_from_json_lines() {
    for document in ["[{\"a\": 1}]", "[\n  {\"a\": 1},\n  {\"a\": 2}\n]", "{\n  \"a\": 1\n}"] {
        assert_mentions(refusal(Format::json_lines(), document), &["one JSON document"]);
    }
}

#[test]
fn a_late_key_is_set_aside_and_its_row_runs() {
    let head = past_the_head(&format!("{:999}\n", r#"{"n": 1}"#));
    let contents = format!(r#"{head}{{"n": 2, "userId": [7], "b": "x"}}{}"#, "\n{\"b\": null}");
    let folder = Folder::new();
    let source = Source::file(folder.write("in", &contents)).format(Format::json_lines());
    let mut simulation = Simulation::new(into_outlets(source.spout().unwrap(), 1), 0).unwrap();
    simulation.finish().unwrap();
    assert_eq!(simulation.take("rows")[400..], [values![2], values![NULL]]);
    let [letter] = &simulation.take("bad")[..] else { panic!("one record has values left out") };
    assert_mentions(format!("{letter:?}"), &["in:401", "`userId`", "`columns`"]);
    assert!(letter.contains(&Map::from_iter([("record", r#"{"userId":[7],"b":"x"}"#)]).into()));

    let chosen = read(Format::json_lines().columns(["n", "user_id"]), &contents);
    assert_eq!((&chosen.rows[400], chosen.bad.len()), (&values![2, values![7]], 0));
}

#[test]
fn nested_values_keep_every_digit() {
    let line = r#"{"a": [ 18446744073709551617 ,{"k\"]" : -1.5e0, "": {}},[], "é,\n", true]}"#;
    let map = Map::from_iter([("k\"]", Value::from(-1.5)), ("", Map::default().into())]);
    let list = values![Decimal::from((1_u128 << 64) + 1), map, Vec::<Value>::new(), "é,\n", true];
    let found = read(Format::json_lines(), format!("{line}\n{{\"a\": [1e999]}}"));
    assert_eq!(found.rows, [values![list]]);
    assert_mentions(&found.bad[0], &["in:2", "out of range"]);
}
