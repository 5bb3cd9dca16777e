//! An in-flight limiter, and a wait for one of its slots, a step at a time. JavaScript does the sleeping.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::{Either, External, Unknown};
use napi_derive::napi;
use sluicegate::host::{self, Acquirer, Step};
use sluicegate::{InFlightLimiter, Lease, Store};

use crate::claim::Claim;
use crate::duration;
use crate::error::Result;
use crate::key::KeyBuffer;
use crate::lease::Grant;
use crate::ledger::Held;
use crate::locker::Locker;
use crate::mailbox::{Answer, Mailbox, Ticket};

const IN_USE: &str = "the acquirer is in use";

#[napi(catch_unwind)]
pub fn new_in_flight_limiter(
    name: String,
    limit: f64,
    store: &External<Store>,
    shadow: bool,
    on_error: Option<String>,
    lease_ms: Option<f64>,
    max_hold_ms: Option<f64>,
) -> Result<External<InFlightLimiter>> {
    let mut limiter = InFlightLimiter::new(&name, host::limit_from_float(limit)?, store)?.with_shadow(shadow);
    if let Some(on_error) = on_error {
        limiter = limiter.with_on_error(on_error.parse()?);
    }
    if let Some(ms) = lease_ms {
        limiter = limiter.with_lease(duration::from_ms("leaseMs", ms)?)?;
    }
    if let Some(ms) = max_hold_ms.filter(|&ms| ms != f64::INFINITY) {
        limiter = limiter.with_max_hold(duration::from_ms("maxHoldMs", ms)?)?;
    }
    Ok(External::new(limiter))
}

#[napi(catch_unwind)]
pub fn start_acquirer(
    claim: &External<Arc<Claim>>,
    limiter: &External<InFlightLimiter>,
    key: Unknown,
    timeout_ms: f64,
) -> Result<()> {
    let timeout = duration::wait_from_ms("timeoutMs", timeout_ms)?;
    claim.hold(Held::Acquirer(Locker::new(Acquirer::new(limiter, KeyBuffer::new().read(key)?, timeout)?)));
    Ok(())
}

/// The milliseconds to sleep, or the answer.
#[napi(catch_unwind)]
pub fn step_acquirer(claim: &External<Arc<Claim>>) -> Result<Either<f64, Grant>> {
    let step = acquirer_of(claim).open().as_mut().expect(IN_USE).step()?;
    Ok(convert(step, claim))
}

#[napi(catch_unwind)]
pub fn step_acquirer_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    claim: &External<Arc<Claim>>,
) -> Result<Ticket> {
    let (locker, claim) = (acquirer_of(claim), Arc::clone(claim));
    let acquirer = locker.take().expect(IN_USE);
    mailbox.start(env, async move {
        let (acquirer, step) = acquirer.step_async().await;
        *locker.open() = Some(acquirer);
        Ok(Answer::value(convert(step?, &claim)))
    })
}

fn acquirer_of(claim: &Claim) -> Locker<Acquirer> {
    let Some(Held::Acquirer(acquirer)) = claim.held() else { panic!("the wait for a slot has ended") };
    acquirer
}

fn convert(step: Step<Lease>, claim: &Claim) -> Either<f64, Grant> {
    match step {
        Step::Sleep(rest) => Either::A(duration::to_ms(rest)),
        Step::Done(lease) => Either::B(Grant::new(lease, claim)),
    }
}
