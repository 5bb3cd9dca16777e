//! Telling people that a store is failing: once when it starts, and once when it ends.

use std::io::Write;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use sluicegate_core::bounds::SECOND;

use super::backend::Failure;

/// A full table fails new keys and serves known ones by turns. That is one outage, not thousands.
const CALM: u64 = 5 * SECOND;

#[derive(Default)]
pub(super) struct Outage {
    /// 0 while there is no outage.
    last_failure: AtomicU64,
    degraded: AtomicU64,
}

impl Outage {
    pub(super) fn failed(&self, url: &str, failure: &Failure, now: u64) {
        if self.last_failure.swap(now.max(1), Relaxed) == 0 {
            warn(format_args!("the store {url} is failing, so on_error decides: {failure}"));
        }
    }

    #[inline(always)]
    pub(super) fn succeeded(&self, url: &str, now: u64) {
        let last_failure = self.last_failure.load(Relaxed);
        if last_failure != 0 && now.abs_diff(last_failure) >= CALM {
            self.end(url, last_failure);
        }
    }

    #[cold]
    fn end(&self, url: &str, last_failure: u64) {
        if self.last_failure.compare_exchange(last_failure, 0, Relaxed, Relaxed).is_ok() {
            warn(format_args!("the store {url} works again"));
        }
    }

    pub(super) fn count_degraded(&self) {
        self.degraded.fetch_add(1, Relaxed);
    }

    pub(super) fn degraded(&self) -> u64 {
        self.degraded.load(Relaxed)
    }
}

/// Goes to the `log` crate's logger or, in a program that has none, to standard error.
pub(super) fn warn(message: std::fmt::Arguments) {
    if log::max_level() == log::LevelFilter::Off {
        // A closed standard error is no reason to fail a request.
        let _ = std::io::stderr().write_all(format!("sluicegate: {message}\n").as_bytes());
    } else {
        log::warn!(target: "sluicegate", "{message}");
    }
}
