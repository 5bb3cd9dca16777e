//! Waiting on the caller's own timers.

use std::sync::{Mutex, PoisonError};

use sluicegate::bridge::{Step, Waiter};

use crate::argument::{self, output};
use crate::decision::{Destination, sluicegate_decision};
use crate::group::{sluicegate_item, with_items};
use crate::handle::{Handles, Tag};
use crate::status::{guard, sluicegate_status};
use crate::text::sluicegate_text;

/// A wait whose sleeping is left to the caller, so that it can be cancelled or run on an event loop.
pub struct sluicegate_waiter;

static WAITERS: Handles<sluicegate_waiter, Mutex<Waiter>> = Handles::new(Tag::Waiter);

/// Copies the items and starts the time-out. Nothing is reserved before the first step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_waiter_new(
    items: *const sluicegate_item,
    count: usize,
    timeout: i64,
    waiter: Option<&mut *mut sluicegate_waiter>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let (waiter, timeout) = (output("the waiter", waiter)?, argument::duration("the timeout", timeout)?);
        // SAFETY: the ABI's contract.
        let new = unsafe { with_items(items, count, |items| Waiter::new(items, timeout)) }?;
        *waiter = WAITERS.insert(Mutex::new(new))?;
        Ok(())
    })
}

/// Does all that can be done without sleeping. If `*sleep` is then 0, the wait is over and
/// `*decision` is set. Otherwise sleep that long and step again; waking early does no harm.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_waiter_step(
    waiter: *const sluicegate_waiter,
    sleep: Option<&mut i64>,
    decision: *mut sluicegate_decision,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        let (sleep, destination) = (output("the sleep", sleep)?, unsafe { Destination::new(decision) }?);
        *sleep = match WAITERS.get(waiter)?.lock().unwrap_or_else(PoisonError::into_inner).step()? {
            Step::Sleep(duration) => duration.as_micros() as i64,
            Step::Done(decision) => {
                destination.fill(&decision);
                0
            }
        };
        Ok(())
    })
}

/// Frees a waiter. If its wait isn't over, that cancels it and refunds what it has reserved.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_waiter_free(waiter: *mut sluicegate_waiter) {
    WAITERS.free(waiter);
}
