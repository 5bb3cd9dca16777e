//! Sends the core's warnings, such as an outage's start and end, to Python's `sluicegate` logger.

use log::{LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

struct PythonLogger;

/// This library has a copy of the `log` crate to itself, so no other extension's logger is displaced.
pub(crate) fn forward() {
    if log::set_logger(&PythonLogger).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

impl Log for PythonLogger {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        emit(record.args().to_string());
    }

    fn flush(&self) {}
}

fn emit(message: String) {
    Python::try_attach(|py| {
        // A broken handler is no reason to fail a request.
        if let Err(error) = warn(py, message) {
            error.write_unraisable(py, None);
        }
    });
}

fn warn(py: Python<'_>, message: String) -> PyResult<()> {
    py.import("logging")?.call_method1("getLogger", ("sluicegate",))?.call_method1("warning", (message,))?;
    Ok(())
}
