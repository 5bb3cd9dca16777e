//! Finding room for a record, and reclaiming expired ones on the way.
//!
//! Whoever needs room sweeps a few buckets first, so reclaiming keeps pace with growth and needs no
//! thread. A live record is never evicted; only a cache does that to its values.

use sluicegate_core::bounds::MILLISECOND;
use sluicegate_core::record::{Record, Shape};

use super::node::{Contents, Node, node_len};
use super::shard::{Shard, State};
use super::{Host, cache};
use crate::identity::Id;
use crate::store::backend::Failure;

/// Enough to keep expired records to about a fifth of the live ones.
const ROUTINE_SWEEP: usize = 4;
/// A shard is full when this many buckets in a row, a random sample, hold nothing expired.
const FULL_SWEEP: usize = 256;
/// The longest that a full shard refuses without looking again.
const LONGEST_QUIET: u64 = 100 * MILLISECOND;
/// New keys leave this part of the heap for known keys' records to grow into.
const RESERVE: usize = 8;

struct Swept {
    freed: bool,
    next_expiry: u64,
}

impl<H: Host> Shard<'_, H> {
    /// Gives `id` a record of that shape, without changing any count, and commits.
    ///
    /// Records with a hash in `in_use`, which must hold `hash`, stay even if they have expired.
    pub(super) fn make_room(
        &mut self,
        hash: u32,
        id: Id,
        old: Option<Node>,
        shape: Shape,
        now: u64,
        in_use: &[u32],
    ) -> Result<Node, Failure> {
        let reshape = |from: &[u64], to: &mut [u64]| Ok(shape.copy(Record::new(from)?, now, to)?);
        self.replace(hash, id, old, (shape.len_of(self.record(old)?, now)?, &reshape), now, in_use)
    }

    /// [`make_room`](Self::make_room), for a record with any contents.
    pub(super) fn replace(
        &mut self,
        hash: u32,
        id: Id,
        old: Option<Node>,
        contents: Contents,
        now: u64,
        in_use: &[u32],
    ) -> Result<Node, Failure> {
        let len = node_len(id.key, contents.0);
        let for_new_keys = self.heap_len() - self.heap_len() / RESERVE;
        self.sweep(ROUTINE_SWEEP, now, in_use)?;
        loop {
            let may_take = old.is_some()
                || self.state(State::HeapUsed).saturating_add(len as u64) <= for_new_keys as u64;
            let node = if may_take { self.rebuild(hash, id, old, contents)? } else { None };
            self.commit();
            if let Some(node) = node {
                self.grow()?;
                return Ok(node);
            }
            let quiet_for = self.state(State::QuietUntil).wrapping_sub(now);
            if (1..=LONGEST_QUIET).contains(&quiet_for) {
                return Err(Failure::Full);
            }
            let swept = self.sweep(FULL_SWEEP, now, in_use)?;
            if !swept.freed {
                self.set_state(State::QuietUntil, swept.next_expiry.min(now + LONGEST_QUIET));
                self.commit();
                return Err(Failure::Full);
            }
        }
    }

    fn sweep(&mut self, buckets: usize, now: u64, in_use: &[u32]) -> Result<Swept, Failure> {
        let mut swept = Swept { freed: false, next_expiry: u64::MAX };
        let mut bucket = self.state(State::SweepCursor) as u32 as usize;
        for _ in 0..buckets.min(self.buckets()) {
            bucket = if bucket + 1 >= self.buckets() { 0 } else { bucket + 1 };
            while let Some((_, node)) = self.search(bucket, |node| {
                let expiry = self.expiry(node).filter(|_| !in_use.contains(&node.hash)).unwrap_or(u64::MAX);
                swept.next_expiry = swept.next_expiry.min(expiry);
                Ok(expiry <= now)
            })? {
                self.remove(node)?;
                swept.freed = true;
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
