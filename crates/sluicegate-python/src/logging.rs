//! Sends the core's warnings, such as an outage's start and end, to Python's `sluicegate` logger.
//!
//! A line may come from one of the library's threads, which must not wait for the GIL and may outlive the
//! interpreter. So every line is held until a Python thread comes back from a call.

use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;
use sluicegate::bridge::logbook;

/// Logs the lines that are held.
#[inline(always)]
pub(crate) fn flush(py: Python<'_>) {
    if logbook::held().load(Relaxed) > 0 {
        emit_held(py);
    }
}

#[cold]
fn emit_held(py: Python<'_>) {
    while let Some(line) = logbook::next() {
        // A broken handler is no reason to fail a request.
        if let Err(error) = warn(py, line) {
            error.write_unraisable(py, None);
        }
    }
}

fn warn(py: Python<'_>, message: String) -> PyResult<()> {
    py.import("logging")?.call_method1("getLogger", ("sluicegate",))?.call_method1("warning", (message,))?;
    Ok(())
}
