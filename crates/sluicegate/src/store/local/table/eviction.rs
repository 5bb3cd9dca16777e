//! Making room in a full cache.
//!
//! A value needs its room in one piece, and small values that are picked at random leave only small holes. So only the
//! first is picked from a sample. Its hole is then widened: each value that follows it in the heap is evicted too or, if
//! it is worth keeping, moved to the hole's other side.

use arrayvec::ArrayVec;

use super::Host;
use super::cache::{PINNED, Reassess};
use super::heap::HEAP;
use super::node::Node;
use super::room::FULL_SWEEP;
use super::shard::{Shard, State};
use crate::store::backend::TableFailure;

/// How many values are compared. A sample of a fixed number of buckets would drain the buckets that get fewer keys, and
/// then find nothing there.
const SAMPLE: usize = 16;

/// Which values may be evicted.
#[derive(Clone, Copy)]
pub(super) struct Victims<'a> {
    /// Their highest priority.
    pub(super) highest: u8,
    /// Values with these hashes stay where they are.
    pub(super) in_use: &'a [u32],
    pub(super) reassess: Reassess<'a>,
}

impl<H: Host> Shard<'_, H> {
    /// Tries to make a hole of `len` words, and commits. Gives the number of words that it has freed.
    pub(super) fn evict(&mut self, len: usize, victims: Victims) -> Result<usize, TableFailure> {
        let mut sample = self.sample(victims)?;
        sample.sort_unstable_by_key(|&(priority, _)| priority);
        let Some(&(_, mut node)) = sample.first() else { return Ok(0) };
        let (mut hole, mut freed, mut moved) = (0..0, 0, 0);
        while let Some(priority) = self.current_priority(node, victims)? {
            // At first only the sample's lowest priority is evicted. For each `len` words moved, so is its next.
            let threshold = sample[(moved / len).min(sample.len() - 1)].0;
            let (size, _) = self.block(node.at)?;
            // Freeing the node leaves this cursor at the start of the hole that it has become part of.
            self.set_state(State::HoleCursor, (node.at - HEAP) as u64);
            if priority <= threshold {
                self.remove(node)?;
                freed += size;
            } else if size <= hole.len() && moved < len * SAMPLE {
                self.move_into(node, hole.start)?;
                moved += size;
            } else {
                break;
            }
            let start = HEAP + self.state(State::HoleCursor) as usize;
            if start >= self.heap_end()? {
                break;
            }
            hole = start..start + self.block(start)?.0;
            if hole.len() >= len {
                break;
            }
            node = self.node(hole.end)?;
        }
        self.commit();
        Ok(freed)
    }

    /// The next few values that may be evicted, with their priorities.
    fn sample(&mut self, victims: Victims) -> Result<ArrayVec<(u8, Node), SAMPLE>, TableFailure> {
        let (mut bucket, mut sample) = (self.state(State::SweepCursor) as u32 as usize, ArrayVec::new());
        for _ in 0..FULL_SWEEP.min(self.buckets()) {
            bucket = (bucket + 1) % self.buckets();
            self.search(bucket, |node| {
                let priority =
                    self.current_priority(node, victims)?.filter(|&it| it <= victims.highest && it != PINNED);
                sample.extend(priority.map(|priority| (priority, node)));
                Ok(sample.is_full())
            })?;
            if sample.is_full() {
                break;
            }
        }
        self.set_state(State::SweepCursor, bucket as u64);
        self.commit();
        Ok(sample)
    }

    /// `None` for a node that must stay where it is.
    fn current_priority(&self, node: Node, victims: Victims) -> Result<Option<u8>, TableFailure> {
        Ok(match self.priority(node).filter(|_| !victims.in_use.contains(&node.hash)) {
            Some(written) if written != PINNED => {
                Some((victims.reassess)(self.key(node), self.value(node)?, written))
            }
            other => other,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use crate::store::local::memory::MemoryTable;
    use crate::store::local::table::audit;
    use crate::store::local::table::cache::PINNED;
    use crate::store::local::table::cache::testing::{get, put};

    #[test]
    fn large_values_find_room_though_every_other_small_one_is_pinned() {
        let table = MemoryTable::cache(1 << 20).unwrap();
        let fill = |&key: &u64| put(&*table, key, &[key; 10], [PINNED, 1][key as usize % 2], 0);
        let small = (0..).take_while(fill).count() as u64;
        for key in small..small + 40 {
            assert!(put(&*table, key, &[key; 300], PINNED, 1), "{key} of {small}");
        }
        audit(&*table).unwrap();
        assert!((0..small).step_by(2).all(|key| get(&*table, key) == Some(vec![key; 10])));
        assert!((small..small + 40).all(|key| get(&*table, key) == Some(vec![key; 300])));
    }

    #[test]
    fn values_of_any_size_find_room_and_none_is_changed_or_lost_while_it_is_pinned() {
        let (table, mut random) = (MemoryTable::cache(1 << 20).unwrap(), fastrand::Rng::with_seed(1));
        let mut written = BTreeMap::new();
        for round in 0..50_000 {
            let key = random.u64(..10_000);
            let longest = if random.u8(..50) == 0 { 1000 } else { 30 };
            let value = vec![round; random.usize(1..longest)];
            let priority = if key % 16 == 0 { PINNED } else { random.u8(..100) };
            assert!(put(&*table, key, &value, priority, 100), "round {round}");
            written.insert(key, value);
        }
        audit(&*table).unwrap();
        assert!(written.keys().any(|&key| get(&*table, key).is_none()), "the cache was full");
        for (key, value) in written {
            assert!(get(&*table, key).map_or(key % 16 != 0, |found| found == value), "{key}");
        }
    }
}
