//! Answers that the layer gives itself.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response, StatusCode};
use sluicegate::host::{gate, log};
use sluicegate::{Decision, Error, Reason};

/// Why a request is not served.
#[derive(Debug)]
pub struct Refusal {
    pub(crate) refusal: gate::Refusal,
    pub(crate) decision: Option<Decision>,
}

impl Refusal {
    /// 429, or 503 if the store failed.
    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.refusal.status).expect("a refusal's status is valid")
    }

    /// Why.
    pub fn reason(&self) -> Reason {
        self.refusal.reason
    }

    /// The rate limits' decision; `None` if an in-flight limit refused.
    pub fn decision(&self) -> Option<&Decision> {
        self.decision.as_ref()
    }

    /// The usual answer: `application/problem+json`.
    pub fn response(&self) -> Response<Bytes> {
        let mut response = Response::new(self.refusal.body.clone().into());
        *response.status_mut() = self.status();
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(gate::Refusal::CONTENT_TYPE));
        response
    }
}

pub(crate) fn of_error(error: &Error) -> Response<Bytes> {
    log::warn(format_args!("a request's limits could not be applied: {error}"));
    let mut response = Response::default();
    *response.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
    response
}
