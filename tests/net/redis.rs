use std::collections::BTreeMap;

use eyewall::net::redis::RedisStore;
use eyewall::prelude::*;
use eyewall::trident::{Batch, Batches, MapState, Rule, Sum, Trident};

use crate::clients::redis;
use crate::servers::{Server, free_ports};
use crate::support::*;

fn desk(server: &Server, yaml: &str) -> Desk {
    Desk::new().with("job.yaml", &yaml.replace("URL", &format!("'{}'", server.address())))
}

fn add_numbers(server: &Server, count: usize) {
    let script = "for n = 0, ARGV[1] - 1 do redis.call('XADD', 'numbers', '*', 'n', n) end";
    redis::<()>(server, &["EVAL", script, "0", &count.to_string()]);
}

fn pending(server: &Server, group: &str) -> usize {
    redis::<(usize, redis::Value, redis::Value, redis::Value)>(
        server,
        &["XPENDING", "numbers", group],
    )
    .0
}

#[test]
fn the_sink_writes_each_kind_of_key_and_a_lookup_reads_them() {
    let server = Server::start("redis");
    let mut listener = redis::Client::open(server.address()).unwrap().get_connection().unwrap();
    let mut news = listener.as_pubsub();
    news.subscribe("news").unwrap();
    let desk = desk(
        &server,
        r#"
spouts: [{id: in, file: {path: people.csv, columns: [name, age: int]}}]
bolts:
  - {id: string, from: in, redis: {url: URL, command: [SET, "age:{name}", "{age}", EX, 600]}}
  - {id: hash, from: in, redis: {url: URL, command: [HSET, ages, "{name}", "{age}"]}}
  - {id: list, from: in, redis: {url: URL, command: [RPUSH, rows, "{*}"]}}
  - {id: set, from: in, redis: {url: URL, command: [SADD, names, "{name}"]}}
  - {id: sorted, from: in, redis: {url: URL, command: [ZADD, ranks, "{age}", "{name}"]}}
  - {id: publish, from: in, redis: {url: URL, command: [PUBLISH, news, "{name}"]}}"#,
    );
    let desk = desk.with("people.csv", "name,age\nZoë,31\n\"a b\r\nFLUSHALL\",7\n");
    desk.eyewall("run job.yaml").ok();
    assert_eq!(redis::<String>(&server, &["GET", "age:Zoë"]), "31");
    assert_eq!(redis::<String>(&server, &["LINDEX", "rows", "0"]), r#"{"name":"Zoë","age":31}"#);
    assert_eq!(redis::<usize>(&server, &["SCARD", "names"]), 2);
    let ranks = redis::<Vec<String>>(&server, &["ZRANGE", "ranks", "0", "-1"]);
    assert!(ranks[0].ends_with("\nFLUSHALL") && ranks[1] == "Zoë", "{ranks:?}");
    assert_eq!(news.get_message().unwrap().get_payload::<String>().unwrap(), "Zoë");

    let desk = self::desk(
        &server,
        r#"
spouts: [{id: in, file: {path: names, format: lines}}]
bolts:
  - {id: aged, from: in, redis_lookup: {url: URL, command: [HGET, ages, "{line}"], into: age}}
  - {id: out, from: aged, stdout: jsonl}"#,
    );
    let rows = desk.with("names", "Zoë\nnobody\n").eyewall("run job.yaml").ok();
    assert_eq!(rows, "{\"line\":\"Zoë\",\"age\":\"31\"}\n{\"line\":\"nobody\",\"age\":null}\n");
}

#[test]
fn mistakes_are_named_and_a_refused_command_is_set_aside() {
    let server = Server::start("redis");
    let cases = [
        (server.address().replace("hunter2", "hunter3"), "invalid username-password pair"),
        (server.address().replace(":hunter2@", ""), "uthentication required"),
        (format!("redis://:hunter2 hunter2@127.0.0.1:{}", free_ports()), "Connection refused"),
    ];
    for (url, words) in cases {
        assert_refused(Some(&format!("redis_stream: {{url: '{url}', stream: s}}")), None, words);
        assert_refused(
            None,
            Some(&format!("redis: {{url: '{url}', command: [SET, a, b]}}")),
            words,
        );
    }
    assert_refused(
        None,
        Some(&format!("redis: {{url: '{}', command: [SETT, a, b]}}", server.address())),
        "SETT",
    );

    redis::<()>(&server, &["SET", "taken", "text"]);
    let yaml = "spouts: [{id: in, file: {path: keys, format: lines}}]\nbolts: [{id: out, from: in, redis: {url: URL, command: [SADD, '{line}', x]}}]";
    let desk = keeping_dead_letters(desk(&server, yaml), "out").with("keys", "taken\nfree\n");
    desk.eyewall("run job.yaml").ok();
    assert_says(desk.read("dead.jsonl"), "WRONGTYPE");
    assert_eq!(redis::<usize>(&server, &["SCARD", "free"]), 1);
}

#[test]
fn killing_the_server_and_then_eyewall_loses_nothing_and_with_state_repeats_nothing() {
    const COUNT: usize = 20_000;
    let mut server = Server::start("redis");
    add_numbers(&server, COUNT);
    let spout =
        "spouts: [{id: in, redis_stream: {url: URL, stream: numbers, field: n, rate: 5000}}]";
    let loose = desk(
        &server,
        &format!(
            "name: loose\n{spout}\nbolts: [{{id: out, from: in, redis: {{url: URL, command: [RPUSH, copy, '{{value}}']}}}}]"
        ),
    );
    let exact = "bolts: [{id: only, from: in, select: value}, {id: out, from: only, file: {path: copy.txt, format: lines}}]";
    let exact = desk(&server, &format!("name: exact\n{spout}\n{exact}"));
    let start =
        || [Job::start(&loose, "run job.yaml"), Job::start(&exact, "run job.yaml --state s")];
    let copies = |server: &Server| -> [Vec<String>; 2] {
        [
            redis(server, &["LRANGE", "copy", "0", "-1"]),
            exact.read("copy.txt").lines().map(str::to_owned).collect(),
        ]
    };
    let reach = |jobs: &mut [Job; 2], server: &Server, count| {
        (0..2).for_each(|at| {
            jobs[at].until("its entries", || distinct(&copies(server)[at]) >= count)
        });
    };
    let mut jobs = start();
    reach(&mut jobs, &server, 1);
    server.restart();
    reach(&mut jobs, &server, COUNT / 2);
    drop(jobs);
    let mut jobs = start();
    reach(&mut jobs, &server, COUNT);
    jobs.into_iter().for_each(|job| drop(job.drain().ok()));
    let [at_least_once, once] = copies(&server);
    assert_none_lost(at_least_once, COUNT);
    assert_each_once(once, COUNT);
    assert_eq!([pending(&server, "loose.in"), pending(&server, "exact.in")], [0, 0]);
}

#[test]
fn a_command_that_is_put_off_keeps_its_place() {
    let server = Server::start("redis");
    let script = "if ARGV[1] == 'old' and redis.call('INCR', ARGV[2]) == 1 then \
        return redis.error_reply('TRYAGAIN later') end redis.call('SET', 'last' .. ARGV[2], ARGV[1]) return 1";
    let yaml = format!(
        r#"
spouts: [{{id: in, file: {{path: lines, format: lines}}}}]
bolts:
  - {{id: set, from: in, redis: {{url: URL, command: [EVAL, "{script}", 0, "{{line}}", set]}}}}
  - {{id: get, from: in, redis_lookup: {{url: URL, command: [EVAL, "{script}", 0, "{{line}}", get], into: n}}}}
  - {{id: out, from: get, stdout: csv}}"#
    );
    let rows = desk(&server, &yaml).with("lines", "first\nold\nnew\n").eyewall("run job.yaml").ok();
    assert_eq!(Vec::from_iter(rows.lines()), ["line,n", "first,1", "old,1", "new,1"]);
    assert_eq!(redis::<[String; 2]>(&server, &["MGET", "set", "lastset"]), ["2", "new"]);
}

#[test]
fn a_dead_letter_names_its_entry() {
    let server = Server::start("redis");
    redis::<()>(&server, &["XADD", "numbers", "7-1", "n", "seven"]);
    let yaml = "spouts: [{id: in, redis_stream: {url: URL, stream: numbers, columns: [n: int]}}]
bolts: [{id: out, from: in, stdout: jsonl}]";
    let desk = keeping_dead_letters(desk(&server, yaml), "in");
    let mut job = Job::start(&desk, "run job.yaml");
    job.until("it", || desk.read("dead.jsonl").contains("seven"));
    assert_says(desk.read("dead.jsonl"), "id 7-1: ");
}

#[test]
fn the_entries_of_a_dead_consumer_are_taken_over() {
    let server = Server::start("redis");
    add_numbers(&server, 10);
    redis::<()>(&server, &["XGROUP", "CREATE", "numbers", "all", "0"]);
    redis::<()>(
        &server,
        &["XREADGROUP", "GROUP", "all", "dead", "COUNT", "4", "STREAMS", "numbers", ">"],
    );
    let desk = desk(&server, "
spouts: [{id: in, redis_stream: {url: URL, stream: numbers, group: all, claim_after: 200ms, columns: [n: int]}}]
bolts: [{id: out, from: in, file: {path: copy.txt, format: lines}}]");
    let mut job = Job::start(&desk, "run job.yaml");
    job.until("all", || {
        desk.read("copy.txt").lines().count() == 10 && pending(&server, "all") == 0
    });
    assert_each_once(desk.read("copy.txt").lines().map(str::to_owned).collect(), 10);
}

#[test]
fn a_slow_task_keeps_its_entries_from_its_fellows() {
    let server = Server::start("redis");
    add_numbers(&server, 20);
    let desk = desk(&server, "
spouts: [{id: in, parallelism: 2, redis_stream: {url: URL, stream: numbers, claim_after: 50ms, columns: [n: int]}}]
bolts: [{id: out, from: in, file: {path: copy.txt, format: lines}}]");
    let mut job = Job::start(&desk, "run job.yaml --state s");
    job.until("all", || desk.read("copy.txt").lines().count() >= 20);
    job.drain().ok();
    assert_each_once(desk.read("copy.txt").lines().map(str::to_owned).collect(), 20);
}

#[test]
fn a_trident_state_behind_a_stream_needs_a_state_folder() {
    let spout = eyewall::net::redis::RedisStreamSpout::new(
        format!("redis://127.0.0.1:{}", free_ports()),
        "games",
    );
    let (mut topology, trident) = (Topology::new("scores"), Trident::new());
    topology.spout("games", move || spout.clone());
    trident.stream("games").group_by(["id"]).persistent_aggregate(
        "totals",
        MapState::memory(),
        "total",
        Sum("value"),
    );
    trident.add_to(&mut topology).unwrap();
    assert_says(topology.run().unwrap_err(), "accept_lost_state");
}

#[test]
fn a_trident_state_stays_exact_through_a_kill_of_the_server() {
    const BATCHES: u64 = 60;
    let mut server = Server::start("redis");
    let mut topology = Topology::new("scores");
    let games = || {
        Batches::transactional(|batch, out| {
            std::thread::sleep(Duration::from_millis(20));
            [("north", 1_i64), ("south", 2)].into_iter().for_each(|score| out.emit(score));
            Ok(if batch < BATCHES { Batch::Emitted } else { Batch::Last })
        })
    };
    topology.spout("games", games).outputs(["player", "score"]);
    let (trident, state) = (
        Trident::new(),
        MapState::stored(Rule::Opaque, RedisStore::new(server.address(), "totals")),
    );
    trident.stream("games").group_by(["player"]).persistent_aggregate(
        "totals",
        state,
        "total",
        Sum("score"),
    );
    trident.add_to(&mut topology).unwrap();
    let running = topology.start().unwrap();
    until("a total", || redis(&server, &["EXISTS", "totals"]));
    server.restart();
    running.wait().unwrap();
    for (player, total) in [("north", BATCHES), ("south", 2 * BATCHES)] {
        let entry: String = redis(&server, &["HGET", "totals", player]);
        assert_eq!(serde_json::from_str::<serde_json::Value>(&entry).unwrap()[1], total);
    }
}

#[test]
fn the_example_leaves_each_count_as_a_score() {
    let server = Server::start("redis");
    let line = format!(
        "run {} --set redis={}",
        repository("examples/redis_word_count.yaml").display(),
        server.address()
    );
    let mut counts = BTreeMap::<String, u64>::new();
    for word in
        std::fs::read_to_string(repository("examples/data/opticks.txt")).unwrap().split_whitespace()
    {
        *counts.entry(word.to_owned()).or_default() += 1;
    }
    for _ in 0..2 {
        Desk::new().eyewall(&line).ok();
        assert!(
            redis::<BTreeMap<String, u64>>(&server, &["ZRANGE", "words", "0", "-1", "WITHSCORES"])
                == counts
        );
    }
}
