//! What the web frameworks' adapters ask of the library: to admit a request, and to settle its pass.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::host::gate::{self, AnyLimiter, Gate, RequestInfo, RequestOutcome};
use sluicegate::host::{self};
use sluicegate::{InFlightLimiter, Limiter};

use crate::claim::Claim;
use crate::error::Result;
use crate::ledger::Held;
use crate::mailbox::{Answer, Mailbox, Ticket};
use crate::slots::Slots;
use crate::{duration, key};

/// One of the two limiters, the key unless it is the client's, the cost, and whether routes count apart.
type Part<'a> =
    (Option<&'a External<Limiter>>, Option<&'a External<InFlightLimiter>>, Option<Unknown<'a>>, f64, bool);

/// The peer's address, `X-Forwarded-For`, the route's template, and the limits.
type RawVisit<'a> = (String, String, String, Vec<Part<'a>>);

#[napi(object, object_from_js = false, use_nullable = true)]
pub struct Admission {
    /// The decision's slots.
    pub decision: Option<Vec<f64>>,
    pub headers: Vec<(&'static str, String)>,
    pub refusal: Option<Refusal>,
    pub delay_ms: f64,
    /// Whether the claim now holds a pass.
    pub has_pass: bool,
}

#[napi(object, object_from_js = false)]
pub struct Refusal {
    pub status: u16,
    pub reason: &'static str,
    pub index: u32,
    pub body: String,
}

impl Admission {
    fn new(admission: gate::Admission, claim: &Claim) -> Self {
        let has_pass = admission.permit.is_some();
        if let Some(pass) = admission.permit {
            claim.hold(Held::Permit(Arc::new(pass)));
        }
        Self {
            decision: admission.decision.map(|decision| {
                let mut numbers = vec![0.0; Slots::COUNT];
                Slots::of(&mut numbers).put(&decision);
                numbers
            }),
            headers: admission.headers,
            refusal: admission.refusal.map(|refusal| Refusal {
                status: refusal.status,
                reason: refusal.reason.as_str(),
                index: refusal.index as u32,
                body: refusal.body,
            }),
            delay_ms: duration::to_ms(admission.delay),
            has_pass,
        }
    }
}

#[napi(catch_unwind)]
pub fn new_gate(
    trusted_proxies: Option<String>,
    count: Option<String>,
    headers: Option<String>,
    message: Option<String>,
) -> Result<External<Arc<Gate>>> {
    let [trusted_proxies, count, headers, message] =
        [&trusted_proxies, &count, &headers, &message].map(Option::as_deref);
    Ok(External::new(Arc::new(Gate::new(trusted_proxies, count, headers, message)?)))
}

#[napi(catch_unwind)]
pub fn refusal_type() -> &'static str {
    gate::Refusal::CONTENT_TYPE
}

/// Refuses what would fail every request, given what is known of the limits before there is one.
#[napi(catch_unwind)]
pub fn check_limits(costs: Vec<f64>, limiters: Vec<&External<Limiter>>) -> Result<()> {
    host::check_item_count(costs.len())?;
    for cost in costs {
        host::cost_from_float(cost)?;
    }
    let mut urls = limiters.iter().map(|limiter| limiter.store().url());
    if let Some(first) = urls.next()
        && let Some(other) = urls.find(|&url| url != first)
    {
        let message = format!("a request's rate limiters must be on one store, not on {first} and {other}");
        return Err(host::config_error(message).into());
    }
    Ok(())
}

#[napi(catch_unwind)]
pub fn admit(gate: &External<Arc<Gate>>, visit: RawVisit, claim: &External<Arc<Claim>>) -> Result<Admission> {
    Ok(Admission::new(gate.admit(convert(visit)?)?, claim))
}

#[napi(catch_unwind)]
pub fn admit_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    gate: &External<Arc<Gate>>,
    visit: RawVisit,
    claim: &External<Arc<Claim>>,
) -> Result<Ticket> {
    let (admission, claim) = (Arc::clone(gate).admit_async(convert(visit)?), Arc::clone(claim));
    mailbox.start(env, async move { Ok(Answer::value(Admission::new(admission.await?, &claim))) })
}

/// `status` is the response's, or none for a request that was never let in.
#[napi(catch_unwind)]
pub fn settle(claim: &External<Arc<Claim>>, status: Option<u16>) {
    if let Some(Held::Permit(pass)) = claim.held() {
        pass.settle(fate(status));
    }
}

#[napi(catch_unwind)]
pub fn settle_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    claim: &External<Arc<Claim>>,
    status: Option<u16>,
) -> Result<Ticket> {
    let settlement = match claim.held() {
        Some(Held::Permit(pass)) => Some(pass.settle_async(fate(status))),
        _ => None,
    };
    mailbox.start(env, async move {
        if let Some(settlement) = settlement {
            settlement.await;
        }
        Ok(Answer::value(()))
    })
}

fn fate(status: Option<u16>) -> RequestOutcome {
    status.map_or(RequestOutcome::Unserved, RequestOutcome::Answered)
}

fn convert((peer, forwarded_for, route, parts): RawVisit) -> Result<RequestInfo> {
    let parts = parts.into_iter().map(|(rate, in_flight, key, cost, per_route)| {
        let limiter = match (rate, in_flight) {
            (Some(limiter), _) => AnyLimiter::Rate(Limiter::clone(limiter)),
            (_, limiter) => {
                AnyLimiter::InFlight(InFlightLimiter::clone(limiter.expect("a part has a limiter")))
            }
        };
        let key = key.map(key::to_vec).transpose()?;
        Ok(gate::Part { limiter, key, cost: host::cost_from_float(cost)?, per_route })
    });
    Ok(RequestInfo { peer, forwarded_for, route, parts: parts.collect::<Result<_>>()? })
}
