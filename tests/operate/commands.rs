//! The commands on a run that serves a UI.

use std::io::{Read, Write};
use std::process::Stdio;

use crate::support::*;

const JOB: &str = r#"
name: "live"
spouts:
  - {id: numbers, generator: {rate: 2000, fields: {n: {sequence: {}}}}}
bolts:
  - {id: "odd\e[31m", from: numbers, filter: n % 2 = 1, tasks: 3}
"#;

#[test]
fn the_owners_commands_find_a_run_by_themselves() {
    let desk = Desk::new().with("job.yaml", JOB);
    desk.eyewall("list").assert(1, "no supervisor is running");
    let mut run = desk.start(EYEWALL, "run job.yaml --ui 0");
    assert_eq!(desk.listed("live")["pid"], run.child.id());
    until("a rate", || {
        desk.json("stats live")["components"][1]["now"]["executed"].as_f64() > Some(0.0)
    });
    for line in ["stats live", "top"] {
        let text = desk.eyewall(line).ok();
        assert!(text.contains("live: ACTIVE") && text.contains(r"odd\u{1b}[31m"), "{text}");
    }

    let tapped = desk.eyewall("tap live numbers -n 5").ok();
    let numbers = tapped
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["n"].as_i64());
    assert!(numbers.clone().count() == 5 && numbers.is_sorted(), "{tapped}");
    desk.eyewall("tap live number").assert(2, "did you mean `numbers`?");
    desk.eyewall("stats life").assert(2, "did you mean `live`?");
    desk.eyewall("logs live").assert(2, "its own standard error");
    desk.eyewall("rebalance live -e numbers").assert(2, "COMPONENT=N");

    assert_eq!(desk.json("deactivate live")["status"], "success");
    desk.eyewall("rebalance live -w 1 -e odd\x1b[31m=3").ok();
    assert!(desk.listed("live")["status"] == "INACTIVE" && desk.listed("live")["executors"] == 4);
    desk.eyewall("activate live").ok();
    assert_eq!(desk.json("kill live")["drained"], true);
    assert!(run.child.wait().unwrap().success());
    desk.eyewall("list").assert(1, "no supervisor is running");
}

#[test]
fn a_port_that_is_taken_is_an_error_before_anything_runs() {
    let job = "spouts: [{id: n, generator: {rows: 1, fields: {n: now}}}]\nbolts: [{id: w, from: n, file: out}]";
    let desk = Desk::new().with("job.yaml", job).with("out", "as it was");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    desk.eyewall(&format!("run job.yaml --ui {}", taken.local_addr().unwrap()))
        .assert(1, "cannot listen at");
    desk.eyewall("run job.yaml --ui nowhere").assert(1, "is no address");
    assert_eq!(desk.read("out"), "as it was");
}

#[test]
fn top_draws_in_a_terminal_until_q() {
    let desk = Desk::new();
    let _run = desk.start(&example("slow_bolt"), "--ui 0");
    until("the verdict", || desk.listed("slow-bolt")["bottleneck"] == "geocode");
    // `script` gives it a terminal.
    let mut script = desk.command("script", "--quiet --return /dev/null --command");
    script.arg(format!("stty cols 120 rows 30; '{EYEWALL}' top"));
    let mut top = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut screen = Vec::new();
    while !["`geocode`", "bottleneck.", "takings", "quits"]
        .iter()
        .all(|word| String::from_utf8_lossy(&screen).contains(word))
    {
        let mut more = [0; 4_096];
        let read = top.stdout.as_mut().unwrap().read(&mut more).unwrap();
        assert!(read > 0, "{}", String::from_utf8_lossy(&screen));
        screen.extend(&more[..read]);
    }
    top.stdin.as_mut().unwrap().write_all(b"jq").unwrap();
    assert!(top.wait_with_output().unwrap().status.success());
}
