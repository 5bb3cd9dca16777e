//! Sends the core's warnings, such as an outage's start and end, to Python's `sluicegate` logger.

use std::cell::Cell;

use log::{LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;

struct PythonLogger;

thread_local! {
    /// The lines that wait for the end of [`postponed`].
    static HELD: Cell<Option<Vec<String>>> = const { Cell::new(None) };
}

/// This library has a copy of the `log` crate to itself, so no other extension's logger is displaced.
pub(crate) fn forward() {
    if log::set_logger(&PythonLogger).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

/// Runs work that may log under a lock of the core's, and logs after it. A handler lets other threads
/// run, and one that then waited for that lock with the GIL would never give it back.
pub(crate) fn postponed<T>(work: impl FnOnce() -> T) -> T {
    struct Release;
    impl Drop for Release {
        fn drop(&mut self) {
            HELD.take().into_iter().flatten().for_each(emit);
        }
    }
    HELD.set(Some(Vec::new()));
    let _release = Release;
    work()
}

impl Log for PythonLogger {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let message = record.args().to_string();
        match HELD.take() {
            Some(mut held) => {
                held.push(message);
                HELD.set(Some(held));
            }
            None => emit(message),
        }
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
