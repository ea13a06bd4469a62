//! The routes that need the token.

use std::collections::BTreeMap;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::State;
use axum::http::{Method, StatusCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::failure::{Answer, Asked, Failure};
use super::site::{Shared, Site};
use crate::DEFAULT_STREAM;
use crate::control::{LogPart, Order, Rebalance, Request};
use crate::monitor::Mishap;

/// Storm answers before the wait is over. A refusal comes well within this, and is passed on.
const TIME_TO_REFUSE: Duration = Duration::from_secs(1);
const LONGEST_CALL_MS: u64 = 60_000;

#[derive(Deserialize)]
pub(super) struct Nothing {}

async fn act(site: &Site, id: &str, order: Order) -> Answer {
    let waits = match &order {
        Order::Rebalance(change) => !change.wait.is_zero(),
        order => matches!(order, Order::Kill { .. }),
    };
    let receipt = order.receipt(id);
    let done = site.order::<IgnoredAny>(id, order);
    match waits {
        true => tokio::time::timeout(TIME_TO_REFUSE, done).await.unwrap_or(Ok(IgnoredAny))?,
        false => done.await?,
    };
    Ok(Json(receipt))
}

pub(super) async fn activate(State(site): Shared, Asked(id, _): Asked<String, Nothing>) -> Answer {
    act(&site, &id, Order::Activate(true)).await
}

pub(super) async fn deactivate(
    State(site): Shared,
    Asked(id, _): Asked<String, Nothing>,
) -> Answer {
    act(&site, &id, Order::Activate(false)).await
}

pub(super) async fn kill(
    State(site): Shared,
    Asked((id, wait), _): Asked<(String, u64), Nothing>,
) -> Answer {
    act(&site, &id, Order::Kill { wait: Some(Duration::from_secs(wait)) }).await
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct RebalanceBody {
    rebalance_options: RebalanceOptions,
    #[serde(rename = "callback")]
    _callback: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RebalanceOptions {
    /// Storm's own example has numbers both with and without quotes.
    executors: BTreeMap<String, serde_json::Value>,
    cores: Option<usize>,
    #[serde(rename = "numWorkers")]
    _workers: IgnoredAny,
}

pub(super) async fn rebalance(
    State(site): Shared,
    Asked((id, wait), _): Asked<(String, u64), Nothing>,
    body: Bytes,
) -> Answer {
    let RebalanceOptions { executors, cores, .. } = match body.trim_ascii() {
        [] => RebalanceOptions::default(),
        json => {
            serde_json::from_slice::<RebalanceBody>(json)
                .map_err(Failure::bad_request)?
                .rebalance_options
        }
    };
    let counted = |(id, count): (String, serde_json::Value)| {
        let count = count.to_string().trim_matches('"').parse();
        let fault =
            |_| Failure::bad_request(format!("the executors of `{id}` must be a whole number"));
        count.map_err(fault).map(|count| (id, count))
    };
    let executors = executors.into_iter().map(counted).collect::<Result<_, _>>()?;
    let change = Rebalance { executors, cores, wait: Duration::from_secs(wait) };
    act(&site, &id, Order::Rebalance(change)).await
}

pub(super) async fn errors(
    State(site): Shared,
    Asked(id, _): Asked<String, Nothing>,
) -> Result<Json<Vec<Mishap>>, Failure> {
    site.order(&id, Order::Mishaps).await.map(Json)
}

#[derive(Deserialize)]
pub(super) struct LogQuery {
    #[serde(default)]
    output: bool,
    from: Option<u64>,
    lines: Option<usize>,
}

pub(super) async fn log(
    State(site): Shared,
    Asked(id, LogQuery { output, from, lines }): Asked<String, LogQuery>,
) -> Result<Json<LogPart>, Failure> {
    site.order(&id, Order::Log { is_output: output, from, lines: lines.unwrap_or(100) })
        .await
        .map(Json)
}

#[derive(Deserialize)]
pub(super) struct TapQuery {
    stream: Option<String>,
    limit: Option<usize>,
    ms: Option<u64>,
}

pub(super) async fn tap(
    State(site): Shared,
    Asked((id, component), query): Asked<(String, String), TapQuery>,
) -> Result<Json<Vec<Box<RawValue>>>, Failure> {
    let order = Order::Tap {
        component,
        stream: query.stream.unwrap_or(DEFAULT_STREAM.to_owned()),
        most: query.limit.unwrap_or(10),
        lasting: Duration::from_millis(query.ms.unwrap_or(1_000)),
    };
    let lines: Vec<String> = site.order(&id, order).await?;
    let tuples = lines.into_iter().map(RawValue::from_string).collect::<Result<_, _>>();
    tuples.map(Json).map_err(|error| Failure::new(StatusCode::INTERNAL_SERVER_ERROR, error))
}

#[derive(Deserialize)]
pub(super) struct Callee {
    function: String,
    #[serde(default)]
    args: String,
}

#[derive(Deserialize)]
pub(super) struct CallQuery {
    ms: Option<u64>,
}

pub(super) async fn call(
    State(site): Shared,
    method: Method,
    Asked(Callee { function, args }, CallQuery { ms }): Asked<Callee, CallQuery>,
    body: Bytes,
) -> Result<String, Failure> {
    let args = match method {
        Method::POST => String::from_utf8(body.into()).map_err(Failure::bad_request)?,
        _ => args,
    };
    let timeout = Duration::from_millis(ms.unwrap_or(LONGEST_CALL_MS).min(LONGEST_CALL_MS));
    site.ask(Request::Call { function, args, timeout }).await.map_err(|failure| {
        let error = match failure.status {
            StatusCode::BAD_REQUEST => "FAILED_REQUEST".to_owned(),
            StatusCode::SERVICE_UNAVAILABLE => "SERVER_SHUTDOWN".to_owned(),
            StatusCode::GATEWAY_TIMEOUT => "SERVER_TIMEOUT".to_owned(),
            _ => failure.error,
        };
        Failure { error, ..failure }
    })
}
