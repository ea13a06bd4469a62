//! The Flux file. It has names and numbers only, so no secret reaches Storm's configuration.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::job::PROGRAM;
use super::streams::{MARKS, StormStream};
use crate::Grouping;
use crate::topology::{Edge, Plan, Planned, Settings};

const SPOUT: &str = "org.apache.storm.flux.wrappers.spouts.FluxShellSpout";
const BOLT: &str = "org.apache.storm.flux.wrappers.bolts.FluxShellBolt";

/// Storm has one for the whole topology, so it gets the longest of any spout.
pub(super) fn message_timeout(plan: &Plan) -> Option<Duration> {
    let mut spouts = plan.components.iter().filter(|planned| planned.is_source);
    spouts.try_fold(Duration::ZERO, |most, spout| Some(most.max(spout.settings.message_timeout?)))
}

/// Storm times out tuples that wait in a queue, so the default is lower there. It also counts those
/// that a window holds, which need the room.
fn max_pending(plan: &Plan, spout: &Planned) -> i32 {
    let mut bolts = plan.components.iter().zip(&spout.reaches);
    let is_held = bolts.any(|(bolt, &reached)| reached && !bolt.declaration.holds_for.is_zero());
    match spout.settings.max_pending {
        Settings::MAX_PENDING if !is_held => 2_048,
        most => i32::try_from(most).unwrap_or(i32::MAX),
    }
}

/// Each entry is JSON, which is YAML in which no name can be mistaken for something else.
pub(super) fn describe(plan: &Plan) -> String {
    let components = |is_source| {
        let all = 0..plan.components.len();
        let chosen = all.filter(|&index| plan.components[index].is_source == is_source);
        Json::from_iter(chosen.map(|index| component(plan, index)))
    };
    let config = match message_timeout(plan) {
        Some(timeout) => json!({
            "topology.enable.message.timeouts": true,
            "topology.message.timeout.secs": timeout.as_secs_f64().ceil() as i32,
        }),
        None => json!({"topology.enable.message.timeouts": false}),
    };
    let streams = plan.components.iter().flat_map(|reader| streams_to(plan, reader));
    let sections = [
        ("name", json!(plan.name)),
        ("config", config),
        ("spouts", components(true)),
        ("bolts", components(false)),
        ("streams", streams.collect()),
    ];
    let section = |(key, value): (&str, Json)| match value {
        Json::Array(items) if !items.is_empty() => {
            format!("{key}:\n") + &String::from_iter(items.iter().map(|it| format!("  - {it}\n")))
        }
        value => format!("{key}: {value}\n"),
    };
    // Flux looks for its placeholders before it reads the YAML.
    String::from_iter(sections.map(section)).replace("${", "$\\u007b")
}

fn component(plan: &Plan, index: usize) -> Json {
    let planned = &plan.components[index];
    let call = |name: &str, key: &str, value: Json| json!({"name": name, "args": [key, value]});
    let streams = StormStream::all_of(plan, index);
    let mut calls = Vec::from_iter(
        streams.iter().map(|it| call("setNamedStream", it.schema.stream(), it.fields().into())),
    );
    if !streams.is_empty() {
        calls.push(call("setNamedStream", MARKS, json!(["mark"])));
    }
    if planned.is_source {
        let most = max_pending(plan, planned);
        calls.push(call("addComponentConfig", "topology.max.spout.pending", most.into()));
    }
    // Storm unpacks a jar without its modes.
    let start = format!("test -x {PROGRAM} || chmod +x {PROGRAM}; exec ./{PROGRAM} export task");
    json!({
        "id": planned.id,
        "className": if planned.is_source { SPOUT } else { BOLT },
        "constructorArgs": [["sh", "-c", start]],
        "configMethods": calls,
        "parallelism": planned.executors,
        "numTasks": planned.tasks.len(),
    })
}

fn streams_to(plan: &Plan, reader: &Planned) -> Vec<Json> {
    let stream = |source: usize, grouping: Json| {
        let from = &plan.components[source].id;
        json!({"from": from, "to": reader.id, "grouping": grouping})
    };
    let sources = BTreeSet::from_iter(reader.inputs.iter().map(|edge| edge.source));
    let marks = sources.into_iter().map(|at| stream(at, json!({"type": "ALL", "streamId": MARKS})));
    reader
        .inputs
        .iter()
        .map(|edge| stream(edge.source, grouping(plan, edge)))
        .chain(marks)
        .collect()
}

fn grouping(plan: &Plan, edge: &Edge) -> Json {
    let stream = plan.components[edge.source].outputs[edge.stream].0.stream();
    if let Some(field) = StormStream::key_field(plan, edge) {
        return json!({"type": "FIELDS", "streamId": stream, "args": [field]});
    }
    let kind = match edge.grouping {
        Grouping::All => "ALL",
        Grouping::Global => "GLOBAL",
        Grouping::None => "NONE",
        Grouping::LocalOrShuffle => "LOCAL_OR_SHUFFLE",
        _ => "SHUFFLE",
    };
    json!({"type": kind, "streamId": stream})
}
