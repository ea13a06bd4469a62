use std::io::Write;
use std::net::TcpStream;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use eyewall::prelude::*;
use eyewall::tuple::Map;
use eyewall::web::Options;

use crate::support::*;

const READS: [&str; 6] = [
    "",
    "page/app.js",
    "page/state",
    "metrics",
    "api/v1/topology/t",
    "api/v1/topology/t/component/fail",
];
const PRIVATE: [(&str, &str); 9] = [
    ("POST", "api/v1/topology/t/activate"),
    ("POST", "api/v1/topology/t/deactivate"),
    ("POST", "api/v1/topology/t/rebalance/0"),
    ("POST", "api/v1/topology/t/kill/0"),
    ("GET", "api/v1/topology/t/errors"),
    ("GET", "api/v1/topology/t/log"),
    ("GET", "api/v1/topology/t/tap/numbers"),
    ("GET", "drpc/f/x"),
    ("POST", "drpc/f"),
];
/// `:a-token-for-the-tests`
const BASIC: (&str, &str) = ("Authorization", "Basic OmEtdG9rZW4tZm9yLXRoZS10ZXN0cw==");

fn secretive() -> Topology {
    let mut topology = counting("t", 1_000.0);
    let nested = Map::from_iter([("Password", "hunter2"), ("user", "joe")]);
    topology.set("db.password", "hunter2").set("api_key", 271_828).set("db", Value::Map(nested));
    topology.set("url", "amqp://joe:hunter2@broker/x?token=hunter2").set("retries", 3);
    let fail = topology.bolt_fn("fail", |_, out| {
        out.context().report_error("card 4111 at redis://:hunter2@cache");
        bail!("card 4111 is bad")
    });
    fail.set("argv", Value::List(values!["--secret", "hunter2"].into())).shuffle("numbers");
    topology
}

#[test]
fn on_loopback_statistics_are_open_and_hold_no_secret_or_tuple() {
    let (running, ui, client) = served(secretive());
    assert!(ui.address().ip().is_loopback());
    until("errors", || running.incidents().len() >= 2);
    for path in READS {
        let Response { status, text } = client.get(path);
        let leaks = ["hunter2", "271828,", "card 4111", TOKEN].map(|secret| text.contains(secret));
        assert!(status == 200 && leaks == [false; 4], "{path}: {text}");
    }
    let configuration = &client.api("topology/t")["configuration"];
    assert_eq!(configuration["url"], "amqp://***@broker/x?token=***");
    assert_eq!([&configuration["db"]["user"], &configuration["api_key"]], ["joe", "***"]);
    assert_eq!(configuration["retries"], 3);
    assert_eq!(
        client.with_token().api("topology/t")["bolts"][0]["lastError"],
        "card 4111 at redis://***@cache"
    );

    let impostor = Client { token: Some(format!("{TOKEN}x")), ..client.clone() };
    for (method, path) in PRIVATE {
        client.send(method, path, &[], "").assert(401, "needs the token");
        impostor.send(method, path, &[], "").assert(401, "is wrong");
    }
    assert!(running.is_active());
}

#[test]
fn on_another_address_only_the_health_check_is_open() {
    let running = secretive().start().unwrap();
    let ui = running.ui(Options::new("0.0.0.0:0").token(TOKEN)).unwrap();
    let client = Client { url: format!("http://127.0.0.1:{}/", ui.address().port()), token: None };
    assert_eq!(client.get("health").status, 200);
    for path in READS {
        client.get(path).assert(401, "this address needs the token");
        assert_eq!(client.with_token().get(path).status, 200);
        assert_eq!(client.send("GET", path, &[BASIC], "").status, 200);
    }
    client.send("GET", "drpc/f/x", &[BASIC], "").assert(401, "Bearer");
}

