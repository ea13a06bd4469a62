use eyewall::operators::{Lookup, Table, Unmatched};
use eyewall::prelude::*;

use crate::support::*;

/// A table in which each key has its position as `row`.
fn table(keys: Vec<Value>) -> Result<Table> {
    Table::new(["id", "row"], (0..).zip(keys).map(|(row, key)| values![key, row]), ["ID"])
}

/// The `row` that each of `probes` finds, or why it was set aside.
fn rows_found(keys: Vec<Value>, probes: Vec<Value>) -> Vec<String> {
    let rows = probes.into_iter().map(|probe| vec![probe]).collect();
    let seen = outcome(around(Lookup::new(table(keys).unwrap(), ["k"]), ["k"], rows), &["default"]);
    seen.iter().map(|line| line.rsplit("row: ").next().unwrap().replace('}', "")).collect()
}

#[test]
fn keys_match_by_value_whatever_their_kind() {
    let exact = |text: &str| text.parse::<Decimal>().unwrap();
    let day = Timestamp::from_secs(86_400);
    let texts = || values!["7", "2.50", "TRUE", "1970-01-02", "x"];
    let typed = || values![7, 2.5, true, day, "x"];
    assert_eq!(rows_found(texts(), typed()), ["0", "1", "2", "3", "4"]);
    assert_eq!(rows_found(typed(), texts()), ["0", "1", "2", "3", "4"]);
    let others = values![7.0, exact("7.00"), "007", exact("2.5"), 7.5, "X"];
    assert_eq!(rows_found(typed(), others), ["0", "0", "0", "1", "null", "null"]);
}

#[test]
fn texts_stay_apart_and_a_number_that_matches_two_is_set_aside() {
    let seen = rows_found(values!["7", "007"], values!["007", "7", "07", 7]);
    assert_eq!(seen[..3], ["1", "0", "null"]);
    assert_eq!(seen[3], "set aside: the key, the int 7, matches rows 1 and 2 of the table");
}

#[test]
fn null_matches_nothing() {
    let null = || Value::Null;
    assert_eq!(rows_found(values![null(), null(), 1], values![null(), 1]), ["null", "2"]);
}

#[test]
fn every_row_of_a_large_table_is_found() {
    let keys: Vec<Value> = (0..3_000).map(|n| format!("{}", n * 7).into()).collect();
    let wanted: Vec<_> = (0..3_000).map(|n| n.to_string()).collect();
    assert_eq!(rows_found(keys, (0..3_000).map(|n| Value::Int(n * 7)).collect()), wanted);
}

#[test]
fn an_unmatched_tuple_is_kept_dropped_or_set_aside() {
    let rows = [values!["no", 1, "Oslo"], values!["no", 2, "Bergen"]];
    let table = Table::new(["land", "n", "name"], rows, ["land", "n"]).unwrap();
    let lookup = Lookup::new(table.select("upper(name) AS city").unwrap(), ["lower(name)", "n"]);
    let seen = |lookup| {
        let rows = vec![values!["NO", 2], values!["SE", 1]];
        outcome(around(lookup, ["name", "n"], rows), &["default"])
    };
    let found = r#"default {name: "NO", n: 2, city: "BERGEN"}"#;
    assert_eq!(seen(lookup.clone()), [found, r#"default {name: "SE", n: 1, city: null}"#]);
    assert_eq!(seen(lookup.clone().unmatched(Unmatched::Drop)), [found]);
    let missing = r#"set aside: the table has no row for the text "se" and the int 1"#;
    assert_eq!(seen(lookup.unmatched(Unmatched::SetAside)), [found, missing]);
}

#[test]
fn a_bad_table_or_key_is_refused() {
    assert_error(table(values![1, 7, "7"]), "rows 2 and 3 of the table have the same key");
    assert_error(Table::new(["id"], [], ["di"]), "did you mean `id`?");
    assert_error(Table::new(["id"], [values![1, 2]], ["id"]), "row 1 of the table has 2 values");
    let typed = |row| Table::new([("id", Kind::Int), ("name", Kind::Text)], [row], ["id"]);
    assert_error(typed(values![1, 2]), "the int 2 in `name`, which is declared as text");

    let check = |key: &[&str], field| {
        let lookup = Lookup::new(typed(values![1, "a"]).unwrap(), key.iter().copied());
        around(lookup, [(field, Kind::Timestamp)], Vec::new()).check()
    };
    assert_error(check(&["time"], "time"), "never matches the table's `id`");
    assert_error(check(&["1", "2"], "time"), "2 expression(s)");
    assert_error(check(&["1"], "name"), "both the input and the table have a field `name`");
}
