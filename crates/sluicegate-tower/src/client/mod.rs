//! The layer for an HTTP client, and its settings.

mod service;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use sluicegate::host::gate::Gate;
use sluicegate::host::outbound::OutboundPolicy;
use sluicegate::{Decision, Error};
use tower_layer::Layer;

pub use self::service::ClientRateLimit;
use crate::Limit;

/// Keeps an HTTP client within a provider's limits. Each request waits for room, under its host unless its limit has a key.
///
/// A 429, or a 503 with `Retry-After`, pauses every worker on the store, and the request is sent again. The service's errors
/// are boxed, and a request that the limits refuse gives [`LimitExceeded`].
#[derive(Clone)]
#[must_use]
pub struct ClientRateLimitLayer<C = ByCloning> {
    limits: Vec<Limit>,
    policy: OutboundPolicy,
    copier: C,
}

impl ClientRateLimitLayer {
    /// Takes a [`Limit`], or a limiter or an in-flight limiter as it is.
    pub fn new(limit: impl Into<Limit>) -> Self {
        Self { limits: vec![limit.into()], policy: OutboundPolicy::default(), copier: ByCloning }
    }
}

/// # Panics
///
/// Each of these panics if it is given what would fail every request, such as a duration of more than 366 days.
impl<C> ClientRateLimitLayer<C> {
    /// Adds a limit. There may be 16, and the rate limits among them must be on one store.
    #[track_caller]
    pub fn and(mut self, limit: impl Into<Limit>) -> Self {
        self.limits.push(limit.into());
        checked(Gate::check(self.limits.iter().map(Limit::declared).collect()));
        self
    }

    /// How many times a request that the provider refuses is sent again, up to 100. The default is 2.
    #[track_caller]
    pub fn retries(self, retries: u32) -> Self {
        Self { policy: checked(self.policy.with_retries(retries.into())), ..self }
    }

    /// The longest pause that a provider can bring about. The default is a minute.
    #[track_caller]
    pub fn max_pause(self, max_pause: Duration) -> Self {
        Self { policy: checked(self.policy.with_max_pause(max_pause)), ..self }
    }

    /// How long a request may wait for room. By default it waits for as long as that takes.
    #[track_caller]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { policy: checked(self.policy.with_timeout(timeout)), ..self }
    }

    /// How much longer one request may take to arrive than another. The default is 5% of each rule's period, up to 2 seconds.
    #[track_caller]
    pub fn margin(self, margin: Duration) -> Self {
        Self { policy: checked(self.policy.with_margin(margin)), ..self }
    }

    /// Within a process, a higher one goes first. The default is 0.
    pub fn priority(self, priority: i32) -> Self {
        Self { policy: self.policy.with_priority(priority), ..self }
    }

    /// For a body that isn't `Clone`: copies it for a retry, or gives `None` if it can be sent only once.
    pub fn copy_body_with<B, F: Fn(&B) -> Option<B>>(self, copy: F) -> ClientRateLimitLayer<F> {
        ClientRateLimitLayer { limits: self.limits, policy: self.policy, copier: copy }
    }
}

impl<S, C: Clone> Layer<S> for ClientRateLimitLayer<C> {
    type Service = ClientRateLimit<S, C>;

    fn layer(&self, inner: S) -> Self::Service {
        ClientRateLimit { inner, layer: Arc::new(self.clone()) }
    }
}

impl<C> fmt::Debug for ClientRateLimitLayer<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientRateLimitLayer").field("limits", &self.limits).finish_non_exhaustive()
    }
}

/// How a request's body is copied for a retry.
pub trait CopyBody<B> {
    /// `None` if it can be sent only once.
    fn copy(&self, body: &B) -> Option<B>;
}

/// The default [`CopyBody`].
#[derive(Clone, Copy, Debug)]
pub struct ByCloning;

impl<B: Clone> CopyBody<B> for ByCloning {
    fn copy(&self, body: &B) -> Option<B> {
        Some(body.clone())
    }
}

impl<B, F: Fn(&B) -> Option<B>> CopyBody<B> for F {
    fn copy(&self, body: &B) -> Option<B> {
        self(body)
    }
}

/// A request was not sent, because it had no room within the time-out or can never have any.
#[derive(Clone, Debug)]
pub struct LimitExceeded {
    /// Why. For an in-flight limit it has no times.
    pub decision: Decision,
}

impl fmt::Display for LimitExceeded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the request was not sent, because a limit refused it ({})", self.decision.reason())
    }
}

impl std::error::Error for LimitExceeded {}

#[track_caller]
fn checked<T>(result: Result<T, Error>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}
