//! One topology, as much of it as a request asks for and may see.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::figures::{ALL_TIME, window_hint, window_name};
use crate::control::Order;
use crate::monitor::{Component, Mishap, Picture, Role};
use crate::web::failure::Failure;
use crate::web::guard::Pass;
use crate::web::site::Site;

const HIDDEN: &str = "(its text needs the token)";

#[derive(Deserialize)]
pub(in crate::web) struct Scope {
    window: Option<String>,
    sys: Option<String>,
}

pub(super) struct View {
    pub(super) site: Arc<Site>,
    pub(super) picture: Picture,
    pub(super) window: Option<u64>,
    shows_system: bool,
    /// `None` without the token, since an error may quote a tuple.
    mishaps: Option<Vec<Mishap>>,
}

impl View {
    pub(super) async fn new(
        site: Arc<Site>,
        id: &str,
        scope: Scope,
        pass: Pass,
    ) -> Result<Self, Failure> {
        let window = scope.window.filter(|window| !["", ALL_TIME].contains(&window.as_str()));
        let window = window.map(|seconds| seconds.parse()).transpose().map_err(|_| {
            Failure::bad_request(format!("`window` must be a number of seconds, or `{ALL_TIME}`"))
        })?;
        let picture = site.look(id, window).await?;
        let mishaps =
            if pass == Pass::None { None } else { Some(site.order(id, Order::Mishaps).await?) };
        let shows_system = scope.sys.is_some_and(|sys| ["1", "true"].contains(&sys.as_str()));
        Ok(Self { site, picture, window, shows_system, mishaps })
    }

    pub(super) fn components(&self) -> impl Iterator<Item = &Component> {
        let components = self.picture.components.iter();
        components.filter(|component| self.shows_system || component.role != Role::System)
    }

    /// The rows of the spouts, and those of the bolts.
    pub(super) fn tables(&self, row: impl Fn(&Component) -> Value) -> Value {
        let rows = |of_spouts: bool| {
            let chosen = self.components().filter(|one| (one.role == Role::Spout) == of_spouts);
            Vec::from_iter(chosen.map(&row))
        };
        json!({ "spouts": rows(true), "bolts": rows(false) })
    }

    pub(super) fn scope(&self) -> Value {
        json!({ "window": window_name(self.window), "windowHint": window_hint(self.window) })
    }

    pub(super) fn place(&self) -> Value {
        json!({ "host": self.site.machine, "port": self.site.address.port() })
    }

    /// The times and texts of a component's errors, newest first.
    pub(super) fn errors(&self, component: &Component) -> Vec<(i64, &str)> {
        let Some(mishaps) = &self.mishaps else {
            return Vec::from_iter(component.last_error.map(|time| (time, HIDDEN)));
        };
        let own = mishaps.iter().filter(|one| one.component == component.id && !one.is_dead_letter);
        own.map(|error| (error.time, error.text.as_str())).collect()
    }

    pub(super) fn error_place(&self, time: Option<i64>) -> Value {
        json!({
            "errorHost": time.map_or("", |_| &self.site.machine),
            "errorPort": time.map(|_| self.site.address.port()),
            "errorTime": time.map(|time| time / 1_000),
            "errorLapsedSecs": time.map(|time| (self.picture.time - time).max(0) / 1_000),
        })
    }
}
