//! One request to a provider, from its first wait to the end of its last response.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use sluicegate_core::bounds::{MAX_COUNT, MAX_ITEMS, MAX_TIME};
use sluicegate_core::{Outcome, Reason, rule_as_written};

use super::OutboundPolicy;
use super::advice::{Advice, Unit};
use super::limit::RateLimit;
use crate::http::gate::Gate;
use crate::http::request::{AnyLimiter, Part};
use crate::limiter::wait::{Arrival, Booking, Signal, Step, Wait};
use crate::limiter::{Acquirer, InFlightLimiter, Items, Lease, Limiter, Waiter};
use crate::model::argument::{self, micros};
use crate::model::{Decision, Error, Quotas};
use crate::runtime::task::Via;
use crate::store::overrides::Subject;

/// The pause after a 429 that names none. It doubles with each retry.
const FIRST_BACKOFF: Duration = Duration::from_secs(1);

/// Wait for it, send the request, and tell it the [response](Self::respond). Wait again if that says so, and otherwise
/// [settle](Self::settle) its costs. Drop it when the response's body has ended, to free its slots.
///
/// Its wait ends in a decision, whose `index` is among the limits. Slots are taken first, so that the rate limits count the
/// request at the moment it is sent.
pub struct OutboundCall {
    policy: OutboundPolicy,
    arrival: Arrival,
    /// Each in-flight limit's position, limiter and key.
    slots: Vec<(usize, InFlightLimiter, Vec<u8>)>,
    leases: Vec<Lease>,
    rates: Vec<RateLimit>,
    stage: Stage,
    deadline: Instant,
    /// A retry waits until then even if the store has failed to keep the pause.
    not_before: Instant,
    retries: u32,
}

enum Stage {
    /// The next limit has yet to be waited for.
    Next,
    Slot(Box<Acquirer>),
    Rates(Box<Waiter>),
    Sent(Booking),
    Settled,
}

impl OutboundCall {
    /// Starts the time-out. A limit with no key counts under `host`.
    pub fn new(policy: OutboundPolicy, host: &str, parts: Vec<Part>) -> Result<Self, Error> {
        Gate::check_count(parts.len())?;
        let (mut slots, mut rates) = (Vec::new(), Vec::new());
        let is_any_by_host = parts.iter().any(|part| part.key.is_none() && !part.limiter.is_shadow());
        let mut stand_in = None;
        for (part, Part { limiter, key, cost, .. }) in parts.into_iter().enumerate() {
            let is_providers = (key.is_none() || !is_any_by_host) && !limiter.is_shadow();
            let key = key.unwrap_or_else(|| host.to_ascii_lowercase().into());
            if is_providers && stand_in.is_none() {
                stand_in = Some((part, limiter.clone(), key.clone()));
            }
            match limiter {
                AnyLimiter::InFlight(limiter) => slots.push((part, limiter, key)),
                AnyLimiter::Rate(limiter) => {
                    let limiter = limiter.with_margin(policy.margin, argument::cost(cost)?);
                    rates.push(RateLimit { part, limiter, key, cost, is_providers });
                }
            }
        }
        if let Some((part, limiter, key)) = stand_in.filter(|_| !rates.iter().any(|rate| rate.is_providers)) {
            let limiter = for_pauses(&limiter, rates.first())?;
            rates.push(RateLimit { part, limiter, key, cost: 0, is_providers: true });
        }
        let (arrival, now) = (Arrival::now(policy.priority), Instant::now());
        let (stage, deadline) = (Stage::Next, now + policy.timeout);
        Ok(Self {
            policy,
            arrival,
            slots,
            leases: Vec::new(),
            rates,
            stage,
            deadline,
            not_before: now,
            retries: 0,
        })
    }

    /// Waits until the request may be sent, without blocking. Dropping the future leaves nothing taken.
    pub async fn wait_async(self) -> Result<(Self, Decision), Error> {
        self.finish_async().await
    }

    /// Heeds a response, and says whether the request is to be sent again. `headers` has a line of `Name: value` for each.
    pub async fn respond(&mut self, status: u16, headers: &str, can_resend: bool) -> bool {
        self.respond_via(status, headers, can_resend, Via::Waker).await
    }

