//! Groupings, edges and settings, seen through parts of the test's own.

use std::time::Duration;

use eyewall::manifest::{FilePath, Loader, Parts};
use eyewall::prelude::*;
use eyewall::{Metrics, Report};

use crate::support::*;

const NUMBERS: &str =
    "spouts: {id: a, generator: {rows: 60, fields: {n: {sequence: {}}, k: {choice: [x]}}}}";

fn run(parts: &Parts, job: &str) -> Result<Report, RunError> {
    Loader::new(parts).load(Folder::job(job).path("job.yaml")).unwrap().run()
}

fn shares(metrics: &Metrics) -> Vec<u64> {
    let mut shares = Vec::from_iter(metrics.tasks_of("b").map(|task| task.counts.executed));
    shares.sort_unstable();
    shares
}

#[test]
fn a_grouping_is_written_on_the_bolt_on_the_edge_or_in_streams() {
    let cases = [
        ("shuffle", [20, 20, 20]),
        ("local_or_shuffle", [20, 20, 20]),
        ("all", [60, 60, 60]),
        ("global", [0, 0, 60]),
        ("{fields: k}", [0, 0, 60]),
        ("{partial_key: [k]}", [0, 30, 30]),
    ];
    for (grouping, expected) in cases {
        let bolt = "bolts: {id: b, filter: true, parallelism: 2, tasks: 3";
        for rest in [
            format!(", from: a, grouping: {grouping}}}"),
            format!(", from: {{from: a, grouping: {grouping}}}}}"),
            format!("}}\nstreams: [{{name: remark, from: a, to: b, grouping: {grouping}}}]"),
        ] {
            let report = run(&Parts::new(), &format!("{NUMBERS}\n{bolt}{rest}")).unwrap();
            assert_eq!(shares(&report.metrics), expected, "{rest}");
        }
    }
}

#[test]
fn routes_and_feedback_make_a_loop() {
    let job = "
spouts: {id: start, generator: {rows: 1, fields: {n: {sequence: {start: 20}}}}}
bolts:
  - id: half.way
    from: [start, {from: sort.large, feedback: true}]
    select: n // 2 AS n
  - {id: sort, from: half.way, route: {to: {large: n > 1, any: true}, matches: all}}
  - {id: print, from: {from: sort, stream: any}, stdout: lines}
";
    assert_eq!(Folder::job(job).run(&[]).lines(), ["10", "5", "2", "1"]);
}

#[derive(Clone, serde::Deserialize)]
struct Probe {
    path: FilePath,
    #[serde(deserialize_with = "eyewall::manifest::duration")]
    pause: Duration,
}

impl Bolt for Probe {
    fn prepare(&mut self, context: &Context) -> Result<()> {
        ensure!(self.path.0.is_file() && self.pause == Duration::from_secs(5_400));
        ensure!(context.setting::<i64>("size")? == 2 && context.setting::<&str>("code")? == "007");
        Ok(())
    }

    fn execute(&mut self, _: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        out.fail("always");
        Ok(())
    }
}

#[test]
fn settings_reach_the_run() {
    let parts = Parts::new().bolt("probe", Probe::clone);
    let job = |config: &str| {
        let probe = "probe: {path: job.yaml, pause: 1h 30m}, set: {size: 2}, blocking: true";
        format!(
            "{NUMBERS}\nbolts: {{id: b, from: a, {probe}, reads: [n: int]}}
config:
  set: {{size: 1, code: 007}}
  pinning: false
  wait_strategy: {{park: 1ms}}
  wait_strategy_for: {{ring_full: yield}}
  batch_bytes: 1KiB
  message_timeout: none
  {config}"
        )
    };
    let replayed = run(&parts, &job("replays: {limit: 2, first: 1ms}")).unwrap_err();
    assert_eq!(replayed.report().unwrap().metrics.counts("b").executed, 180);
    assert_eq!(
        run(&parts, &job("tracking: false"))
            .or_else(RunError::allow_incomplete)
            .unwrap()
            .metrics
            .total()
            .replayed,
        0
    );
}

#[test]
fn a_drawing_shows_each_edge_and_keeps_names_as_text() {
    let job = r#"
name: 'a"b'
spouts: {id: 'x"] -> \', shell: [cat], outputs: [n], direct_streams: {jobs: [n]}}
bolts:
  - id: <b>end</b>
    parallelism: 2
    from: {from: 'x"] -> \', when_full: {conflate: n}}
    window: {tumbling: 5 tuples, processing_time: true, group_by: n, select: n}
  - id: c
    stdout:
    from:
      - {from: 'x"] -> \.jobs', grouping: direct}
      - {from: <b>end</b>, grouping: load_aware, when_full: drop}
"#;
    let folder = Folder::job(job);
    let dot = r#"digraph "a\"b" {
  rankdir=LR
  n0 [label="x\"] -> \\"]
  n1 [label="<b>end</b> ×2", shape=box]
  n2 [label="c", shape=box]
  n0 -> n1 [label="fields(n), conflate(n)"]
  n0 -> n2 [label="jobs, direct"]
  n1 -> n2 [label="load_aware, drop"]
}"#;
    assert_eq!(folder.eyewall(&["graph", "job.yaml"]).lines().join("\n"), dot);
    let mermaid = folder.eyewall(&["graph", "job.yaml", "--format", "mermaid"]);
    let nodes = [r#"  n0(["x#34;#93; -#62; #92;"])"#, r##"  n1["#60;b#62;end#60;#47;b#62; ×2"]"##];
    assert_eq!(mermaid.lines()[1..3], nodes);
}
