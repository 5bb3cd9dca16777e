//! Telling people that a store is failing: once when it starts, and once when it ends.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use sluicegate_core::bounds::SECOND;

use super::backend::Failure;
use super::{Engine, Store};
use crate::logbook::warn;

/// A full table fails new keys and serves known ones by turns, and so does an overloaded server. That is
/// one outage, not thousands.
const CALM: u64 = 5 * SECOND;

#[derive(Default)]
pub(super) struct Outage {
    /// 0 while there is no outage.
    last_failure: AtomicU64,
    /// Whether that failure's end shows at once, when its server answers again.
    is_of_a_server: AtomicBool,
    last_end: AtomicU64,
    degraded: AtomicU64,
}

impl Outage {
    pub(super) fn count_degraded(&self) {
        self.degraded.fetch_add(1, Relaxed);
    }

    pub(super) fn degraded(&self) -> u64 {
        self.degraded.load(Relaxed)
    }
}

impl Store {
    pub(super) fn note_failure(&self, failure: &Failure) {
        // The store is well, and only one key is busy.
        if matches!(failure, Failure::Contended) {
            return;
        }
        let outage = &self.0.outage;
        outage.is_of_a_server.store(failure.is_of_a_server(), Relaxed);
        if outage.last_failure.swap(self.now().max(1), Relaxed) == 0 {
            warn(format_args!("the store {} is failing, so on_error decides: {failure}", self.0.url));
        }
    }

    #[inline(always)]
    pub(crate) fn note_success(&self) {
        match self.0.outage.last_failure.load(Relaxed) {
            0 => {}
            last_failure => self.end_outage(last_failure),
        }
    }

    #[cold]
    fn end_outage(&self, last_failure: u64) {
        let (outage, now) = (&self.0.outage, self.now());
        let is_calm_since = |time: u64| now.abs_diff(time) >= CALM;
        let is_over = is_calm_since(last_failure)
            || outage.is_of_a_server.load(Relaxed) && is_calm_since(outage.last_end.load(Relaxed));
        if is_over
            && !matches!(&self.0.engine, Engine::Remote(remote) if !remote.is_well())
            && outage.last_failure.compare_exchange(last_failure, 0, Relaxed, Relaxed).is_ok()
        {
            outage.last_end.store(now, Relaxed);
            warn(format_args!("the store {} works again", self.0.url));
        }
    }
}
