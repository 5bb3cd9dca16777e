//! The beginning of a record's entry, read in place.

use super::freshness::Freshness;
use super::streak::Streak;

#[derive(Clone, Copy)]
pub(super) struct Glance<'a> {
    pub(super) freshness: Freshness,
    pub(super) streak: Streak,
    pub(super) record: &'a [u64],
    /// Whether the entry has a backlog or calls in doubt.
    pub(super) has_more: bool,
}

impl<'a> Glance<'a> {
    /// `None` if the entry is damaged.
    pub(super) fn at(entry: &'a [u64]) -> Option<Self> {
        let (&[version, seen_at, skew, used, record_len], rest) = entry.split_first_chunk()?;
        let (freshness, streak) = (Freshness::from_words([version, seen_at, skew]), Streak::from_word(used));
        let (record, more) = rest.split_at_checked(record_len as usize)?;
        Some(Self { freshness, streak, record, has_more: !more.is_empty() })
    }

    /// How long ago the store may have read the record. After the clock has stepped back, that is very long.
    pub(super) fn age(&self, now: u64) -> u64 {
        self.freshness.age(now).saturating_add(self.streak.round_trip)
    }
}
