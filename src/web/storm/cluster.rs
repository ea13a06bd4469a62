//! The machine as a cluster of one. A slot is a core.

use std::collections::BTreeSet;

use axum::Json;
use axum::extract::State;
use serde_json::{Value, json};

use super::figures::{self, age, merged};
use crate::control::Listing;
use crate::monitor::words::uptime;
use crate::topology::Settings;
use crate::web::failure::Answer;
use crate::web::site::Shared;

const VERSION: &str = concat!("eyewall-", env!("CARGO_PKG_VERSION"));

fn slots(listing: &Listing) -> Value {
    let live = listing.topologies.iter().filter(|summary| summary.pid.is_some());
    let taken = BTreeSet::from_iter(live.flat_map(|summary| &summary.cores));
    let total = listing.cores.len();
    let used = listing.cores.iter().filter(|core| taken.contains(core)).count();
    json!({ "slotsTotal": total, "slotsUsed": used, "slotsFree": total - used, "totalCpu": total * 100 })
}

pub(in crate::web) async fn summary(State(site): Shared) -> Answer {
    let listing = site.list().await?;
    let topologies = &listing.topologies;
    let own = json!({
        "stormVersion": VERSION,
        "supervisors": 1,
        "topologies": topologies.len(),
        "executorsTotal": topologies.iter().map(|summary| summary.executors).sum::<usize>(),
        "tasksTotal": topologies.iter().map(|summary| summary.tasks).sum::<usize>(),
        "schedulerDisplayResource": false,
    });
    Ok(Json(merged([own, slots(&listing)])))
}

pub(in crate::web) async fn configuration(State(site): Shared) -> Json<Value> {
    Json(json!({
        "storm.cluster.mode": "local",
        "storm.local.hostname": site.machine,
        "topology.message.timeout.secs": Settings::MESSAGE_TIMEOUT.as_secs(),
        "ui.host": site.address.ip(),
        "ui.port": site.address.port(),
        "drpc.http.port": site.address.port(),
    }))
}

pub(in crate::web) async fn supervisors(State(site): Shared) -> Answer {
    let listing = site.list().await?;
    let own = json!({ "id": site.machine, "host": site.machine, "version": VERSION });
    let supervisor = merged([own, age(listing.uptime), slots(&listing)]);
    Ok(Json(json!({ "supervisors": [supervisor], "schedulerDisplayResource": false })))
}

pub(in crate::web) async fn nimbuses(State(site): Shared) -> Answer {
    let seconds = site.list().await?.uptime;
    Ok(Json(json!({ "nimbuses": [{
        "host": site.machine,
        "port": site.address.port(),
        "status": "Leader",
        "version": VERSION,
        "nimbusUpTime": uptime(seconds),
        "nimbusUpTimeSeconds": seconds as u64,
    }] })))
}

pub(in crate::web) async fn history(State(site): Shared) -> Answer {
    let ids = site.list().await?.topologies.into_iter().map(|summary| summary.id);
    Ok(Json(json!({ "topo-history": Vec::from_iter(ids) })))
}

pub(in crate::web) async fn topologies(State(site): Shared) -> Answer {
    let topologies = Vec::from_iter(site.list().await?.topologies.iter().map(figures::summary));
    Ok(Json(json!({ "topologies": topologies, "schedulerDisplayResource": false })))
}
