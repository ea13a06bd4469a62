use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::{Value as Json, json};

use crate::support::*;

/// Running totals, whose file is the same however the run is disturbed.
const ORDERS: &str = r#"
name: orders
parameters: {rate: 20000, rows: 400000, output: totals.jsonl}
config: {epoch_every: 100ms}
spouts:
  - id: source
    generator:
      rows: ${rows}
      rate: ${rate}
      time: time
      fields:
        time: {time: {start: "2024-01-01T00:00:00Z", step: 1ms}}
        store: {int: {min: 1, max: 20}}
        cents: {int: {min: 1, max: 999}}
bolts:
  - id: totals
    from: source
    tasks: 6
    window: {tumbling: 1s, group_by: [store], select: "window_start, store, count(*) AS n, sum(cents) AS cents"}
  - {id: ordered, from: totals, in_time_order: {by: [store]}}
  - {id: write, from: ordered, file: "${output}"}
"#;

const TICKS: &str = "
name: ticks
spouts: [{id: clock, generator: {rate: 500, fields: {n: {sequence: {}}}}}]
bolts: [{id: none, from: clock, filter: n < 0, tasks: 2}]
";

fn pid(listed: &Json) -> u64 {
    listed["pid"].as_u64().unwrap_or_else(|| panic!("{listed}"))
}

fn script(desk: &Desk, name: &str, body: &str) {
    fs::write(desk.path(name), format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(desk.path(name), PermissionsExt::from_mode(0o755)).unwrap();
}

fn await_more_output(desk: &Desk) {
    let before = desk.read("totals.jsonl").len();
    until("more output", || desk.read("totals.jsonl").len() > before);
}

fn await_successor(desk: &Desk, name: &str, before: u64) -> Json {
    let is_new = |listed: &Json| listed["status"] == "ACTIVE" && listed["pid"] != before;
    eventually("a new worker", || Some(desk.listed(name)).filter(is_new))
}

#[track_caller]
fn assert_exact(desk: &Desk, rows: u32) {
    desk.await_status("orders", "FINISHED");
    desk.eyewall(&format!(
        "run orders.yaml --set rate=none --set rows={rows} --set output=calm.jsonl"
    ))
    .ok();
    assert_eq!(desk.read("calm.jsonl").lines().count() as u32, rows / 50);
    assert!(desk.read("totals.jsonl") == desk.read("calm.jsonl"));
}

fn allowed_cores(pid: u64) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let lists = threads.filter_map(|thread| {
        let status = fs::read_to_string(thread.path().join("status")).ok()?;
        Some(status.split_once("Cpus_allowed_list:")?.1.split_whitespace().next()?.to_owned())
    });
    lists.collect()
}

#[test]
fn two_topologies_are_watched_rebalanced_and_killed_and_the_output_is_exact() {
    let desk = Desk::new().with("orders.yaml", ORDERS).with("ticks.yaml", TICKS);
    let supervisor = desk.supervisor();
    let ticks = desk.json("submit ticks.yaml");
    let orders = desk.json("submit orders.yaml --set rate=10000");
    assert!(
        orders["status"] == "ACTIVE" && orders["hasState"] == true && pid(&orders) != pid(&ticks)
    );
    supervisor.browse("two");

    for executors in [6, 2, 3] {
        desk.eyewall(&format!("rebalance orders -e totals={executors}")).ok();
        assert_eq!(desk.json("stats orders")["components"][1]["executors"], executors);
        await_more_output(&desk);
    }
    signal(pid(&orders), Signal::KILL);
    let second = await_successor(&desk, "orders", pid(&orders));
    assert!(
        second["restarts"] == 1 && second["executors"] == 6 && second["id"] == orders["id"],
        "{second}"
    );
    await_more_output(&desk);
    assert_says(
        desk.eyewall("logs orders").ok(),
        "was killed by signal 9; the next starts in 250ms",
    );

    assert_exact(&desk, 400_000);
    assert_eq!(pid(&desk.listed("ticks")), pid(&ticks));
    assert_eq!(supervisor.client.api("topology/orders")["status"], "FINISHED");
}

