//! All that a framework's adapter does with a request, apart from the framework.

use std::sync::Arc;
use std::time::{Duration, Instant};

use sluicegate_core::{Mode, Reason, quote};

use super::applied::Applied;
use super::delay::Queued;
use super::permit::{Count, Permit, RequestOutcome};
use super::refusal::Refusal;
use super::request::{AnyLimiter, Part, RequestInfo};
use super::{TrustedProxies, cors};
use crate::limiter::in_flight::try_acquire;
use crate::limiter::rate::charges::{Charge, PROVISIONAL};
use crate::limiter::rate::group::{GroupDecision, Request, ask, ask_all};
use crate::limiter::{InFlightLimiter, Limiter};
use crate::model::{Decision, Error, HeaderStyle, POLICY_HEADER, ShadowResult};
use crate::runtime::task::{self, Via};

/// An adapter's settings.
#[derive(Clone, Debug)]
pub struct Gate {
    /// Whose `X-Forwarded-For` is believed. With none, the framework's own setting holds.
    pub trusted_proxies: Option<TrustedProxies>,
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
    /// From [`Gate::admit_each_async`] alone: each rate limit's own decision, whose `index` is among the parts. A limit has
    /// none if it repeats an earlier one, or if the store was not asked about it.
    pub each: Vec<Decision>,
    /// To send, whether or not it is refused. `Access-Control-Expose-Headers` adds to any that the response has.
    pub headers: Vec<(&'static str, String)>,
    /// If it is not to be served.
    pub refusal: Option<Refusal>,
    /// If it isn't zero, the request must first wait for its turn, which its permit can do. A manual clock is moved instead.
    pub delay: Duration,
    /// If there is anything to do when it is answered or ends.
    pub permit: Option<Permit>,
    /// What each of its limits in shadow mode would have done, if it was asked.
    pub shadows: Vec<ShadowResult>,
    /// To keep on the request, for any later gate, if the request is admitted and has an `applied`.
    pub applied: Option<String>,
}

/// A request's rate limits that are still to be counted, and their positions among its parts.
#[derive(Default)]
struct Rates<'a> {
    positions: Vec<usize>,
    requests: Vec<Request<'a>>,
    /// Whether each one's own decision is wanted.
    is_itemised: bool,
}

/// What a request's limits have given it so far.
struct Gathered {
    permit: Permit,
    shadows: Vec<ShadowResult>,
    rates: Option<GroupDecision>,
    /// The reason of each in-flight limit that has been asked, in their order, and whether that was degraded.
    slots: Vec<(Reason, bool)>,
}

impl Gathered {
    /// Adds the answers to the metrics. Unless the request `goes_ahead`, a limit that had room for it has decided nothing.
    fn count(&self, rates: &Rates, slots: &[Slot], goes_ahead: bool) {
        self.rates.iter().for_each(|decided| decided.count(&rates.requests, goes_ahead));
        for (&(_, limiter, key), &(reason, degraded)) in slots.iter().zip(&self.slots) {
            if limiter.is_shadow() || goes_ahead || reason != Reason::Ok {
                limiter.count(key, reason, degraded);
            }
        }
    }
}

/// An in-flight limit: its position among the parts, its limiter and its key.
type Slot<'a> = (usize, &'a InFlightLimiter, &'a [u8]);

impl Default for Gate {
    fn default() -> Self {
        let headers = Some(HeaderStyle::default());
        Self { trusted_proxies: None, count: Count::All, headers, message: None }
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
        self.admit_to_its_end(request, false).await
    }

    /// [`admit_async`](Self::admit_async), which also gives [each rate limit's decision](Admission::each).
    pub async fn admit_each_async(self: Arc<Self>, request: RequestInfo) -> Result<Admission, Error> {
        self.admit_to_its_end(request, true).await
    }

    async fn admit_to_its_end(
        self: Arc<Self>,
        mut request: RequestInfo,
        is_itemised: bool,
    ) -> Result<Admission, Error> {
        if let Some(admitted) = self.admit_lone(&mut request, is_itemised).transpose() {
            return admitted;
        }
        // In a box, or each future around this one would copy its kilobytes whenever it was moved.
        task::to_its_end(Box::pin(async move { self.admit(request, is_itemised, Via::Waker).await })).await
    }

