use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use eyewall::net::kafka::{FirstPoll, KafkaSink, KafkaSpout};
use eyewall::prelude::*;
use eyewall::{Anchor, Timestamp};

use crate::clients::Topic;
use crate::servers::{Server, free_ports};
use crate::support::*;

/// A file that copies one topic to another, as the group `NAME.in`.
pub fn copy(from: &Topic, to: &Topic, rate: usize) -> Desk {
    let (brokers, name) = (&from.brokers, to.name);
    let spout = format!(
        "{{brokers: '{brokers}', topic: {}, rate: {rate}, properties: {{session.timeout.ms: 4000}}}}",
        from.name
    );
    let bolt = format!("{{brokers: '{brokers}', topic: {name}, key: key, value: value}}");
    let yaml = format!(
        "name: {name}\nspouts: [{{id: in, kafka: {spout}}}]\nbolts: [{{id: out, from: in, kafka: {bolt}}}]"
    );
    Desk::new().with("job.yaml", &yaml)
}

fn read_all(spout: KafkaSpout) -> Vec<String> {
    let (mut topology, spout) = (Topology::new("read"), spout.until_end(true));
    topology.spout("in", move || spout.clone());
    topology.outlet("out").global("in");
    let running = topology.start().unwrap();
    let (mut outlet, mut values) = (running.outlet("out").unwrap(), Vec::new());
    while let Some(tuple) = outlet.recv() {
        values.push(tuple.get("value").unwrap());
    }
    running.wait().unwrap();
    sorted(values)
}

/// Keeps offset 5 unacked for as long as it is told to.
struct Holder(Arc<AtomicBool>, Option<Anchor>);

impl Bolt for Holder {
    fn execute(&mut self, tuple: Tuple<'_>, out: &mut Emitter) -> Result<()> {
        if tuple.get::<i64>("offset")? == 5 {
            self.1 = Some(out.hold());
            self.wake(out)?;
        }
        Ok(())
    }

    fn wake(&mut self, out: &mut Emitter) -> Result<()> {
        if self.0.load(Ordering::Relaxed) {
            out.wake_at(out.context().now() + Duration::from_millis(10));
        } else {
            self.1.take().unwrap().ack(out);
        }
        Ok(())
    }
}

#[test]
fn commits_pass_the_gaps_of_a_compacted_topic_and_stop_at_an_unacked_offset() {
    let server = shared("kafka");
    let compacted =
        [("cleanup.policy", "compact"), ("segment.ms", "1"), ("min.cleanable.dirty.ratio", "0")];
    let topic = Topic::with(&server, "compacted", 1, &compacted);
    let keys = ["a", "b", "c", "c", "c", "c", "d", "d", "d"];
    topic.fill(&keys);
    // The segment that is being written is never cleaned.
    topic.fill(&["e"]);
    until("the cleaner", || topic.values() == ["a", "b", "c", "d", "e"]);

    let (mut topology, holds) = (Topology::new("gaps"), Arc::new(AtomicBool::new(true)));
    let (spout, held) = (KafkaSpout::new(&topic.brokers, [topic.name]), Arc::clone(&holds));
    topology.spout("in", move || spout.clone());
    topology.bolt("hold", move || Holder(Arc::clone(&held), None)).shuffle("in");
    let running = topology.start().unwrap();
    until("the others' acks", || running.metrics().counts("in").acked == 4);
    let lag =
        || running.metrics().tasks.iter().flat_map(|task| &task.lags).map(|lag| lag.behind()).max();
    until("a commit", || {
        topic.committed("gaps.in") >= 2 && lag() == Some(10 - topic.committed("gaps.in") as u64)
    });
    std::thread::sleep(Duration::from_millis(1_200));
    assert!(topic.committed("gaps.in") <= 5);

    holds.store(false, Ordering::Relaxed);
    until("the last commit", || topic.committed("gaps.in") == 10 && lag() == Some(0));
    running.drain();
    running.wait().unwrap();
}

