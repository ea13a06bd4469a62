//! `/api/v1/topology/{id}/component/{component}`.

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Extension, Json};
use serde_json::{Value, json};

use super::figures::{age, by_window, encoded, merged, millis, outcomes, stats};
use super::view::{Scope, View};
use crate::monitor::{Component, Role, Tally, Task, capacity};
use crate::tuple::suggestion;
use crate::web::failure::{Answer, Asked, Failure};
use crate::web::guard::Pass;
use crate::web::site::Shared;

/// Latencies and failures are not kept by stream. Each input has the bolt's latencies, and the
/// failures count under the first that has room for them.
pub(super) fn input_stats(component: &Component) -> Vec<Value> {
    let tally = &component.tally;
    let mut failures = tally.counts.rejected;
    let rows = component.inputs.iter().zip(&tally.inputs).map(|(input, &executed)| {
        let failed = failures.min(executed);
        failures -= failed;
        json!({
            "component": input.component,
            "encodedComponentId": encoded(&input.component),
            "stream": input.stream,
            "executed": executed,
            "acked": executed - failed,
            "failed": failed,
            "executeLatency": millis(tally.execute),
            "processLatency": millis(tally.settle),
        })
    });
    rows.collect()
}

/// Those of the streams that have had a tuple. A spout's outcomes count under its busiest.
pub(super) fn output_stats(component: &Component) -> Vec<Value> {
    let (tally, is_spout) = (&component.tally, component.role == Role::Spout);
    let busiest = (0..tally.emits.len()).max_by_key(|&stream| tally.emits[stream]);
    let row = |stream: usize| {
        let (acked, failed) =
            if Some(stream) == busiest { outcomes(Role::Spout, tally) } else { (0, 0) };
        let roots =
            json!({ "acked": acked, "failed": failed, "completeLatency": millis(tally.settle) });
        let own = json!({
            "stream": component.outputs[stream],
            "emitted": tally.emits[stream],
            "transferred": tally.transfers[stream],
        });
        merged([own, if is_spout { roots } else { Value::Null }])
    };
    (0..tally.emits.len()).filter(|&stream| tally.emits[stream] > 0).map(row).collect()
}

fn executor_stats(view: &View, role: Role, tasks: &[Task]) -> Value {
    let id = format!("[{}-{}]", tasks[0].id, tasks[tasks.len() - 1].id);
    let tally = Tally::total(tasks.iter().map(|task| &task.tally));
    let own = json!({
        "encodedId": encoded(&id),
        "id": id,
        "capacity": format!("{:.3}", capacity(tasks)),
        "core": tasks[0].core,
    });
    merged([own, view.place(), age(view.picture.summary.uptime), stats(role, &tally)])
}

pub(in crate::web) async fn page(
    State(site): Shared,
    Extension(pass): Extension<Pass>,
    Asked((id, wanted), scope): Asked<(String, String), Scope>,
) -> Answer {
    let view = View::new(site, &id, scope, pass).await?;
    let (summary, components) = (&view.picture.summary, &view.picture.components);
    let component =
        components.iter().find(|component| component.id == wanted).ok_or_else(|| {
            let wanted = format!("{wanted:.200}");
            let hint =
                suggestion(&wanted, components.iter().map(|component| component.id.as_str()));
            Failure::new(StatusCode::NOT_FOUND, format!("there is no component `{wanted}`{hint}"))
        })?;
    let role = component.role;
    let windows = by_window(|window| stats(role, &component.windows[window]));
    let by_role = match role {
        Role::Spout => json!({ "componentType": "spout", "spoutSummary": windows }),
        _ => {
            json!({ "componentType": "bolt", "boltStats": windows, "inputStats": input_stats(component) })
        }
    };
    let errors = view.errors(component).into_iter();
    let errors =
        errors.map(|(time, text)| merged([json!({ "error": text }), view.error_place(Some(time))]));
    let executors = component.by_executor().map(|tasks| executor_stats(&view, role, tasks));
    let own = json!({
        "id": component.id,
        "encodedId": encoded(&component.id),
        "name": summary.name,
        "topologyId": summary.id,
        "encodedTopologyId": encoded(&summary.id),
        "topologyStatus": summary.status,
        "executors": component.executors,
        "tasks": component.tasks.len(),
        "outputStats": output_stats(component),
        "executorStats": Vec::from_iter(executors),
        "componentErrors": Vec::from_iter(errors),
    });
    Ok(Json(merged([own, by_role, view.scope()])))
}
