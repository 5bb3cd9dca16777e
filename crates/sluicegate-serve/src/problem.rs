//! An HTTP request that can't be answered, as a problem document (RFC 9457).

use axum::Extension;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde_json::json;
use sluicegate::ErrorKind;
use sluicegate::host::gate::Refusal;

/// Its response has it among its extensions, which tells an error from a refusal.
#[derive(Clone)]
pub(crate) struct Problem {
    pub(crate) status: StatusCode,
    pub(crate) detail: String,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into() }
    }

    pub(crate) fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, detail)
    }

    pub(crate) fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, detail)
    }
}

impl From<sluicegate::Error> for Problem {
    fn from(error: sluicegate::Error) -> Self {
        match error.kind() {
            ErrorKind::Config => Self::bad_request(error.to_string()),
            _ => Self::unavailable(error.to_string()),
        }
    }
}

impl From<tokio::task::JoinError> for Problem {
    fn from(_: tokio::task::JoinError) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the operation did not finish")
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self { status, detail } = self.clone();
        let title = status.canonical_reason();
        let body =
            json!({ "type": "about:blank", "title": title, "status": status.as_u16(), "detail": detail });
        (status, Extension(self), [(CONTENT_TYPE, Refusal::CONTENT_TYPE)], body.to_string()).into_response()
    }
}