#[test]
fn a_foreign_host_or_origin_is_refused_even_with_the_token() {
    let running = secretive().start().unwrap();
    let ui = running.ui(Options::new("0").token(TOKEN).allow_host("ops.example")).unwrap();
    let client = Client { url: ui.url(), token: None }.with_token();
    for host in [
        "evil.example",
        "localhost.evil.example",
        "127.0.0.1.evil.example",
        "203.0.113.9",
        "evil@localhost",
    ] {
        client.send("GET", "metrics", &[("Host", host)], "").assert(403, "this server is not");
    }
    for host in ["localhost:9", "[::1]", "OPS.example:443"] {
        assert_eq!(client.send("GET", "metrics", &[("Host", host)], "").status, 200);
    }
    assert_says(exchange(ui.address(), "GET /metrics HTTP/1.0\r\n\r\n"), " 403 ");
    let act =
        |origin| client.send("POST", "api/v1/topology/t/deactivate", &[("Origin", origin)], "");
    for origin in ["http://evil.example", "null", "http://127.0.0.1:1"] {
        act(origin).assert(403, "other origins");
    }
    assert!(running.is_active());
    act(client.url.trim_end_matches('/')).json();
}

#[test]
fn names_stay_text_in_prometheus_labels() {
    let mut topology = counting("a\"} 1\nforged{x=\"\\", 1.0);
    topology.bolt_fn("b", |_, _| Ok(())).shuffle("numbers");
    let (_running, _ui, client) = served(topology);
    let text = client.get("metrics").text;
    assert_says(&text, r#"eyewall_topology_up{topology="a\"} 1\nforged{x=\"\\"} 1"#);
    assert!(text.lines().all(|line| line.starts_with("eyewall_") || line.starts_with("# ")));
}

#[test]
fn large_and_slow_requests_are_cut_off_and_hold_nothing_back() {
    let mut topology = counting("t", 10_000.0);
    topology.bolt_fn("b", |_, _| Ok(())).shuffle("numbers");
    let (running, ui, client) = served(topology);
    let head =
        format!("POST /drpc/f HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n");
    let ask = |rest: &str| exchange(ui.address(), &format!("{head}{rest}"));
    assert_says(ask("Content-Length: 1048577\r\n\r\n"), " 413 ");
    assert_says(ask(&format!("X: {}\r\n\r\n", "x".repeat(33_000))), " 431 ");
    client.with_token().get("api/v1/topology/t/tap/numbers?limit=1001").assert(400, "1,000");

    let tap = format!(
        "GET /api/v1/topology/t/tap/numbers?limit=1000&ms=100 HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n\r\n"
    );
    let mut never_reads = TcpStream::connect(ui.address()).unwrap();
    never_reads.write_all(tap.repeat(100).as_bytes()).unwrap();
    std::thread::scope(|scope| {
        let slow_head = scope.spawn(|| ask(""));
        let slow_body = scope.spawn(|| ask("Content-Length: 9\r\n\r\nhalf"));
        let executed = || running.metrics().counts("b").executed;
        let before = executed();
        until("progress", || executed() > before + 10_000);
        assert_eq!(client.get("health").status, 200);
        assert!(!slow_head.join().unwrap().contains(" 200 "));
        assert_says(slow_body.join().unwrap(), " 408 ");
    });
}

#[test]
fn only_the_owner_can_reach_the_token_the_socket_and_the_records() {
    let desk =
        Desk::new().with("t.yaml", "spouts: [{id: n, generator: {rate: 1, fields: {n: now}}}]");
    let supervisor = desk.supervisor();
    desk.eyewall("submit t.yaml").ok();
    for path in
        ["", "token", "sockets", "sockets/supervisor", "topologies", "topologies/t/topology.json"]
    {
        assert_eq!(desk.home().join(path).metadata().unwrap().mode() & 0o077, 0, "{path}");
    }
    for path in ["api/v1/topology/submit", "api/v1/uploadTopology"] {
        assert_ne!(supervisor.client.post(path, "{}").status, 200);
    }
    let open_up = |path: &str, mode| {
        std::fs::set_permissions(desk.home().join(path), PermissionsExt::from_mode(mode))
    };
    open_up("token", 0o644).unwrap();
    desk.eyewall("token").assert(1, "others can read");
    open_up("", 0o777).unwrap();
    desk.eyewall("list").assert(1, "others can write");

    let running = counting("t", 1.0).start().unwrap();
    assert_says(running.ui(Options::new("0").token("short")).err().unwrap(), "16 or more");
}
