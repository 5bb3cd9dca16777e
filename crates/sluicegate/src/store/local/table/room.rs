//! Finding room for a record: reclaiming expired ones, and then growing.
//!
//! Whoever needs room sweeps a few buckets first, so reclaiming keeps pace with growth. A live record is never evicted;
//! only a cache does that to its values.
//!
//! A shard always has a reserve of room that new keys may not take. When it can't grow, because of its cap or its file
//! system, more urgent [needs](Need) go on being met from that. Half of the reserve is for overflow records alone.

use sluicegate_core::bounds::MILLISECOND;
use sluicegate_core::record::Record;
use sluicegate_core::{Rule, Shape, edit};

use super::layout::{Area, MAX_SIZE};
use super::node::{Contents, Node, Place, node_len};
use super::shard::{Shard, State};
use super::{Host, cache, size_of_table};
use crate::store::backend::TableFailure;

/// Enough to keep expired records to about a fifth of the live ones.
const ROUTINE_SWEEP: usize = 4;
/// A shard is full when this many buckets in a row, a random sample, hold nothing that can be removed.
pub(super) const FULL_SWEEP: usize = 256;
/// The longest that a full shard refuses without looking again.
const LONGEST_QUIET: u64 = 100 * MILLISECOND;
/// The reserve is an eighth of the heap, and at most this many words.
///
/// The bound is for each shard, so a table of 64 shards reserves at most 32 MB.
const MAX_RESERVE: usize = 64 << 10;

/// What room is wanted for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    NewKey,
    /// A record from an earlier file, which may take the table beyond its cap.
    Import,
    /// A longer log, which could join its entries instead.
    LongerLog,
    /// A block, a lease, a pardon, or a known key's section for a new rule.
    Essential,
    LongerOverflowLog,
    Overflow,
    LastResort,
}

impl Need {
    /// How many eighths of the reserve it leaves for more urgent needs.
    fn leaves(self) -> usize {
        match self {
            Self::NewKey | Self::Import => 8,
            Self::LongerLog => 6,
            Self::Essential => 4,
            Self::LongerOverflowLog => 2,
            Self::Overflow => 1,
            Self::LastResort => 0,
        }
    }
}

/// The call that wants room.
#[derive(Clone, Copy)]
pub(super) struct Caller<'a> {
    pub(super) now: u64,
    /// Records with these hashes stay where they are, even if they have expired.
    pub(super) in_use: &'a [u32],
}

pub(super) struct Swept {
    pub(super) seen: usize,
    pub(super) freed: usize,
    next_expiry: u64,
}

/// The bytes that keys' own records can take in a table that can grow to its cap, or to `most` bytes.
pub(crate) fn room_for_keys(host: &impl Host, most: u64) -> u64 {
    let layout = host.region().layout();
    let heap = layout.bytes(Area::Heap, layout.units_within(size_of_table(host).min(most)));
    (heap - reserve_of(heap as usize / 8) as u64 * 8) * layout.shards as u64
}

fn reserve_of(heap_len: usize) -> usize {
    (heap_len / 8).min(MAX_RESERVE)
}

