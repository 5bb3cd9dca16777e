//! The application of `tests/http`, on axum.

use std::collections::HashMap;
use std::convert::Infallible;
use std::net::SocketAddr;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use axum::{Router, routing::get};
use futures_util::{StreamExt, stream};
use http::request::Parts;
use serde_json::Value;
use sluicegate::{Decision, InFlightLimiter, Limiter, Store};
use sluicegate_tower::{Attempt, Limit, RateLimitLayer};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};
use tower_http::cors::{Any, CorsLayer};

#[tokio::main]
async fn main() {
    let routes: Vec<Value> =
        serde_json::from_str(&std::fs::read_to_string(variable("ROUTES")).unwrap()).unwrap();
    let add = |app: Router, route: &Value| {
        let mut methods = get(handle).options(handle).layer(layer(route));
        if route["twice"] == true {
            methods = methods.layer(layer(route));
        }
        if route["cors"] == true {
            methods = methods.layer(CorsLayer::new().allow_origin(Any).allow_methods(Any));
        }
        app.route(text(&route["path"]), methods)
    };
    let app = routes.iter().fold(Router::new(), add).into_make_service_with_connect_info::<SocketAddr>();
    axum::serve(TcpListener::bind(format!("127.0.0.1:{}", variable("PORT"))).await.unwrap(), app)
        .await
        .unwrap();
}

fn variable(name: &str) -> String {
    std::env::var(name).expect(name)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn header(request: &Parts, name: &str) -> Option<String> {
    request.headers.get(name).map(|value| value.to_str().unwrap().to_owned())
}

fn layer(route: &Value) -> RateLimitLayer {
    let mut limits = route["limits"].as_array().unwrap().iter().map(limit);
    let first = RateLimitLayer::new(limits.next().unwrap());
    let layer = limits
        .fold(first, RateLimitLayer::and)
        .skip(|request| header(request, "X-Skip").is_some())
        .headers(route["headers"].as_str().unwrap_or("ietf").parse().ok());
    let layer = match route.get("trusted_proxies") {
        Some(proxies) => layer.trusted_proxies(proxies.to_string().trim_matches('"').parse().unwrap()),
        None => layer,
    };
    let layer = match route["count"].as_str().unwrap_or("all") {
        "function" => layer.count_if(|response| response.status == 202),
        count => layer.count(count.parse().unwrap()),
    };
    match route["message"].as_str() {
        Some(message) => layer.message(message),
        None if route["own_refusal"] == true => layer.on_refused(|_, refusal| {
            Response::builder().status(418).body(format!("own {}", refusal.reason()).into()).unwrap()
        }),
        None => layer,
    }
}

fn limit(limit: &Value) -> Limit {
    let store = limit["store"].as_str().map_or_else(Store::open_default, Store::open).unwrap();
    let rate = |spec: &Value| {
        Limiter::new(text(&spec["name"]), text(&spec["rules"]), &store)
            .unwrap()
            .with_shadow(spec["shadow"] == true)
    };
    let plain = match (limit["in_flight"].as_u64(), limit["plans"].as_array()) {
        (Some(slots), _) => InFlightLimiter::new(text(&limit["name"]), slots, &store).unwrap().into(),
        (_, Some(plans)) => {
            let plans: HashMap<_, _> =
                plans.iter().map(|plan| (text(&plan["name"]).to_owned(), rate(plan))).collect();
            Limit::choose(move |request| plans.get(&header(request, "X-Plan")?).cloned())
        }
        _ => rate(limit).into(),
    };
    let costed = plain.cost(|request| header(request, "X-Cost").map_or(1, |cost| cost.parse().unwrap()));
    let keyed =
        if limit["by_user"] == true { costed.key(|request| header(request, "X-User")) } else { costed };
    if limit["per_route"] == true { keyed.per_route() } else { keyed }
}

async fn handle(request: Request) -> Response {
    let (request, _) = request.into_parts();
    if let Some(port) = header(&request, "X-Hold") {
        hold(port).await;
    }
    let remaining = request.extensions.get::<Decision>().map(|decision| decision.remaining().to_string());
    let text = format!("remaining={}", remaining.as_deref().unwrap_or("none"));
    let body = match header(&request, "X-Stream") {
        Some(port) => {
            let rest = stream::once(hold(port)).map(|()| " end".to_owned());
            Body::from_stream(stream::iter([text]).chain(rest).map(Ok::<_, Infallible>))
        }
        None => text.into(),
    };
    // An axum handler can't fail, except with a response.
    let status = header(&request, "X-Fail").map(|_| "500".to_owned()).or(header(&request, "X-Status"));
    let response = Response::builder().status(status.as_deref().unwrap_or("200"));
    let response = match header(&request, "X-Attempt").as_deref() {
        Some("failed") => response.extension(Attempt::Failed),
        Some(_) => response.extension(Attempt::Succeeded),
        None => response,
    };
    response.body(body).unwrap()
}

async fn hold(port: String) {
    let mut line = TcpStream::connect(format!("127.0.0.1:{port}")).await.unwrap();
    line.read_to_end(&mut Vec::new()).await.unwrap();
}
