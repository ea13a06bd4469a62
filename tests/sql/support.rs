//! One row with a field of each kind, and a topology around one bolt.

use std::fmt::Display;
use std::sync::Arc;

use eyewall::expr::Expr;
use eyewall::prelude::*;
use eyewall::testing::Simulation;
use eyewall::tuple::{FieldSpec, List, Map};
use parking_lot::Mutex;

pub fn sample() -> (Vec<FieldSpec>, Vec<Value>) {
    let address = Map::from_iter([("city", "Oslo")]);
    let user = Map::from_iter([("Name", Value::from("Ada")), ("address", address.into())]);
    let time = |text: &str| Value::Timestamp(text.parse().unwrap());
    let row = [
        ("n", Value::Int(7)),
        ("big", Value::Int(i64::MAX)),
        ("x", Value::Float(0.1)),
        ("price", Value::Decimal("19.99".parse().unwrap())),
        ("s", "Héllo, World".into()),
        ("yes", true.into()),
        ("time", time("2024-01-31T14:30:15.25Z")),
        ("end", time("2024-01-31T14:31:45.25Z")),
        ("user", user.into()),
        ("tags", List::from_iter(["a", "b", "c"]).into()),
    ];
    let typed = row.map(|(name, value)| ((name, value.as_ref().kind()).into(), value));
    typed.into_iter().chain([("nothing".into(), Value::Null)]).unzip()
}

pub fn undeclared(fields: &[FieldSpec]) -> Vec<FieldSpec> {
    fields.iter().map(|field| field.name.as_str().into()).collect()
}

/// The result in its `Debug` form, which shows text in quotes and a float with its point.
pub fn evaluate(source: &str, fields: &[FieldSpec], row: &[Value]) -> Result<String> {
    let mut expr = Expr::compile(source, fields)?;
    let declared = expr.kind();
    let value = expr.eval(row)?;
    assert!(
        value == ValueRef::Null || declared.is_none_or(|kind| kind == value.kind()),
        "{source}"
    );
    Ok(format!("{value:?}"))
}

/// Checks each line, `SQL => result`, on the sample row, with its kinds declared and without.
#[track_caller]
pub fn assert_results(cases: &str) {
    let (fields, row) = sample();
    assert_each(cases, |source, wanted| {
        [&fields, &undeclared(&fields)].into_iter().find_map(|fields| {
            let found = evaluate(source, fields, &row).unwrap_or_else(|error| error.to_string());
            (found != wanted).then_some(found)
        })
    });
}

/// Checks that each line, `SQL => words of the error`, does not compile.
#[track_caller]
pub fn assert_refused(cases: &str) {
    assert_each(cases, |source, wanted| lacks(Expr::compile(source, &sample().0), wanted));
}

/// Checks that each line compiles when no kind is declared, and fails for the sample row.
#[track_caller]
pub fn assert_fails(cases: &str) {
    let (fields, row) = sample();
    assert_each(cases, |source, wanted| match Expr::compile(source, &undeclared(&fields)) {
        Ok(mut expr) => lacks(expr.eval(&row), wanted),
        Err(error) => Some(format!("refused: {error}")),
    });
}

fn lacks(result: Result<impl std::fmt::Debug>, words: &str) -> Option<String> {
    match result {
        Ok(value) => Some(format!("{value:?}")),
        Err(error) => Some(error.to_string()).filter(|message| !message.contains(words)),
    }
}

#[track_caller]
fn assert_each(cases: &str, surprise: impl Fn(&str, &str) -> Option<String>) {
    let wrong = cases.trim().lines().filter_map(|case| {
        let (source, wanted) = case.trim().rsplit_once(" => ").unwrap();
        surprise(source, wanted).map(|found| format!("{case}\n            but: {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[track_caller]
pub fn assert_error<T>(result: Result<T, impl Display>, words: &str) {
    let message = result.err().expect("an error").to_string();
    assert!(message.contains(words), "{words:?} is missing from: {message}");
}

/// A topology in which the bolt `sql` reads `rows`.
pub fn around(
    bolt: impl Bolt + Clone,
    fields: impl IntoIterator<Item: Into<FieldSpec>>,
    rows: Vec<Vec<Value>>,
) -> Topology {
    let mut topology = Topology::new("test");
    topology.spout("rows", move || IterSpout::new(rows.clone())).outputs(fields);
    topology.operator("sql", bolt).from("rows");
    topology
}

/// What `sql` emits on `streams`, and the causes of its dead letters.
pub fn outcome(mut topology: Topology, streams: &[&str]) -> Vec<String> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let sink = topology.bolt_fn("sink", move |tuple, _| {
        log.lock().push(match tuple.source_stream() {
            DEAD_LETTERS => format!("set aside: {}", tuple.get::<&str>("cause")?),
            stream => format!("{stream} {tuple:?}"),
        });
        Ok(())
    });
    let read = streams.iter().chain(&[DEAD_LETTERS]);
    read.fold(sink, |sink, &stream| sink.global(("sql", stream)));
    Simulation::new(topology, 1).unwrap().finish().unwrap();
    let mut seen = seen.lock().clone();
    // The order within a stream stays.
    seen.sort_by_key(|line| line.split(' ').next().map(str::to_owned));
    seen
}
