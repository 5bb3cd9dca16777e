//! The answer to a refused request: a problem document, as in RFC 9457.

use sluicegate_core::Reason;
use sluicegate_core::bounds::SECOND;

use crate::model::Decision;

/// Why a request is not served, and what to send.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// 429, or 503 if the store failed.
    pub status: u16,
    /// Why.
    pub reason: Reason,
    /// The position of the part that refused it.
    pub index: usize,
    /// JSON, to send as [`CONTENT_TYPE`](Self::CONTENT_TYPE).
    pub body: String,
    /// In seconds, where it is known that a wait helps.
    retry_after: Option<u64>,
}

impl Refusal {
    /// The body's media type.
    pub const CONTENT_TYPE: &str = "application/problem+json";

    /// If it `is_named`, the body says which rule refused, as the headers label it.
    pub(super) fn of_decision(decision: &Decision, message: Option<&str>, is_named: bool) -> Self {
        let detail = match decision.reason() {
            Reason::TooLarge if decision.limit() == 0 => "The limit allows no requests.",
            Reason::TooLarge => "This request costs more than the limit allows.",
            Reason::Blocked => "There were too many requests, so more are blocked for now.",
            _ => "The rate limit has been reached.",
        };
        let retry_after = decision.retry_after().map(|_| decision.outcome.retry_after.div_ceil(SECOND));
        let policy =
            decision.quotas.label(decision).filter(|_| is_named && decision.reason() != Reason::StoreError);
        Self::new(decision.index(), decision.reason(), retry_after, policy, detail, message)
    }

    pub(super) fn of_lease(index: usize, reason: Reason, message: Option<&str>) -> Self {
        let retry_after = (reason == Reason::StoreError).then_some(1);
        Self::new(index, reason, retry_after, None, "Too many requests are in progress.", message)
    }

    /// The headers that it has in any style.
    pub(super) fn headers(&self) -> Vec<(&'static str, String)> {
        self.retry_after.iter().map(|seconds| ("Retry-After", seconds.to_string())).collect()
    }

    /// A user's message is about their limit, so it doesn't stand for a failed store.
    fn new(
        index: usize,
        reason: Reason,
        retry_after: Option<u64>,
        policy: Option<String>,
        detail: &str,
        message: Option<&str>,
    ) -> Self {
        let (status, title, detail) = match reason {
            Reason::StoreError => (503, "Service Unavailable", "The limit can't be checked right now."),
            _ => (429, "Too Many Requests", message.unwrap_or(detail)),
        };
        let mut problem = serde_json::json!({
            "type": "about:blank",
            "title": title,
            "status": status,
            "detail": detail,
            "reason": reason.as_str(),
        });
        if let Some(seconds) = retry_after {
            problem["retry_after"] = seconds.into();
        }
        if let Some(policy) = policy {
            problem["violated-policies"] = [policy].as_slice().into();
        }
        Self { status, reason, index, body: problem.to_string(), retry_after }
    }
}
