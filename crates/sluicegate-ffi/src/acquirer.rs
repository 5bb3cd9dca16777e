//! Waiting for a slot on the caller's own timers.

use std::ffi::c_char;

use sluicegate::host::{Acquirer, Step};

use crate::argument::{self, output};
use crate::call::Work;
use crate::handle::{Handles, Tag};
use crate::in_flight::{IN_FLIGHT_LIMITERS, sluicegate_in_flight_limiter};
use crate::lease::{GrantDestination, sluicegate_grant};
use crate::lendable::Lendable;
use crate::reply::Answer;
use crate::status::{Failure, guard, sluicegate_status};
use crate::text::sluicegate_text;

/// A wait for a slot whose sleeping is left to the caller, so that it can be cancelled or run on an event loop.
pub struct sluicegate_acquirer;

static ACQUIRERS: Handles<sluicegate_acquirer, Lendable<Acquirer>> = Handles::new(Tag::Acquirer);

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
    guard(error, || {
        let (acquirer, timeout) =
            (output("the acquirer", acquirer)?, argument::duration("the timeout", timeout)?);
        // SAFETY: the ABI's contract.
        let key = unsafe { argument::bytes("the key", key, key_length) }?;
        let new = Acquirer::new(&*IN_FLIGHT_LIMITERS.get(limiter)?, key, timeout)?;
        *acquirer = ACQUIRERS.insert(Lendable::new(new))?;
        Ok(())
    })
}

/// Does all that can be done without sleeping. If `*sleep` is then 0, the wait is over and `*grant` is set.
/// Otherwise sleep that long and step again; waking early does no harm. A step after the end asks for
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
        let (sleep, destination) = (output("the sleep", sleep)?, unsafe { GrantDestination::new(grant) }?);
        *sleep = match ACQUIRERS.get(acquirer)?.with(Acquirer::step)?? {
            Step::Sleep(duration) => duration.as_micros() as i64,
            Step::Done(lease) => destination.fill(lease).map(|()| 0)?,
        };
        Ok(())
    })
}

/// Frees an acquirer, which holds nothing between its steps. A step in flight still gives its answer.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_acquirer_free(acquirer: *mut sluicegate_acquirer) {
    ACQUIRERS.free(acquirer);
}

/// `SLUICEGATE_CALL_ACQUIRER_STEP`.
pub(crate) fn step(acquirer: *const sluicegate_acquirer) -> Result<Work, Failure> {
    let held = ACQUIRERS.get(acquirer)?;
    let acquirer = held.take()?;
    Ok(Box::pin(async move {
        let (acquirer, step) = acquirer.step_async().await;
        held.give_back(acquirer);
        Ok(match step? {
            Step::Sleep(duration) => Answer::Sleep(duration),
            Step::Done(lease) => Answer::Grant(lease),
        })
    }))
}