#[test]
fn each_first_poll_begins_where_storm_would() {
    let server = shared("kafka");
    let topic = Topic::new(&server, "polls", 2);
    let read = |group: &str, choice| {
        read_all(KafkaSpout::new(&topic.brokers, [topic.name]).group(group).first_poll(choice))
    };
    topic.fill(&numbers(0..4));
    assert_eq!(read("old", FirstPoll::default()), numbers(0..4));
    assert_eq!(read("late", FirstPoll::UncommittedLatest), numbers(0..0));
    let between =
        Timestamp::from_millis(std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64);
    topic.fill(&numbers(4..8));
    assert_eq!(read("old", FirstPoll::default()), numbers(4..8));
    assert_eq!(read("late", FirstPoll::UncommittedLatest), numbers(4..8));
    assert_eq!(read("timed", FirstPoll::UncommittedTimestamp(between)), numbers(4..8));
    assert_eq!(read("timed", FirstPoll::UncommittedTimestamp(between)), numbers(0..0));
    assert_eq!(read("timed", FirstPoll::Timestamp(between)), numbers(4..8));
    assert_eq!(read("old", FirstPoll::Earliest), numbers(0..8));
    topic.fill(&numbers(8..10));
    assert_eq!(read("old", FirstPoll::Latest), numbers(0..0));
}

#[test]
fn a_failed_tuple_is_replayed_and_a_sink_acks_on_delivery() {
    let server = shared("kafka");
    let [from, to] = ["flaky", "steady"].map(|name| Topic::new(&server, name, 3));
    from.fill(&numbers(0..300));
    let (mut topology, spout) =
        (Topology::new("retry"), KafkaSpout::new(&from.brokers, [from.name]));
    topology.spout("in", move || spout.clone()).parallelism(2);
    let mut seen = std::collections::BTreeSet::new();
    let fail_once = move |tuple: Tuple<'_>, out: &mut Emitter| {
        let value: String = tuple.get("value")?;
        if seen.insert(value.clone()) {
            out.fail("not yet")
        } else {
            out.emit((value,))
        }
        Ok(())
    };
    topology.bolt_fn("flaky", fail_once).outputs(["value"]).shuffle("in");
    topology.operator("out", KafkaSink::new(&to.brokers, to.name).value("value")).from("flaky");
    let running = topology.start().unwrap();
    until("the commits", || from.committed("retry.in") == 300);
    assert_each_once(to.values(), 300);
    running.kill();
}

#[test]
fn a_partition_that_is_behind_holds_the_watermark() {
    let server = shared("kafka");
    let topic = Topic::new(&server, "times", 2);
    // One partition begins where the other ends.
    let rows = Vec::from_iter(
        (0..20_000)
            .map(|second| (second / 10_000, format!("{{\"at\": {}}}", 1_700_000_000 + second))),
    );
    topic.put(rows.iter().map(|(partition, row)| (*partition, "", row.as_bytes())));
    let yaml = format!(
        "spouts: [{{id: in, kafka: {{brokers: '{}', topic: times, until_end: true, columns: [at: timestamp], time_format: unix, time: at}}}}]
bolts:
  - {{id: count, from: in, window: {{tumbling: 100s, select: count(*) AS n}}}}
  - {{id: out, from: count, stdout: jsonl}}",
        topic.brokers
    );
    assert_eq!(
        Desk::new().with("job.yaml", &yaml).eyewall("run job.yaml --state s").ok(),
        "{\"n\":100}\n".repeat(200)
    );
}

