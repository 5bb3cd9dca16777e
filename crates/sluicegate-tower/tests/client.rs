//! The layer for an HTTP client, around a service that gives the listed answers and then 200.

use std::convert::Infallible;
use std::future::{Ready, ready};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::Body;
use http::{Request, Response};
use http_body_util::BodyExt;
use sluicegate::{InFlightLimiter, Limiter, Reason, Store};
use sluicegate_tower::{ClientRateLimitLayer, Limit, LimitExceeded};
use tower_layer::Layer;
use tower_service::Service;

const HOST: &str = "api.example";

#[derive(Clone, Default)]
struct Provider(Arc<Mutex<Vec<u16>>>);

impl<B> Service<Request<B>> for Provider {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = Ready<Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: Request<B>) -> Self::Future {
        let status = self.0.lock().unwrap().pop().unwrap_or(200);
        ready(Ok(Response::builder().status(status).header("retry-after", "7").body("30".into()).unwrap()))
    }
}

fn request<B>(body: B) -> Request<B> {
    Request::post("https://api.example/chat").body(body).unwrap()
}

fn manual() -> Store {
    Store::open("memory://?clock=manual").unwrap()
}

#[tokio::test]
async fn a_refusal_pauses_and_is_retried_if_the_body_can_be_copied() {
    let api = Limiter::new("api", "100/hour", &manual()).unwrap();
    let (layer, start) = (ClientRateLimitLayer::new(api.clone()), api.peek(HOST, 1).unwrap().at());
    let refusing = || Provider(Arc::new(vec![503, 429].into()));
    assert_eq!(layer.layer(refusing()).call(request("hello")).await.unwrap().status(), 200);
    assert_eq!((api.usage(HOST).unwrap()[0].used, api.peek(HOST, 1).unwrap().at() - start), (3, 14_000_000));

    let mut client = layer.copy_body_with(|_: &Body| None).layer(refusing());
    assert_eq!(client.call(request(Body::empty())).await.unwrap().status(), 429);
    assert_eq!(api.peek(HOST, 1).unwrap().reason(), Reason::Blocked);
}

#[tokio::test]
async fn a_cost_is_estimated_and_then_settled() {
    let tokens = Limiter::new("tokens", "1000/hour", &manual()).unwrap();
    let limit =
        Limit::new(tokens.clone()).cost(|_| 100).settle(|it| str::from_utf8(it.body()).ok()?.parse().ok());
    let response =
        ClientRateLimitLayer::new(limit).layer(Provider::default()).call(request(())).await.unwrap();
    assert_eq!(response.into_body().collect().await.unwrap().to_bytes(), "30");
    assert_eq!(tokens.usage(HOST).unwrap()[0].used, 30);
}

#[tokio::test]
async fn a_slot_is_held_until_the_body_has_ended() {
    let slots = InFlightLimiter::new("slots", 1, &manual()).unwrap();
    let mut client = ClientRateLimitLayer::new(slots).timeout(Duration::ZERO).layer(Provider::default());
    let first = client.call(request(())).await.unwrap();
    let refusal = client.call(request(())).await.unwrap_err().downcast::<LimitExceeded>().unwrap();
    assert_eq!(refusal.decision.reason(), Reason::Limited);
    first.into_body().collect().await.unwrap();
    assert!(client.call(request(())).await.is_ok());
}
