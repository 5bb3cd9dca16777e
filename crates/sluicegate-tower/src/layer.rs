//! The layer and its settings.

use std::fmt;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use bytes::Bytes;
use http::request::Parts;
use http::{Method, Response, response};
use sluicegate::host::gate::{Addresses, Gate, RequestInfo, is_preflight};
use sluicegate::{Count, Error, HeaderStyle, TrustedProxies};
use tower_layer::Layer;

use crate::headers::{joined, lines};
use crate::limit::Reader;
use crate::{Attempt, Limit, RateLimit, Refusal, refusal};

type Judge = Arc<dyn Fn(&response::Parts) -> bool + Send + Sync>;
type Responder<T> = Arc<dyn Fn(&Parts, &T) -> Response<Bytes> + Send + Sync>;

/// Among a request's extensions: what the layers that it has passed have counted.
#[derive(Clone)]
pub(crate) struct Applied(pub(crate) String);

/// Applies limits to each request, all or nothing, and adds the rate-limit headers to its response.
#[derive(Clone)]
#[must_use]
pub struct RateLimitLayer {
    limits: Vec<Limit>,
    skip: Reader<bool>,
    peer: Reader<Option<IpAddr>>,
    route: Reader<Option<String>>,
    counts: Option<Judge>,
    pub(crate) gate: Arc<Gate>,
    pub(crate) on_refused: Responder<Refusal>,
    pub(crate) error_response: Responder<Error>,
}

impl RateLimitLayer {
    /// Takes a [`Limit`], or a limiter or an in-flight limiter as it is.
    pub fn new(limit: impl Into<Limit>) -> Self {
        Self {
            limits: vec![limit.into()],
            skip: Arc::new(|_| false),
            peer: Arc::new(usual_peer),
            route: Arc::new(usual_route),
            counts: None,
            gate: Arc::default(),
            on_refused: Arc::new(|_, refusal| refusal.response()),
            error_response: Arc::new(|_, error| refusal::of_error(error)),
        }
    }

    /// Adds a limit. There may be 16, and the rate limits among them must be on one store.
    ///
    /// # Panics
    ///
    /// If the limits together would fail every request.
    #[track_caller]
    pub fn and(mut self, limit: impl Into<Limit>) -> Self {
        self.limits.push(limit.into());
        if let Err(error) = Gate::check(self.limits.iter().map(Limit::declared).collect()) {
            panic!("{error}");
        }
        self
    }

    /// Lets some requests by, uncounted.
    pub fn skip(self, skip: impl Fn(&Parts) -> bool + Send + Sync + 'static) -> Self {
        Self { skip: Arc::new(skip), ..self }
    }

    /// Counts only failed, or only successful, responses. An error of the service is a failure.
    pub fn count(self, count: Count) -> Self {
        Self { counts: None, ..self.with_gate(|gate| gate.count = count) }
    }

    /// Counts only the responses for which this gives true, and errors of the service.
    pub fn count_if(self, counts: impl Fn(&response::Parts) -> bool + Send + Sync + 'static) -> Self {
        Self { counts: Some(Arc::new(counts)), ..self.count(Count::Failed) }
    }

    /// Believes these proxies' `X-Forwarded-For` or `Forwarded`.
    pub fn trusted_proxies(self, proxies: TrustedProxies) -> Self {
        self.with_gate(|gate| gate.trusted_proxies = Some(proxies))
    }

    /// Which headers to send. With `None`, a refusal still has `Retry-After`.
    pub fn headers(self, style: impl Into<Option<HeaderStyle>>) -> Self {
        self.with_gate(|gate| gate.headers = style.into())
    }

    /// The `detail` of a refusal's body.
    pub fn message(self, message: impl Into<String>) -> Self {
        self.with_gate(|gate| gate.message = Some(message.into()))
    }

    /// Answers a refused request in your own way. The rate-limit headers are added.
    pub fn on_refused(
        self,
        respond: impl Fn(&Parts, &Refusal) -> Response<Bytes> + Send + Sync + 'static,
    ) -> Self {
        Self { on_refused: Arc::new(respond), ..self }
    }

    /// Answers a request whose key or cost is out of range, or whose store failed under `on_error=raise`.
    /// By default that is logged, and the answer is an empty 500.
    pub fn error_response(
        self,
        respond: impl Fn(&Parts, &Error) -> Response<Bytes> + Send + Sync + 'static,
    ) -> Self {
        Self { error_response: Arc::new(respond), ..self }
    }

    /// Finds the connection's remote address. By default it is a [`SocketAddr`] among the request's extensions
    /// or, with the `axum` feature, its `ConnectInfo`.
    pub fn peer(self, peer: impl Fn(&Parts) -> Option<IpAddr> + Send + Sync + 'static) -> Self {
        Self { peer: Arc::new(peer), ..self }
    }

    /// Finds the route's template, for [`Limit::per_route`]. With the `axum` feature it is `MatchedPath` by
    /// default. Requests that have none count together.
    pub fn route(self, route: impl Fn(&Parts) -> Option<String> + Send + Sync + 'static) -> Self {
        Self { route: Arc::new(route), ..self }
    }

    pub(crate) fn request_info(&self, request: &Parts) -> RequestInfo {
        if request.method == Method::OPTIONS && is_preflight(&lines(&request.headers)) || (self.skip)(request)
        {
            return RequestInfo::default();
        }
        RequestInfo {
            addresses: Addresses {
                peer: (self.peer)(request).map(|address| address.to_string()).unwrap_or_default(),
                forwarded_for: joined(&request.headers, "x-forwarded-for"),
                forwarded: joined(&request.headers, "forwarded"),
                client: String::new(),
            },
            applied: Some(request.extensions.get().map(|Applied(text)| text.clone()).unwrap_or_default()),
            route: (self.route)(request).unwrap_or_default(),
            parts: self.limits.iter().filter_map(|limit| limit.part(request)).collect(),
        }
    }

    /// The status that a response counts as.
    pub(crate) fn status_of(&self, response: &response::Parts) -> u16 {
        let judged =
            || Some(if self.counts.as_ref()?(response) { Attempt::Failed } else { Attempt::Succeeded });
        response.extensions.get().copied().or_else(judged).map_or(response.status.as_u16(), Attempt::status)
    }

    fn with_gate(mut self, change: impl FnOnce(&mut Gate)) -> Self {
        change(Arc::make_mut(&mut self.gate));
        self
    }
}

impl<S> Layer<S> for RateLimitLayer {
    type Service = RateLimit<S>;

    fn layer(&self, inner: S) -> RateLimit<S> {
        RateLimit { inner, layer: Arc::new(self.clone()) }
    }
}

impl fmt::Debug for RateLimitLayer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimitLayer").field("limits", &self.limits).finish_non_exhaustive()
    }
}

fn usual_peer(request: &Parts) -> Option<IpAddr> {
    #[cfg(feature = "axum")]
    if let Some(info) = request.extensions.get::<axum::extract::ConnectInfo<SocketAddr>>() {
        return Some(info.ip());
    }
    request.extensions.get().map(SocketAddr::ip)
}

fn usual_route(_request: &Parts) -> Option<String> {
    #[cfg(feature = "axum")]
    if let Some(path) = _request.extensions.get::<axum::extract::MatchedPath>() {
        return Some(path.as_str().to_owned());
    }
    None
}
