//! Who may ask for what.

use std::net::IpAddr;

use axum::body::{Body, HttpBody, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName, HeaderValue};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use subtle::ConstantTimeEq;

use super::failure::Failure;
use super::server::{Reached, TIME_TO_ASK};
use super::site::{Shared, Site};

pub(super) const HEALTH: &str = "/health";
const MOST_BODY_BYTES: usize = 1 << 20;

const ALWAYS: [(HeaderName, &str); 5] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
];

/// How a request has shown the token.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    None,
    /// A browser sends this by itself once it has been typed, even for another site's link.
    Basic,
    Bearer,
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

/// A name that an attacker has pointed at this address is none of these.
fn is_own_host(site: &Site, host: &str, reached: IpAddr) -> bool {
    let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else {
        return false;
    };
    let name = authority.host();
    let is_own_address = |ip: IpAddr| ip.is_loopback() || ip == reached.to_canonical();
    let machine = (!site.is_local()).then_some(site.machine.as_str());
    let mut names = site.hosts.iter().map(String::as_str).chain(["localhost"]).chain(machine);
    name.trim_matches(['[', ']']).parse().is_ok_and(is_own_address)
        || names.any(|own| own.eq_ignore_ascii_case(name) || own.eq_ignore_ascii_case(host))
}

/// `None` if the token is wrong.
fn pass(site: &Site, headers: &HeaderMap) -> Option<Pass> {
    let Some(authorization) = text(headers, header::AUTHORIZATION) else { return Some(Pass::None) };
    let (scheme, shown) = authorization.split_once(' ')?;
    let is_right = |token: &[u8]| bool::from(token.ct_eq(site.token.as_bytes()));
    if scheme.eq_ignore_ascii_case("bearer") {
        return is_right(shown.trim().as_bytes()).then_some(Pass::Bearer);
    }
    let pair = BASE64_STANDARD.decode(shown.trim()).ok()?;
    let password = &pair[memchr::memchr(b':', &pair)? + 1..];
    (scheme.eq_ignore_ascii_case("basic") && is_right(password)).then_some(Pass::Basic)
}

fn unauthorized(problem: &str) -> Failure {
    let hint = "send it as `Authorization: Bearer TOKEN`; `eyewall token` prints it";
    Failure::new(StatusCode::UNAUTHORIZED, format!("{problem}; {hint}"))
}

fn inspect(site: &Site, request: &Request) -> Result<Pass, Failure> {
    // A load balancer's probe has any `Host`, and learns nothing.
    if request.uri().path() == HEALTH {
        return Ok(Pass::None);
    }
    let headers = request.headers();
    let host = text(headers, header::HOST).unwrap_or_default();
    let reached = request.extensions().get().map_or(site.address.ip(), |&Reached(ip)| ip);
    if !is_own_host(site, host, reached) {
        let message = format!("this server is not `{host:.100}`; `--allow-host` adds a name");
        return Err(Failure::new(StatusCode::FORBIDDEN, message));
    }
    let is_own = |origin: &str| {
        let authority = origin.strip_prefix("http://").or(origin.strip_prefix("https://"));
        authority.is_some_and(|authority| authority.eq_ignore_ascii_case(host))
    };
    if !text(headers, header::ORIGIN).is_none_or(is_own) {
        return Err(Failure::new(
            StatusCode::FORBIDDEN,
            "pages of other origins may not call this",
        ));
    }
    match pass(site, headers) {
        None => Err(unauthorized("the token is wrong")),
        Some(Pass::None) if !site.is_local() => Err(unauthorized("this address needs the token")),
        Some(pass) => Ok(pass),
    }
}

/// Stands before every route.
pub(super) async fn admit(State(site): Shared, mut request: Request, next: Next) -> Response {
    // Only the page has the browser ask for a password.
    let challenge = if request.uri().path() == "/" { r#"Basic realm="Eyewall""# } else { "Bearer" };
    let mut response = match inspect(&site, &request) {
        Ok(pass) => {
            request.extensions_mut().insert(pass);
            next.run(request).await
        }
        Err(failure) => failure.into_response(),
    };
    let challenge = (response.status() == StatusCode::UNAUTHORIZED).then_some(challenge);
    for (name, value) in
        ALWAYS.into_iter().chain(challenge.map(|how| (header::WWW_AUTHENTICATE, how)))
    {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// Stands before the routes that act or show tuples, which are also the only ones to read a body.
pub(super) async fn require_token(request: Request, next: Next) -> Result<Response, Failure> {
    match request.extensions().get() {
        Some(Pass::Bearer) => {}
        // A call can be a GET, which another site can cause without an `Origin`.
        Some(Pass::Basic) if !request.uri().path().starts_with("/drpc/") => {}
        _ => return Err(unauthorized("this needs the token")),
    }
    let too_large =
        || Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "a body must be whole, and 1 MiB at most");
    let (parts, body) = request.into_parts();
    if body.size_hint().lower() > MOST_BODY_BYTES as u64 {
        return Err(too_large());
    }
    let read = tokio::time::timeout(TIME_TO_ASK, to_bytes(body, MOST_BODY_BYTES)).await;
    let too_slow = |_| {
        Failure::new(
            StatusCode::REQUEST_TIMEOUT,
            format!("a body must come within {TIME_TO_ASK:?}"),
        )
    };
    let bytes = read.map_err(too_slow)?.map_err(|_| too_large())?;
    Ok(next.run(Request::from_parts(parts, Body::from(bytes))).await)
}