#[test]
fn topologies_come_back_after_the_supervisor_and_none_runs_twice() {
    let desk = Desk::new().with("orders.yaml", ORDERS).with("ticks.yaml", TICKS);
    let mut supervisor = desk.supervisor();
    desk.eyewall("serve --ui 0").assert(1, "already running");
    desk.eyewall("submit orders.yaml --set rows=200000").ok();
    desk.eyewall("submit orders.yaml").assert(2, "already submitted");
    for line in
        ["submit ticks.yaml", "deactivate ticks", "submit ticks.yaml --as gone", "kill gone"]
    {
        desk.eyewall(line).ok();
    }

    // The lock stands for a worker that drains for long, which the next must wait for.
    let first = pid(&desk.listed("orders"));
    supervisor.child.kill().unwrap();
    supervisor.child.wait().unwrap();
    let lock = fs::File::open(desk.home().join("topologies/orders/worker.lock")).unwrap();
    lock.lock().unwrap();
    supervisor = desk.supervisor();
    desk.await_status("ticks", "INACTIVE");
    std::thread::sleep(Duration::from_millis(500));
    assert!(desk.listed("orders")["pid"].is_null());
    assert_eq!(desk.eyewall("logs orders").ok().matches("has started").count(), 1);
    drop(lock);
    let second = pid(&await_successor(&desk, "orders", first));
    assert!(!is_alive(first) && desk.listed("gone").is_null());
    assert_eq!(desk.json("stats ticks")["components"][0]["counts"]["emitted"], 0);

    // Drained by someone else, it exits with 0 and has not finished.
    signal(second, Signal::TERM);
    let third = pid(&await_successor(&desk, "orders", second));
    drop(supervisor);
    assert!(!is_alive(third));
    supervisor = desk.supervisor();
    assert_exact(&desk, 200_000);

    drop(supervisor);
    let _supervisor = desk.supervisor();
    desk.await_status("orders", "FINISHED");
    assert_eq!(desk.eyewall("logs orders").ok().matches("has started").count(), 4);
}

#[test]
fn a_kill_keeps_the_checkpoints_for_the_next_submit() {
    let desk = Desk::new().with("orders.yaml", ORDERS);
    let _supervisor = desk.supervisor();
    desk.eyewall("submit orders.yaml --set rows=100000").ok();
    await_more_output(&desk);
    assert_says(desk.eyewall("kill orders").ok(), "goes on from its last checkpoint");
    assert_eq!(desk.json("list"), json!([]));
    assert_says(desk.eyewall("logs orders").ok(), "Its next worker goes on");
    assert_says(desk.eyewall("submit orders.yaml --set rows=100000").ok(), "resumes from epoch");
    assert_exact(&desk, 100_000);
    let read = desk.json("stats orders")["components"][0]["counts"]["emitted"].as_u64().unwrap();
    assert!(read < 100_000);

    assert_says(desk.eyewall("submit orders.yaml --set rows=1000").ok(), "starts afresh");
    assert_exact(&desk, 1_000);
}

#[test]
fn each_topology_has_cores_of_its_own_while_there_are_enough() {
    let desk = Desk::new().with("ticks.yaml", TICKS);
    let supervisor = desk.supervisor();
    let total = supervisor.client.api("cluster/summary")["slotsTotal"].as_u64().unwrap() as usize;
    let cores = |name: &str| desk.listed(name)["cores"].as_array().unwrap().clone();
    desk.eyewall("submit ticks.yaml --as a").ok();
    assert_eq!(cores("a").len(), total);
    let b = desk.json("submit ticks.yaml --as b --cores 1");
    let own = cores("b")[0].clone();
    assert_eq!(cores("a").contains(&own), total == 1);
    until("b's threads", || {
        allowed_cores(pid(&b)).iter().all(|list| list.parse::<u64>().ok() == own.as_u64())
    });
    let tasks = desk.json("stats a")["components"][0]["tasks"].clone();
    assert!(cores("a").contains(&tasks[0]["core"]));
    desk.eyewall("rebalance b --cores 4096").assert(2, "has only");
    desk.eyewall("kill b").ok();
    until("a's cores", || cores("a").len() == total);
}

