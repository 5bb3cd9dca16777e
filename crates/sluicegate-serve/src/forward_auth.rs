//! Forward auth: nginx, Caddy or Traefik describes a request in headers, and serves it if the answer is 200.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Body;
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, PROXY_AUTHORIZATION};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};
use sluicegate::ErrorKind;
use sluicegate::host::gate::{Addresses, Admission, Part, Refusal, RequestInfo, is_preflight, serve_delay};

use crate::config::Config;
use crate::matching::{KeySource, RequestPath, Route, host_name};
use crate::problem::Problem;
use crate::state::State;

static METHOD: HeaderName = HeaderName::from_static("x-forwarded-method");
static HOST: HeaderName = HeaderName::from_static("x-forwarded-host");
static URI: HeaderName = HeaderName::from_static("x-forwarded-uri");
const FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const FORWARDED: HeaderName = HeaderName::from_static("forwarded");
static LEFT: HeaderName = HeaderName::from_static("ratelimit");
static POLICY: HeaderName = HeaderName::from_static("ratelimit-policy");
/// The status that nginx should give its client.
const STATUS: HeaderName = HeaderName::from_static("sluicegate-status");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gateway {
    /// It relays a refusal as it is.
    Relaying,
    /// Its `auth_request` takes only 401 and 403 for refusals, and closes the connection if they have a body.
    Nginx,
}

pub(crate) async fn answer(state: &State, gateway: Gateway, headers: &HeaderMap) -> Response {
    let config = &state.loaded().config;
    if config.routes.is_empty() {
        state
            .complain("a gateway uses forward auth, but the files have no [[routes]], so nothing is limited");
    }
    match admit(config, headers).await {
        Ok(admission) => respond(admission, gateway),
        Err(problem) => {
            state.complain(&format!("forward auth failed: {}", problem.detail));
            if (gateway, problem.status) == (Gateway::Nginx, StatusCode::BAD_REQUEST) {
                return refuse_for_nginx(problem.status.as_u16());
            }
            // The gateway would show the client a store's address.
            let is_secret = problem.status == StatusCode::SERVICE_UNAVAILABLE;
            if is_secret { Problem::unavailable("The limit can't be checked right now.") } else { problem }
                .into_response()
        }
    }
}

async fn admit(config: &Config, headers: &HeaderMap) -> Result<Admission, Problem> {
    let text = |name| required(headers, name).map(String::from_utf8_lossy);
    let (method, host) = (text(&METHOD)?, host_name(&text(&HOST)?));
    let path = RequestPath::new(required(headers, &URI)?);
    let addresses = addresses(headers)?;

    let mut parts: Vec<Part> = Vec::new();
    for route in config.routes.iter().filter(|route| route.applies_to(&method, &host, &path)) {
        let (limiter, key) = (route.limiter.clone().into(), key(route, headers)?);
        parts.push(Part { limiter, key, cost: route.cost, per_route: false });
    }
    if parts.is_empty() || method == "OPTIONS" && is_preflight(&lines(headers)) {
        return Ok(Admission::default());
    }
    let request = RequestInfo { addresses, parts, ..RequestInfo::default() };
    let mut admission =
        config.gate.clone().admit_async(request).await.map_err(|error| match error.kind() {
            ErrorKind::Config => {
                Problem::bad_request(format!("the request's routes can't be applied: {error}"))
            }
            _ => error.into(),
        })?;
    match admission.permit.take() {
        Some(permit) => Ok(Box::pin(serve_delay(&Arc::new(permit))).await?.unwrap_or(admission)),
        None => Ok(admission),
    }
}

/// The gateway puts the address of its own peer last in `X-Forwarded-For`. What comes before is that peer's word.
fn addresses(headers: &HeaderMap) -> Result<Addresses, Problem> {
    let joined = |name: HeaderName| {
        let values = headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        values.reduce(|all, next| Cow::Owned(format!("{all},{next}"))).unwrap_or_default()
    };
    let hops = joined(FOR);
    let (earlier, peer) = hops.rsplit_once(',').unwrap_or(("", &hops));
    if peer.trim().is_empty() {
        return Err(missing(&FOR));
    }
    let forwarded = joined(FORWARDED).into();
    Ok(Addresses {
        peer: peer.trim().into(),
        forwarded_for: earlier.into(),
        forwarded,
        client: String::new(),
    })
}

/// `None` for the client's address.
fn key(route: &Route, headers: &HeaderMap) -> Result<Option<Vec<u8>>, Problem> {
    // A value that passed for an address would use up another client's limit, or get a network's override.
    let is_address = |value: &[u8]| {
        let text = str::from_utf8(value).unwrap_or_default();
        text.split('/').next().is_some_and(|address| address.parse::<IpAddr>().is_ok())
    };
    Ok(match &route.key {
        KeySource::Client => None,
        KeySource::All => Some(b"all".into()),
        // Keys are stored and listed as they are, and these headers are passwords.
        KeySource::Header(name) if [AUTHORIZATION, PROXY_AUTHORIZATION, COOKIE].contains(name) => {
            single(headers, name)?
                .map(|value| format!("sha256:{}", hex::encode(Sha256::digest(value))).into())
        }
        KeySource::Header(name) => single(headers, name)?
            .map(|value| if is_address(value) { [b"header:", value].concat() } else { value.into() }),
    })
}

/// A repeated header is refused, since the application might go by another of its values than the limit did.
fn single<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<Option<&'a [u8]>, Problem> {
    let mut values = headers.get_all(name).iter();
    match (values.next(), values.next()) {
        (_, Some(_)) => Err(Problem::bad_request(format!("the request has the header {name} twice"))),
        (value, _) => Ok(value.map(HeaderValue::as_bytes).filter(|value| !value.is_empty())),
    }
}

fn required<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Result<&'a [u8], Problem> {
    single(headers, name)?.ok_or_else(|| missing(name))
}

fn missing(name: &HeaderName) -> Problem {
    Problem::bad_request(format!("the gateway must send the header {name}"))
}

fn lines(headers: &HeaderMap) -> String {
    headers.iter().map(|(name, it)| format!("{name}: {}\n", String::from_utf8_lossy(it.as_bytes()))).collect()
}

fn refuse_for_nginx(status: u16) -> Response {
    (StatusCode::FORBIDDEN, [(STATUS, HeaderValue::from(status))]).into_response()
}

fn respond(Admission { headers, refusal, .. }: Admission, gateway: Gateway) -> Response {
    let mut response = match refusal {
        None => Response::new(Body::empty()),
        Some(Refusal { status, .. }) if gateway == Gateway::Nginx => refuse_for_nginx(status),
        Some(Refusal { status, body, .. }) => {
            let status = StatusCode::from_u16(status).unwrap_or(StatusCode::TOO_MANY_REQUESTS);
            (status, [(CONTENT_TYPE, Refusal::CONTENT_TYPE)], body).into_response()
        }
    };
    for (name, value) in headers {
        // Nearly every answer has these two, and parsing a name takes an allocation.
        let usual = [&LEFT, &POLICY].into_iter().find(|usual| usual.as_str().eq_ignore_ascii_case(name));
        let name = usual.cloned().map_or_else(|| HeaderName::try_from(name), Ok);
        if let (Ok(name), Ok(value)) = (name, HeaderValue::try_from(value)) {
            response.headers_mut().insert(name, value);
        }
    }
    response
}
