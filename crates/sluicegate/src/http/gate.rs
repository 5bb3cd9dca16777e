//! All that a framework's adapter does with a request, apart from the framework.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicegate_core::{Mode, Reason, quote};

use super::TrustedProxies;
use super::delay::Queued;
use super::permit::{Charge, Count, Permit, RequestOutcome};
use super::refusal::Refusal;
use super::request::{AnyLimiter, Part, RequestInfo};
use crate::limiter::Limiter;
use crate::limiter::in_flight::try_acquire;
use crate::limiter::rate::group::{GroupDecision, Request, decide_all};
use crate::model::{Decision, Error, HeaderStyle};
use crate::runtime::task::{self, Via};

/// An adapter's settings.
#[derive(Clone, Debug)]
pub struct Gate {
    /// Whose `X-Forwarded-For` is believed.
    pub trusted_proxies: TrustedProxies,
    /// Which responses count.
    pub count: Count,
    /// With none, a refusal still has `Retry-After`.
    pub headers: Option<HeaderStyle>,
    /// A refusal's `detail`, in place of the usual one.
    pub message: Option<String>,
}

/// What is to become of a request.
#[derive(Debug, Default)]
pub struct Admission {
    /// Of its rate limits, if it has any and no in-flight limit refused it. Its `index` is among the parts.
    pub decision: Option<Decision>,
    /// To send, whether or not it is refused.
    pub headers: Vec<(&'static str, String)>,
    /// If it is not to be served.
    pub refusal: Option<Refusal>,
    /// If it isn't zero, the request must first wait for its turn, which its permit can do. A manual clock is moved instead.
    pub delay: Duration,
    /// If there is anything to do when it is answered or ends.
    pub permit: Option<Permit>,
}

impl Default for Gate {
    fn default() -> Self {
        let headers = Some(HeaderStyle::default());
        Self { trusted_proxies: TrustedProxies::default(), count: Count::All, headers, message: None }
    }
}

impl Gate {
    /// Sets the style of headers from its name, which may also be `none`.
    pub(crate) fn with_headers(self, style: &str) -> Result<Self, Error> {
        let unknown = |_| {
            Error::config(format!("{} is not a header style: write ietf, legacy, both or none", quote(style)))
        };
        let is_none = style.trim().eq_ignore_ascii_case("none");
        Ok(Self { headers: if is_none { None } else { Some(style.parse().map_err(unknown)?) }, ..self })
    }

    /// Applies a request's limits, all or nothing, without blocking. Dropping the future leaves no slot taken.
    pub async fn admit_async(self: Arc<Self>, request: RequestInfo) -> Result<Admission, Error> {
        task::to_its_end(async move { self.admit_via(request, Via::Waker).await }).await
    }

    /// Rates come first, so that a flood which they refuse never takes a slot from anyone.
    pub(crate) async fn admit_via(&self, mut request: RequestInfo, via: Via) -> Result<Admission, Error> {
        if !request.parts.is_empty() {
            Self::check_count(request.parts.len())?;
        }
        let keys = request.take_keys(&self.trusted_proxies);
        let mut permit = Permit::new(self.count);
        let mut admission = self.apply_rates(&request.parts, &keys, &mut permit, via).await?;
        if admission.refusal.is_some() {
            return Ok(admission);
        }
        for (index, (part, key)) in request.parts.iter().zip(&keys).enumerate() {
            let (AnyLimiter::InFlight(limiter), Some(key)) = (&part.limiter, key) else { continue };
            match try_acquire(limiter, key, via).await {
                Ok(lease) if lease.allowed() => permit.hold(lease),
                refused => {
                    permit.end(RequestOutcome::Unserved, via).await;
                    let refusal = Refusal::of_lease(index, refused?.reason(), self.message.as_deref());
                    return Ok(Admission {
                        headers: refusal.headers(),
                        refusal: Some(refusal),
                        ..Admission::default()
                    });
                }
            }
        }
        admission.permit = (permit.has_work() || !admission.delay.is_zero()).then_some(permit);
        Ok(admission)
    }

    async fn apply_rates(
        &self,
        parts: &[Part],
        keys: &[Option<Vec<u8>>],
        permit: &mut Permit,
        via: Via,
    ) -> Result<Admission, Error> {
        let (mut positions, mut requests) = (Vec::new(), Vec::<Request>::new());
        for (position, (part, key)) in parts.iter().zip(keys).enumerate() {
            if let (AnyLimiter::Rate(limiter), Some(key)) = (&part.limiter, key) {
                positions.push(position);
                requests.push((limiter, key, part.cost));
            }
        }
        if requests.is_empty() {
            return Ok(Admission::default());
        }
        // Requests that may yet be refunded must not start a block by their numbers alone.
        let is_enforced = requests.iter().any(|(limiter, ..)| !limiter.shadow);
        let has_a_say = |limiter: &Limiter| !(is_enforced && limiter.shadow);
        let can_block = requests.iter().any(|(limiter, ..)| limiter.can_block() && has_a_say(limiter));
        let blocks_later = self.count != Count::All && can_block;
        let mode = if blocks_later { Mode::Reserve(0) } else { Mode::Consume };
        let GroupDecision { mut decision, taken } = decide_all(mode, &requests, via).await?;
        let limiter = requests[decision.index()].0;
        decision.index = positions[decision.index()] as u8;

        for index in taken.into_iter().filter(|_| decision.allowed) {
            let (limiter, key, cost) = requests[index];
            let (part, limiter, key) = (positions[index], limiter.clone(), key.to_vec());
            permit.owe(Charge { part, limiter, key, cost, at: decision.at() });
        }
        let mut delay = if decision.reason() == Reason::Ok { decision.delay() } else { Duration::ZERO };
        if limiter.store.clock().is_manual() {
            limiter.store.advance(std::mem::take(&mut delay))?;
        }
        if !delay.is_zero() {
            permit.queue(Queued { gate: self.clone(), decision: decision.clone(), since: Instant::now() });
        }
        Ok(Admission { delay, ..self.admission(decision, limiter.shadow) })
    }

    /// What follows from the rate limits' decision alone.
    pub(super) fn admission(&self, decision: Decision, is_shadow: bool) -> Admission {
        let refusal = (!decision.allowed).then(|| Refusal::of_decision(&decision, self.message.as_deref()));
        // Clients that obey headers would otherwise be slowed by a limit that is only on trial.
        let headers = match self.headers.filter(|_| !is_shadow) {
            Some(style) => decision.headers(style),
            None => refusal.as_ref().map(Refusal::headers).unwrap_or_default(),
        };
        Admission { decision: Some(decision), headers, refusal, ..Admission::default() }
    }
}
