//! Durations in a host's own settings.

use std::ffi::c_char;

use sluicegate::host;

use crate::argument::{self, output};
use crate::guard::guard;
use crate::status::sluicegate_status;
use crate::text::sluicegate_text;

/// Reads a duration as rule text has it, such as "30s" or "15 minutes": from 1 ms to 366 days.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_duration_parse(
    text: *const c_char,
    duration: Option<&mut i64>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let duration = output("the duration", duration)?;
        // SAFETY: the ABI's contract.
        let text = unsafe { argument::setting("the duration", text) }?;
        *duration = host::duration_from_text(text)?.as_micros() as i64;
        Ok(())
    })
}

/// A sleep as the ABI gives it, where 0 means that the wait is over.
pub(crate) fn sleep_in_micros(sleep: std::time::Duration) -> i64 {
    (sleep.as_micros() as i64).max(1)
}
