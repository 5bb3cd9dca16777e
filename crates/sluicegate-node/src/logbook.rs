//! The library's log lines, held until a JavaScript thread takes them. JavaScript looks after every call.

use std::sync::atomic::Ordering::Relaxed;

use napi_derive::napi;
use sluicegate::bridge::logbook;

/// Takes the log over from standard error.
#[napi(catch_unwind)]
pub fn open_logbook() {
    logbook::hold();
}

/// The lines that no thread has taken yet, or nothing.
#[napi(catch_unwind)]
pub fn take_log_lines() -> Option<Vec<String>> {
    has_lines().then(|| std::iter::from_fn(logbook::next).collect())
}

#[inline]
pub fn has_lines() -> bool {
    logbook::held().load(Relaxed) > 0
}
