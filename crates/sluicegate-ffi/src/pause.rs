//! Pausing between the steps of any wait.

use std::ffi::c_void;
use std::time::Duration;

use sluicegate::host::{Operation, Resource};

use crate::acquirer::ACQUIRERS;
use crate::admission::PASSES;
use crate::argument;
use crate::guard::guard;
use crate::status::{Failure, sluicegate_status};
use crate::text::sluicegate_text;
use crate::waiter;

/// Takes the place of the sleep that a step of a waiter, an acquirer or a pass has asked for. It returns as soon as another
/// step is due, and otherwise after `at_most`. So a waiter that is behind others isn't woken until its turn.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_wait_pause(
    wait: *const c_void,
    at_most: i64,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || Ok(pause(wait, Some(argument::duration("at_most", at_most)?))?.run().map(drop)?))
}

/// Ends the pause of a waiter, an acquirer or a pass, or else its next one. Any thread may call it.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_wait_wake(wait: *const c_void) {
    guard(None, || resource(wait).map(|wait| wait.wake()));
}

pub(crate) fn pause(wait: *const c_void, at_most: Option<Duration>) -> Result<Operation, Failure> {
    Ok(Operation::Pause { wait: resource(wait)?, at_most })
}

fn resource(wait: *const c_void) -> Result<Resource, Failure> {
    if ACQUIRERS.is_of_this_type(wait.cast()) {
        Ok(ACQUIRERS.get(wait.cast())?.clone())
    } else if PASSES.is_of_this_type(wait.cast()) {
        PASSES.resource(wait.cast())
    } else {
        waiter::resource(wait.cast())
    }
}
