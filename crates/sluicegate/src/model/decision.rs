//! The answer to a call.

use std::fmt;
use std::time::Duration;

use sluicegate_core::{Outcome, Reason};

use crate::model::{HeaderStyle, Quotas};

/// Whether a call may go ahead, and what is left of the limit.
#[derive(Clone)]
#[must_use = "a limit has no effect unless the decision is checked"]
// With the quotas behind the outcome's padding, the compiler copies them by a way that stalls the processor.
#[repr(C)]
pub struct Decision {
    pub(crate) quotas: Quotas,
    pub(crate) outcome: Outcome,
    /// See [`Spec::policy`](super::Spec::policy).
    pub(crate) policy: u32,
    pub(crate) index: u8,
    pub(crate) allowed: bool,
    pub(crate) degraded: bool,
}

impl Decision {
    /// Whether the call may go ahead: the reason is [`Reason::Ok`], or the limiter is in shadow mode.
    #[inline]
    pub fn allowed(&self) -> bool {
        self.allowed
    }

    /// Why. In shadow mode, what would have happened.
    #[inline]
    pub fn reason(&self) -> Reason {
        self.outcome.reason
    }

    /// The name of the limiter that decided.
    pub fn limiter(&self) -> &str {
        self.quotas.name()
    }

    /// The deciding rule's position among the limiter's rules, or among those of the key's override, from 0.
    #[inline]
    pub fn rule(&self) -> usize {
        self.outcome.rule.into()
    }

    /// The deciding rule's capacity.
    #[inline]
    pub fn limit(&self) -> u64 {
        self.outcome.limit
    }

    /// What the deciding rule has left after the call; 0 when blocked.
    #[inline]
    pub fn remaining(&self) -> u64 {
        self.outcome.remaining
    }

    /// The least wait after which the same call is allowed, if nothing else happens.
    /// Zero when it was allowed, and `None` when no wait helps.
    #[inline]
    pub fn retry_after(&self) -> Option<Duration> {
        (self.outcome.reason != Reason::TooLarge).then(|| Duration::from_micros(self.outcome.retry_after))
    }

    /// The least wait until the deciding rule is unused, or a refusing block ends if later.
    #[inline]
    pub fn reset_after(&self) -> Duration {
        Duration::from_micros(self.outcome.reset_after)
    }

    /// How long to hold an allowed call, when a bucket has queued it. `wait` has already slept it.
    #[inline]
    pub fn delay(&self) -> Duration {
        Duration::from_micros(self.outcome.delay)
    }

    /// What was taken: 0 for a refusal or a peek.
    #[inline]
    pub fn cost(&self) -> u64 {
        self.outcome.cost
    }

    /// The store's time, in Unix microseconds: what [`refund`](crate::Limiter::refund) takes.
    #[inline]
    pub fn at(&self) -> u64 {
        self.outcome.at
    }

    /// Whether the store failed, so that the answer came from the [failure policy](crate::OnError).
    #[inline]
    pub fn degraded(&self) -> bool {
        self.degraded
    }

    /// The deciding item's position in [`consume_all`](crate::consume_all); 0 for any other call.
    #[inline]
    pub fn index(&self) -> usize {
        self.index.into()
    }

    /// The response headers for this decision, as names and values.
    ///
    /// ```
    /// # use sluicegate::{HeaderStyle, Limiter, Store};
    /// let api = Limiter::new("api", "100/minute", &Store::open("memory://")?)?;
    /// let headers = api.consume("user_123", 1)?.headers(HeaderStyle::Ietf);
    /// assert_eq!(headers[0], ("RateLimit-Policy", r#""api";q=100;w=60"#.to_owned()));
    /// assert_eq!(headers[1], ("RateLimit", r#""api";r=99;t=60"#.to_owned()));
    /// # Ok::<(), sluicegate::Error>(())
    /// ```
    pub fn headers(&self, style: HeaderStyle) -> Vec<(&'static str, String)> {
        let mut headers = Vec::new();
        self.quotas.headers(self, style, |name, value| headers.push((name, value.to_owned())));
        headers
    }
}

impl fmt::Debug for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decision")
            .field("allowed", &self.allowed)
            .field("reason", &self.reason())
            .field("limiter", &self.limiter())
            .field("rule", &self.rule())
            .field("limit", &self.limit())
            .field("remaining", &self.remaining())
            .field("retry_after", &self.retry_after())
            .field("reset_after", &self.reset_after())
            .field("delay", &self.delay())
            .field("cost", &self.cost())
            .field("at", &self.at())
            .field("degraded", &self.degraded)
            .field("index", &self.index)
            .finish()
    }
}