#[test]
fn a_message_that_does_not_parse_is_kept_or_stays_uncommitted() {
    let server = shared("kafka");
    let topic = Topic::new(&server, "mixed", 1);
    topic.put(
        [&b"{\"n\": 1}"[..], b"{\"n\": oops", b"\xff\xfe", b"\xef\xbb\xbf{\"n\": 2}\r\n"]
            .map(|value| (0, "", value)),
    );
    let yaml = format!(
        "name: mixed\nspouts: [{{id: in, kafka: {{brokers: '{}', topic: mixed, until_end: true, columns: [n: int]}}}}]
bolts: [{{id: out, from: in, stdout: jsonl}}]",
        topic.brokers
    );
    let desk = Desk::new().with("job.yaml", &yaml);
    let outcome = desk.eyewall("run job.yaml");
    assert!(
        outcome.code != 0 && outcome.err.contains("mixed-0") && topic.committed("mixed.in") <= 1,
        "{outcome:#?}"
    );

    let desk = keeping_dead_letters(desk, "in");
    let kept = desk.eyewall("run job.yaml");
    assert!(
        kept.out.ends_with("{\"n\":2}\n") && desk.read("dead.jsonl").contains("oops"),
        "{kept:#?}"
    );
    assert_eq!((desk.read("dead.jsonl").lines().count(), topic.committed("mixed.in")), (2, 4));
}

#[test]
fn only_a_record_past_its_topics_limit_is_set_aside() {
    let server = shared("kafka");
    let lines = format!("{}\n{}\n", numbers(0..3_000).join("\n"), "x".repeat(5_000));
    for (name, options) in [("small", "-q"), ("small-exact", "--state s")] {
        let topic = Topic::with(&server, name, 1, &[("max.message.bytes", "4000")]);
        let yaml = format!(
            "spouts: [{{id: in, file: {{path: lines, format: lines}}}}]
bolts: [{{id: out, from: in, kafka: {{brokers: '{}', topic: {name}, value: line}}}}]",
            topic.brokers
        );
        let desk = Desk::new().with("job.yaml", &yaml).with("lines", &lines);
        let desk = keeping_dead_letters(desk, "out");
        desk.eyewall(&format!("run job.yaml {options}")).ok();
        assert_each_once(topic.values(), 3_000);
        assert_eq!(desk.read("dead.jsonl").lines().count(), 1);
        assert_says(desk.read("dead.jsonl"), "its 5000 bytes");
    }
}

#[test]
fn a_finished_job_sends_nothing_again_once_kafka_has_forgotten_it() {
    let server = shared("kafka");
    let topic = Topic::new(&server, "forgetful", 1);
    let yaml = format!(
        "name: forgotten\nspouts: [{{id: in, file: {{path: lines, format: lines}}}}]
bolts: [{{id: out, from: in, kafka: {{brokers: '{}', topic: forgetful, value: line}}}}]",
        topic.brokers
    );
    let desk = Desk::new().with("job.yaml", &yaml).with("lines", "0\n1\n");
    desk.eyewall("run job.yaml --state s").ok();
    topic.forget_group("eyewall.forgotten.out.");
    desk.eyewall("run job.yaml --state s").ok();
    assert_each_once(topic.values(), 2);
}

struct InEpochs;

impl Bolt for InEpochs {
    fn declare(&self, bolt: &mut Declaration) {
        bolt.needs_epochs().stateless();
    }

    fn execute(&mut self, _: Tuple<'_>, _: &mut Emitter) -> Result<()> {
        Ok(())
    }
}

#[test]
fn epochs_in_memory_need_no_transactions() {
    let server = shared("kafka");
    let topic = Topic::new(&server, "batched", 1);
    let mut topology = Topology::new("batched");
    topology.spout("in", || IterSpout::new((0..500_i64).map(|n| (n,)))).outputs(["n"]);
    topology.bolt("epochs", || InEpochs).global("in");
    topology.operator("out", KafkaSink::new(&topic.brokers, topic.name).value("n")).from("in");
    topology.run().unwrap();
    assert_each_once(topic.values(), 500);
    // The end of a transaction would have taken an offset.
    assert_eq!(topic.end(), 500);
}

