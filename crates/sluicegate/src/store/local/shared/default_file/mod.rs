//! What the default file has and a file at a named path doesn't: its records outlive its removal, and a reboot.
//!
//! A process that has the file open when it is deleted takes its records to the new one (see `setup`). Those that have
//! long to live are also [saved](saver) on disk.
//!
//! A new process may be unable to see the running ones' descriptors, as from another container. It waits up to two seconds
//! for their records, and merges any that come later by the longer block and the larger count.

mod saved;
mod saver;

use std::fs::File;

pub(super) use self::saved::SavedRecords;
pub use self::saver::Urgency;
pub(super) use self::saver::is_failing as is_saving_failing;
use super::descriptor::Descriptor;
use crate::os::fork::Gated;
use crate::os::{defaults, lock};

/// Where the folder's bytes for those who move records begin, which is beyond every user's byte of presence.
const MOVERS: u64 = 1 << 32;

pub(super) struct DefaultFile {
    pub(super) saved: SavedRecords,
    /// Holds a shared lock on one byte of the outer folder, which shows that this process has the file even after that is deleted.
    presence: Gated<Option<Descriptor>>,
}

impl DefaultFile {
    pub(super) fn new() -> Self {
        Self { saved: SavedRecords::of_this_user(), presence: Gated::new(None) }
    }

    /// Called once the file is open. If it fails, a process that starts just after a removal won't wait for this one.
    pub(super) fn announce(&self) {
        let lock = |(folder, byte)| {
            lock::lock_shared(&folder, byte)
                .and_then(|()| Descriptor::new(folder, defaults::outer_folder()))
                .ok()
        };
        self.presence.with(|presence| *presence = place_of_presence().and_then(lock));
    }

    /// Whether any process has the file open, or one that was at its path. False where an open file can't be deleted.
    pub(super) fn has_other_users(&self) -> bool {
        place_of_presence().is_some_and(|(folder, byte)| lock::is_locked(&folder, byte).unwrap_or(false))
    }

    /// Shows that this process is moving a deleted file's records, for as long as the result lives. Also says whether another is.
    pub(super) fn begin_moving(&self) -> Option<(File, bool)> {
        let (folder, byte) = place_of_presence().map(|(folder, byte)| (folder, MOVERS + byte))?;
        let has_rival =
            lock::lock_shared(&folder, byte).and_then(|()| lock::is_locked(&folder, byte)).ok()?;
        Some((folder, has_rival))
    }

    /// Whether a new file may get records from somewhere.
    pub(super) fn has_records(&self) -> bool {
        self.saved.exists() || self.has_other_users()
    }
}

fn place_of_presence() -> Option<(File, u64)> {
    let byte = defaults::presence_byte()?;
    Some((File::open(defaults::outer_folder()).ok()?, byte))
}
