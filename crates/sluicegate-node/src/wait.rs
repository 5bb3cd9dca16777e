//! A wait, a step at a time. JavaScript does the sleeping.

use napi::Env;
use napi::bindgen_prelude::External;
use napi_derive::napi;
use sluicegate::bridge::{Step, Waiter};

use crate::duration;
use crate::error::Result;
use crate::group::{self, Item};
use crate::locker::Locker;
use crate::mailbox::{Answer, Mailbox, Ticket};
use crate::slots::{Numbers, Slots};

/// Node drops those that haven't ended when their worker does, which refunds them.
type Wait = Locker<Waiter>;

const ENDED: &str = "the wait has ended";

#[napi(catch_unwind)]
pub fn start_wait(items: Vec<Item>, timeout_ms: f64) -> Result<External<Wait>> {
    let waiter = Waiter::new(&group::convert(items)?, duration::wait_from_ms("timeoutMs", timeout_ms)?)?;
    Ok(External::new(Locker::new(waiter)))
}

/// The milliseconds to sleep, or nothing once the decision is in `slots`.
#[napi(catch_unwind)]
pub fn step_wait(wait: &External<Wait>, slots: Numbers) -> Result<Option<f64>> {
    Ok(match wait.open().as_mut().expect(ENDED).step()? {
        Step::Sleep(rest) => Some(duration::to_ms(rest)),
        Step::Done(decision) => {
            Slots::of(slots).put(&decision);
            None
        }
    })
}

/// Answers with the milliseconds to sleep, or with a decision that is refunded unless `keep_wait` follows.
#[napi(catch_unwind)]
pub fn step_wait_later(env: &Env, mailbox: &External<Mailbox>, wait: &External<Wait>) -> Result<Ticket> {
    let wait = Locker::clone(wait);
    let waiter = wait.open().take().expect(ENDED);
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
pub fn keep_wait(wait: &External<Wait>) {
    wait.open().take().expect(ENDED).keep();
}

/// Refunds a wait that wasn't done, without waiting for the garbage collector.
#[napi(catch_unwind)]
pub fn end_wait(wait: &External<Wait>) {
    wait.open().take();
}

/// Answers when the refunds have been made.
#[napi(catch_unwind)]
pub fn end_wait_later(env: &Env, mailbox: &External<Mailbox>, wait: &External<Wait>) -> Result<Ticket> {
    let waiter = wait.open().take();
    mailbox.start(env, async move {
        if let Some(waiter) = waiter {
            waiter.cancel().await;
        }
        Ok(Answer::value(()))
    })
}
