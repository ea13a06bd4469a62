//! Every path, and which of them need the token.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::json;

use super::failure::{Answer, Failure};
use super::site::{Shared, Site};
use super::storm::{cluster, component, topology};
use super::{actions, guard, page, prometheus};
use crate::monitor::Status;

pub(super) fn router(site: Arc<Site>) -> Router {
    let private = Router::new()
        .route("/api/v1/topology/{id}/activate", post(actions::activate))
        .route("/api/v1/topology/{id}/deactivate", post(actions::deactivate))
        .route("/api/v1/topology/{id}/rebalance/{wait}", post(actions::rebalance))
        .route("/api/v1/topology/{id}/kill/{wait}", post(actions::kill))
        .route("/api/v1/topology/{id}/errors", get(actions::errors))
        .route("/api/v1/topology/{id}/log", get(actions::log))
        .route("/api/v1/topology/{id}/tap/{component}", get(actions::tap))
        .route("/drpc/{function}", get(actions::call).post(actions::call))
        .route("/drpc/{function}/{*args}", get(actions::call))
        .route_layer(from_fn(guard::require_token));
    let refuse = |status, message| async move || Failure::new(status, message);
    Router::new()
        .route("/", get(page::index))
        .route("/page/state", get(page::state))
        .route("/page/{*file}", get(page::file))
        .route(guard::HEALTH, get(health))
        .route("/metrics", get(prometheus::scrape))
        .route("/api/v1/cluster/summary", get(cluster::summary))
        .route("/api/v1/cluster/configuration", get(cluster::configuration))
        .route("/api/v1/supervisor/summary", get(cluster::supervisors))
        .route("/api/v1/nimbus/summary", get(cluster::nimbuses))
        .route("/api/v1/history/summary", get(cluster::history))
        .route("/api/v1/topology/summary", get(cluster::topologies))
        .route("/api/v1/topology-workers/{id}", get(topology::workers))
        .route("/api/v1/topology/{id}", get(topology::page))
        .route("/api/v1/topology/{id}/metrics", get(topology::metrics))
        .route("/api/v1/topology/{id}/lag", get(topology::lag))
        .route("/api/v1/topology/{id}/visualization", get(topology::visualization))
        .route("/api/v1/topology/{id}/component/{component}", get(component::page))
        .merge(private)
        .method_not_allowed_fallback(refuse(
            StatusCode::METHOD_NOT_ALLOWED,
            "this path takes another method",
        ))
        .fallback(refuse(StatusCode::NOT_FOUND, "there is no such path"))
        .layer(from_fn_with_state(Arc::clone(&site), guard::admit))
        .with_state(site)
}

/// A supervisor is well while it answers, and a run until it is stopped. Anyone may ask.
async fn health(State(site): Shared) -> Answer {
    let listing = site.list().await?;
    if !listing.is_supervisor && listing.topologies.iter().any(|run| run.status == Status::Killed) {
        return Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, "the topology has been stopped"));
    }
    Ok(Json(json!({ "status": "ok" })))
}
