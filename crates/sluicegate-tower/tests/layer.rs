//! What only a tower service can do: fail, be dropped, and have no address.

use std::future::{Ready, ready};
use std::net::SocketAddr;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::Body;
use axum::{Router, routing::get};
use futures_util::FutureExt;
use http::{Request, Response};
use sluicegate::{Count, InFlightLimiter, Limiter, Store};
use sluicegate_tower::{Limit, RateLimitLayer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tower_layer::Layer;
use tower_service::Service;

/// Fails for `/fail`.
#[derive(Clone)]
struct App;

impl Service<Request<()>> for App {
    type Response = Response<Body>;
    type Error = ();
    type Future = Ready<Result<Response<Body>, ()>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), ()>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<()>) -> Self::Future {
        ready(if request.uri() == "/fail" { Err(()) } else { Ok(Response::default()) })
    }
}

fn request(path: &str) -> Request<()> {
    Request::get(path).extension("203.0.113.7:4711".parse::<SocketAddr>().unwrap()).body(()).unwrap()
}

/// The status, for a request that needn't wait.
fn send(layer: &RateLimitLayer, request: Request<()>) -> Option<Result<u16, ()>> {
    layer
        .layer(App)
        .call(request)
        .now_or_never()
        .map(|result| result.map(|response| response.status().as_u16()))
}

fn limiter(rules: &str) -> Limiter {
    Limiter::new("api", rules, &Store::open("memory://").unwrap()).unwrap()
}

fn used(limiter: &Limiter, key: &str) -> u64 {
    limiter.usage(key).unwrap()[0].used
}

#[test]
fn a_services_error_is_a_failure_and_frees_its_slot() {
    let api = limiter("5/hour");
    let slots = InFlightLimiter::new("api", 1, api.store()).unwrap();
    let layer = RateLimitLayer::new(api.clone()).and(slots).count(Count::Failed);
    assert_eq!(
        ["/fail", "/", "/fail"].map(|path| send(&layer, request(path)).unwrap()),
        [Err(()), Ok(200), Err(())]
    );
    assert_eq!(used(&api, "203.0.113.7"), 2);
}

#[test]
fn a_request_that_is_dropped_in_the_queue_is_refunded_and_frees_its_slot() {
    let api = limiter("1/hour queue=5");
    let slots = InFlightLimiter::new("api", 1, api.store()).unwrap();
    let layer = RateLimitLayer::new(api.clone()).and(slots.clone());
    assert_eq!([(); 3].map(|()| send(&layer, request("/"))), [Some(Ok(200)), None, None]);
    assert_eq!(used(&api, "203.0.113.7"), 1);
    assert!(slots.acquire("203.0.113.7", Duration::ZERO).unwrap().allowed());
}

#[test]
fn a_manual_clock_is_moved_instead_of_waited_for() {
    let api = Limiter::new("api", "1/hour queue=1", &Store::open("memory://?clock=manual").unwrap()).unwrap();
    let layer = RateLimitLayer::new(api);
    assert_eq!([(); 4].map(|()| send(&layer, request("/"))), [Some(Ok(200)); 4]);
}

#[test]
fn clients_with_no_address_share_a_key_unless_a_trusted_socket_names_them() {
    let api = limiter("5/hour");
    let forwarded = || Request::get("/").header("X-Forwarded-For", "1.2.3.4, 198.51.100.9").body(()).unwrap();
    let layer = RateLimitLayer::new(api.clone());
    send(&layer, forwarded());
    send(&layer.trusted_proxies("UNIX".parse().unwrap()), forwarded());
    assert_eq!(["unknown", "198.51.100.9", "1.2.3.4"].map(|key| used(&api, key)), [1, 1, 0]);
}

#[test]
fn a_routes_template_cannot_be_mistaken_for_part_of_a_key() {
    let api = limiter("1/hour");
    for (route, key) in [("/a|b", "c"), ("/a", "b|c"), ("/a%7Cb", "c")] {
        let layer = RateLimitLayer::new(Limit::new(api.clone()).key(move |_| Some(key)).per_route());
        assert_eq!(send(&layer.route(move |_| Some(route.into())), request("/")), Some(Ok(200)));
    }
    assert_eq!(used(&api, "/a|b|c"), 1);
}

#[test]
fn a_bad_cost_is_an_error_for_its_request_and_charges_nothing() {
    let api = limiter("5/hour");
    let layer = RateLimitLayer::new(Limit::new(api.clone()).cost(|_| u64::MAX));
    assert_eq!(send(&layer, request("/")), Some(Ok(500)));
    let own = layer.error_response(|_, error| {
        assert!(error.to_string().contains("the cost must be"), "{error}");
        Response::builder().status(400).body("".into()).unwrap()
    });
    assert_eq!((send(&own, request("/")), used(&api, "203.0.113.7")), (Some(Ok(400)), 0));
}

#[test]
fn an_inner_layers_headers_stay() {
    let outer = RateLimitLayer::new(limiter("100/hour"));
    let mut service = outer.layer(RateLimitLayer::new(limiter("5/hour")).layer(App));
    let response = service.call(request("/")).now_or_never().unwrap().unwrap();
    assert_eq!(Vec::from_iter(response.headers().get_all("RateLimit")), [r#""api";r=4;t=3600"#]);
}

#[tokio::test]
async fn a_buffered_body_holds_its_slot_until_a_slow_client_has_it() {
    let slots = InFlightLimiter::new("api", 1, &Store::open("memory://").unwrap()).unwrap();
    let layer = RateLimitLayer::new(Limit::in_flight(slots.clone()).key(|_| Some("file")));
    let app = Router::new().route("/", get(async || vec![0u8; 64 << 20])).layer(layer);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    tokio::spawn(axum::serve(listener, app).into_future());

    client.write_all(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n").await.unwrap();
    client.read_exact(&mut [0; 1000]).await.unwrap();
    assert!(!slots.acquire("file", Duration::ZERO).unwrap().allowed());
    drop(client);
    assert!(slots.acquire_async("file", Duration::from_secs(30)).await.unwrap().allowed());
}

#[test]
fn a_shadow_limiters_block_takes_no_queue_from_the_others() {
    let api = Limiter::new("api", "1/hour queue=1", &Store::open("memory://?clock=manual").unwrap()).unwrap();
    let trial = Limiter::new("trial", "1000/minute block=1m", api.store()).unwrap().with_shadow(true);
    let layer = RateLimitLayer::new(api).and(trial).count(Count::Successful);
    assert_eq!([(); 3].map(|()| send(&layer, request("/"))), [Some(Ok(200)); 3]);
}

#[test]
fn a_limiter_for_both_the_address_and_the_user_counts_a_stranger_once() {
    let api = limiter("9/hour");
    let slots = InFlightLimiter::new("api", 1, api.store()).unwrap();
    let per_user = |limit: Limit| limit.key(|_| None::<String>).cost(|_| 3);
    let layer = RateLimitLayer::new(api.clone()).and(per_user(api.clone().into()));
    assert_eq!(send(&layer.and(slots.clone()).and(per_user(slots.into())), request("/")), Some(Ok(200)));
    assert_eq!(used(&api, "203.0.113.7"), 3);
}

#[test]
#[should_panic(expected = "must use one store, not two that are both memory://")]
fn limiters_on_two_stores_are_refused_at_set_up() {
    let on_its_own_store = |name| Limiter::new(name, "1/s", &Store::open("memory://").unwrap()).unwrap();
    let _ = RateLimitLayer::new(on_its_own_store("a")).and(on_its_own_store("b"));
}
