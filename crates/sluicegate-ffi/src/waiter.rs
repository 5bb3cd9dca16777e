//! Waiting on the caller's own timers.

use sluicegate::host::{self, Items, Operation, Reply, Resource};

use crate::argument::{self, output};
use crate::decision::sluicegate_decision;
use crate::duration::sleep_in_micros;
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

/// Copies the items and starts the time-out. Nothing is taken before the first step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_waiter_new(
    items: *const sluicegate_item,
    count: usize,
    timeout: i64,
    waiter: Option<&mut *mut sluicegate_waiter>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe { sluicegate_waiter_new_with_priority(items, count, timeout, 0, waiter, error) }
}

/// `sluicegate_waiter_new`, whose priority is 0. Within a process, a higher one goes first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_waiter_new_with_priority(
    items: *const sluicegate_item,
    count: usize,
    timeout: i64,
    priority: i64,
    waiter: Option<&mut *mut sluicegate_waiter>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let (waiter, timeout) = (output("the waiter", waiter)?, argument::duration("the timeout", timeout)?);
        // SAFETY: the ABI's contract.
        let (items, wait) = (unsafe { with_items(items, count, Items::copy) }?, new_resource());
        wait.begin_wait(items, timeout, host::priority(priority)?)?;
        *waiter = insert(wait)?;
        Ok(())
    })
}

/// Does all that can be done without sleeping. If `*sleep` is then 0, the wait is over and
/// `*decision` is set. Otherwise sleep that long or pause, and step again; waking early does no harm.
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
        // Holding the handle keeps another thread from closing the wait during the step.
        let wait = WAITERS.get(waiter)?;
        *sleep = match Operation::step(&wait.0).run()? {
            Reply::Sleep(duration) => sleep_in_micros(duration),
            Reply::Decision(decision) => {
                destination.fill(&decision);
                0
            }
            _ => unreachable!("a wait gives a sleep or a decision"),
        };
        Ok(())
    })
}

/// Frees a waiter. If its wait isn't over, that cancels it and refunds what it has taken: in the
/// background, if its last step was a `SLUICEGATE_CALL_WAITER_STEP`.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_waiter_free(waiter: *mut sluicegate_waiter) {
    WAITERS.free(waiter);
}

pub(crate) fn step(waiter: *const sluicegate_waiter) -> Result<Operation, Failure> {
    Ok(Operation::step(&resource(waiter)?))
}

pub(crate) fn insert(wait: Resource) -> Result<*mut sluicegate_waiter, Failure> {
    WAITERS.insert(Wait(wait))
}

pub(crate) fn resource(waiter: *const sluicegate_waiter) -> Result<Resource, Failure> {
    Ok(WAITERS.get(waiter)?.0.clone())
}

/// Frees the handle, and gives the operation that refunds its wait.
pub(crate) fn cancel(waiter: *const sluicegate_waiter) -> Result<Operation, Failure> {
    let wait = WAITERS.get(waiter)?.0.detach()?;
    WAITERS.free(waiter);
    Ok(Operation::Release(wait))
}