    /// A request with one rate limit on a local store, and nothing to settle, is a plain `consume` on the fast path.
    fn admit_lone(&self, request: &mut RequestInfo, is_itemised: bool) -> Result<Option<Admission>, Error> {
        let RequestInfo { parts, addresses, applied: None, .. } = request else { return Ok(None) };
        let [Part { limiter: AnyLimiter::Rate(limiter), key, cost, per_route: false }] = &mut parts[..]
        else {
            return Ok(None);
        };
        if self.count != Count::All || limiter.store.is_remote() {
            return Ok(None);
        }
        let key = key.take().unwrap_or_else(|| addresses.key(self.trusted_proxies.as_ref()).into());
        let decision = limiter.consume(&key, *cost)?;
        let mut permit = Permit::new(self.count);
        let delay = self.queue(limiter, &decision, "", &mut permit)?;
        let permit = (!delay.is_zero()).then_some(permit);
        permit.iter().for_each(|it| it.charges.add(Charge::new(0, (limiter, &key, *cost), decision.at())));
        let shadow = || ShadowResult { limiter: limiter.name().into(), reason: decision.reason() };
        let shadows = limiter.shadow.then(shadow).into_iter().collect();
        let each = is_itemised.then(|| decision.clone()).into_iter().collect();
        Ok(Some(Admission { delay, permit, shadows, each, ..self.admission(decision, limiter.shadow, "") }))
    }

    pub(crate) fn admit_via(
        &self,
        request: RequestInfo,
        via: Via,
    ) -> impl Future<Output = Result<Admission, Error>> {
        self.admit(request, false, via)
    }

    async fn admit(&self, mut request: RequestInfo, is_itemised: bool, via: Via) -> Result<Admission, Error> {
        if !request.parts.is_empty() {
            Self::check_count(request.parts.len())?;
        }
        let keys = request.take_keys(self.trusted_proxies.as_ref());
        let mut applied = Applied::read(request.applied.as_deref().unwrap_or_default());
        let (mut rates, mut slots) = (Rates { is_itemised, ..Rates::default() }, Vec::new());
        for (position, (part, key)) in request.parts.iter().zip(&keys).enumerate() {
            let Some(key) = key else { continue };
            match (&part.limiter, applied.add(&part.limiter, key, part.cost, self.count)) {
                (_, None) => {}
                (AnyLimiter::InFlight(limiter), _) => slots.push((position, limiter, &key[..])),
                (AnyLimiter::Rate(limiter), Some(cost)) => {
                    rates.positions.push(position);
                    rates.requests.push((limiter, key, cost));
                }
            }
        }
        if let Some((limiter, ..)) = rates.requests.first() {
            limiter.store.follow_overrides(via).await;
        }
        for (limiter, key, _) in rates.requests.iter().filter(|(limiter, ..)| !limiter.shadow) {
            if self.headers.is_some_and(|style| style != HeaderStyle::Legacy) {
                let spec = limiter.spec_for(key);
                spec.quotas.add_policy(&spec.rules, &mut applied.policy);
            }
        }

        let mut gathered =
            Gathered { permit: Permit::new(self.count), shadows: Vec::new(), rates: None, slots: Vec::new() };
        let result = self.apply(&rates, &slots, &applied.policy, &mut gathered, via).await;
        gathered.count(&rates, &slots, result.as_ref().is_ok_and(|it| it.refusal.is_none()));
        let Gathered { permit, shadows, .. } = gathered;
        let result = result.map(|admission| Admission { shadows, ..admission });
        match result {
            Ok(mut admission) if admission.refusal.is_none() => {
                if let (Some(decision), Some(_)) = (&admission.decision, &request.applied) {
                    applied.describe_tightest(decision.remaining(), &mut admission.headers);
                }
                let permit = (permit.has_work() || !admission.delay.is_zero()).then_some(permit);
                let applied = request.applied.as_ref().map(|_| applied.text());
                Ok(Admission { permit, applied, ..admission })
            }
            _ => {
                permit.end(RequestOutcome::Unserved, via).await;
                result
            }
        }
    }

