//! Reading what the copy has of a store, for people. This sends nothing, and doesn't need the store.

use sluicegate_core::record::Record;

use super::cache::{Cache, Locked};
use super::lease_entry::LeaseEntry;
use super::record_entry::RecordEntry;
use crate::model::identity::{Id, OwnedId};
use crate::os;
use crate::runtime::clock::Clock;
use crate::store::backend::{Holding, Listed, Selection};
use crate::store::local::table::cache::PINNED;

/// Whatever it can't read is left out.
pub(crate) struct CopyReader(Cache);

impl CopyReader {
    /// For the store of that identity. `None` if this user has no copy.
    pub(crate) fn open(identity: u64) -> Option<Self> {
        os::defaults::local_copy().exists().then(|| Self(Cache::new(identity, &Clock::Wall)))
    }

    /// How many keys have usage, blocks or leases that the store has yet to be sent.
    pub(crate) fn count_unsent(&self) -> u64 {
        self.ids(true).count() as u64
    }

    /// The keys that are in use, or only those that have something `unsent`.
    pub(crate) fn list(&self, selection: Selection, unsent: bool) -> impl Iterator<Item = Listed> {
        let ids = self.ids(unsent).filter(move |id| selection.includes(id.borrow().name.text.as_bytes()));
        ids.filter_map(move |id| self.get(id.borrow(), unsent))
    }

    /// One key, if it is in use. With `unsent`, only if it has something to send.
    pub(crate) fn get(&self, id: Id, unsent: bool) -> Option<Listed> {
        let read = |locked: Locked| {
            if id.name.is_of_leases() {
                let entry = LeaseEntry::load(&locked)?;
                return Ok(entry.holding().filter(|_| !unsent || entry.owes_until().is_some()));
            }
            let entry = RecordEntry::load(&locked, 0)?;
            let now = entry.freshness.store_time(locked.now);
            let is_wanted = Record::new(&entry.record)?.is_in_use(now)?
                && (!unsent || entry.owes_until(locked.now).is_some());
            Ok(is_wanted.then_some((Holding::Record(entry.record), now)))
        };
        let (holding, now) = self.0.with(id, read).ok()??;
        Some(Listed { name: id.name.text.to_string(), key: id.key.to_vec(), holding, now })
    }

    /// A search reads every store's entries, so there is none for a store that has nothing to send.
    fn ids(&self, unsent: bool) -> impl Iterator<Item = OwnedId> {
        let mut next = (!unsent || self.0.has_live_status()).then_some(0);
        let batch = move || {
            let ids;
            (ids, next) = self.0.ids(if unsent { PINNED } else { 0 }, next?).ok()?;
            Some(ids)
        };
        std::iter::from_fn(batch).flatten()
    }
}
