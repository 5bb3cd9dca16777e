//! Durations, which JavaScript counts in milliseconds.

use std::time::Duration;

use sluicegate::{Error, MAX_WAIT, host};

pub fn from_ms(what: &str, ms: f64) -> Result<Duration, Error> {
    host::duration_from_float(what, ms, 1000)
}

/// A bound on waiting, where `Infinity` is the longest that there is.
pub fn wait_from_ms(what: &str, ms: f64) -> Result<Duration, Error> {
    if ms == f64::INFINITY { Ok(MAX_WAIT) } else { from_ms(what, ms) }
}

pub fn to_ms(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
