//! The documents that this machine has last read from a server.
//!
//! They spare its other processes the same reads, and give one that starts during an outage the overrides that were last known.

use sluicegate_core::bounds::SECOND;

use super::LocalCopy;
use super::priority::IMPORTANT;
use crate::model::identity::Id;
use crate::store::local::table::cache::Retention;

/// The entries of a store that is no longer used go after this long.
const KEPT_FOR: u64 = 30 * 86_400 * SECOND;

pub(in crate::store) struct SeenDocument {
    /// When the store was asked, by this machine's wall clock.
    pub(in crate::store) asked_at: u64,
    /// How far the store's clock was ahead of this machine's.
    pub(in crate::store) skew: i64,
    pub(in crate::store) words: Vec<u64>,
}

impl LocalCopy {
    pub(in crate::store) fn recall_document(&self, id: Id) -> Option<SeenDocument> {
        let read = |value: &[u64]| {
            let (&[asked_at, skew], words) = value.split_first_chunk()?;
            Some(SeenDocument { asked_at, skew: skew as i64, words: words.to_vec() })
        };
        self.cache.with(id, |locked| Ok(locked.values.get(0)?.and_then(read))).ok()?
    }

    /// Nothing reports a failure. Other processes then ask the store themselves.
    pub(in crate::store) fn keep_document(&self, id: Id, seen: &SeenDocument) {
        let _ = self.cache.with(id, |locked| {
            // A time that is far ahead is from before the clock stepped back.
            let is_later = |&time: &u64| (seen.asked_at + 1..seen.asked_at + 60 * SECOND).contains(&time);
            if locked.values.get(0)?.and_then(<[u64]>::first).is_some_and(is_later) {
                return Ok(());
            }
            let retention = Retention::new(locked.now + KEPT_FOR, IMPORTANT);
            locked.values.put(0, &[&[seen.asked_at, seen.skew as u64], &seen.words], retention)
        });
    }
}
