//! What is counted, and in which of a cell's words.

use sluicegate_core::Reason;

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Rate = 0,
    ShadowRate = 1,
    InFlight = 2,
    ShadowInFlight = 3,
    Store = 4,
    Server = 5,
}

impl Kind {
    pub(super) const ALL: [Self; 6] =
        [Self::Rate, Self::ShadowRate, Self::InFlight, Self::ShadowInFlight, Self::Store, Self::Server];

    /// The words that go up and down, and so mean nothing once their process has died.
    pub(super) fn gauges(self) -> &'static [usize] {
        match self {
            Self::Store => &[],
            Self::Server => &[word::OPEN_BREAKERS],
            _ => &[word::WAITERS, word::SLOTS_IN_USE],
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Series<'a> {
    pub(super) kind: Kind,
    /// The same in every process.
    pub(super) digest: u64,
    /// A limiter's name, a store's URL or a server's address.
    pub(super) text: &'a str,
}

/// In the order of their numbers.
pub(crate) const REASONS: [Reason; 5] =
    [Reason::Ok, Reason::Limited, Reason::Blocked, Reason::TooLarge, Reason::StoreError];

/// The upper bounds of a store's latency buckets, in microseconds. One more bucket has the rest.
pub(crate) const LATENCY_BOUNDS: [u64; 12] =
    [100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 50_000, 100_000, 250_000, 1_000_000];

/// Positions in a cell. Times are in microseconds.
pub(crate) mod word {
    use super::{REASONS, Reason};

    /// A limiter's decisions come first.
    #[inline(always)]
    pub(crate) fn of_decision(reason: Reason, degraded: bool) -> usize {
        reason as usize + usize::from(degraded) * REASONS.len()
    }
    pub(crate) const WAITS: usize = 10;
    pub(crate) const WAIT_TIME: usize = 11;
    pub(crate) const WAITERS: usize = 12;
    pub(crate) const SLOTS_IN_USE: usize = 13;

    /// These follow a store's latency buckets.
    pub(crate) const LATENCY_SUM: usize = 13;
    pub(crate) const FAILURES: usize = 14;

    pub(crate) const OPEN_BREAKERS: usize = 0;
}