#[test]
fn a_topology_that_cannot_start_is_refused_and_one_that_dies_backs_off() {
    let desk = Desk::new()
        .with("typo.yaml", "spouts: [{id: a, fil: x}]")
        .with(
            "input.yaml",
            "spouts: [{id: a, file: {path: '-'}}]\nbolts: [{id: w, from: a, file: out}]",
        )
        .with("sink.yaml", &TICKS.replace("filter: n < 0", "file: taken"))
        .with("ticks.yaml", TICKS);
    desk.eyewall("submit ticks.yaml").assert(1, "eyewall serve");
    let _supervisor = desk.supervisor();
    desk.eyewall("submit typo.yaml").assert(2, "typo.yaml:1:");
    let taken = fs::File::create(desk.path("taken")).unwrap();
    taken.lock().unwrap();
    desk.eyewall("submit sink.yaml").assert(1, "another sink is writing to it");
    desk.eyewall("submit ticks.yaml --as ../up").assert(2, "a name must");
    desk.eyewall("submit /bin/true").assert(1, "started no topology");
    desk.eyewall("submit input.yaml").assert(2, "`a` reads standard input");
    desk.eyewall("jar a.jar Main -c x=1").assert(2, "eyewall submit");
    assert_eq!(desk.json("list"), json!([]));

    let first = pid(&desk.json("submit ticks.yaml"));
    fs::rename(desk.path("ticks.yaml"), desk.path("away")).unwrap();
    signal(first, Signal::KILL);
    until("the back-off", || {
        desk.eyewall("logs ticks").ok().contains("code 2; the next starts in 1s")
    });
    fs::rename(desk.path("away"), desk.path("ticks.yaml")).unwrap();
    let second = pid(&await_successor(&desk, "ticks", first));

    signal(second, Signal::STOP);
    assert_eq!(desk.json("kill ticks -w 0")["drained"], false);
    assert!(!is_alive(second));
}

