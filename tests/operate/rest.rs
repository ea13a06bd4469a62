use eyewall::drpc::{DrpcSpout, ReturnResults};
use eyewall::prelude::*;
use serde_json::{Value as Json, json};

use crate::support::*;

/// Of 100 roots, one fails once and one is set aside.
fn hundred() -> Topology {
    let mut topology = Topology::new("word count");
    let mut next = 0;
    let spout = topology.spout_fn("lines", move |out| {
        next += 1;
        if next > 100 {
            return Ok(Next::Wait);
        }
        out.reliable().emit((next,));
        Ok(Next::Ready)
    });
    spout.outputs(["n"]);
    let mut has_failed = false;
    let split = topology.bolt_fn("split", move |tuple, out| {
        match tuple.get::<i64>(0)? {
            7 if !std::mem::replace(&mut has_failed, true) => out.fail("not seven yet"),
            9 => bail!("never nine"),
            _ => out.emit(tuple),
        }
        out.context().counter("seen").increment();
        Ok(())
    });
    split.outputs(["n"]).tasks(4).parallelism(2).fields("lines", ["n"]);
    topology.bolt_fn("count", |_, _| Ok(())).parallelism(2).all("split");
    topology
}

fn settled() -> (eyewall::Running, eyewall::web::Ui, Client) {
    let (running, ui, client) = served(hundred());
    until("every ack", || running.metrics().counts("lines").acked == 100);
    (running, ui, client)
}

#[track_caller]
fn assert_has(found: &Json, expected: Json) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(found.get(name), Some(value), "`{name}` in {found:#}");
    }
}

fn is_three_decimals(value: &Json) -> bool {
    value.as_str().is_some_and(|text| format!("{:.3}", text.parse::<f64>().unwrap()) == text)
}

#[test]
fn statistics_have_storms_paths_and_names() {
    let (_running, _ui, client) = settled();
    let cluster = client.api("cluster/summary");
    assert_has(
        &cluster,
        json!({"supervisors": 1, "topologies": 1, "executorsTotal": 5, "tasksTotal": 7}),
    );
    let slots =
        ["slotsTotal", "slotsUsed", "slotsFree"].map(|name| cluster[name].as_u64().unwrap());
    assert_eq!(slots[0], slots[1] + slots[2]);
    assert_eq!(client.api("cluster/configuration")["topology.message.timeout.secs"], 30);
    assert_eq!(client.api("nimbus/summary")["nimbuses"][0]["status"], "Leader");
    assert_eq!(client.api("supervisor/summary")["supervisors"][0]["slotsTotal"], slots[0]);

    let summary = &client.api("topology/summary")["topologies"][0];
    assert_has(summary, json!({"name": "word count", "status": "ACTIVE", "workersTotal": 1}));
    assert_eq!(client.api("history/summary")["topo-history"], json!([summary["id"]]));
    let id = summary["encodedId"].as_str().unwrap();
    assert!(id.starts_with("word%20count-1-"));

    let page = client.api(&format!("topology/{id}?window=600"));
    assert_has(&page, json!({"window": "600", "windowHint": "10m 0s", "msgTimeout": 30}));
    let windows = page["topologyStats"].as_array().unwrap();
    let names = Vec::from_iter(windows.iter().map(|row| row["windowPretty"].as_str().unwrap()));
    assert_eq!(names, ["10m 0s", "3h 0m 0s", "1d 0h 0m 0s", "All time"]);
    assert_has(
        &windows[3],
        json!({"window": ":all-time", "emitted": 200, "transferred": 299, "acked": 100, "failed": 1}),
    );
    let (spout, split) = (&page["spouts"][0], &page["bolts"][0]);
    assert_has(
        spout,
        json!({"spoutId": "lines", "emitted": 101, "acked": 100, "failed": 1, "lastError": "", "errorTime": null}),
    );
    assert_has(
        split,
        json!({"boltId": "split", "executors": 2, "tasks": 4, "executed": 101, "acked": 100, "failed": 1, "emitted": 99, "transferred": 198}),
    );
    let figures = [
        &spout["completeLatency"],
        &split["capacity"],
        &split["executeLatency"],
        &split["processLatency"],
    ];
    assert!(figures.into_iter().all(is_three_decimals), "{page:#}");

    let component = client.with_token().api(&format!("topology/{id}/component/split"));
    assert_has(
        &component,
        json!({"id": "split", "name": "word count", "componentType": "bolt", "topologyId": summary["id"]}),
    );
    assert_has(
        &component["inputStats"][0],
        json!({"component": "lines", "stream": "default", "executed": 101, "failed": 1}),
    );
    assert_eq!(
        component["outputStats"],
        json!([{"stream": "default", "emitted": 99, "transferred": 198}])
    );
    assert_eq!([0, 1].map(|at| &component["executorStats"][at]["id"]), ["[4-5]", "[6-7]"]);
    assert_eq!(component["componentErrors"][0]["error"], "not seven yet");
    assert_eq!(component["boltStats"][0]["executed"], 101);
    assert_eq!(
        client.api(&format!("topology/{id}/component/lines"))["spoutSummary"][3]["acked"],
        100
    );

    let metrics = client.api(&format!("topology/{id}/metrics"));
    assert_eq!(metrics["spouts"][0]["acked"], json!([{"stream_id": "default", "value": 100}]));
    assert_eq!(
        metrics["bolts"][1]["executed"],
        json!([{"component_id": "split", "stream_id": "default", "value": 198}])
    );
    let drawing = client.api(&format!("topology/{id}/visualization"));
    assert_has(&drawing["count"][":inputs"][0], json!({":component": "split", ":grouping": "all"}));
    assert_eq!(client.api(&format!("topology/{id}/lag")), json!({}));
    assert_eq!(
        client.api(&format!("topology-workers/{id}"))["hostPortList"].as_array().unwrap().len(),
        1
    );

    client.get("api/v1/topology/word%20cont").assert(404, "did you mean `word count`?");
    client
        .get(&format!("api/v1/topology/{id}/component/splot"))
        .assert(404, "did you mean `split`?");
    client.get(&format!("api/v1/topology/{id}?window=soon")).assert(400, "number of seconds");
    client.get("api/v2").assert(404, "no such path");
    client
        .with_token()
        .get(&format!("api/v1/topology/{id}/activate"))
        .assert(405, "another method");
}

