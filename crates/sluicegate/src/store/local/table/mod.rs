//! The table behind both `memory://` and `shared://`. `docs/formats.md` has the layout.
//!
//! It is one run of words, cut into shards. Each shard has a lock, a hash index that grows a bucket
//! at a time, a heap of nodes and, in a shared file, an undo journal. All zeros is an empty table.
//! Another process may have written anything there, so every offset is checked before it is used.

mod audit;
pub(in crate::store) mod cache;
mod calls;
mod group;
mod heap;
mod index;
mod journal;
mod latch;
mod layout;
mod node;
mod room;
mod shard;
mod unlocked;

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

pub(in crate::store) use audit::audit;
pub(in crate::store) use calls::{consume, run};
pub(in crate::store) use journal::JOURNAL_WORDS;
pub(in crate::store) use layout::{Layout, MAX_SIZE, MIN_SIZE, Region};
pub(in crate::store) use unlocked::read_now;

use crate::identity::Id;

/// What differs between a table in one process and a table in many.
pub(in crate::store) trait Host: Sized {
    /// The length of each shard's journal; 0 where no user can die and leave others behind.
    const JOURNAL: usize;

    fn region(&self) -> &Region;

    fn hash(&self, id: Id) -> u64;

    /// A random number that stands for this table. A forked child's copy of a table has another.
    fn id(&self) -> u64;

    /// Whether it holds a [`cache`]'s values, and not records.
    fn is_cache(&self) -> bool;

    /// Makes these bytes of the table safe to touch. False if there is no room for them.
    fn reserve(&self, _bytes: Range<u64>) -> bool {
        true
    }

    /// Whether the table is still the one that was opened. A thread asks once it has a shard's lock, so
    /// after this turns false, a shard whose lock is seen free is never touched again.
    #[inline(always)]
    fn is_intact(&self) -> bool {
        true
    }

    /// What this process puts in a lock that it holds. Never 0.
    fn token(&self) -> u64 {
        1
    }

    /// Whether the process with this token is certainly gone.
    fn is_dead(&self, _token: u64) -> bool {
        false
    }

    /// For each shard, its holder's token XOR the time of its last call, when a wait for its lock last timed out.
    /// While neither has changed, that holder is still stopped.
    fn stalls(&self) -> &[AtomicU64] {
        &[]
    }

    /// How long to wait for a lock.
    fn timeout(&self) -> Duration {
        Duration::MAX
    }
}
