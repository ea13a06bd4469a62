use crate::support::{Folder, assert_faults, assert_has, exits, repository};

/// Joins `a` and `b` on `k`. The tuples of `a` pass through a bolt that adds `add` to their time.
fn timed(add: i64, time: &str) -> Folder {
    Folder::with(&format!(
        "
components:
  - {{id: ten, className: <window>$Duration, factory: seconds, factoryArgs: [10]}}
  - {{id: lag, className: <window>$Duration, factory: of, factoryArgs: [2000]}}
spouts:
  - id: a
    className: <spout>
    constructorArgs: [[<child>, Rows], [at, k]]
    config: {{rows: [[10000, end], [9000, behind], [10001, next], [1000, late]]}}
  - id: b
    className: <spout>
    constructorArgs: [[<child>, Rows], [at, k]]
    config: {{rows: [[1, end], [2, behind], [3, next], [4, late]]}}
bolts:
  - {{id: add, className: <bolt>, constructorArgs: [[<child>, Add], [at, k]], config: {{add: {add}}}}}
  - id: join
    className: <join>
    constructorArgs: [add, k]
    configMethods:
      - {{name: join, args: [b, k, add]}}
      - {{name: select, args: [k]}}
      - {{name: withTumblingWindow, args: [ref: ten]}}
      - {{name: withTimestampField, args: [{time}]}}
      - {{name: withLag, args: [ref: lag]}}
      - {{name: withLateTupleStream, args: [slow]}}
    parallelism: 2
  - {{id: keep, className: <bolt>, constructorArgs: [[<child>, Keep]]}}
  - {{id: late, className: <bolt>, constructorArgs: [[<child>, Keep]]}}
streams:
  - {{from: a, to: add, grouping: {{type: SHUFFLE}}}}
  - {{from: add, to: join, grouping: {{type: FIELDS, args: [k]}}}}
  - {{from: b, to: join, grouping: {{type: FIELDS, args: [k]}}}}
  - {{from: join, to: keep, grouping: {{type: SHUFFLE}}}}
  - {{from: join, to: late, grouping: {{type: SHUFFLE, streamId: slow}}}}
"
    ))
}

#[test]
fn event_time_has_storms_edges_a_lag_and_a_late_stream() {
    let seen = timed(0, "at").run();
    assert_eq!(seen[..2], ["keep,behind", "keep,end"]);
    assert!(
        matches!(&seen[2..], [late] if late.starts_with("late,") && late.contains("k:late")),
        "{seen:?}"
    );
}

#[test]
fn a_time_that_a_bolt_has_changed_is_not_joined() {
    assert_has(
        &timed(5000, "at").exits(3, "run flux.yaml"),
        "its `at` is not the one that its spout emitted",
    );
}

#[test]
fn a_time_that_no_spout_has_is_a_fault() {
    assert_faults(
        &timed(0, "when").exits(2, "check flux.yaml"),
        &[("flux.yaml:23", "`a` must emit `when`"), ("flux.yaml:23", "`b` must emit `when`")],
    );
}

#[test]
fn streams_are_joined_in_windows_of_counts_or_of_the_clock() {
    for window in ["$Count, constructorArgs: [3]", "$Duration, constructorArgs: [20000, DAYS]"] {
        let folder = Folder::with(&format!(
            "
components:
  - {{id: window, className: <window>{window}}}
  - {{id: by, className: <join>$Selector, factory: valueOf, factoryArgs: [STREAM]}}
spouts:
  - id: a
    className: <spout>
    constructorArgs: [[<child>, Rows]]
    configMethods: [{{name: setNamedStream, args: [users, [id, home]]}}]
    config: {{stream: users, rows: [[1, {{city: Oslo}}], [2, {{city: Lima}}]]}}
  - id: b
    className: <spout>
    constructorArgs: [[<child>, Rows]]
    configMethods: [{{name: setNamedStream, args: [orders, [user, total]]}}]
    config: {{stream: orders, rows: [[1, 30]]}}
bolts:
  - id: join
    className: <join>
    constructorArgs: [ref: by, users, id]
    configMethods:
      - {{name: leftJoin, args: [orders, user, users]}}
      - {{name: select, args: ['id, home, total']}}
      - {{name: withTumblingWindow, args: [ref: window]}}
      - {{name: withOutputStream, args: [out]}}
    parallelism: 2
  - {{id: keep, className: <bolt>, constructorArgs: [[<child>, Keep]]}}
streams:
  - {{from: a, to: join, grouping: {{type: FIELDS, streamId: users, args: [id]}}}}
  - {{from: b, to: join, grouping: {{type: FIELDS, streamId: orders, args: [user]}}}}
  - {{from: join, to: keep, grouping: {{type: SHUFFLE, streamId: out}}}}
"
        ));
        assert_eq!(folder.run(), ["keep,1,{city:Oslo},30", "keep,2,{city:Lima},null"]);
    }
}

#[test]
fn the_example_runs() {
    let mut command = Folder::new()
        .eyewall("run examples/flux/clicks.yaml --filter examples/flux/dev.properties");
    let output = exits(0, command.current_dir(repository("")));
    for view in
        ["1 of /home: boots", "2 of /prices: no click", "3 of /help: tents", "4 of /home: no click"]
    {
        assert_has(&output, view);
    }
}
