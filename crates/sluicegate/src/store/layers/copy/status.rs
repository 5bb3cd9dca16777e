//! A store's status: the entry that exists while any of its records may have a backlog.

use super::cache::{Cache, Locked};
use crate::store::backend::TableFailure;
use crate::store::local::table::cache::{PINNED, Retention};

#[derive(Clone, Copy, Default)]
pub(super) struct Status {
    /// Grows with each backlog, so that a sender can tell whether one was made during its round.
    pub(super) announcements: u64,
    /// Until when one process has claimed the sending, so that the others needn't repeat its work.
    pub(super) claimed_until: u64,
    pub(super) expiry: u64,
}

impl Status {
    pub(super) fn load(locked: &Locked) -> Result<Option<Self>, TableFailure> {
        let words = locked.values.get(0)?.and_then(<[u64]>::first_chunk);
        Ok(words.map(|&[announcements, claimed_until, expiry]| Self { announcements, claimed_until, expiry }))
    }

    pub(super) fn save(self, locked: &mut Locked) -> Result<(), TableFailure> {
        let retention = Retention { is_urgent: true, ..Retention::new(self.expiry, PINNED) };
        locked.values.put(0, &[&[self.announcements, self.claimed_until, self.expiry]], retention)
    }
}

impl Cache {
    /// Unlike a hint, which stores share, the status is this store's alone. One that can't be read is taken to be live.
    pub(super) fn has_live_status(&self) -> bool {
        let is_live = |locked: Locked| Ok(Status::load(&locked)?.is_some_and(|it| it.expiry > locked.now));
        self.hints_at_backlog() && self.with_status(is_live).unwrap_or(true)
    }
}
