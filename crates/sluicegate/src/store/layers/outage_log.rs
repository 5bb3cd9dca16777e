//! Telling people that a store is failing: when it starts, each minute while it lasts, and when it ends.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use sluicegate_core::bounds::SECOND;

use crate::runtime::clock::Clock;
use crate::runtime::log::{error, warn};
use crate::store::backend::{Failure, ServerFailure};

/// A full table fails new keys and serves known ones by turns, and so does an overloaded server. That is
/// one outage, not thousands.
///
/// So the recovery of such a store is logged only after this long without a failure.
const CALM: u64 = 5 * SECOND;
const REPEAT_EVERY: u64 = 60 * SECOND;

#[derive(Default)]
pub(super) struct OutageLog {
    url: String,
    /// 0 while there is no outage.
    last_failure: AtomicU64,
    /// Whether that failure's end shows at once, when its server answers again.
    is_outage: AtomicBool,
    /// When the outage began or was last logged.
    last_line: AtomicU64,
    /// Whether the outage has been logged as one that won't end by itself.
    is_misconfigured: AtomicBool,
    last_end: AtomicU64,
}

impl OutageLog {
    pub(super) fn new(url: &str) -> Self {
        Self { url: url.to_owned(), ..Self::default() }
    }

    pub(super) fn note_failure(&self, failure: &Failure, clock: &Clock) {
        let (url, now, last_line) = (&self.url, clock.now().max(1), self.last_line.load(Relaxed));
        self.is_outage.store(failure.is_outage(), Relaxed);
        let is_new = self.last_failure.swap(now, Relaxed) == 0;
        let is_misconfigured = matches!(failure, Failure::Server(ServerFailure::Misconfigured(_)));
        let is_news = is_new | (is_misconfigured && !self.is_misconfigured.swap(true, Relaxed));
        let is_due = now.abs_diff(last_line) >= REPEAT_EVERY;
        if !is_news && !is_due || self.last_line.compare_exchange(last_line, now, Relaxed, Relaxed).is_err() {
            return;
        }
        if is_misconfigured {
            error(format_args!(
                "the store {url} is failing and won't recover by itself, so on_error decides: {failure}"
            ));
        } else if is_new {
            warn(format_args!("the store {url} is failing, so on_error decides: {failure}"));
        } else {
            error(format_args!("the store {url} is still failing, so on_error decides: {failure}"));
        }
    }

    /// `is_well` says whether all of the store's servers are.
    #[inline(always)]
    pub(super) fn note_success(&self, clock: &Clock, is_well: impl FnOnce() -> bool) {
        match self.last_failure.load(Relaxed) {
            0 => {}
            last_failure => self.end_outage(last_failure, clock, is_well),
        }
    }

    #[cold]
    fn end_outage(&self, last_failure: u64, clock: &Clock, is_well: impl FnOnce() -> bool) {
        let now = clock.now();
        let is_calm_since = |time: u64| now.abs_diff(time) >= CALM;
        let is_over = is_calm_since(last_failure)
            || self.is_outage.load(Relaxed) && is_calm_since(self.last_end.load(Relaxed));
        if is_over
            && is_well()
            && self.last_failure.compare_exchange(last_failure, 0, Relaxed, Relaxed).is_ok()
        {
            self.last_end.store(now, Relaxed);
            self.is_misconfigured.store(false, Relaxed);
            warn(format_args!("the store {} works again", self.url));
        }
    }
}
