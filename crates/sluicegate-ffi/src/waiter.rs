//! Waiting on the caller's own timers.

use sluicegate::host::{Items, Operation, Reply, Resource};

use crate::argument::{self, output};
use crate::decision::sluicegate_decision;
use crate::group::{sluicegate_item, with_items};
use crate::guard::guard;
use crate::handle::{Handles, Tag, new_resource};
use crate::status::Failure;
use crate::status::sluicegate_status;
use crate::structs::Destination;
use crate::text::sluicegate_text;

/// A wait whose sleeping is left to the caller, so that it can be cancelled or run on an event loop.
pub struct sluicegate_waiter;

static WAITERS: Handles<sluicegate_waiter, Wait> = Handles::new(Tag::Waiter);

/// Closes the resource when its handle is freed, so that a caller whose steps block finds the refund made.
struct Wait(Resource);

impl Drop for Wait {
    fn drop(&mut self) {
        self.0.close();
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
        let (items, wait) = (unsafe { with_items(items, count, Items::copy) }?, new_resource());
        wait.begin_wait(items, timeout)?;
        *waiter = WAITERS.insert(Wait(wait))?;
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
        *sleep = match step(waiter)?.run()? {
            Reply::Sleep(duration) => duration.as_micros() as i64,
            Reply::Decision(decision) => {
                destination.fill(&decision);
                0
            }
            _ => unreachable!("a wait gives a sleep or a decision"),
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

pub(crate) fn step(waiter: *const sluicegate_waiter) -> Result<Operation, Failure> {
    Ok(Operation::step(&WAITERS.get(waiter)?.0))
}

/// Frees the handle, and gives the operation that refunds its wait.
pub(crate) fn cancel(waiter: *const sluicegate_waiter) -> Result<Operation, Failure> {
    let wait = WAITERS.get(waiter)?.0.detach()?;
    WAITERS.free(waiter);
    Ok(Operation::Release(wait))
}
