//! The metrics, as Prometheus's text and as JSON for the integrations.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use napi::Env;
use napi_derive::napi;
use sluicegate::host;

use crate::error::Result;

#[napi(catch_unwind)]
pub fn metrics() -> String {
    sluicegate::metrics()
}

#[napi(catch_unwind)]
pub fn machine_metrics_json() -> String {
    host::machine_metrics_json()
}

#[napi(catch_unwind)]
pub fn process_metrics_json() -> String {
    host::process_metrics_json()
}

/// Whether this thread is the one that reports the process's counts. The first to ask is, until it ends.
#[napi(catch_unwind)]
pub fn become_reporter(env: &Env) -> Result<bool> {
    static HAS_REPORTER: AtomicBool = AtomicBool::new(false);
    thread_local!(static IS_REPORTER: Cell<bool> = const { Cell::new(false) });
    if !HAS_REPORTER.swap(true, Relaxed) {
        IS_REPORTER.set(true);
        env.add_env_cleanup_hook((), |()| {
            IS_REPORTER.set(false);
            HAS_REPORTER.store(false, Relaxed);
        })?;
    }
    Ok(IS_REPORTER.get())
}