    /// Counts the request as what it turned out to cost. There is an entry for each limit; `None` leaves the estimate.
    pub async fn settle(&mut self, costs: &[Option<u64>]) -> Result<(), Error> {
        self.settle_via(costs, Via::Waker).await
    }

    /// Whether it has anything to keep until the response's body has ended.
    pub fn holds_slots(&self) -> bool {
        !self.leases.is_empty()
    }

    pub(crate) fn signal(&self) -> &Arc<Signal> {
        &self.arrival.signal
    }

    pub(crate) fn is_remote(&self) -> bool {
        match &self.stage {
            Stage::Rates(waiter) if !waiter.is_remote() => false,
            _ => {
                self.rates.iter().any(|rate| rate.limiter.store.is_remote())
                    || self.slots.iter().any(|(_, limiter, _)| limiter.store().is_remote())
            }
        }
    }

    pub(crate) async fn respond_via(
        &mut self,
        status: u16,
        headers: &str,
        can_resend: bool,
        via: Via,
    ) -> bool {
        let Stage::Sent(booking) = self.stage else { return false };
        let advice = Advice::read(headers, SystemTime::now());
        let is_refused = status == 429 || status == 503 && advice.retry_after.is_some();
        if !is_refused {
            if let Some(pause) = self.hold_back(&advice, booking.due.elapsed(), via).await {
                self.pause_all(pause, booking, via).await;
            }
            return false;
        }
        let backoff = FIRST_BACKOFF * (1 << self.retries.min(16));
        let pause =
            self.pause_all(advice.retry_after.or(advice.until_room()).unwrap_or(backoff), booking, via).await;
        // A request that the provider has refused uses no tokens.
        for rate in self.rates.iter().filter(|rate| rate.unit() == Unit::Tokens) {
            rate.correct(0, booking.at, via).await;
        }
        let is_retried = can_resend && self.retries < self.policy.retries && pause <= self.policy.timeout;
        (self.stage, self.retries) =
            (if is_retried { Stage::Next } else { Stage::Settled }, self.retries + 1);
        self.deadline = Instant::now() + self.policy.timeout;
        is_retried
    }

    pub(crate) async fn settle_via(&mut self, costs: &[Option<u64>], via: Via) -> Result<(), Error> {
        costs.iter().flatten().try_for_each(|&cost| argument::cost(cost).map(drop))?;
        let Stage::Sent(booking) = self.stage else { return Ok(()) };
        self.stage = Stage::Settled;
        for rate in &self.rates {
            if let Some(&Some(actual)) = costs.get(rate.part) {
                rate.correct(actual, booking.at, via).await;
            }
        }
        Ok(())
    }

    /// Frees its slots, and cancels its wait if that isn't over.
    pub(crate) async fn release(mut self, via: Via) {
        if let Stage::Rates(waiter) = &mut self.stage {
            let refunds = waiter.refunds(via);
            refunds.await;
        }
        for lease in &self.leases {
            lease.release_via(via).await;
        }
    }

    /// Gives a pause, if the provider has nothing left and the limits here don't know that.
    async fn hold_back(&self, advice: &Advice, age: Duration, via: Via) -> Option<Duration> {
        let mut pause = None;
        for &quota in advice.quotas.iter().take(MAX_ITEMS) {
            let counts_the_same =
                |rate: &&RateLimit| rate.is_providers && rate.unit() == quota.unit && rate.cost > 0;
            pause = pause.max(match self.rates.iter().find(counts_the_same) {
                Some(rate) => rate.hold_back(quota, age, self.policy.max_pause, via).await,
                None => quota.reset.filter(|_| quota.remaining == 0),
            });
        }
        pause
    }

    /// Pauses every worker on the store, and says for how long.
    async fn pause_all(&mut self, pause: Duration, sent: Booking, via: Via) -> Duration {
        let pause = pause.min(self.policy.max_pause);
        for rate in self.rates.iter().filter(|rate| rate.is_providers && !pause.is_zero()) {
            let store = &rate.limiter.store;
            let has_own_clock = store.is_remote() && !store.clock().is_manual();
            let now = if has_own_clock { sent.turn + micros(sent.due.elapsed()) } else { store.now() };
            rate.pause(MAX_TIME.min(now + micros(pause)), via).await;
        }
        if !self.rates.iter().any(|rate| rate.limiter.store.clock().is_manual()) {
            self.not_before = Instant::now() + pause;
        }
        pause
    }

