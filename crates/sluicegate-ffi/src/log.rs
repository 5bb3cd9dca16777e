//! Where the library's few log lines go: to standard error, a callback, or a queue that the host empties.

use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;

use sluicegate::host::log::{self, Writer};

use crate::text::{self, sluicegate_text};

/// Takes one line, with no line end, which is valid until it returns. It may be called on any thread.
/// A line that begins with `error: ` is an error, and any other a warning.
pub type sluicegate_log_callback = Option<unsafe extern "C" fn(context: *mut c_void, line: *const c_char)>;

/// Sends the process's log lines, such as an outage's start and end, to `callback`. For NULL they go to
/// standard error, as they do at first. A call that is logging may still use the one before.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_log_redirect(callback: sluicegate_log_callback, context: *mut c_void) {
    let context = context.expose_provenance();
    log::redirect(callback.map(|callback| -> Writer {
        Arc::new(move |line| {
            let line = CString::new(line.replace('\0', "")).unwrap_or_default();
            // SAFETY: the ABI's contract.
            unsafe { callback(std::ptr::with_exposed_provenance_mut(context), line.as_ptr()) };
        })
    }));
}

/// Holds the process's log lines for `sluicegate_log_next`, in a host that can't be called back.
/// Returns where to read how many are waiting, which stays valid.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_log_hold() -> *const u32 {
    log::hold();
    log::held().as_ptr()
}

/// Takes the oldest held line, or gives NULL if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn sluicegate_log_next() -> *mut sluicegate_text {
    log::next().and_then(|line| text::new(line).ok()).unwrap_or(std::ptr::null_mut())
}
