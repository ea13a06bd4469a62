use crate::support::*;

#[test]
fn every_fault_is_reported_at_once_with_its_line() {
    let job = "\
nmae: x
parameters: {input: null}
config: {max_pendng: 5, tracking: yes, ring_slots: 3}
spouts:
  - id: log
    file:
      pth: in.csv
      format: cvs
      lag: 60
  - id: rows
    generator: {fields: {n: {sequence: {}}}}
bolts:
  - id: a
    from: row
    filter: n > 1
  - id: b
    from: rows
    parallelism: two
    select: n
  - id: c
    from: rows
    window:
      tumbling: 1s
      processing_time: true
      select: sum(m)
  - id: c
    from: rows
    stdot:
  - id: d
    from: rows
    filter: ${inptu}
  - id: e
    stdout:
streams:
  - {from: rows, to: f}
";
    let expected = [
        (1, "has no key `nmae`; did you mean `name`?"),
        (2, "give it with `--set input=VALUE`"),
        (3, "did you mean `max_pending`?"),
        (3, "expected `true` or `false`, not `yes`"),
        (3, "`ring_slots` must be a power of two"),
        (7, "`file` has no key `pth`; did you mean `path`?"),
        (8, "`cvs` is not known; did you mean `csv`?"),
        (9, "expected a duration such as"),
        (14, "did you mean `rows`?"),
        (18, "expected a whole number from 0 up, not `two`"),
        (25, "`m`"),
        (26, "the id `c` is taken, on line 20"),
        (28, "did you mean `stdout`?"),
        (31, "no parameter `inptu`; did you mean `input`?"),
        (32, "say what it reads with `from`"),
        (35, "there is no bolt `f`"),
    ];
    assert_faults(&Folder::job(job).faults(), &expected);
}

#[test]
fn a_fault_upstream_is_not_repeated_downstream() {
    let job = "\
spouts: [{id: a, file: absent.csv}]
bolts:
  - {id: b, from: a, filter: x > 1}
  - {id: c, from: b.high, grouping: {fields: y}, stdout: }
  - {id: d, from: a.late, stdout: }
";
    assert_faults(&Folder::job(job).faults(), &[(1, "absent.csv")]);
}

#[test]
fn a_bolt_at_fault_is_told_what_to_write() {
    let cases = [
        ("window: {tumbling: 10, select: n}", "or a count such as `100 tuples`, not `10`"),
        ("window: {sliding: 1s, select: n}", "`sliding` with `every`"),
        ("window: {tumbling: 1s}", "`window` needs `select`"),
        ("window: {tumbling: 1s, selct: n}", "did you mean `select`?"),
        ("window: {tumbling: 1s, select: count(*)}", "time"),
        ("filter: n > 1, select: n", "a component does one thing"),
        ("parallelism: 2", "say what it does, with one of `as_of_join`"),
        ("shell: python3 a.py", "as in [python3, a.py]"),
        ("file: nowhere/out.csv", "does not exist"),
        ("stdout: , grouping: fields", "`fields` needs a value"),
        ("stdout: , grouping: {fields: [m]}", "has no field `m`"),
        ("stdout: , grouping: {custom: mine}", "this program has no grouping `mine`"),
        ("stdout: , stdout: csv", "`stdout` is given twice"),
        ("stdout: , replays: {limit: 1, frist: 1s}", "did you mean `first`?"),
        ("stdout: , message_timeout: never", "`none` turns it off"),
        ("stdout: , tick_every: 999999d", "more than 100 years"),
        ("stdout: [csv]", "`csv`, `table`, `lines`, not a list"),
        ("filter: !odd n > 1", "`!odd` is a YAML tag"),
        ("filter: ${n}", "quote a parameter"),
        ("filter: 'n > ${n'", "never closed"),
        ("lookup: {key: n}", "either a `path` or `rows`"),
        ("as_of_join: {left: a, latest: a}", "`a` needs a key"),
    ];
    for (bolt, words) in cases {
        let spouts = "spouts: [{id: a, generator: {fields: {n: {sequence: {}}}}}]";
        let job = format!("{spouts}\nbolts: [{{id: b, from: a, {bolt}}}]");
        assert_faults(&Folder::job(&job).faults(), &[(2, words)]);
    }
}

#[test]
fn a_file_that_is_no_topology_says_why() {
    let cases: [(&[u8], _); 6] = [
        (b"# nothing\n", "job.yaml: the file is empty"),
        (b"just words", "job.yaml:1:1: a topology file must be a map"),
        (b"name: a\n---\nname: b", "job.yaml:3:1: the file must hold one document"),
        (b"name: a\nspouts: [\n", "this is not YAML"),
        (b"name: a\n# caf\xe9", "job.yaml:2:1: this is not UTF-8"),
        (b"name: a", "there is no spout"),
    ];
    for (text, message) in cases {
        Folder::new().with("job.yaml", text).run(&[]).assert(2, message);
    }
    Folder::new().run(&[]).assert(2, "job.yaml: cannot read it");
}

#[test]
fn a_byte_order_mark_crlf_and_merge_keys_are_fine() {
    let job = "\u{feff}spouts:
  - &first
    id: a
    generator: {rows: 1, fields: {n: {choice: [1]}}}
  - {<<: *first, id: b}
bolts:
  - id: print
    from: [a, b]
    stdout: lines
";
    assert_eq!(Folder::job(&job.replace('\n', "\r\n")).run(&[]).lines(), ["1", "1"]);
}

#[test]
fn check_writes_nothing_starts_nothing_and_takes_no_input() {
    let job = "\
spouts: [{id: a, file: {path: '-', format: csv}}]
bolts:
  - {id: old, from: a, file: old.csv}
  - {id: new, from: a, file: new.csv}
  - {id: child, from: a, shell: [touch, started]}
";
    let folder = Folder::job(job).with("old.csv", "kept");
    let mut command = folder.command("sh", &["-c", "\"$0\" check job.yaml && cat", EYEWALL]);
    let outcome = finish(&mut command, "n\n1\n");
    assert_eq!(outcome.lines(), ["job.yaml: no faults", "n", "1"]);
    outcome.assert(0, "`a` reads a pipe");
    assert_eq!(folder.read("old.csv"), "kept");
    assert!(!folder.path("new.csv").exists() && !folder.path("started").exists());
}
