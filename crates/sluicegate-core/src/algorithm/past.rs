//! Usage and refunds that concern an earlier time than the call that brings them.

use crate::rule::Rule;

/// When the cost of a refund was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Taken {
    /// The caller doesn't say, so it comes off the newest usage.
    Lately,
    /// At this time.
    At(u64),
    /// At this time, by a wait that was cancelled: it is still in a bucket's line, however long ago that was.
    Unserved(u64),
}

impl Taken {
    /// The time, if there is one.
    pub fn at(self) -> Option<u64> {
        match self {
            Self::Lately => None,
            Self::At(at) | Self::Unserved(at) => Some(at),
        }
    }

    /// Whether even a full bucket would have drained since, so that a refund would free others' cost.
    pub(crate) fn has_drained(self, rule: &Rule, now: u64) -> bool {
        matches!(self, Self::At(at) if now.saturating_sub(at) >= rule.refill_time())
    }
}

/// Usage or a refund that reaches its store late, as an algorithm sees it.
#[derive(Clone, Copy)]
pub(crate) struct Late<'a> {
    /// Times and costs, oldest first. For a stepped bucket the time is that of its last step.
    pub(crate) hits: &'a [[u64; 2]],
    /// The start of the usage's window. For a stepped bucket it is the whole bucket's level, and for any other what that
    /// drains in its last microsecond, times the period.
    pub(crate) anchor: u64,
    /// The end of the usage's window, or the time at which the whole bucket has drained.
    pub(crate) expiry: u64,
}
