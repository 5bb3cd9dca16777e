//! What a gate says of a request, and the permit that an admitted one holds. The header calls a permit a pass.

use std::mem::offset_of;
use std::ptr::null_mut;

use sluicegate::host::gate::{Admission, RequestOutcome};
use sluicegate::host::{Operation, Reply, Resource};

use crate::argument::output;
use crate::decision::{SLUICEGATE_REASON_OK, reason_number, sluicegate_decision};
use crate::duration::sleep_in_micros;
use crate::guard::guard;
use crate::handle::{Handles, Tag};
use crate::status::Failure;
use crate::status::sluicegate_status;
use crate::structs::{Destination, versioned};
use crate::text::{self, sluicegate_text};
use crate::{http, report};

/// What an admitted request or an attempt still holds: charges that its response may undo, and slots. NULL and a freed handle
/// hold nothing, and are no error.
pub struct sluicegate_pass;

pub(crate) static PASSES: Handles<sluicegate_pass, Resource> = Handles::new(Tag::Permit);

/// In place of a response's status: the request ended during its delay, so it is refunded.
pub const SLUICEGATE_UNSERVED: u32 = 0;
/// In place of a response's status: the attempt has succeeded, so its cost is given back.
pub const SLUICEGATE_SUCCEEDED: u32 = 1;
/// In place of a response's status: the attempt has failed. If that has used up a rule with `block=`, the block starts.
pub const SLUICEGATE_FAILED: u32 = 2;

/// What is to become of a request. Free its texts and its pass.
#[repr(C)]
pub struct sluicegate_admission {
    /// Set this to `sizeof(sluicegate_admission)`.
    pub size: u32,
    /// 0 to serve the request; else the status to refuse it with.
    pub status: u32,
    /// A refusal's `SLUICEGATE_REASON_`; else OK.
    pub reason: u32,
    /// 1 if `*decision` was set: the request has a rate limit, and no in-flight limit refused it.
    pub has_decision: u32,
    /// Point this at where the rate limits' decision is to go. Its `index` is among the parts.
    pub decision: *mut sluicegate_decision,
    /// If it isn't 0, the request is to be held for about this long: see `sluicegate_pass_step`.
    pub delay: i64,
    /// The headers to send, refused or not, each as "Name: value\r\n"; NULL for none. Access-Control-Expose-Headers adds to
    /// any that the response has.
    pub headers: *mut sluicegate_text,
    /// A refusal's body, to send as application/problem+json; else NULL.
    pub body: *mut sluicegate_text,
    /// NULL if there is nothing to do when the request is answered or ends.
    pub pass: *mut sluicegate_pass,
    /// To give to the request's next gate. It is NULL for a refusal, and if the request's `applied` was NULL.
    pub applied: *mut sluicegate_text,
    /// `[{"limiter", "reason"}]`: what each limit in shadow mode would have done with the request; NULL for none.
    pub shadows: *mut sluicegate_text,
}
versioned!(sluicegate_admission, 56);

/// A caller's struct for an admission, and the one that it names for the decision.
pub(crate) struct AdmissionDestination(Destination<sluicegate_admission>, Destination<sluicegate_decision>);

impl AdmissionDestination {
    /// `pointer` and its `decision` are as [`Destination::new`] needs.
    pub(crate) unsafe fn new(pointer: *mut sluicegate_admission) -> Result<Self, Failure> {
        // SAFETY: the caller's promise.
        unsafe {
            let admission = Destination::new(pointer)?;
            Destination::new(admission.read().decision).map(|decision| Self(admission, decision))
        }
    }

    pub(crate) fn fill(self, reply: Reply) -> Result<(), Failure> {
        let Reply::Admission(admission, permit) = reply else { unreachable!("a gate gives an admission") };
        let (Admission { decision, headers, refusal, delay, applied, shadows, .. }, given) =
            (*admission, self.0.read());
        // A caller that doesn't know of the field would not free its text.
        let has_shadows =
            !shadows.is_empty() && given.size as usize > offset_of!(sluicegate_admission, shadows);
        self.0.write(sluicegate_admission {
            status: refusal.as_ref().map_or(0, |refusal| refusal.status.into()),
            reason: refusal.as_ref().map_or(SLUICEGATE_REASON_OK, |refusal| reason_number(refusal.reason)),
            has_decision: decision.map(|decision| self.1.fill(&decision)).is_some().into(),
            delay: delay.as_micros() as i64,
            headers: if headers.is_empty() { null_mut() } else { text::new(http::lines(&headers))? },
            body: refusal.map_or(Ok(null_mut()), |refusal| text::new(refusal.body))?,
            pass: permit.map_or(Ok(null_mut()), |permit| PASSES.insert(permit))?,
            applied: applied.map_or(Ok(null_mut()), text::new)?,
            shadows: if has_shadows { report::new(shadows)? } else { null_mut() },
            ..given
        });
        Ok(())
    }
}

/// Serves the delay of a pass's request, in steps as for a waiter. When `*sleep` is 0, `*admission` is set. If its status is 0 it
/// is empty, and the request may be served. Otherwise the key was blocked meanwhile: send this refusal instead.
///
/// Releasing the pass before then refunds the request.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_pass_step(
    pass: *const sluicegate_pass,
    sleep: Option<&mut i64>,
    admission: *mut sluicegate_admission,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        let (sleep, destination) =
            (output("the sleep", sleep)?, unsafe { AdmissionDestination::new(admission) }?);
        *sleep = match step(pass)?.run()? {
            Reply::Sleep(duration) => sleep_in_micros(duration),
            reply => destination.fill(reply).map(|()| 0)?,
        };
        Ok(())
    })
}

/// Tells a pass its response's status, or `SLUICEGATE_UNSERVED`, and refunds the request if that doesn't count.
/// Only the first call does anything. A store's failure is no error.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_pass_settle(
    pass: *const sluicegate_pass,
    status: u32,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || Ok(settle(pass, status)?.run().map(drop)?))
}

/// Frees a pass's slots and its handle, when its request is over. One that was never settled counts.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_pass_release(
    pass: *mut sluicegate_pass,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || Ok(Operation::Release(PASSES.take_resource(pass)?).run().map(drop)?))
}

/// `sluicegate_pass_release` that never waits for the network. On a remote store it goes on in the background.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_pass_free(pass: *mut sluicegate_pass) {
    guard(None, || PASSES.take_resource(pass).map(|permit| Operation::Release(permit).start_unwatched()));
}

pub(crate) fn step(pass: *const sluicegate_pass) -> Result<Operation, Failure> {
    Ok(Operation::step(&*PASSES.get(pass)?))
}

pub(crate) fn settle(pass: *const sluicegate_pass, status: u32) -> Result<Operation, Failure> {
    let outcome = match status {
        SLUICEGATE_UNSERVED => RequestOutcome::Unserved,
        SLUICEGATE_SUCCEEDED | SLUICEGATE_FAILED => {
            return Ok(Operation::end_attempt(PASSES.resource(pass)?, status == SLUICEGATE_SUCCEEDED));
        }
        _ => RequestOutcome::Answered(status.try_into().unwrap_or(u16::MAX)),
    };
    Ok(Operation::Settle(PASSES.resource(pass)?, outcome))
}
