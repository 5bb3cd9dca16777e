//! Which state of a record an entry has seen, and how the store's clock stood then.

use sluicegate_core::bounds::{MAX_TIME, MILLISECOND, SECOND};

use crate::store::backend::Snapshot;

/// An entry is kept at least this long after it is written, so that an older reply can't take its place.
const SHORTEST_LIFE: u64 = 2 * SECOND;

/// A caller reads its clock before it has an entry's lock, so another may meanwhile have written a later time.
const CLOCK_JITTER: u64 = MILLISECOND;

#[derive(Clone, Copy, Default)]
pub(super) struct Freshness {
    version: u64,
    /// By this machine's clock; 0 if the store has never been seen to hold the record.
    seen_at: u64,
    /// How far the store's clock was ahead of this machine's.
    skew: i64,
}

impl Freshness {
    pub(super) fn from_words([version, seen_at, skew]: [u64; 3]) -> Self {
        Self { version, seen_at, skew: skew as i64 }
    }

    pub(super) fn words(self) -> [u64; 3] {
        [self.version, self.seen_at, self.skew as u64]
    }

    pub(super) fn has_seen_store(self) -> bool {
        self.seen_at != 0
    }

    /// How long ago the store's last reply came. Threads' clocks differ a little, but a real step back makes it very long.
    pub(super) fn age(self, now: u64) -> u64 {
        (now + CLOCK_JITTER).wrapping_sub(self.seen_at).saturating_sub(CLOCK_JITTER)
    }

    /// Moves on to a snapshot that was asked for at `asked_at` and has come `now`. False if it is older than the last.
    ///
    /// Replies to calls that overlap may be noted in any order, so their versions decide. A call that began after the
    /// last one was noted is later whatever its version, which matters when a replica with a slower clock takes over.
    pub(super) fn advance(&mut self, snapshot: &Snapshot, asked_at: u64, now: u64) -> bool {
        let is_newer = snapshot.version >= self.version || asked_at > self.seen_at;
        if is_newer {
            // The store read its clock at some moment of the call. The least skew that agrees with that is assumed.
            let skew = snapshot.now as i64 - snapshot.now.clamp(asked_at.min(now), now) as i64;
            *self = Self { version: snapshot.version, seen_at: now.max(1), skew };
        }
        is_newer
    }

    /// The store's time, as far as that is known, when this machine's is `now`.
    pub(super) fn store_time(self, now: u64) -> u64 {
        now.saturating_add_signed(self.skew).min(MAX_TIME)
    }

    /// Until when an entry is kept, by this machine's clock, if by the store's it expires at `expiry`.
    pub(super) fn keep_until(self, expiry: u64, now: u64) -> u64 {
        expiry.saturating_add_signed(self.skew.saturating_neg()).max(now + SHORTEST_LIFE)
    }
}
