use std::collections::BTreeMap;

use serde_json::Value as Json;

use crate::clients::Rabbit;
use crate::servers::{Server, free_ports};
use crate::support::*;

fn relay(server: &Server, spout: &str, bolt: &str) -> Desk {
    let url = server.address();
    let yaml = format!(
        "spouts: [{{id: in, rabbitmq: {{url: '{url}', {spout}}}}}]\nbolts: [{{id: out, from: in, rabbitmq: {{url: '{url}', {bolt}}}}}]"
    );
    Desk::new().with("job.yaml", &yaml)
}

#[test]
fn killing_the_server_and_then_eyewall_loses_nothing() {
    const COUNT: usize = 9_000;
    let mut server = Server::start("rabbitmq");
    let rabbit = Rabbit::new(&server);
    rabbit.fill("from", &numbers(0..COUNT));
    let desk = relay(&server, "queue: from, rate: 2000, prefetch: 500", "queue: to, value: value");
    let mut job = Job::start(&desk, "run job.yaml");
    job.until("some messages", || rabbit.ready("to") > 1_000);
    server.restart();
    let rabbit = Rabbit::new(&server);
    let before = rabbit.ready("to");
    job.until("more messages", || rabbit.ready("to") > before + 1_000);
    assert!(
        rabbit.ready("from") > 0
            && job.log().contains("it keeps trying")
            && !job.log().contains("hunter2")
    );
    drop(job);

    let (mut job, mut values) = (Job::start(&desk, "run job.yaml"), Vec::new());
    job.until("the rest", || {
        values.extend(rabbit.take("to"));
        distinct(&values) == COUNT
    });
    job.drain().ok();
    assert_none_lost(values, COUNT);
    assert_eq!(rabbit.ready("from"), 0);
}

#[test]
fn prefetch_bounds_what_a_slow_topology_takes() {
    let server = shared("rabbitmq");
    let rabbit = Rabbit::new(&server);
    rabbit.fill("many", &numbers(0..100));
    let desk = relay(&server, "queue: many, prefetch: 10, rate: 5", "queue: few");
    let mut job = Job::start(&desk, "run job.yaml");
    job.until("three", || rabbit.ready("few") >= 3);
    assert!(rabbit.ready("many") + rabbit.ready("few") >= 90);
    job.drain().ok();
    assert_eq!(rabbit.ready("many") + rabbit.ready("few"), 100);
}

#[test]
fn what_does_not_parse_or_has_no_queue_is_set_aside() {
    let server = shared("rabbitmq");
    let rabbit = Rabbit::new(&server);
    rabbit.fill("letters", &[r#"{"to": "known"}"#, "<xml/>", r#"{"to": "unknown"}"#]);
    rabbit.ready("known");
    let bound = rabbit.channel.queue_bind(
        "known".into(),
        "amq.direct".into(),
        "known".into(),
        Default::default(),
        Default::default(),
    );
    rabbit.runtime.block_on(bound).unwrap();
    let desk = relay(
        &server,
        "queue: letters, columns: [to]",
        "exchange: amq.direct, routing_key: '{to}'",
    );
    let desk = keeping_dead_letters(desk, "in, out");
    let mut job = Job::start(&desk, "run job.yaml");
    job.until("both", || desk.read("dead.jsonl").lines().count() == 2);
    job.drain().ok();
    ["<xml/>", "no queue takes its routing key"]
        .into_iter()
        .for_each(|words| assert_says(desk.read("dead.jsonl"), words));
    assert_eq!(
        (rabbit.take("known"), rabbit.ready("letters")),
        (vec![r#"{"to":"known"}"#.to_owned()], 0)
    );
}

#[test]
fn a_message_past_the_servers_limit_is_set_aside_and_a_forbidden_exchange_fails_the_run() {
    let server = shared("rabbitmq");
    let rabbit = Rabbit::new(&server);
    let desk = |target: &str| {
        let yaml = format!(
            "spouts: [{{id: in, file: {{path: lines, format: lines}}}}]
bolts: [{{id: out, from: in, rabbitmq: {{url: '{}', {target}, value: line}}}}]",
            server.address()
        );
        let lines = format!("0\n{}\n1\n", "x".repeat(100_001));
        keeping_dead_letters(Desk::new().with("job.yaml", &yaml).with("lines", &lines), "out")
    };
    let limited = desk("queue: limited");
    limited.eyewall("run job.yaml").ok();
    assert_none_lost(rabbit.take("limited"), 2);
    assert_says(limited.read("dead.jsonl"), "the server's limit of 100000 bytes");

    let internal = desk("exchange: amq.rabbitmq.trace, routing_key: any").eyewall("run job.yaml");
    assert!(internal.code == 1 && internal.err.contains("ACCESS_REFUSED"), "{internal:#?}");
}

#[test]
fn a_wrong_address_or_password_is_named() {
    let server = shared("rabbitmq");
    let cases = [
        (server.address().replace("hunter2", "hunter3"), "ACCESS_REFUSED"),
        (format!("amqp://eyewall:hunter2@127.0.0.1:{}", free_ports()), "Connection refused"),
        ("eyewall:hunter2@nowhere".to_owned(), "its URL is not like"),
    ];
    for (url, words) in cases {
        let part = format!("rabbitmq: {{url: '{url}', queue: q}}");
        assert_refused(Some(&part), None, words);
        assert_refused(None, Some(&part), words);
    }
}

#[test]
fn the_log_monitor_names_the_clients_that_pass_the_limit() {
    let server = shared("rabbitmq");
    let rabbit = Rabbit::new(&server);
    let request = |client, time| {
        format!(
            "10.0.0.{client} - - [01/Mar/2024:12:{time} +0000] \"GET / HTTP/1.1\" 200 5 \"-\" \"curl\""
        )
    };
    let requests = [(1, "00:10", 6), (2, "00:20", 5), (2, "01:00", 7), (3, "09:00", 1)];
    let lines =
        requests.into_iter().flat_map(|(client, time, count)| vec![request(client, time); count]);
    rabbit.fill("logs", &Vec::from_iter(lines));
    let file = repository("examples/log_monitor.yaml");
    let (desk, line) = (
        Desk::new(),
        format!(
            "run {} --set rabbitmq={} --set limit=5 --state s",
            file.display(),
            server.address()
        ),
    );
    let mut job = Job::start(&desk, &line);
    job.until("the alerts", || rabbit.ready("alerts") == 2);
    job.drain().ok();
    let alerts = rabbit
        .take("alerts")
        .into_iter()
        .map(|alert| serde_json::from_str::<Json>(&alert).unwrap());
    let counts = BTreeMap::from_iter(alerts.map(|alert| {
        (alert["client"].as_str().unwrap().to_owned(), alert["requests"].as_i64().unwrap())
    }));
    assert_eq!(counts, [("10.0.0.1".to_owned(), 6), ("10.0.0.2".to_owned(), 7)].into());
    assert_eq!(rabbit.ready("logs"), 0);
}
