//! The gRPC listener's services.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use axum::http::header::CONTENT_TYPE;
use axum::http::{Request, Response, StatusCode};
use hyper::body::Incoming;
use prost::Message;
use tonic::body::Body;
use tonic::server::Grpc;
use tonic::{Code, Status, Streaming};
use tonic_prost::ProstCodec;

use crate::envoy::proto::{HealthCheckRequest, HealthCheckResponse, NOT_SERVING, SERVING};
use crate::envoy::{should_rate_limit, too_large};
use crate::state::{READ_TIMEOUT, State};

const SHOULD_RATE_LIMIT: &str = "/envoy.service.ratelimit.v3.RateLimitService/ShouldRateLimit";
const HEALTH_CHECK: &str = "/grpc.health.v1.Health/Check";
/// The names that a health check may ask about. `ratelimit` is envoyproxy/ratelimit's.
const SERVICES: [&str; 3] = ["", "ratelimit", "envoy.service.ratelimit.v3.RateLimitService"];
const MAX_MESSAGE: usize = 1 << 20;

/// It sets `is_known` once the connection's caller has shown that it may call.
pub(crate) async fn answer(
    state: Arc<State>,
    is_known: &AtomicBool,
    request: Request<Incoming>,
) -> Response<Body> {
    if !request.headers().get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"application/grpc")) {
        let mut response = Response::new(Body::empty());
        *response.status_mut() = StatusCode::UNSUPPORTED_MEDIA_TYPE;
        return response;
    }
    let has_token = state.loaded().access.has_token(request.headers());
    is_known.fetch_or(has_token, Relaxed);
    match request.uri().path() {
        HEALTH_CHECK => {
            unary(request, 1024, move |message| {
                std::future::ready(message.and_then(|it| health(&state, &it)))
            })
            .await
        }
        _ if !has_token => {
            failed(&state, Status::unauthenticated("send the token as \"authorization: Bearer TOKEN\""))
                .into_http()
        }
        SHOULD_RATE_LIMIT => {
            let answer = move |message| {
                let state = state.clone();
                async move {
                    let answered = match message {
                        Ok(message) => should_rate_limit(state.clone(), message).await,
                        Err(status) => refuse_if_too_large(&state, status),
                    };
                    answered.map_err(|status| failed(&state, status))
                }
            };
            unary(request, MAX_MESSAGE, answer).await
        }
        _ => failed(&state, Status::unimplemented("this server has version 3 of Envoy's rate-limit service"))
            .into_http(),
    }
}

fn health(state: &State, request: &HealthCheckRequest) -> Result<HealthCheckResponse, Status> {
    match SERVICES.contains(&request.service.as_str()) {
        true => Ok(HealthCheckResponse { status: if state.is_ready() { SERVING } else { NOT_SERVING } }),
        false => Err(Status::not_found("there is no such service")),
    }
}

fn refuse_if_too_large(
    state: &State,
    status: Status,
) -> Result<crate::envoy::proto::RateLimitResponse, Status> {
    if status.code() != Code::OutOfRange {
        return Err(status);
    }
    state.complain(&format!("a call from Envoy was refused: it is larger than {} MB", MAX_MESSAGE >> 20));
    Ok(too_large(0))
}

/// Envoy lets a request by after an error, so the log may be the only sign that nothing is being limited.
fn failed(state: &State, status: Status) -> Status {
    state.count_error();
    state.complain(&format!("a gRPC call failed: {}", status.message()));
    status
}

/// As tonic's `unary`, but reading has a time-out, and `answer` gets to see why a message couldn't be read.
async fn unary<In, Out, F>(
    request: Request<Incoming>,
    max_bytes: usize,
    answer: impl Fn(Result<In, Status>) -> F + Clone,
) -> Response<Body>
where
    In: Message + Default + 'static,
    Out: Message + 'static,
    F: Future<Output = Result<Out, Status>>,
{
    let service = tower::service_fn(move |request: tonic::Request<Streaming<In>>| {
        let answer = answer.clone();
        async move {
            let message = match tokio::time::timeout(READ_TIMEOUT, request.into_inner().message()).await {
                Ok(read) => {
                    read.and_then(|it| it.ok_or_else(|| Status::invalid_argument("the call has no message")))
                }
                Err(_) => Err(Status::deadline_exceeded("the message took too long to come")),
            };
            answer(message).await.map(tonic::Response::new)
        }
    });
    Grpc::new(ProstCodec::default())
        .max_decoding_message_size(max_bytes)
        .client_streaming(service, request)
        .await
}