#[test]
fn a_users_program_is_submitted_unchanged() {
    let desk = Desk::new().with("text", "b a b\n");
    script(&desk, "wrapped", &format!("'{}' \"$@\"", example("slow_bolt")));
    let _supervisor = desk.supervisor();
    desk.eyewall("submit wrapped -- --ui 0").assert(0, "keeps no checkpoints");
    assert_eq!(desk.json("list").as_array().unwrap().len(), 1);
    until("the verdict", || desk.listed("wrapped")["bottleneck"] == "geocode");
    assert_says(desk.eyewall("rebalance wrapped -e geocode=8").ok(), "geocode 2 → 8");
    assert_says(desk.eyewall("tap wrapped geocode -n 1").ok(), "region");
    assert_eq!(desk.json("kill wrapped")["drained"], true);
    assert_says(desk.eyewall("logs wrapped --output").ok(), r#""region":"north""#);

    desk.eyewall(&format!("submit {} -- text", example("word_count"))).ok();
    assert_eq!(desk.await_status("word_count", "FINISHED")["restarts"], 0);
    assert_says(desk.eyewall("logs word_count --output").ok(), "2\tb");

    let file = repository("examples/own_parts.yaml");
    finish(
        &mut desk.command(
            &example("own_parts"),
            &format!("submit {} --as own --set to=4", file.display()),
        ),
    )
    .ok();
    desk.await_status("own", "FINISHED");
    assert_eq!(desk.eyewall("logs own --output").ok(), "2\n3\n");
}

#[test]
fn a_streamparse_project_runs_in_its_submitters_environment() {
    assert!(
        std::process::Command::new(repository("tests/multilang/setup")).status().unwrap().success()
    );
    let path = format!(
        "{}:{}",
        repository("target/multilang/venv/bin").display(),
        std::env::var("PATH").unwrap()
    );
    let desk = Desk::new();
    let _supervisor = desk.supervisor();
    finish(desk.command("sparse", "quickstart words").env("PATH", &path).env("LEIN_ROOT", "1"))
        .ok();
    finish(desk.command(EYEWALL, "submit words --as words").env("PATH", &path))
        .assert(0, "keeps no checkpoints");
    assert_says(desk.eyewall("tap words count_bolt -n 1").ok(), r#""count":"#);
    desk.eyewall("kill words").ok();
}

#[test]
fn a_worker_is_found_and_restarted_whatever_script_is_around_it() {
    let desk = Desk::new().with("ticks.yaml", TICKS);
    let _supervisor = desk.supervisor();
    let run = format!("'{EYEWALL}' run ticks.yaml");
    for (name, body) in [
        ("then", format!("{run}; echo ended")),
        ("beside", format!("{run} & wait")),
        ("piped", format!("echo | {run}")),
    ] {
        script(&desk, name, &body);
        let first = desk.json(&format!("submit {name} --state {name}.state"));
        assert!(first["status"] == "ACTIVE" && first["hasState"] == true, "{first}");
        signal(pid(&first), Signal::KILL);
        await_successor(&desk, name, pid(&first));
        desk.eyewall(&format!("kill {name}")).assert(0, "is draining, for up to");
    }
}

/// Answers `echo`, and fails on `fail`. It starts inactive, and takes a second to end.
#[test]
#[ignore = "it is the program that other tests submit"]
fn echo_program() {
    use eyewall::drpc::{DrpcSpout, ReturnResults};
    use eyewall::prelude::*;

    if std::env::var_os("EYEWALL_POSTING").is_none() {
        return;
    }
    let mut topology = Topology::new("echo");
    topology.start_inactive();
    topology.spout("calls", || DrpcSpout::new("echo"));
    let echo = topology.bolt_fn("echo", |tuple, out| {
        let (args, info) = tuple.unpack::<(&str, i64)>()?;
        if args == "fail" {
            out.context().report_error("it was told to fail");
        }
        out.emit((args, info));
        Ok(())
    });
    echo.outputs(["result", "return-info"]).shuffle("calls");
    topology.operator("return", ReturnResults::default()).shuffle("echo");
    drop(topology.run());
    std::thread::sleep(Duration::from_secs(1));
    fs::write("ended", "yes").unwrap();
}

/// It does not start while there is a file `broken`.
fn submit_echo(desk: &Desk) -> Json {
    let tests = std::env::current_exe().unwrap();
    script(
        desk,
        "echo",
        &format!("[ -e broken ] && exit 1\n'{}' --ignored echo_program; echo", tests.display()),
    );
    assert_eq!(desk.json("submit echo")["status"], "INACTIVE");
    desk.eyewall("activate echo").ok();
    desk.listed("echo")
}

#[test]
fn a_wrapped_worker_drains_when_its_supervisor_is_killed_and_comes_back_active() {
    let desk = Desk::new();
    let mut supervisor = desk.supervisor();
    let first = pid(&submit_echo(&desk));
    supervisor.child.kill().unwrap();
    supervisor.child.wait().unwrap();
    let _supervisor = desk.supervisor();
    await_successor(&desk, "echo", first);
    assert_eq!(desk.read("ended"), "yes");
}

#[test]
fn a_worker_that_is_frozen_or_down_holds_nobody_up_and_is_still_shown() {
    let desk = Desk::new().with("ticks.yaml", TICKS);
    let supervisor = desk.supervisor();
    let client = &supervisor.client;
    let frozen = ["a", "b"].map(|name| pid(&desk.json(&format!("submit ticks.yaml --as {name}"))));
    let echo = pid(&submit_echo(&desk));
    frozen.iter().for_each(|&pid| signal(pid, Signal::STOP));
    let began = Instant::now();
    assert_eq!(client.get("drpc/echo/fail").text, "fail");
    assert_says(client.get("metrics").text, r#"status{topology="echo",status="ACTIVE"} 1"#);
    assert!(began.elapsed() < Duration::from_secs(8));
    frozen.iter().for_each(|&pid| signal(pid, Signal::CONT));

    fs::write(desk.path("broken"), "").unwrap();
    signal(echo, Signal::TERM);
    desk.await_status("echo", "RESTARTING");
    client.get("drpc/echo/a").assert(503, "no worker at work");
    client.get("drpc/ech").assert(404, "no running topology has");
    assert_says(client.api("topology/echo/errors"), "it was told to fail");
    client.api("topology/echo/component/echo");
    assert_eq!(client.send("GET", "health", &[("Host", "probe.example")], "").status, 200);
}
