//! Sends the core's warnings, such as an outage's start and end, to Python's `sluicegate` logger.
//!
//! A line may come from one of the library's threads, which must not wait for the GIL and may outlive the
//! interpreter. So every line is held until a Python thread comes back from a call.

use std::process;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

use log::{LevelFilter, Log, Metadata, Record};
use pyo3::prelude::*;
use sluicegate::bridge;

struct Line {
    /// A forked child leaves its parent's lines to its parent.
    process: u32,
    text: String,
}

static HELD: Mutex<Vec<Line>> = Mutex::new(Vec::new());
static ANY_HELD: AtomicBool = AtomicBool::new(false);

struct Holder;

/// This library has a copy of the `log` crate to itself, so no other extension's logger is displaced.
pub(crate) fn hold() {
    if log::set_logger(&Holder).is_ok() {
        log::set_max_level(LevelFilter::Warn);
    }
}

/// Logs the lines that are held.
#[inline(always)]
pub(crate) fn flush(py: Python<'_>) {
    if ANY_HELD.load(Relaxed) {
        emit_held(py);
    }
}

impl Log for Holder {
    fn enabled(&self, metadata: &Metadata) -> bool {
        // The TLS and Redis crates log too, and an outage is to be two lines.
        metadata.target() == "sluicegate"
    }

    fn log(&self, record: &Record) {
        if self.enabled(record.metadata()) {
            let line = Line { process: process::id(), text: record.args().to_string() };
            with_held(|lines| lines.push(line));
        }
    }

    fn flush(&self) {}
}

fn with_held<T>(work: impl FnOnce(&mut Vec<Line>) -> T) -> T {
    bridge::without_fork(|| {
        let mut lines = HELD.lock().unwrap_or_else(PoisonError::into_inner);
        let result = work(&mut lines);
        ANY_HELD.store(!lines.is_empty(), Relaxed);
        result
    })
}

#[cold]
fn emit_held(py: Python<'_>) {
    for line in with_held(std::mem::take).into_iter().filter(|line| line.process == process::id()) {
        // A broken handler is no reason to fail a request.
        if let Err(error) = warn(py, line.text) {
            error.write_unraisable(py, None);
        }
    }
}

fn warn(py: Python<'_>, message: String) -> PyResult<()> {
    py.import("logging")?.call_method1("getLogger", ("sluicegate",))?.call_method1("warning", (message,))?;
    Ok(())
}
