//! The one async entry.

use std::ffi::c_void;
use std::panic::resume_unwind;
use std::thread;

use sluicegate::Error;
use sluicegate::host::Reply;

use crate::admission::sluicegate_admission;
use crate::argument;
use crate::call::{SLUICEGATE_CALL_WAITER_CANCEL, sluicegate_call};
use crate::guard::guard;
use crate::reply::sluicegate_reply;
use crate::status::{SLUICEGATE_PENDING, sluicegate_status};
use crate::structs::{self, Destination, Versioned};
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
        // SAFETY: the ABI's contract. The operation borrows nothing of the caller's, which the callback may free.
        let (call, destination, operation) = unsafe {
            let (call, destination) = (structs::read(call)?, Destination::new(reply)?);
            call.check(&destination.read())?;
            (call.operation, destination, call.to_operation()?)
        };
        let context = context.expose_provenance();
        match operation.start(move |result| call_back(callback, context, call, result)) {
            Some(result) => {
                // SAFETY: as above.
                let filled = unsafe { destination.read().filled(reply_to(call, result)?) }?;
                destination.write(filled);
            }
            None => is_pending = true,
        }
        Ok(())
    });
    if is_pending { SLUICEGATE_PENDING } else { status }
}

type CallResult = thread::Result<Result<Reply, Error>>;

/// Call it inside a guard, which reports a panic.
fn reply_to(call: u32, result: CallResult) -> Result<Reply, Error> {
    let reply = result.unwrap_or_else(|panic| resume_unwind(panic))?;
    // A cancelled wait has no count of leases to give.
    Ok(if call == SLUICEGATE_CALL_WAITER_CANCEL { Reply::Nothing } else { reply })
}

fn call_back(callback: sluicegate_call_callback, context: usize, call: u32, result: CallResult) {
    let (mut decision, mut grant) = (Versioned::empty(), Versioned::empty());
    let (decision, grant) = (&raw mut decision, &raw mut grant);
    let mut admission = sluicegate_admission { decision, ..Versioned::empty() };
    let admission = &raw mut admission;
    let blank = || sluicegate_reply { decision, grant, admission, ..Versioned::empty() };
    let (mut reply, mut error) = (blank(), std::ptr::null_mut());
    let status = guard(Some(&mut error), || {
        // SAFETY: the reply's structs are the ones above.
        reply = unsafe { blank().filled(reply_to(call, result)?) }?;
        Ok(())
    });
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
        call_back(Some(note), (&raw mut seen).expose_provenance(), 0, Err(Box::new("out of luck")));
        assert_eq!(seen, (SLUICEGATE_INTERNAL_ERROR, true));
    }
}
