//! The library's log lines, held until a JavaScript thread takes them. JavaScript looks after every call.

use std::sync::atomic::Ordering::Relaxed;

use napi_derive::napi;
use sluicegate::host::log;

/// Takes the log over from standard error.
#[napi(catch_unwind)]
pub fn hold_log_lines() {
    log::hold();
}

/// The lines that no thread has taken yet, or nothing.
#[napi(catch_unwind)]
pub fn take_log_lines() -> Option<Vec<String>> {
    has_lines().then(|| std::iter::from_fn(log::next).collect())
}

#[inline]
pub fn has_lines() -> bool {
    log::held().load(Relaxed) > 0
}
