//! The guard that every call runs inside.

use std::panic::{AssertUnwindSafe, catch_unwind};

use sluicegate::host::Uncancellable;

use crate::status::{Failure, SLUICEGATE_INTERNAL_ERROR, SLUICEGATE_OK, sluicegate_status};
use crate::text::{self, sluicegate_text};

/// Where a caller wants a failure's message, if anywhere.
pub(crate) type Message<'a> = Option<&'a mut *mut sluicegate_text>;

/// Runs a call, and turns its failure or its panic into a status and a message.
#[inline(always)]
pub(crate) fn guard(error: Message, call: impl FnOnce() -> Result<(), Failure>) -> sluicegate_status {
    let _uncancellable = Uncancellable::begin();
    guard_decision(error, call)
}

/// [`guard`] for a decision on one key, which puts off a thread's cancellation itself, and only when it must.
#[inline(always)]
pub(crate) fn guard_decision(
    error: Message,
    call: impl FnOnce() -> Result<(), Failure>,
) -> sluicegate_status {
    match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => SLUICEGATE_OK,
        Ok(Err(failure)) => report(failure, error),
        Err(panic) => report(from_panic(&*panic), error),
    }
}

#[cold]
fn from_panic(panic: &dyn std::any::Any) -> Failure {
    let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    let message = format!("Sluicegate has a bug, please report it: {}", cause.unwrap_or("a panic"));
    Failure::new(SLUICEGATE_INTERNAL_ERROR, message)
}

#[cold]
fn report(failure: Failure, error: Message) -> sluicegate_status {
    if let Some(error) = error {
        *error = text::new(failure.message).unwrap_or(std::ptr::null_mut());
    }
    failure.status
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_message() {
        let mut error = std::ptr::null_mut();
        assert_eq!(guard(Some(&mut error), || panic!("out of {}", 7)), SLUICEGATE_INTERNAL_ERROR);
        // SAFETY: a live text's data ends with a NUL.
        let message = unsafe { std::ffi::CStr::from_ptr(text::sluicegate_text_data(error)) };
        assert_eq!(message, c"Sluicegate has a bug, please report it: out of 7");
    }
}