impl<H: Host> Shard<'_, H> {
    /// Makes sure that a record can take a hit, without losing any usage, and commits.
    pub(super) fn fit(
        &mut self,
        place: Place,
        node: Node,
        (rules, cost): (&[Rule], u64),
        [longer, essential]: [Need; 2],
        caller: Caller,
    ) -> Result<Node, TableFailure> {
        if edit::has_room(rules, self.record(Some(node))?, cost, caller.now)? {
            return Ok(node);
        }
        match self.reshape(place, Some(node), Shape::Hit(rules, cost), longer, caller) {
            Err(TableFailure::Full) => {}
            result => return result,
        }
        let has_room = edit::squeeze(rules, &mut self.record_mut(node), cost, caller.now)?;
        self.commit();
        if has_room {
            Ok(node)
        } else {
            self.reshape(place, Some(node), Shape::Hit(rules, cost), essential, caller)
        }
    }

    /// Gives a key a record of that shape, without changing any count, and commits.
    pub(super) fn reshape(
        &mut self,
        place: Place,
        old: Option<Node>,
        shape: Shape,
        need: Need,
        caller: Caller,
    ) -> Result<Node, TableFailure> {
        let fill = |from: &[u64], to: &mut [u64]| Ok(shape.copy(Record::new(from)?, caller.now, to)?);
        self.replace(place, old, (shape.len_of(self.record(old)?, caller.now)?, &fill), need, caller)
    }

    /// Gives a key exactly this record, and commits.
    pub(super) fn put(
        &mut self,
        place: Place,
        old: Option<Node>,
        record: &[u64],
        need: Need,
        caller: Caller,
    ) -> Result<Node, TableFailure> {
        let fill = |_: &[u64], words: &mut [u64]| {
            words.copy_from_slice(record);
            Ok(())
        };
        self.replace(place, old, (record.len(), &fill), need, caller)
    }

    /// Gives a key a record with any contents, and commits.
    pub(super) fn replace(
        &mut self,
        place: Place,
        old: Option<Node>,
        contents: Contents,
        need: Need,
        Caller { now, in_use }: Caller,
    ) -> Result<Node, TableFailure> {
        let len = node_len(place.id.key, contents.0);
        let is_in_use = |hash| hash == place.hash || in_use.contains(&hash);
        self.reclaim(ROUTINE_SWEEP, now, &is_in_use)?;
        loop {
            let end = self.limit(place, len, need);
            let has_room = self.used_end().saturating_add(len) <= end;
            let node = if has_room { self.rebuild(place, old, contents, end)? } else { None };
            self.commit();
            if let Some(node) = node {
                self.split_buckets()?;
                return Ok(node);
            }
            if self.grow(len, need)? {
                continue;
            }
            let quiet_for = self.state(State::QuietUntil).wrapping_sub(now);
            if (1..=LONGEST_QUIET).contains(&quiet_for) {
                return Err(TableFailure::Full);
            }
            let swept = self.sweep(FULL_SWEEP, now, &is_in_use)?;
            if swept.freed == 0 {
                self.set_state(State::QuietUntil, swept.next_expiry.min(now + LONGEST_QUIET));
                self.commit();
                return Err(TableFailure::Full);
            }
        }
    }

    /// How far the heap may be filled for a node of `len` words.
    fn limit(&self, place: Place, len: usize, need: Need) -> usize {
        let (half, left) = (self.reserve() / 2, self.reserve() * need.leaves() / 8);
        let overflow = self.state(State::OverflowWords) as u32 as usize;
        match place.is_overflow && need != Need::Import {
            true if overflow + len + left <= half => self.heap.len(),
            true => 0,
            false => self.heap.len() - left.saturating_sub(overflow.min(half)),
        }
    }

    /// In words.
    pub(super) fn reserve(&self) -> usize {
        reserve_of(self.heap.len())
    }

    /// Adds about `len` words to the heap. False if the shard can't grow.
    fn grow(&mut self, len: usize, need: Need) -> Result<bool, TableFailure> {
        let (layout, units) = (self.host.region().layout(), self.latch.units());
        let most =
            layout.units_within(if need == Need::Import { MAX_SIZE } else { size_of_table(self.host) });
        let wanted = units.saturating_add((len as u64 * 8).div_ceil(layout.bytes(Area::Heap, 1)) as u32);
        if units >= most || !Self::can_hold(len) {
            return Ok(false);
        }
        match self.resize(wanted.min(most)) {
            Err(TableFailure::Full) => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// Removes the expired records of the next few buckets.
    pub(super) fn sweep(
        &mut self,
        buckets: usize,
        now: u64,
        is_in_use: &impl Fn(u32) -> bool,
    ) -> Result<Swept, TableFailure> {
        let mut swept = Swept { seen: 0, freed: 0, next_expiry: u64::MAX };
        let mut bucket = self.state(State::SweepCursor) as u32 as usize;
        for _ in 0..buckets.min(self.buckets()) {
            bucket = if bucket + 1 >= self.buckets() { 0 } else { bucket + 1 };
            while let Some((_, node)) = self.search(bucket, |node| {
                let expiry = self.expiry(node).filter(|_| !is_in_use(node.hash)).unwrap_or(u64::MAX);
                (swept.seen, swept.next_expiry) = (swept.seen + 1, swept.next_expiry.min(expiry));
                Ok(expiry <= now)
            })? {
                self.remove(node)?;
                swept.freed += 1;
            }
        }
        self.set_state(State::SweepCursor, bucket as u64);
        self.commit();
        Ok(swept)
    }

    /// `None` for a name, and for a record that this release can't read and so leaves alone.
    pub(super) fn expiry(&self, node: Node) -> Option<u64> {
        match self.record_words(Some(node)) {
            _ if node.is_name() => None,
            words if self.host.is_cache() => Some(cache::expiry_of(words)),
            words => Record::new(words).ok()?.expiry().ok(),
        }
    }
}
