use std::io::Write;
use std::sync::{Arc, Mutex};

use eyewall::multilang::ShellBolt;
use eyewall::prelude::*;
use eyewall::tuple::Map;

use crate::support::*;

#[test]
fn tuples_pass_in_order_and_are_acked() {
    let Chain { topology, seen, dir: _dir } = Chain::new(20_000, bolt("Echo"));
    let report = topology.run().unwrap();
    assert_eq!(Vec::from_iter(seen.rows().iter().map(|row| int(&row[0]))), upto(20_000));
    assert_eq!(report.metrics.counts("source").acked, 20_000);
}

#[test]
fn values_come_back_as_they_went() {
    let map = Map::from_iter([("k\"", Value::from(values![1, 2.5, None::<i64>]))]);
    let mut sent = values![None::<i64>, true, i64::MIN, u64::MAX, 1.0, 1e300, "", map];
    sent.extend(values!["\nend\n", "é \"𝄞\" \\", "x".repeat(3 << 20)]);
    let mut random = fastrand::Rng::with_seed(1);
    sent.extend((0..500).map(|_| Value::from(random.f64() * 1e5)));
    let Chain { topology, seen, dir: _dir } = Chain::of(sent.clone(), bolt("Echo"));
    topology.run().unwrap();
    assert!(seen.rows().concat() == sent);
}

#[test]
fn a_tuple_that_cannot_be_sent_is_set_aside() {
    let sent = values![f64::NAN, vec![1_u8], "x".repeat(2_000), 1];
    let Chain { topology, seen, dir: _dir } =
        Chain::of(sent, bolt("Echo").max_message_bytes(1_000));
    let report = incomplete(topology.run());
    assert_eq!(seen.numbers(), [1]);
    assert_has(&report.unread.concat(), &["JSON has no NaN", "no bytes", "more than 1000 bytes"]);
}

#[test]
fn the_handshake_describes_the_topology() {
    let Chain { mut topology, seen, dir: _dir } = Chain::new(1, bolt("Describe"));
    topology.set("venue", "XNYS").tick_every(Duration::from_secs(60));
    topology.bolt_fn("keyed", |_, _| Ok(())).global("child");
    topology.run().unwrap();
    let told = seen.rows()[0][0].to_string();
    let expected = [
        r#""topology.message.timeout.secs": 30, "topology.name": "test""#,
        r#""topology.tick.tuple.freq.secs": 60, "venue": "XNYS""#,
        r#""componentid": "child""#,
        r#""source->stream->fields": {"source": {"default": ["n"]}}"#,
        r#""source->stream->grouping": {"source": {"default": {"type": "SHUFFLE"}}}"#,
        r#""stream->outputfields": {"default": ["n"]}"#,
        r#"{"default": {"keyed": {"fields": [], "type": "FIELDS"}, "sink": {"type": "SHUFFLE"}}}"#,
        r#""task->component": {"1": "child", "2": "keyed", "3": "sink", "4": "source"}"#,
        r#""taskid": 1"#,
        r#""source": ["source", "default", 4, 0]"#,
    ];
    assert_has(&told, &expected);
}

#[test]
fn task_ids_and_direct_emits_name_the_real_tasks() {
    let mut topology = Topology::new("routes");
    topology.spout("source", || IterSpout::new((0..500).map(|n| (n,)))).outputs(["n"]);
    topology
        .operator("child", ShellBolt::new(bolt("Route")))
        .outputs(["n", "tasks"])
        .stream("keyed", ["n"])
        .direct_stream("aimed", ["n"])
        .shuffle("source");
    let name_task = |tuple: Tuple<'_>, out: &mut Emitter| {
        let task = out.context().task().0;
        out.emit(tuple.and((Value::from(values![task]),)));
        Ok(())
    };
    let fields = ["n", "tasks"];
    topology.bolt_fn("keyed", name_task).outputs(fields).tasks(3).fields(("child", "keyed"), ["n"]);
    topology.bolt_fn("chosen", name_task).outputs(fields).tasks(2).direct(("child", "aimed"));
    let [told, keyed, chosen] =
        ["child", "keyed", "chosen"].map(|id| Seen::of(&mut topology, &format!("of-{id}"), id));
    topology.run().unwrap();
    let mut keyed = keyed.rows();
    keyed.sort();
    assert_eq!((told.rows(), keyed.len()), (keyed, 500));
    assert_eq!(chosen.rows(), Vec::from_iter((0..500).map(|n| values![n, values![3]])));
}

#[test]
fn a_failure_downstream_of_an_anchored_emit_is_replayed() {
    let Chain { mut topology, seen, dir: _dir } = Chain::new(3, bolt("Echo"));
    let mut is_first = true;
    let fail_first = move |_: Tuple<'_>, out: &mut Emitter| {
        if std::mem::take(&mut is_first) {
            out.fail("not yet");
        }
        Ok(())
    };
    topology.accept_replays().bolt_fn("picky", fail_first).shuffle("child");
    topology.run().unwrap();
    assert_eq!(seen.numbers(), [0, 0, 1, 2]);
}

#[test]
fn a_failed_tuple_is_replayed() {
    let Chain { mut topology, seen, dir: _dir } = Chain::new(20, bolt("FailOnce"));
    topology.accept_replays();
    assert_eq!(topology.run().unwrap().metrics.total().replayed, 1);
    assert_eq!(seen.numbers(), upto(20));
}

#[test]
fn an_emit_that_breaks_its_declaration_fails_the_run() {
    let emit = "{\"command\": \"emit\", \"tuple\": [1, 2]}\nend\n";
    let Chain { topology, dir: _dir, .. } = Chain::new(1, python("raw.py", emit));
    assert_has(&failure(topology.run()), &["`child`", "[n], but 2 value(s)"]);
}

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

#[test]
fn logs_errors_and_metrics_reach_the_engine() {
    let log = Log::default();
    let writer = log.clone();
    tracing_subscriber::fmt().with_ansi(false).with_writer(move || writer.clone()).init();
    let Chain { topology, seen, dir: _dir } = Chain::new(3, bolt("Report"));
    let metrics = topology.run().unwrap().metrics;
    assert_eq!(seen.numbers(), upto(3));
    assert_eq!((metrics.counter("seen"), metrics.counter("errors")), (6, 3));
    let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    let has = |level, text| log.lines().any(|line| line.contains(level) && line.contains(text));
    assert!(has("WARN", "`child` (task 1): a warning from the child"));
    assert!(has("ERROR", "reported an error: Python ValueError"));
    assert!(has("INFO", "the metric `load`: {\"mean\": 0.5}"));
    assert_eq!(log.matches("noise on standard error").count(), 15_000);
}
