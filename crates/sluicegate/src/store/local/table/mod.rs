//! The table behind both `memory://` and `shared://`. `docs/internals/formats.md` has the layout.
//!
//! It is cut into shards. Each shard has a lock, a hash index that grows a bucket at a time, a heap of nodes and, in a
//! shared file, an undo journal. A shard grows and shrinks by itself, under its own lock, and a shard of zeros is empty.
//! Another process may have written anything there, so every offset is checked before it is used.

mod audit;
pub(in crate::store) mod cache;
mod calls;
mod control;
mod eviction;
mod group;
mod heap;
mod index;
mod journal;
mod latch;
mod layout;
mod node;
mod overflow;
mod region;
mod room;
mod scan;
mod shard;
mod shrink;
mod transfer;
mod unlocked;

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(in crate::store) use audit::audit;
pub(in crate::store) use calls::{consume, run};
pub(in crate::store) use control::{Control, SaveState};
pub(in crate::store) use heap::HEAP;
pub(in crate::store) use journal::JOURNAL_WORDS;
pub(in crate::store) use latch::Latch;
pub(in crate::store) use layout::{Area, CONTROL, Layout, MAX_SHARDS, MAX_SIZE, MIN_PAGE, MIN_SIZE};
pub(in crate::store) use region::Region;
pub(in crate::store) use room::room_for_keys;
pub(in crate::store) use scan::{Wanted, clear, list, live_share};
pub(in crate::store) use shrink::shrink;
#[cfg(test)]
pub(in crate::store) use shrink::shrink_step;
pub(in crate::store) use transfer::{HeapCopy, Stored, import};
pub(in crate::store) use unlocked::read_now;

use crate::model::identity::Id;
use crate::os;
use crate::store::backend::TableFailure;

/// With no `size`, a table may take one part in this many of the memory that its process may use.
const MEMORY_SHARE: u64 = 4;

/// The cap that follows from the machine's or the container's memory.
pub(in crate::store) fn share_of_memory() -> u64 {
    (os::memory::limit() / MEMORY_SHARE).clamp(MIN_SIZE, MAX_SIZE)
}

/// The most that a table may grow to, in bytes.
fn size_of_table(host: &impl Host) -> u64 {
    match host.region().control().size.load(Relaxed) {
        0 => host.default_size(),
        size => size.clamp(MIN_SIZE, MAX_SIZE),
    }
}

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

    /// The cap when no URL has given one.
    fn default_size(&self) -> u64;

    /// Makes some new units of a shard safe to touch, and zero. False if there is no room for them.
    fn reserve(&self, _shard: usize, _units: Range<u32>) -> bool {
        true
    }

    /// Has the [`Region`] map at least this many units of a shard.
    ///
    /// # Safety
    ///
    /// This thread holds the shard's latch, and has no reference into its areas.
    unsafe fn map(&self, shard: usize, units: u32) -> Result<(), TableFailure>;

    /// Gives a shard's last units back to the system.
    ///
    /// # Safety
    ///
    /// As for [`map`](Self::map).
    unsafe fn release(&self, shard: usize, units: Range<u32>);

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
