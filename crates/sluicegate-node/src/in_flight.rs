//! An in-flight limiter, and a wait for one of its slots, a step at a time. JavaScript does the sleeping.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::{Either, External, Unknown};
use napi_derive::napi;
use sluicegate::bridge::{self, Acquirer, Step};
use sluicegate::{InFlightLimiter, Lease, Store};

use crate::duration;
use crate::error::Result;
use crate::key::KeyBuffer;
use crate::lease::Grant;
use crate::ledger::Ledger;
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
    let mut limiter =
        InFlightLimiter::new(&name, bridge::limit_from_float(limit)?, store)?.with_shadow(shadow);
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
pub fn new_acquirer(
    limiter: &External<InFlightLimiter>,
    key: Unknown,
    timeout_ms: f64,
) -> Result<External<Locker<Acquirer>>> {
    let timeout = duration::wait_from_ms("timeoutMs", timeout_ms)?;
    Ok(External::new(Locker::new(Acquirer::new(limiter, KeyBuffer::new().read(key)?, timeout)?)))
}

/// The milliseconds to sleep, or the answer.
#[napi(catch_unwind)]
pub fn step_acquirer(
    acquirer: &External<Locker<Acquirer>>,
    ledger: &External<Arc<Ledger>>,
) -> Result<Either<f64, Grant>> {
    Ok(convert(acquirer.open().as_mut().expect(IN_USE).step()?, ledger))
}

/// A grant that no thread is left to collect is dropped, which releases its lease.
#[napi(catch_unwind)]
pub fn step_acquirer_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    acquirer: &External<Locker<Acquirer>>,
    ledger: &External<Arc<Ledger>>,
) -> Result<Ticket> {
    let (locker, ledger) = (Locker::clone(acquirer), Arc::clone(ledger));
    let acquirer = locker.open().take().expect(IN_USE);
    mailbox.start(env, async move {
        let (acquirer, step) = acquirer.step_async().await;
        *locker.open() = Some(acquirer);
        Ok(Answer::value(convert(step?, &ledger)))
    })
}

fn convert(step: Step<Lease>, ledger: &Arc<Ledger>) -> Either<f64, Grant> {
    match step {
        Step::Sleep(rest) => Either::A(duration::to_ms(rest)),
        Step::Done(lease) => Either::B(Grant::new(lease, ledger)),
    }
}
