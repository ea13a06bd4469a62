use eyewall::expr::{GroupedSelect, SelectList};
use eyewall::prelude::*;
use eyewall::tuple::FieldSpec;

use crate::support::*;

fn names(list: &SelectList) -> Vec<&str> {
    list.fields().iter().map(|field| field.name.as_str()).collect()
}

#[test]
fn results_are_named() {
    let source = r#"N, user.address.city, x::int, lower(s), date_trunc('day', time), n+1, n AS from,
        1 AS "a b", pi()"#;
    let list = SelectList::compile(source, &sample().0).unwrap();
    let wanted = ["n", "city", "x", "lower_s", "date_trunc_time", "n + 1", "from", "a b", "pi"];
    assert_eq!(names(&list), wanted);
}

#[test]
fn a_star_stands_for_the_fields() {
    let fields = [("a", Kind::Int).into(), "b".into(), "end".into()];
    let mut list = SelectList::compile("a * 2 AS b, * EXCEPT (B, end)", &fields).unwrap();
    assert_eq!(list.fields(), [("b", Kind::Int).into(), fields[0].clone()]);
    assert_eq!(list.eval(&values![1, 5, 9]).unwrap()[..], [ValueRef::Int(2), ValueRef::Int(1)]);
    for (source, words) in [
        ("*, a + 1 AS a", "two results are called `a`"),
        ("a b", "expected an operator, AS or a comma"),
        ("a,", "found the end"),
        ("a, bb + 1", "in `bb + 1`: there is no field `bb`"),
        ("* EXCEPT (ent)", "did you mean `end`?"),
        ("* EXCEPT (a, b, end)", "selects nothing"),
    ] {
        assert_error(SelectList::compile(source, &fields), words);
    }
}

fn grouped(select: &str, having: Option<&str>) -> Result<GroupedSelect> {
    let input = ["status", "price", "size", "count"].map(|name| FieldSpec::from((name, Kind::Int)));
    let groups = [("window_start", Kind::Timestamp).into(), input[0].clone()];
    GroupedSelect::compile(select, having, &input, &groups, &["count", "sum", "max"], |call| {
        ensure!(call.name == "count" || call.args.len() == 1, "it takes one argument");
        Ok(Some(Kind::Int))
    })
}

#[test]
fn a_window_list_is_split_at_its_aggregates() {
    let select = "window_start, status, count(*) AS hits, sum(price*size)/SUM(size) AS vwap, \
        count(*) FILTER (WHERE price > 0), count(DISTINCT count), sum( size )";
    let GroupedSelect { mut calls, mut select, having } =
        grouped(select, Some("hits > 1 AND max(price) < 100 AND status <> 404")).unwrap();
    let wanted = "window_start status hits vwap count count_distinct_count sum_size";
    assert_eq!(names(&select).join(" "), wanted);
    assert_eq!(select.fields()[3].kind, Some(Kind::Float));

    let row = values![200, 30, 4, 9];
    let shapes = calls.iter_mut().map(|call| {
        let args: Vec<_> = call.args.iter_mut().map(|arg| arg.eval(&row).unwrap()).collect();
        let passes = call.filter.as_mut().map(|filter| filter.test(&row).unwrap());
        format!("{}{args:?} {} {passes:?}", call.name, call.distinct)
    });
    let wanted = [
        "count[] false None",
        "sum[120] false None",
        "sum[4] false None",
        "count[] false Some(true)",
        "count[9] true None",
        "max[30] false None",
    ];
    assert_eq!(shapes.collect::<Vec<_>>(), wanted);

    let group = |hits| values![Timestamp::default(), 200, hits, 50, 20, 1, 3, 99];
    let selected = format!("{:?}", select.eval(&group(2)).unwrap());
    assert_eq!(selected, "[1970-01-01T00:00:00Z, 200, 2, 2.5, 1, 3, 20]");
    let mut having = having.unwrap();
    assert_eq!([1, 2].map(|hits| having.test(&group(hits)).unwrap()), [false, true]);
}

#[test]
fn a_window_list_is_checked() {
    for (select, having, words) in [
        ("status, price", None, "`price` is neither grouped nor aggregated"),
        ("count(*)", Some("size > 1"), "`size` is neither grouped nor aggregated"),
        ("sum(max(size))", None, "`max` cannot be inside another"),
        ("sum(sise)", None, "did you mean `size`?"),
        ("window_strat", None, "did you mean `window_start`?"),
        ("coutn(*)", None, "did you mean `count`?"),
        ("sum(price, size)", None, "sum: it takes one argument"),
        ("count(*) FILTER (WHERE size)", None, "expected true or false"),
        ("count(*)", Some("count(*)"), "expected true or false"),
    ] {
        assert_error(grouped(select, having), words);
    }
    let repeated = vec!["hits > 1"; 101].join(" OR ");
    assert_error(grouped("count(*) AS hits", Some(&repeated)), "used more than 100 times");
    let mut calls = grouped("sum(price // size)", None).unwrap().calls;
    assert_error(calls[0].args[0].eval(&values![0, 1, 0]), "in `sum(price // size)`: division");
}
