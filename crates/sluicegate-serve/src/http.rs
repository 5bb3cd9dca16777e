//! The HTTP listener's endpoints, and the checks that come before them.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use axum::Router;
use axum::extract::{self, Request};
use axum::http::header::{CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use hyper::body::Incoming;
use tower::ServiceExt;

use crate::access::names_this_machine;
use crate::api;
use crate::forward_auth::{self, Gateway};
use crate::problem::Problem;
use crate::state::State;

/// These need no token, since probes can seldom send one. The last is envoyproxy/ratelimit's name.
const HEALTH_PATHS: [&str; 3] = ["/healthz", "/readyz", "/healthcheck"];
const AUTH_PATHS: [(&str, Gateway); 2] =
    [("/v1/auth", Gateway::Relaying), ("/v1/auth/nginx", Gateway::Nginx)];

type Shared = extract::State<Arc<State>>;

pub(crate) fn router(state: Arc<State>) -> Router {
    let [live, ready, also_ready] = HEALTH_PATHS;
    let mut router = Router::new()
        .route(live, get("ok\n"))
        .route(ready, get(readiness))
        .route(also_ready, get(readiness))
        .route("/metrics", get(metrics))
        .route("/v1/openapi.json", get(([(CONTENT_TYPE, "application/json")], api::OPENAPI)));
    for (path, gateway) in AUTH_PATHS {
        let answer = move |state: Shared, request: Request| async move {
            forward_auth::answer(&state, gateway, &request.into_parts().0.headers).await
        };
        router = router.route(path, any(answer));
    }
    for operation in api::OPERATIONS {
        let answer = move |state: Shared, request: Request| api::answer(state.0, operation, request);
        router = router.route(&format!("/v1/{}", operation.name), post(answer));
    }
    let not_found = async || {
        Problem::new(StatusCode::NOT_FOUND, "there is no such endpoint: /v1/openapi.json lists them")
    };
    let wrong_method =
        async || Problem::new(StatusCode::METHOD_NOT_ALLOWED, "use the method in the Allow header");
    router.fallback(not_found).method_not_allowed_fallback(wrong_method).with_state(state)
}

/// It sets `is_known` once the connection's caller has shown that it may call.
pub(crate) async fn answer(
    state: &State,
    router: Router,
    is_loopback: bool,
    is_known: &AtomicBool,
    request: Request<Incoming>,
) -> Response {
    let is_probe = HEALTH_PATHS.contains(&request.uri().path());
    let refusal = refusal(state, is_loopback, request.headers());
    is_known.fetch_or(refusal.is_none(), Relaxed);
    let response = match refusal.filter(|_| !is_probe) {
        Some(problem) => {
            state.complain(&format!("an HTTP request was turned away: {}", problem.detail));
            let challenge =
                (problem.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
            (challenge, problem).into_response()
        }
        None => router.oneshot(request).await.into_response(),
    };
    if response.extensions().get::<Problem>().is_some() {
        state.count_error();
    }
    response
}

fn refusal(state: &State, is_loopback: bool, headers: &HeaderMap) -> Option<Problem> {
    let access = &state.loaded().access;
    if !access.has_token(headers) {
        let advice = "send the token as \"Authorization: Bearer TOKEN\" or \"Sluicegate-Token: TOKEN\"";
        return Some(Problem::new(StatusCode::UNAUTHORIZED, advice));
    }
    let advice =
        "with no token, the Host header must be localhost or an IP address, so that web pages can't call";
    (is_loopback && !access.authenticates && !names_this_machine(headers))
        .then(|| Problem::new(StatusCode::MISDIRECTED_REQUEST, advice))
}

/// A failed store doesn't count. It would take every replica out of service at once, and `on_error` still decides.
async fn readiness(state: Shared) -> (StatusCode, &'static str) {
    if state.is_ready() { (StatusCode::OK, "ok\n") } else { (StatusCode::SERVICE_UNAVAILABLE, "stopping\n") }
}

async fn metrics(state: Shared) -> Result<Response, Problem> {
    let text = tokio::task::spawn_blocking(sluicegate::metrics).await? + &state.metrics.text();
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response())
}
