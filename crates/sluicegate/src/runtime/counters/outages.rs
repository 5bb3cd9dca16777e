//! Each store's latest outages, as this machine's processes have seen them.

use std::fmt::Display;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use sluicegate_core::bounds::SECOND;

use super::layout::{Layout, OUTAGES_KEPT, Outages, SERIES_PER_KIND};
use super::series::Kind;

/// Failures that are less than this far apart belong to one outage.
const LONGEST_GAP: u64 = 30 * SECOND;

/// A run of a store's failures.
#[derive(Clone, Debug)]
pub struct Outage {
    /// The time of the first, in Unix microseconds.
    pub start: u64,
    /// The time of the last.
    pub end: u64,
    /// How many calls failed.
    pub failures: u64,
    /// Why the first did.
    pub cause: String,
}

pub(super) fn note_failure(layout: &Layout, store: u64, cause: &dyn Display, now: u64) {
    let Some(outages) = find(layout, store) else { return };
    let earlier_failures = outages.failures.fetch_add(1, Relaxed);
    let last_end = outages.last_failure.swap(now, Relaxed);
    if now.abs_diff(last_end) > LONGEST_GAP {
        let count = outages.count.load(Relaxed);
        let new = &outages.ring[count as usize % OUTAGES_KEPT];
        new.start.store(now, Relaxed);
        new.last_end.store(last_end, Relaxed);
        new.earlier_failures.store(earlier_failures, Relaxed);
        new.cause.set(&cause.to_string());
        outages.count.store(count.wrapping_add(1), Release);
    }
}

/// Newest first.
pub(super) fn of(layout: &Layout, store: u64) -> Vec<Outage> {
    let Some(outages) = find(layout, store) else { return Vec::new() };
    let numbers = (0..outages.count.load(Acquire)).rev().take(OUTAGES_KEPT);
    let (mut end, mut failures) = (outages.last_failure.load(Relaxed), outages.failures.load(Relaxed));
    let read = |number| {
        let stored = &outages.ring[number as usize % OUTAGES_KEPT];
        let (start, earlier) = (stored.start.load(Relaxed), stored.earlier_failures.load(Relaxed));
        let outage = Outage {
            start,
            end: end.max(start),
            failures: failures.saturating_sub(earlier),
            cause: stored.cause.get(),
        };
        (end, failures) = (stored.last_end.load(Relaxed), earlier);
        outage
    };
    numbers.map(read).collect()
}

fn find(layout: &Layout, store: u64) -> Option<&Outages> {
    Some(&layout.outages[layout.find(Kind::Store, store)? % SERIES_PER_KIND])
}
