//! Each built-in part, with its options, from a file.

use crate::support::*;

/// What the bolt `b` makes of `orders` and `stores`, in sorted lines with spaces between the values.
#[track_caller]
fn through(bolt: &str) -> Vec<String> {
    let job = format!(
        "
spouts:
  - {{id: orders, file: {{path: orders.csv, time: at}}}}
  - {{id: stores, file: {{path: stores.jsonl, time: at}}}}
bolts:
  - {{id: b, {bolt}}}
  - {{id: print, from: b, stdout: lines}}
"
    );
    let orders = "at,store,total\n1000,north,5\n2000,south,7\n3000,north,1\n9000,west-end,2\n";
    let stores = r#"{"at": 1000, "store": "north", "open": 8}
                    {"at": 2500, "store": "south", "open": 9}"#;
    let folder = Folder::job(&job).with("orders.csv", orders).with("stores.jsonl", stores);
    folder.run(&[]).sorted().iter().map(|line| line.replace('\t', " ").trim().to_owned()).collect()
}

#[test]
fn sql_bolts() {
    assert_eq!(through("from: orders, filter: total > 5"), ["2000 south 7"]);
    assert_eq!(through("from: stores, select: [upper(store), open + 1]"), ["NORTH 9", "SOUTH 10"]);
    let split = "from: stores, split: {value: store, regex: '[ortu]', skip_empty: true}";
    assert_eq!(through(split), ["h", "h", "n", "s"]);
    let split = "from: orders, split: {value: store, separator: '-', keep_fields: true}";
    assert_eq!(through(split)[3..], ["9000 2 end", "9000 2 west"]);
}

#[test]
fn lookups() {
    let file = "lookup: {path: stores.jsonl, key: store, select: open, unmatched: drop}";
    let rows = through(&format!("from: orders, {file}"));
    assert_eq!(rows, ["1000 north 5 8", "2000 south 7 9", "3000 north 1 8"]);
    let written = "lookup: {rows: [{hour: 9, mood: early}], key: hour, by: open + 1}";
    assert_eq!(
        through(&format!("from: stores, {written}")),
        ["1000 north 8 early", "2500 south 9"]
    );
}

#[test]
fn windows() {
    let sums =
        |shape: &str| through(&format!("from: orders, window: {{{shape}, select: sum(total)}}"));
    assert_eq!(sums("tumbling: 2s"), ["2", "5", "8"]);
    assert_eq!(sums("tumbling: 2s, includes_end: true"), ["1", "12", "2"]);
    assert_eq!(sums("tumbling: 5s, offset: 2s"), ["2", "5", "8"]);
    assert_eq!(sums("tumbling: 1m, group_by: store, having: count(*) > 1"), ["6"]);
    assert_eq!(sums("sliding: 3 tuples, every: 2 tuples"), ["10", "12"]);
    assert_eq!(sums("session: 3s"), ["13", "2"]);
    assert_eq!(sums("session: 1h, processing_time: true"), ["15"]);
    assert_eq!(through("from: orders, parallelism: 2, in_time_order: {by: store}").len(), 4);
}

#[test]
fn joins() {
    let joined = |part: &str, options: &str| {
        through(&format!("{part}: {{key: store, select: 'total, open', {options}}}"))
    };
    assert_eq!(joined("join", "sources: [orders, stores], window: 2s"), ["5 8", "7 9"]);
    let sides = "sources: [orders, {component: stores, kind: left, with: orders}]";
    let left = joined("join", &format!("{sides}, window: {{tumbling: 1m}}"));
    assert_eq!(left, ["1 8", "2", "5 8", "7 9"]);

    let as_of = |options| joined("as_of_join", &format!("left: orders, latest: stores, {options}"));
    assert_eq!(as_of("inner: true, strictly_before: true"), ["1 8"]);
    assert_eq!(as_of("tolerance: 1s"), ["1", "2", "5 8", "7"]);

    let near =
        |options| joined("interval_join", &format!("left: orders, right: stores, {options}"));
    assert_eq!(near("after: 1s"), ["5 8", "7 9"]);
    assert_eq!(near("before: 2s, kind: right"), ["9", "1 8", "5 8"]);
}

fn read(options: &str, text: &[u8]) -> Outcome {
    let job = format!(
        "spouts: {{id: a, file: {{path: in, {options}}}}}\nbolts: {{id: b, from: a, stdout: }}"
    );
    Folder::job(&job).with("in", text).run(&[])
}

#[test]
fn formats_of_input() {
    let cases: [(_, &[u8], _); 5] = [
        (
            "format: csv, header: false, delimiter: tab, quotes: false, columns: [a, b: float], decimal: comma",
            b"\"x\t1,234",
            r#"{"a":"\"x","b":1.234}"#,
        ),
        ("format: csv, date_order: day_first", b"d\n01/02/2024", r#"{"d":"2024-02-01T00:00:00Z"}"#),
        (
            "format: jsonl, types: {t: timestamp}, time_format: unix",
            b"{\"t\": 60}",
            r#"{"t":"1970-01-01T00:01:00Z"}"#,
        ),
        (r"pattern: '(?<n>\d+)', types: {n: text}", b"no. 12", r#"{"n":"12"}"#),
        ("encoding: windows-1252", b"caf\xe9", r#"{"line":"café"}"#),
    ];
    for (options, text, row) in cases {
        assert_eq!(read(options, text).lines(), [row]);
    }
    read("max_line_bytes: 1KiB", &[b'x'; 2_000]).assert(3, "in:1");
}

#[test]
fn a_dash_is_standard_input_or_output() {
    let job = "spouts: {id: a, file: {path: '-', format: csv}}\nbolts: {id: b, from: a, file: '-'}";
    let folder = Folder::new().with("jobs/job.yaml", job);
    let outcome = finish(&mut folder.command(EYEWALL, &["run", "jobs/job.yaml"]), "n\n1\n");
    assert_eq!(outcome.lines(), [r#"{"n":1}"#]);
}

#[test]
fn generators_and_sinks() {
    let job = "
spouts:
  - id: a
    generator:
      rows: 2
      seed: 1
      fields:
        n: {sequence: {start: 5, step: 2}}
        i: {int: {min: 3, max: 3}}
        f: {float: {min: 0.5, max: 0.5}}
        t: {time: {start: 2024-01-01, step: 1h}}
        c: {choice: ['=1']}
bolts:
  - {id: b, from: a, file: {path: out.csv, append: true, delimiter: ';'}}
  - {id: c, from: a, stdout: {format: csv, guard_formulas: false}}
";
    let folder = Folder::job(job).with("out.csv", "n;i;f;t;c\nold\n");
    assert_eq!(folder.run(&[]).lines()[2], "7,3,0.5,2024-01-01T01:00:00Z,=1");
    let written = folder.read("out.csv");
    assert_eq!(Vec::from_iter(written.lines())[1..3], ["old", "5;3;0.5;2024-01-01T00:00:00Z;'=1"]);
}
