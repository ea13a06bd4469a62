//! `/api/v1/topology/{id}`, and the paths under it.

use axum::extract::State;
use axum::{Extension, Json};
use serde_json::{Value, json};

use super::component::{input_stats, output_stats};
use super::figures::{self, age, by_window, encoded, merged, stats, window_hint, window_name};
use super::view::{Scope, View};
use crate::metrics::Counts;
use crate::monitor::{Component, Role, Tally};
use crate::web::failure::{Answer, Asked};
use crate::web::guard::Pass;
use crate::web::site::Shared;

type Query = Asked<String, Scope>;

pub(in crate::web) async fn page(
    State(site): Shared,
    Extension(pass): Extension<Pass>,
    Asked(id, scope): Query,
) -> Answer {
    let view = View::new(site, &id, scope, pass).await?;
    let (picture, summary) = (&view.picture, &view.picture.summary);
    let totals = |window: usize| {
        let all = view.components().map(|component| component.windows[window].counts);
        let Counts { emitted, transferred, .. } = all.sum();
        let spouts = view.components().filter(|component| component.role == Role::Spout);
        let roots = stats(Role::Spout, &Tally::total(spouts.map(|spout| &spout.windows[window])));
        merged([roots, json!({ "emitted": emitted, "transferred": transferred })])
    };
    let worker = json!({
        "supervisorId": view.site.machine,
        "topologyId": summary.id,
        "topologyName": summary.name,
        "executorsTotal": summary.executors,
        "pid": summary.pid,
        "cores": summary.cores,
        "componentNumTasks": Value::from_iter(view.components().map(|one| (&one.id, one.tasks.len()))),
    });
    let worker = summary.pid.map(|_| merged([worker, view.place(), age(summary.uptime)]));
    let timeout = picture.message_timeout.map(|seconds| seconds.ceil() as u64);
    let known = json!({
        "storm.id": summary.id,
        "topology.name": summary.name,
        "topology.workers": 1,
        "topology.message.timeout.secs": timeout,
    });
    let own = json!({
        "msgTimeout": timeout,
        "topologyStats": by_window(totals),
        "workers": Vec::from_iter(worker),
        "configuration": merged([json!(picture.configuration), known]),
        "schedulerDisplayResource": false,
    });
    let tables = view.tables(|component| row(&view, component));
    Ok(Json(merged([figures::summary(summary), view.scope(), own, tables])))
}

fn row(view: &View, component: &Component) -> Value {
    let (id, url_id) = (&component.id, encoded(&component.id));
    let name = match component.role {
        Role::Spout => json!({ "spoutId": id, "encodedSpoutId": url_id }),
        _ => {
            json!({ "boltId": id, "encodedBoltId": url_id, "capacity": format!("{:.3}", component.capacity) })
        }
    };
    let (time, text) = view.errors(component).first().copied().unzip();
    let own = json!({
        "executors": component.executors,
        "tasks": component.tasks.len(),
        "lastError": text.unwrap_or_default(),
    });
    merged([name, own, stats(component.role, &component.tally), view.error_place(time)])
}

pub(in crate::web) async fn metrics(State(site): Shared, Asked(id, scope): Query) -> Answer {
    let view = View::new(site, &id, scope, Pass::None).await?;
    let column = |rows: &[Value], field: &str| -> Value {
        let cell = |row: &Value| {
            let source = row.get("component").map(|id| json!({ "component_id": id }));
            merged([
                source.unwrap_or_default(),
                json!({ "stream_id": row["stream"], "value": row[field] }),
            ])
        };
        rows.iter().filter(|row| row.get(field).is_some()).map(cell).collect()
    };
    let by_stream = |component: &Component| {
        let (inputs, outputs) = (input_stats(component), output_stats(component));
        let own = match component.role {
            Role::Spout => json!({
                "acked": column(&outputs, "acked"),
                "failed": column(&outputs, "failed"),
                "complete_ms_avg": column(&outputs, "completeLatency"),
            }),
            _ => json!({
                "acked": column(&inputs, "acked"),
                "failed": column(&inputs, "failed"),
                "executed": column(&inputs, "executed"),
                "process_ms_avg": column(&inputs, "processLatency"),
                "executed_ms_avg": column(&inputs, "executeLatency"),
            }),
        };
        let emits = json!({
            "id": component.id,
            "emitted": column(&outputs, "emitted"),
            "transferred": column(&outputs, "transferred"),
        });
        merged([emits, own])
    };
    let hint = json!({ "window-hint": window_hint(view.window) });
    Ok(Json(merged([view.scope(), hint, view.tables(by_stream)])))
}

pub(in crate::web) async fn lag(State(site): Shared, Asked(id, _): Query) -> Answer {
    let mut spouts = json!({});
    for component in site.look(&id, None).await?.components {
        for lag in component.tasks.iter().flat_map(|task| &task.lags) {
            let spout = &mut spouts[&component.id];
            (spout["spoutId"], spout["spoutType"]) = (json!(component.id), json!("KAFKA"));
            spout["spoutLagResult"][&lag.topic][lag.partition.to_string()] = json!({ "consumerCommittedOffset": lag.done, "logHeadOffset": lag.head, "lag": lag.behind() });
        }
    }
    Ok(Json(spouts))
}

pub(in crate::web) async fn workers(State(site): Shared, Asked(id, scope): Query) -> Answer {
    let view = View::new(site, &id, scope, Pass::None).await?;
    let places = Vec::from_iter(view.picture.summary.pid.map(|_| view.place()));
    Ok(Json(json!({ "hostPortList": places, "logviewerPort": view.site.address.port() })))
}

pub(in crate::web) async fn visualization(State(site): Shared, Asked(id, scope): Query) -> Answer {
    let view = View::new(site, &id, scope, Pass::None).await?;
    let plain = |stream: &str| {
        stream.replace(|c: char| !c.is_ascii_alphabetic() && !"_-:.".contains(c), "_")
    };
    let node = |component: &Component| {
        let inputs = component.inputs.iter().map(|input| {
            json!({
                ":component": input.component,
                ":stream": input.stream,
                ":sani-stream": plain(&input.stream),
                ":grouping": input.grouping,
            })
        });
        let executors = component.by_executor().map(|tasks| {
            let transfers = Tally::total(tasks.iter().map(|task| &task.tally)).transfers;
            let by_stream =
                Value::from_iter(component.outputs.iter().map(|name| plain(name)).zip(transfers));
            json!({
                ":host": view.site.machine,
                ":port": view.site.address.port(),
                ":uptime_secs": view.picture.summary.uptime as u64,
                ":transferred": { window_name(view.window): by_stream },
            })
        });
        let is_spout = component.role == Role::Spout;
        json!({
            ":type": if is_spout { "spout" } else { "bolt" },
            ":capacity": if is_spout { 0.0 } else { component.capacity },
            ":latency": component.tally.settle.mean() * 1e3,
            ":transferred": component.tally.counts.transferred,
            ":stats": Vec::from_iter(executors),
            ":inputs": Vec::from_iter(inputs),
            ":link": format!("/#topology={}&component={}", encoded(&view.picture.summary.name), encoded(&component.id)),
        })
    };
    Ok(Json(view.components().map(|component| (&component.id, node(component))).collect()))
}
