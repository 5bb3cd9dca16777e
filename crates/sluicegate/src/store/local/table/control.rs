//! Words about a table as a whole, which are read and changed with no lock. Times are by the wall clock.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

use crate::runtime::clock::Clock;

#[derive(Default)]
#[repr(C)]
pub(crate) struct Control {
    /// The cap that a URL gave, in bytes, or 0 for the host's own.
    pub(crate) size: AtomicU64,
    /// When a thread may next look for room to give back.
    pub(crate) next_shrink: AtomicU64,
    /// How long a shared file must be, counted from the table's start.
    pub(crate) length: AtomicU64,
    /// When the table began to count. One that takes a deleted default file's place has that file's time.
    pub(crate) created_at: AtomicU64,
    /// When the last saved records that the table was given had been saved.
    pub(crate) restored_until: AtomicU64,
    /// A state folder's is chosen by hash.
    pub(crate) saves: [SaveState; 4],
    /// When the last of the leases that came from another table runs out.
    pub(crate) imported_leases_until: AtomicU64,
    /// When a document was last written, or 0. Each write raises it.
    pub(crate) documents_changed: AtomicU64,
    /// When the machine had started, as of the table's last check for a reboot. Always 0 on Linux.
    pub(crate) booted_at: AtomicU64,
}

/// How saving the default file's records in one state folder is going.
#[derive(Default)]
#[repr(C)]
pub(crate) struct SaveState {
    pub(crate) due_at: AtomicU64,
    /// A number that any later call changes, as it was before the last save.
    pub(crate) activity: AtomicU64,
    /// How long the last attempt took.
    pub(crate) duration: AtomicU64,
    pub(crate) succeeded_at: AtomicU64,
    pub(crate) failed_at: AtomicU64,
}

impl Control {
    pub(crate) const WORDS: usize = size_of::<Self>() / 8;

    /// Called before the write, with the document's shard locked. Whoever sees the change then reads the new document.
    pub(super) fn note_document(&self) {
        let later = |time: u64| Some(Clock::Wall.now().max(time.wrapping_add(1)));
        let _ = self.documents_changed.fetch_update(SeqCst, SeqCst, later);
    }

    pub(crate) fn from_words(words: [u64; Self::WORDS]) -> Self {
        // SAFETY: it is nothing but 64-bit atomics, for which any bits are valid.
        unsafe { std::mem::transmute(words) }
    }

    pub(crate) fn into_words(self) -> [u64; Self::WORDS] {
        // SAFETY: as above.
        unsafe { std::mem::transmute(self) }
    }
}
