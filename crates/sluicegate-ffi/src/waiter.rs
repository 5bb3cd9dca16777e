//! Waiting on the caller's own timers.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use sluicegate::host::{Step, Waiter};

use crate::argument::{self, output};
use crate::call::Work;
use crate::decision::{Destination, sluicegate_decision};
use crate::group::{sluicegate_item, with_items};
use crate::handle::{Handles, Tag};
use crate::lendable::Lendable;
use crate::reply::Answer;
use crate::status::{Failure, guard, sluicegate_status};
use crate::text::sluicegate_text;

/// A wait whose sleeping is left to the caller, so that it can be cancelled or run on an event loop.
pub struct sluicegate_waiter;

static WAITERS: Handles<sluicegate_waiter, Wait> = Handles::new(Tag::Waiter);

struct Wait {
    waiter: Lendable<Waiter>,
    /// An async step has given the decision. Only `SLUICEGATE_CALL_WAITER_CANCEL` refunds it now.
    is_over: AtomicBool,
}

impl Drop for Wait {
    fn drop(&mut self) {
        if *self.is_over.get_mut()
            && let Ok(mut waiter) = self.waiter.take()
        {
            waiter.keep();
        }
    }
}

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
        *waiter = WAITERS.insert(Wait { waiter: Lendable::new(new), is_over: false.into() })?;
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
        *sleep = match WAITERS.get(waiter)?.waiter.with(Waiter::step)?? {
            Step::Sleep(duration) => duration.as_micros() as i64,
            Step::Done(decision) => {
                destination.fill(&decision);
                0
            }
        };
        Ok(())
    })
}

/// Frees a waiter. If its wait isn't over, that cancels it and refunds what it has reserved: in the
/// background, if its last step was a `SLUICEGATE_CALL_WAITER_STEP`.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_waiter_free(waiter: *mut sluicegate_waiter) {
    WAITERS.free(waiter);
}

/// `SLUICEGATE_CALL_WAITER_STEP`.
pub(crate) fn step(waiter: *const sluicegate_waiter) -> Result<Work, Failure> {
    let held = WAITERS.get(waiter)?;
    let waiter = held.waiter.take()?;
    Ok(Box::pin(async move {
        let (waiter, step) = waiter.step_async().await;
        held.is_over.store(matches!(step, Ok(Step::Done(_))), Relaxed);
        held.waiter.give_back(waiter);
        Ok(match step? {
            Step::Sleep(duration) => Answer::Sleep(duration),
            Step::Done(decision) => Answer::Decision(decision),
        })
    }))
}

/// `SLUICEGATE_CALL_WAITER_CANCEL`.
pub(crate) fn cancel(waiter: *const sluicegate_waiter) -> Result<Work, Failure> {
    let refunds = WAITERS.get(waiter)?.waiter.take()?.cancel();
    WAITERS.free(waiter);
    Ok(Box::pin(async move {
        refunds.await;
        Ok(Answer::Nothing)
    }))
}