    /// `None` if there is nothing more to wait for.
    fn next_stage(&self) -> Result<Option<Stage>, Error> {
        let (arrival, left) = (self.arrival.clone(), self.deadline.saturating_duration_since(Instant::now()));
        if let Some((_, limiter, key)) = self.slots.get(self.leases.len()) {
            return Ok(Some(Stage::Slot(Acquirer::arriving(limiter, key, arrival, left)?.into())));
        }
        if self.rates.is_empty() {
            return Ok(None);
        }
        let items =
            self.rates.iter().map(|rate| (rate.limiter.clone(), rate.key.clone(), rate.cost)).collect();
        Ok(Some(Stage::Rates(Waiter::of_items(Items::new(items)?, arrival, left)?.into())))
    }
}

impl Wait for OutboundCall {
    type Answer = Decision;

    async fn step_via(&mut self, via: Via) -> Result<Step, Error> {
        loop {
            match &mut self.stage {
                Stage::Next => {
                    self.arrival.signal.take();
                    let now = Instant::now();
                    if now < self.not_before {
                        return Ok(Step::Sleep(self.not_before - now));
                    }
                    let unlimited = Stage::Sent(Booking { at: 0, turn: 0, due: now });
                    self.stage = self.next_stage()?.unwrap_or(unlimited);
                    if let Stage::Sent(_) = self.stage {
                        return Ok(Step::Done(plain_decision("", 0, Reason::Ok, MAX_COUNT, false)));
                    }
                }
                Stage::Slot(acquirer) => match acquirer.step_via(via).await? {
                    Step::Sleep(duration) => return Ok(Step::Sleep(duration)),
                    Step::Done(lease) if lease.allowed() => {
                        self.leases.push(lease);
                        self.stage = Stage::Next;
                    }
                    Step::Done(lease) => {
                        let part = self.slots[self.leases.len()].0;
                        return Ok(Step::Done(plain_decision(
                            lease.limiter(),
                            part,
                            lease.reason(),
                            lease.limit(),
                            lease.degraded(),
                        )));
                    }
                },
                Stage::Rates(waiter) => {
                    let mut step = waiter.step_via(via).await?;
                    if let Step::Done(decision) = &mut step {
                        let rate = &self.rates[decision.index()];
                        decision.index = rate.part as u8;
                        decision.outcome.rule =
                            rule_as_written(&rate.limiter.spec_for(&rate.key).rules, decision.outcome.rule);
                        waiter.keep();
                        self.stage = waiter.booking().map_or(Stage::Settled, Stage::Sent);
                    }
                    return Ok(step);
                }
                Stage::Sent(_) | Stage::Settled => return Err(Error::config("this wait is over")),
            }
        }
    }

    async fn pause(&mut self, limit: Option<Instant>, via: Via) {
        match &mut self.stage {
            Stage::Slot(acquirer) => acquirer.pause(limit, via).await,
            Stage::Rates(waiter) => waiter.pause(limit, via).await,
            _ => drop(self.arrival.signal.sleep_until(self.not_before, limit, via).await),
        }
    }
}

/// A limiter that is never used up, under whose name pauses are kept when no rate limit can keep them.
fn for_pauses(limiter: &AnyLimiter, other_rate: Option<&RateLimit>) -> Result<Limiter, Error> {
    let (name, store, on_error) = match limiter {
        AnyLimiter::Rate(limiter) => (limiter.name(), &limiter.store, limiter.on_error),
        AnyLimiter::InFlight(limiter) => (limiter.name(), limiter.store(), limiter.on_error()),
    };
    let store = other_rate.map_or(store, |rate| &rate.limiter.store);
    Ok(Limiter::new(name, "unlimited", store)?
        .with_on_error(on_error)
        .with_subject(Subject::Nobody)
        .unmetered())
}

/// A decision that no rate limit made.
fn plain_decision(name: &str, part: usize, reason: Reason, limit: u64, degraded: bool) -> Decision {
    let outcome = Outcome { reason, limit, ..Outcome::default() };
    Decision {
        quotas: Quotas::new(name, name, &[]),
        outcome,
        policy: 0,
        index: part as u8,
        allowed: reason == Reason::Ok,
        degraded,
    }
}
