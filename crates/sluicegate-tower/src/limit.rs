//! One limit on a request.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use http::request::Parts;
use sluicegate::host::gate::{AnyLimiter, Part};
use sluicegate::{InFlightLimiter, Limiter};

/// Something that is worked out from a request.
pub(crate) type Reader<T> = Arc<dyn Fn(&Parts) -> T + Send + Sync>;

type Settler = Arc<dyn Fn(&Response<Bytes>) -> Option<u64> + Send + Sync>;

/// A limiter or an in-flight limiter, and how a request counts in it: by default 1, under the client's key.
#[derive(Clone)]
#[must_use]
pub struct Limit {
    limiter: Source,
    /// `None` for the client's address.
    key: Option<Reader<Option<Vec<u8>>>>,
    cost: Reader<u64>,
    per_route: bool,
    pub(crate) settle: Option<Settler>,
}

#[derive(Clone)]
enum Source {
    Fixed(AnyLimiter),
    Chosen(Reader<Option<AnyLimiter>>),
}

impl Limit {
    /// A rate limit.
    pub fn new(limiter: Limiter) -> Self {
        Self::of(Source::Fixed(limiter.into()))
    }

    /// An in-flight limit. A request holds its slot until its response's body ends or is dropped.
    pub fn in_flight(limiter: InFlightLimiter) -> Self {
        Self::of(Source::Fixed(limiter.into()))
    }

    /// A rate limit that is chosen for each request, as by its user's plan. `None` is no limit.
    pub fn choose(limiter: impl Fn(&Parts) -> Option<Limiter> + Send + Sync + 'static) -> Self {
        Self::of(Source::Chosen(Arc::new(move |request| limiter(request).map(AnyLimiter::Rate))))
    }

    /// [`choose`](Self::choose), for an in-flight limit.
    pub fn choose_in_flight(
        limiter: impl Fn(&Parts) -> Option<InFlightLimiter> + Send + Sync + 'static,
    ) -> Self {
        Self::of(Source::Chosen(Arc::new(move |request| limiter(request).map(AnyLimiter::InFlight))))
    }

    /// Whose limit a request counts in. For `None` it is the client's address or, in a client's layer, the host.
    pub fn key<K: Into<Vec<u8>>>(self, key: impl Fn(&Parts) -> Option<K> + Send + Sync + 'static) -> Self {
        Self { key: Some(Arc::new(move |request| key(request).map(K::into))), ..self }
    }

    /// What a request costs in a rate limit.
    pub fn cost(self, cost: impl Fn(&Parts) -> u64 + Send + Sync + 'static) -> Self {
        Self { cost: Arc::new(cost), ..self }
    }

    /// In a client's layer, gives what a request really cost, in place of its [`cost`](Self::cost). `None` leaves that.
    ///
    /// It is asked about each successful response that isn't an event stream, whose body is then read first.
    pub fn settle(self, settle: impl Fn(&Response<Bytes>) -> Option<u64> + Send + Sync + 'static) -> Self {
        Self { settle: Some(Arc::new(settle)), ..self }
    }

    /// Counts each route's template apart.
    pub fn per_route(self) -> Self {
        Self { per_route: true, ..self }
    }

    pub(crate) fn part(&self, request: &Parts) -> Option<Part> {
        let limiter = match &self.limiter {
            Source::Fixed(limiter) => limiter.clone(),
            Source::Chosen(choose) => choose(request)?,
        };
        Some(Part {
            limiter,
            key: self.key.as_ref().and_then(|key| key(request)),
            cost: (self.cost)(request),
            per_route: self.per_route,
        })
    }

    /// What is known of it before there is a request. The key function's address stands for the key.
    pub(crate) fn declared(&self) -> Part<Option<AnyLimiter>> {
        Part {
            limiter: if let Source::Fixed(limiter) = &self.limiter { Some(limiter.clone()) } else { None },
            key: self.key.as_ref().map(|key| Arc::as_ptr(key).addr().to_ne_bytes().into()),
            cost: 1,
            per_route: self.per_route,
        }
    }

    fn of(limiter: Source) -> Self {
        Self { limiter, key: None, cost: Arc::new(|_| 1), per_route: false, settle: None }
    }
}

impl From<Limiter> for Limit {
    fn from(limiter: Limiter) -> Self {
        Self::new(limiter)
    }
}

impl From<InFlightLimiter> for Limit {
    fn from(limiter: InFlightLimiter) -> Self {
        Self::in_flight(limiter)
    }
}

impl fmt::Debug for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limit").field("per_route", &self.per_route).finish_non_exhaustive()
    }
}