#[test]
fn tls_and_sasl_pass_through_and_mistakes_are_named() {
    let server = shared("kafka");
    let topic = Topic::new(&server, "secure", 1);
    topic.fill(&numbers(0..3));
    let (secure, certificate) =
        (format!("127.0.0.1:{}", server.port + 2), server.folder.join("certificate.pem"));
    let settings = |password| {
        let fixed = [
            ("security.protocol", "sasl_ssl"),
            ("sasl.mechanism", "PLAIN"),
            ("sasl.username", "eyewall"),
        ];
        fixed.into_iter().chain([
            ("sasl.password", password),
            ("ssl.ca.location", certificate.to_str().unwrap()),
        ])
    };
    let spout = settings("hunter2")
        .fold(KafkaSpout::new(&secure, [topic.name]), |spout, (name, value)| {
            spout.set(name, value)
        });
    assert_eq!(read_all(spout), numbers(0..3));

    let wrong = Vec::from_iter(settings("hunter3").map(|(name, value)| format!("{name}: {value}")))
        .join(", ");
    let cases = [
        (
            format!("brokers: '{secure}', topic: secure, properties: {{{wrong}}}"),
            "Invalid username or password",
        ),
        (format!("brokers: '127.0.0.1:{}', topic: secure", free_ports()), "Connection refused"),
        (format!("brokers: '{}', topic: nowhere", topic.brokers), "the topic `nowhere`"),
        (
            format!("brokers: '{secure}', topic: secure, properties: {{sasl.pasword: hunter2}}"),
            "sasl.pasword",
        ),
    ];
    for (options, words) in cases {
        assert_refused(Some(&format!("kafka: {{{options}}}")), None, words);
        assert_refused(None, Some(&format!("kafka: {{{options}}}")), words);
    }
}

#[test]
fn killing_the_broker_and_then_eyewall_loses_nothing_and_with_state_repeats_nothing() {
    const COUNT: usize = 30_000;
    let mut server = Server::start("kafka");
    let [from, loose, exact] = ["from", "loose", "exact"].map(|name| Topic::new(&server, name, 3));
    let desks = [copy(&from, &loose, 4_000), copy(&from, &exact, 4_000)];
    let start =
        || [Job::start(&desks[0], "run job.yaml"), Job::start(&desks[1], "run job.yaml --state s")];
    let reach = |jobs: &mut [Job; 2], count| {
        jobs.iter_mut()
            .zip([&loose, &exact])
            .for_each(|(job, to)| job.until("its records", || distinct(&to.values()) >= count));
    };
    from.fill(&numbers(0..COUNT / 2));
    let mut jobs = start();
    reach(&mut jobs, 1);
    server.restart();
    from.fill(&numbers(COUNT / 2..COUNT));
    for count in [COUNT / 3, COUNT / 2] {
        reach(&mut jobs, count);
        drop(jobs);
        jobs = start();
    }
    reach(&mut jobs, COUNT);
    jobs.into_iter().for_each(|job| drop(job.drain().ok()));
    assert_none_lost(loose.values(), COUNT);
    assert_each_once(exact.values(), COUNT);
}

#[test]
fn the_example_rewrites_dates() {
    let server = shared("kafka");
    let [from, to] = ["notes", "dated-notes"].map(|name| Topic::new(&server, name, 1));
    from.fill(&["signed 4 July 1776, and 2 August 1776", "no 31 June 2020 in Zürich"]);
    let [file, python] =
        ["examples/kafka_dates/topology.yaml", "target/multilang/venv/bin/python"].map(repository);
    let line = format!(
        "run {} --set brokers={} --set python={} --state s",
        file.display(),
        from.brokers,
        python.display()
    );
    let desk = Desk::new();
    let mut job = Job::start(&desk, &line);
    job.until("both", || to.values().len() == 2);
    job.drain().ok();
    assert_eq!(to.values(), ["signed 1776-07-04, and 1776-08-02", "no 31 June 2020 in Zürich"]);
}
