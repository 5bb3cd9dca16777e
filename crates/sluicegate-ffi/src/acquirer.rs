//! Waiting for a slot on the caller's own timers.

use std::ffi::c_char;

use sluicegate::host::{Operation, Resource};

use crate::argument::output;
use crate::guard::guard;
use crate::handle::{Handles, Tag, new_resource};
use crate::in_flight::{begin_acquiring, sluicegate_in_flight_limiter};
use crate::lease::sluicegate_grant;
use crate::status::Failure;
use crate::status::sluicegate_status;
use crate::structs::Destination;
use crate::text::sluicegate_text;

/// A wait for a slot whose sleeping is left to the caller, so that it can be cancelled or run on an event loop.
pub struct sluicegate_acquirer;

pub(crate) static ACQUIRERS: Handles<sluicegate_acquirer, Resource> = Handles::new(Tag::Acquirer);

/// Copies the key and starts the time-out. Nothing is taken before the first step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_acquirer_new(
    limiter: *const sluicegate_in_flight_limiter,
    key: *const c_char,
    key_length: usize,
    timeout: i64,
    acquirer: Option<&mut *mut sluicegate_acquirer>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    // SAFETY: the ABI's contract.
    unsafe { sluicegate_acquirer_new_with_priority(limiter, key, key_length, timeout, 0, acquirer, error) }
}

/// `sluicegate_acquirer_new`, whose priority is 0. Within a process, a higher one goes first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_acquirer_new_with_priority(
    limiter: *const sluicegate_in_flight_limiter,
    key: *const c_char,
    key_length: usize,
    timeout: i64,
    priority: i64,
    acquirer: Option<&mut *mut sluicegate_acquirer>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let acquirer = output("the acquirer", acquirer)?;
        // SAFETY: the ABI's contract.
        *acquirer =
            ACQUIRERS.insert(unsafe { begin_acquiring(limiter, key, key_length, timeout, priority) }?)?;
        Ok(())
    })
}

/// Does all that can be done without sleeping. If `*sleep` is then 0, the wait is over and `*grant` is set.
/// Otherwise sleep that long or pause, and step again; waking early does no harm. A step after the end asks for
/// another slot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_acquirer_step(
    acquirer: *const sluicegate_acquirer,
    sleep: Option<&mut i64>,
    grant: *mut sluicegate_grant,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        let (sleep, destination) = (output("the sleep", sleep)?, unsafe { Destination::new(grant) }?);
        *sleep = destination.fill(step(acquirer)?.run()?)?;
        Ok(())
    })
}

/// Frees an acquirer, which holds no slot between its steps. A step in flight still gives its answer.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_acquirer_free(acquirer: *mut sluicegate_acquirer) {
    guard(None, || ACQUIRERS.get(acquirer).map(|wait| wait.wake()));
    ACQUIRERS.free(acquirer);
}

pub(crate) fn step(acquirer: *const sluicegate_acquirer) -> Result<Operation, Failure> {
    Ok(Operation::Step { wait: ACQUIRERS.get(acquirer)?.clone(), lease: new_resource() })
}
