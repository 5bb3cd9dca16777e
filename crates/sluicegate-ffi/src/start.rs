//! The one async entry.

use std::ffi::c_void;
use std::panic::resume_unwind;
use std::thread;

use sluicegate::host;

use crate::admission::sluicegate_admission;
use crate::argument;
use crate::call::sluicegate_call;
use crate::decision::sluicegate_decision;
use crate::lease::sluicegate_grant;
use crate::reply::{Answer, sluicegate_reply};
use crate::status::{Failure, SLUICEGATE_PENDING, guard, sluicegate_status};
use crate::text::sluicegate_text;

/// Takes the end of a pending call. The reply and its structs are valid until this returns. The handles in
/// them, and on a failure `error`, are yours to free. Other calls wait for this thread, so be quick: start
/// calls and free handles if you like, but don't block.
pub type sluicegate_call_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        status: sluicegate_status,
        reply: *const sluicegate_reply,
        error: *mut sluicegate_text,
    ),
>;

/// Starts a call, and never waits for the network. Its arguments are copied, and its handles may be freed
/// while it is in flight.
///
/// For `SLUICEGATE_PENDING`, `callback` is called exactly once, on any thread, with no lock held, and perhaps
/// before this returns; `*reply` is left alone. Any other status is the answer, with `*reply` or `*error`,
/// and there is no callback.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_call_start(
    call: *const sluicegate_call,
    callback: sluicegate_call_callback,
    context: *mut c_void,
    reply: *mut sluicegate_reply,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    let mut is_pending = false;
    let status = guard(error, || {
        if callback.is_none() {
            return Err(argument::null("the callback"));
        }
        // SAFETY: the ABI's contract, and the checks of the sizes. Nothing of the caller's is borrowed
        // once the work starts, because the callback may then free it.
        let work = unsafe {
            argument::check_size("sluicegate_call", call)?;
            argument::check_size("sluicegate_reply", reply)?;
            (*call).check(&*reply)?;
            (*call).work()?
        };
        let context = context.expose_provenance();
        match host::start(work, move |outcome| call_back(callback, context, outcome)) {
            // SAFETY: as above.
            Some(outcome) => unsafe { (*reply).fill(answer(outcome)?) }?,
            None => is_pending = true,
        }
        Ok(())
    });
    if is_pending { SLUICEGATE_PENDING } else { status }
}

type Outcome = thread::Result<Result<Answer, Failure>>;

/// Call it inside a guard, which reports the panic.
fn answer(outcome: Outcome) -> Result<Answer, Failure> {
    outcome.unwrap_or_else(|panic| resume_unwind(panic))
}

fn call_back(callback: sluicegate_call_callback, context: usize, outcome: Outcome) {
    let (mut decision, mut grant) = (sluicegate_decision::empty(), sluicegate_grant::empty());
    let mut admission = sluicegate_admission::empty(&mut decision);
    let mut reply = sluicegate_reply::new(&mut grant, &mut admission);
    let mut error = std::ptr::null_mut();
    // SAFETY: the reply's structs are the ones above.
    let status = guard(Some(&mut error), || unsafe { reply.fill(answer(outcome)?) });
    if let Some(callback) = callback {
        // SAFETY: the ABI's contract.
        unsafe { callback(std::ptr::with_exposed_provenance_mut(context), status, &reply, error) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::status::SLUICEGATE_INTERNAL_ERROR;
    use crate::text::sluicegate_text_length;

    #[test]
    fn a_panic_in_flight_reaches_the_callback_as_a_status_and_a_message() {
        unsafe extern "C" fn note(
            context: *mut c_void,
            status: sluicegate_status,
            _: *const sluicegate_reply,
            error: *mut sluicegate_text,
        ) {
            // SAFETY: the context is `seen`.
            unsafe { *context.cast() = (status, sluicegate_text_length(error) > 0) };
        }
        let mut seen: (sluicegate_status, bool) = (0, false);
        call_back(Some(note), (&raw mut seen).expose_provenance(), Err(Box::new("out of luck")));
        assert_eq!(seen, (SLUICEGATE_INTERNAL_ERROR, true));
    }
}