#[test]
fn prometheus_gets_exact_counts_and_cumulative_buckets() {
    let (_running, _ui, client) = settled();
    let text = client.get("metrics").text;
    let values = |prefix: &str| {
        let lines = text.lines().filter(|line| line.starts_with(prefix));
        Vec::from_iter(lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()))
    };
    let sum = |name: &str, component: &str| -> f64 {
        values(&format!(r#"eyewall_{name}{{topology="word count",component="{component}""#))
            .iter()
            .sum()
    };
    assert_eq!([sum("executed_total", "split"), sum("set_aside_total", "split")], [101.0, 1.0]);
    assert_eq!([sum("acked_total", "lines"), sum("custom_total", "split")], [100.0, 100.0]);
    assert_eq!(values("eyewall_topology_up{"), [1.0]);
    let of_count = text.lines().filter(|line| {
        line.starts_with("eyewall_execute_latency_seconds_bucket") && line.contains("\"count\"")
    });
    let buckets = Vec::from_iter(of_count.flat_map(values));
    assert!(buckets.len() == 19 && buckets.is_sorted(), "{text}");
    assert!(buckets[18] > 0.0 && buckets[18] == sum("execute_latency_seconds_count", "count"));
}

#[test]
fn actions_answer_as_storm_does() {
    let (running, _ui, client) = settled();
    let client = client.with_token();
    let act =
        |path: &str, body: &str| client.post(&format!("api/v1/topology/word%20count/{path}"), body);
    let state = |name: &str| client.api("topology/word%20count")[name].clone();
    let done =
        json!({"topologyOperation": "deactivate", "topologyId": "word count", "status": "success"});
    assert_eq!(act("deactivate", "").json(), done);
    assert!(state("status") == "INACTIVE" && !running.is_active());
    act("activate", "").json();

    let options = r#"{"rebalanceOptions": {"numWorkers": 2, "executors": {"split": "4", "count": 1}}, "callback": "f"}"#;
    act("rebalance/0", options).json();
    assert_eq!(state("executorsTotal"), 6);
    act("rebalance/30", r#"{"rebalanceOptions": {"executors": {"split": 5}}}"#)
        .assert(400, "has 4 task(s)");
    act("rebalance/0", r#"{"executors": {"split": 1}}"#).assert(400, "unknown field `executors`");
    act("rebalance/soon", "").assert(400, "soon");
    act("rebalance/5", r#"{"rebalanceOptions": {"executors": {"split": 1}}}"#).json();
    assert_eq!(state("status"), "REBALANCING");
    act("activate", "").assert(503, "being rebalanced");
    until("the rebalance", || state("status") == "ACTIVE");
    assert_eq!(state("executorsTotal"), 3);

    assert_eq!(client.get("health").json(), json!({"status": "ok"}));
    act("kill/30", "").json();
    assert!(running.wait_for(PATIENCE));
    assert_eq!(state("status"), "KILLED");
    client.get("health").assert(503, "stopped");
}

#[test]
fn drpc_answers_as_storm_does() {
    let mut topology = Topology::new("functions");
    topology.spout("calls", || DrpcSpout::new("exclaim"));
    let exclaim = topology.bolt_fn("exclaim", |tuple, out| {
        match tuple.unpack::<(&str, i64)>()? {
            ("bad", _) => bail!("that is bad"),
            ("list", info) => out.emit((Value::List(values![2, "b"].into()), info)),
            (args, info) => out.emit((format!("{args}!"), info)),
        }
        Ok(())
    });
    exclaim.outputs(["result", "return-info"]).shuffle("calls");
    topology.operator("return", ReturnResults::default()).shuffle("exclaim");
    let (running, _ui, stranger) = served(topology);
    let client = stranger.with_token();
    assert_eq!(client.get("drpc/exclaim/a%20b/%C3%A9").text, "a b/é!");
    assert_eq!(client.get("drpc/exclaim").text, "!");
    assert_eq!(client.post("drpc/exclaim", "<b>").text, "<b>!");
    assert_eq!(client.get("drpc/exclaim/list").text, r#"[2,"b"]"#);
    stranger.get("drpc/exclaim").assert(401, "token");
    client.get("drpc/exclam").assert(404, "did you mean `exclaim`?");
    let assert_error = |path: &str, status, error: &str| {
        let response = client.get(path);
        assert!(response.status == status && response.text.contains(error), "{response:?}");
    };
    assert_error("drpc/exclaim/bad", 400, "FAILED_REQUEST");
    running.deactivate();
    until("the pause", || client.get("drpc/exclaim?ms=50").status != 200);
    assert_error("drpc/exclaim?ms=50", 504, "SERVER_TIMEOUT");
    drop(running);
    assert_error("drpc/exclaim", 503, "SERVER_SHUTDOWN");
}