    /// Rate limits decide first, so that a flood which they refuse never takes a slot from anyone.
    ///
    /// A request that finds no slot is then counted for a moment, and a crowd of those could start a block. So where a rule
    /// can block, the rate limits are only asked first, and count the request once it has its slots.
    async fn apply(
        &self,
        rates: &Rates<'_>,
        slots: &[Slot<'_>],
        policy: &str,
        gathered: &mut Gathered,
        via: Via,
    ) -> Result<Admission, Error> {
        let slots_first = !slots.is_empty()
            && rates.requests.iter().any(|(limiter, key, _)| limiter.spec_for(key).can_block())
            && ask_all(Mode::Peek, &rates.requests, via).await?.decision.allowed;
        let (before, after) = slots.split_at(if slots_first { slots.len() } else { 0 });
        if let Some(refused) = self.take_slots(before, gathered, via).await? {
            return Ok(refused);
        }
        let admission = self.apply_rates(rates, policy, gathered, via).await?;
        if admission.refusal.is_some() {
            return Ok(admission);
        }
        Ok(self.take_slots(after, gathered, via).await?.unwrap_or(admission))
    }

    /// Gives a refusal if one of them is not to be had.
    async fn take_slots(
        &self,
        slots: &[Slot<'_>],
        gathered: &mut Gathered,
        via: Via,
    ) -> Result<Option<Admission>, Error> {
        for &(position, limiter, key) in slots {
            let lease = try_acquire(limiter, key, via).await?;
            gathered.slots.push((lease.reason(), lease.degraded()));
            if !lease.allowed() {
                let refusal = Refusal::of_lease(position, lease.reason(), self.message.as_deref());
                let mut headers = refusal.headers();
                cors::expose(&mut headers);
                return Ok(Some(Admission { headers, refusal: Some(refusal), ..Admission::default() }));
            }
            if limiter.is_shadow() {
                gathered
                    .shadows
                    .push(ShadowResult { limiter: limiter.name().into(), reason: lease.reason() });
            }
            gathered.permit.hold(lease);
        }
        Ok(None)
    }

    async fn apply_rates(
        &self,
        Rates { positions, requests, is_itemised }: &Rates<'_>,
        policy: &str,
        gathered: &mut Gathered,
        via: Via,
    ) -> Result<Admission, Error> {
        if requests.is_empty() {
            return Ok(Admission::default());
        }
        // Requests that may yet be refunded must not start a block by their numbers alone.
        let is_enforced = requests.iter().any(|(limiter, ..)| !limiter.shadow);
        let has_a_say = |limiter: &Limiter| !(is_enforced && limiter.shadow);
        let can_block = || {
            requests.iter().any(|(limiter, key, _)| limiter.spec_for(key).can_block() && has_a_say(limiter))
        };
        let blocks_later = self.count != Count::All && can_block();
        let mode = if blocks_later { PROVISIONAL } else { Mode::Consume };
        let mut decided = ask(mode, requests, *is_itemised, via).await?;
        gathered.permit.charges.add_taken(requests, &decided, |index| positions[index]);
        for ((limiter, ..), &reason) in requests.iter().zip(&decided.reasons).filter(|(it, _)| it.0.shadow) {
            gathered.shadows.push(ShadowResult { limiter: limiter.name().into(), reason });
        }
        let placed =
            |(own, &position): (Option<Decision>, _)| Some(Decision { index: position as u8, ..own? });
        let each = decided.each.drain(..).zip(positions).filter_map(placed).collect();
        let mut decision = gathered.rates.insert(decided).decision.clone();
        let limiter = requests[decision.index()].0;
        decision.index = positions[decision.index()] as u8;

        let delay = self.queue(limiter, &decision, policy, &mut gathered.permit)?;
        Ok(Admission { delay, each, ..self.admission(decision, limiter.shadow, policy) })
    }

    /// Gives the request's delay, and readies its permit to serve that.
    fn queue(
        &self,
        limiter: &Limiter,
        decision: &Decision,
        policy: &str,
        permit: &mut Permit,
    ) -> Result<Duration, Error> {
        let mut delay = if decision.reason() == Reason::Ok { decision.delay() } else { Duration::ZERO };
        if limiter.store.clock().is_manual() {
            limiter.store.advance(std::mem::take(&mut delay))?;
        }
        if !delay.is_zero() {
            permit.queue(Queued {
                gate: self.clone(),
                decision: decision.clone(),
                policy: policy.into(),
                since: Instant::now(),
            });
        }
        Ok(delay)
    }

    /// What follows from the rate limits' decision alone. `policy` lists all of the request's rules, or is empty if those
    /// are the decision's own.
    pub(super) fn admission(&self, decision: Decision, is_shadow: bool, policy: &str) -> Admission {
        let refusal = (!decision.allowed)
            .then(|| Refusal::of_decision(&decision, self.message.as_deref(), self.headers.is_some()));
        // Clients that obey headers would otherwise be slowed by a limit that is only on trial.
        let mut headers = match self.headers.filter(|_| !is_shadow) {
            Some(style) => decision.headers(style),
            None => refusal.as_ref().map(Refusal::headers).unwrap_or_default(),
        };
        if let Some((_, value)) = headers.iter_mut().find(|(name, _)| *name == POLICY_HEADER)
            && !policy.is_empty()
        {
            policy.clone_into(value);
        }
        if refusal.is_some() {
            cors::expose(&mut headers);
        }
        Admission { decision: Some(decision), headers, refusal, ..Admission::default() }
    }
}
