//! Sends the core's warnings and errors, such as an outage's start and end, to Python's `sluicegate` logger.
//!
//! A line may come from one of the library's threads, which must not wait for the GIL and may outlive the
//! interpreter. So every line is held until a Python thread comes back from a call.

use std::sync::atomic::Ordering::Relaxed;

use pyo3::prelude::*;
use sluicegate::host::log;

use crate::callback;

/// Logs the lines that are held. Its error is a signal handler's, or an interruption.
#[inline(always)]
pub(crate) fn flush(py: Python<'_>) -> PyResult<()> {
    if log::held().load(Relaxed) > 0 { emit_held(py) } else { Ok(()) }
}

#[cold]
fn emit_held(py: Python<'_>) -> PyResult<()> {
    // A signal that came during the call would be handled inside the logger, and pass for its failure.
    let signalled = py.check_signals();
    while let Some(line) = log::next() {
        // A broken handler is no reason to fail a request.
        if let Err(error) = callback::unless_interrupted(py, log(py, &line))? {
            callback::report(py, error);
        }
    }
    signalled
}

fn log(py: Python<'_>, line: &str) -> PyResult<()> {
    let (level, message) =
        line.strip_prefix(log::ERROR_PREFIX).map_or(("warning", line), |rest| ("error", rest));
    let get_logger = callback::import(py, "logging")?.getattr("getLogger")?;
    let logger = callback::call(&get_logger, ("sluicegate",), None)?;
    callback::call(&logger.getattr(level)?, (message,), None).map(drop)
}
