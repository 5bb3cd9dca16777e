//! A wait, a step at a time. JavaScript does the sleeping.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::External;
use napi_derive::napi;
use sluicegate::host::{Step, Waiter};

use crate::claim::Claim;
use crate::duration;
use crate::error::Result;
use crate::group::{self, Item};
use crate::ledger::Held;
use crate::locker::Locker;
use crate::mailbox::{Answer, Mailbox, Ticket};
use crate::slots::{Numbers, Slots};

const ENDED: &str = "the wait has ended";

/// Releasing the claim cancels the wait.
#[napi(catch_unwind)]
pub fn start_wait(claim: &External<Arc<Claim>>, items: Vec<Item>, timeout_ms: f64) -> Result<()> {
    let waiter = Waiter::new(&group::convert(items)?, duration::wait_from_ms("timeoutMs", timeout_ms)?)?;
    claim.hold(Held::Wait(Locker::new(waiter)));
    Ok(())
}

/// The milliseconds to sleep, or nothing once the decision is in `slots`.
#[napi(catch_unwind)]
pub fn step_wait(claim: &External<Arc<Claim>>, slots: Numbers) -> Result<Option<f64>> {
    let step = wait_of(claim).open().as_mut().expect(ENDED).step()?;
    Ok(match step {
        Step::Sleep(rest) => Some(duration::to_ms(rest)),
        Step::Done(decision) => {
            Slots::of(slots).put(&decision);
            None
        }
    })
}

/// Answers with the milliseconds to sleep, or with a decision that is refunded unless `keep_wait` follows.
#[napi(catch_unwind)]
pub fn step_wait_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    claim: &External<Arc<Claim>>,
) -> Result<Ticket> {
    let wait = wait_of(claim);
    let waiter = wait.take().expect(ENDED);
    mailbox.start(env, async move {
        let (waiter, step) = waiter.step_async().await;
        *wait.open() = Some(waiter);
        Ok(match step? {
            Step::Sleep(rest) => Answer::value(duration::to_ms(rest)),
            Step::Done(decision) => Answer::Decision(decision),
        })
    })
}

/// Ends a wait whose caller gets the decision.
#[napi(catch_unwind)]
pub fn keep_wait(claim: &External<Arc<Claim>>) {
    wait_of(claim).take().expect(ENDED).keep();
}

fn wait_of(claim: &Claim) -> Locker<Waiter> {
    let Some(Held::Wait(wait)) = claim.held() else { panic!("{ENDED}") };
    wait
}
