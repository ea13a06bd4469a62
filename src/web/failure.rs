//! Errors in Storm's shape.

use axum::Json;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{self, FromRequestParts};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::control::{Reason, Refusal};

pub(super) struct Failure {
    pub(super) status: StatusCode,
    pub(super) error: String,
    pub(super) message: String,
}

pub(super) type Answer = Result<Json<serde_json::Value>, Failure>;

impl Failure {
    pub(super) fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, error: status.to_string(), message: message.to_string() }
    }

    pub(super) fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }
}

impl From<Refusal> for Failure {
    fn from(Refusal { reason, message }: Refusal) -> Self {
        let status = match reason {
            Reason::Unknown => StatusCode::NOT_FOUND,
            Reason::Invalid => StatusCode::BAD_REQUEST,
            Reason::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Reason::TimedOut => StatusCode::GATEWAY_TIMEOUT,
            Reason::Broken => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, message)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "error": self.error, "errorMessage": self.message })))
            .into_response()
    }
}

/// The parameters of a request's path and of its query, with faults in them as [`Failure`]s.
pub(super) struct Asked<P, Q>(pub(super) P, pub(super) Q);

impl<S, P, Q> FromRequestParts<S> for Asked<P, Q>
where
    S: Send + Sync,
    P: DeserializeOwned + Send,
    Q: DeserializeOwned + Send,
{
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failure> {
        let path = extract::Path::from_request_parts(parts, state).await;
        let path = path.map_err(|fault: PathRejection| Failure::bad_request(fault.body_text()))?;
        let query = extract::Query::try_from_uri(&parts.uri);
        let query =
            query.map_err(|fault: QueryRejection| Failure::bad_request(fault.body_text()))?;
        Ok(Self(path.0, query.0))
    }
}
