//! The page's files, which are built in, and the one request that it repeats.

use std::cmp::Reverse;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse};
use axum::{Extension, Json};
use serde::{Deserialize, Serialize};

use super::failure::{Asked, Failure};
use super::guard::Pass;
use super::site::Shared;
use crate::control::{Listing, Order};
use crate::monitor::{Mishap, Picture, Point};

const MOST_MISHAPS: usize = 100;

macro_rules! files {
    ($($name:literal),+ $(,)?) => { [$(($name, include_str!($name))),+] };
}

const FILES: &[(&str, &str)] = &files![
    "actions.js",
    "api.js",
    "app.js",
    "charts.js",
    "details.js",
    "graph.js",
    "icon.svg",
    "layout.js",
    "overview.js",
    "panels.js",
    "parts.js",
    "store.js",
    "style.css",
    "tables.js",
    "words.js",
    "vendor/dagre.js",
    "vendor/htm.js",
    "vendor/preact.js",
    "vendor/uplot.css",
    "vendor/uplot.js",
];

pub(super) async fn index() -> Html<&'static str> {
    Html(include_str!("index.html"))
}

#[derive(Deserialize)]
pub(super) struct Focus {
    topology: Option<String>,
    component: Option<String>,
    window: Option<u64>,
    /// The time of the last point that the page has.
    #[serde(default)]
    after: i64,
}

pub(super) async fn file(
    Asked(wanted, _): Asked<String, Focus>,
) -> Result<impl IntoResponse, Failure> {
    let found = FILES.iter().find(|(name, _)| *name == wanted);
    let (name, content) =
        found.ok_or_else(|| Failure::new(StatusCode::NOT_FOUND, "there is no such file"))?;
    let kind = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(([(header::CONTENT_TYPE, kind)], *content))
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Scene {
    #[serde(flatten)]
    listing: Listing,
    machine: String,
    has_token: bool,
    picture: Option<Picture>,
    component: Option<String>,
    series: Vec<Point>,
    mishaps: Vec<Mishap>,
}

/// Troubled topologies come first. There is no picture of one that is gone, nor of any of a
/// supervisor's until one is chosen. The component defaults to the one that the verdict names.
pub(super) async fn state(
    State(site): Shared,
    Extension(pass): Extension<Pass>,
    Asked((), focus): Asked<(), Focus>,
) -> Result<Json<Scene>, Failure> {
    let mut listing = site.list().await?;
    listing.topologies.sort_by_key(|summary| Reverse(summary.trouble()));
    let chosen = listing.topologies.iter().find(|summary| match &focus.topology {
        Some(wanted) => [&summary.name, &summary.id].contains(&wanted),
        None => !listing.is_supervisor,
    });
    let chosen = chosen.map(|summary| summary.id.clone());
    let (machine, has_token) = (site.machine.clone(), pass != Pass::None);
    let (picture, component, series, mishaps) = Default::default();
    let mut scene = Scene { listing, machine, has_token, picture, component, series, mishaps };
    if let Some(id) = chosen {
        let picture = site.look(&id, focus.window).await?;
        let ids = Vec::from_iter(picture.own_components().map(|component| &component.id));
        let named = focus.component.iter().chain(picture.summary.verdict.suspect());
        scene.component = named.chain(ids.first().copied()).find(|id| ids.contains(id)).cloned();
        if let Some(component) = scene.component.clone() {
            scene.series = site.order(&id, Order::Series { component, after: focus.after }).await?;
        }
        if has_token {
            scene.mishaps = site.order(&id, Order::Mishaps).await?;
            scene.mishaps.truncate(MOST_MISHAPS);
        }
        scene.picture = Some(picture);
    }
    Ok(Json(scene))
}
