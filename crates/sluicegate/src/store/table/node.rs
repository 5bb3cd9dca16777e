//! What a shard's blocks hold: a key with its record, or a limiter's name.
//!
//! A name is stored once in each shard and counted, so a record's size doesn't depend on it.
//! Word 0: the heap's bits, the key's length, a name flag, and (high half) the name's node or, in a
//! name, how many records use it. Word 1: the next node, and (high half) the hash. Then the key, and the record.

use std::ops::Range;

use sluicegate_core::record::{self, Record, RecordMut, Shape};

use super::Host;
use super::heap::{FREE, HEAP_BITS, len_of};
use super::shard::{Link, Shard, State};
use crate::identity::{Id, Name};
use crate::store::backend::Failure;

const HEADER: usize = 2;
const KEY_LEN_MASK: usize = 0x1ff;
const IS_NAME: u64 = 1 << 30;

/// A node whose words are all inside its shard.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) at: usize,
    pub(super) hash: u32,
    first: u64,
}

impl Node {
    #[inline(always)]
    pub(super) fn next(self) -> Link {
        Link::new(self.at + 1, 0)
    }

    #[inline(always)]
    pub(super) fn is_name(self) -> bool {
        self.first & IS_NAME != 0
    }

    /// A record's name's node, or a name's number of records.
    #[inline(always)]
    pub(super) fn reference(self) -> usize {
        (self.first >> 32) as usize
    }

    #[inline(always)]
    fn key_len(self) -> usize {
        (self.first >> HEAP_BITS) as usize & KEY_LEN_MASK
    }

    #[inline(always)]
    fn record(self) -> Range<usize> {
        self.at + HEADER + self.key_len().div_ceil(8)..self.at + len_of(self.first)
    }
}

/// The words that a node with this key and record takes.
pub(super) fn node_len(key: &[u8], record_len: usize) -> usize {
    HEADER + key.len().div_ceil(8) + record_len
}

impl<'a, H: Host> Shard<'a, H> {
    #[inline(always)]
    pub(super) fn node(&self, at: usize) -> Result<Node, Failure> {
        let (second, first) = (self.get(at + 1)?, self.get(at)?);
        let node = Node { at, hash: (second >> 32) as u32, first };
        let record = node.record();
        if first & FREE != 0 || record.start > record.end || record.end > self.words.len() {
            return Err(Failure::Damaged);
        }
        Ok(node)
    }

    #[inline(always)]
    pub(super) fn key(&self, node: Node) -> &[u8] {
        &bytemuck::cast_slice(&self.words[node.at + HEADER..])[..node.key_len()]
    }

    /// The words of a node's record, or of the empty one.
    #[inline(always)]
    pub(super) fn record_words(&self, node: Option<Node>) -> &[u64] {
        node.map_or(record::EMPTY, |node| &self.words[node.record()])
    }

    #[inline(always)]
    pub(super) fn record(&self, node: Option<Node>) -> Result<Record<'_>, Failure> {
        Ok(Record::new(self.record_words(node))?)
    }

    #[inline(always)]
    pub(super) fn record_mut(&mut self, node: Node) -> NodeRecord<'_, 'a, H> {
        NodeRecord { shard: self, range: node.record() }
    }

    #[inline(always)]
    pub(super) fn find(&self, hash: u32, id: Id) -> Result<Option<Node>, Failure> {
        let found = self.search(
            self.bucket_of(hash),
            #[inline(always)]
            |node| {
                Ok(node.hash == hash
                    && !node.is_name()
                    && same(self.key(node), id.key)
                    && self.spells(node.reference(), id.name))
            },
        )?;
        Ok(found.map(|(_, node)| node))
    }

    /// Whether the node at `at` is this name.
    #[inline(always)]
    pub(super) fn spells(&self, at: usize, name: &Name) -> bool {
        let Some([first, _, text @ ..]) = self.words.get(at..at + HEADER + name.words.len()) else {
            return false;
        };
        let node = Node { at, hash: 0, first: *first };
        node.is_name()
            && node.key_len() == name.text.len()
            && text.iter().zip(&name.words).all(|(a, b)| a == b)
    }

    /// Puts a reshaped copy of `old`, or a new record, in its place. `None` if the heap has no room.
    pub(super) fn rebuild(
        &mut self,
        hash: u32,
        id: Id,
        old: Option<Node>,
        shape: Shape,
        record_len: usize,
        now: u64,
    ) -> Result<Option<Node>, Failure> {
        let name = match old {
            Some(old) => old.reference(),
            None => match self.hold_name(id.name)? {
                Some(name) => name,
                None => return Ok(None),
            },
        };
        let Some(node) = self.new_node(hash, id.key, record_len, (name as u64) << 32)? else {
            if old.is_none() {
                self.release_name(name)?;
            }
            return Ok(None);
        };
        match old {
            Some(old) => {
                let [from, to] =
                    self.words.get_disjoint_mut([old.record(), node.record()]).or(Err(Failure::Damaged))?;
                shape.copy(Record::new(from)?, now, to)?;
                self.unlink(old)?;
                self.free(old.at)?;
            }
            None => {
                shape.copy(Record::new(record::EMPTY)?, now, &mut self.words[node.record()])?;
                self.add(State::Records, 1);
            }
        }
        self.link(node)?;
        Ok(Some(node))
    }

    /// Deletes a record, and commits.
    pub(super) fn remove(&mut self, node: Node) -> Result<(), Failure> {
        self.unlink(node)?;
        self.free(node.at)?;
        self.release_name(node.reference())?;
        self.add(State::Records, -1);
        self.commit();
        Ok(())
    }

    fn new_node(
        &mut self,
        hash: u32,
        key: &[u8],
        record_len: usize,
        bits: u64,
    ) -> Result<Option<Node>, Failure> {
        let Some(at) = self.allocate(node_len(key, record_len), bits | (key.len() as u64) << HEAP_BITS)?
        else {
            return Ok(None);
        };
        self.words[at + 1] = u64::from(hash) << 32;
        let padded = &mut self.words[at + HEADER..][..key.len().div_ceil(8)];
        padded.fill(0);
        bytemuck::cast_slice_mut(padded)[..key.len()].copy_from_slice(key);
        self.node(at).map(Some)
    }

    fn hold_name(&mut self, name: &Name) -> Result<Option<usize>, Failure> {
        let hash = self.host.hash(Id { name, key: &[] }) as u32;
        if let Some((_, node)) = self.search(self.bucket_of(hash), |node| Ok(self.spells(node.at, name)))? {
            self.point(Link::new(node.at, 1), node.reference() + 1)?;
            return Ok(Some(node.at));
        }
        let node = self.new_node(hash, name.text.as_bytes(), 0, IS_NAME | 1 << 32)?;
        node.map(|node| self.link(node).map(|()| node.at)).transpose()
    }

    fn release_name(&mut self, at: usize) -> Result<(), Failure> {
        let node = self.node(at)?;
        match node.reference() {
            _ if !node.is_name() => Err(Failure::Damaged),
            0 | 1 => self.unlink(node).and_then(|()| self.free(at)),
            records => self.point(Link::new(at, 1), records - 1),
        }
    }
}

/// `a == b`, without the call to `memcmp` for keys of the usual lengths.
#[inline(always)]
fn same(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    a.len() == b.len()
        && match a.len() {
            8..=16 => ends::<8>(a, b),
            17..=32 => ends::<16>(a, b),
            _ => a == b,
        }
}

/// A node's record, for the core to edit.
pub(super) struct NodeRecord<'s, 'a, H: Host> {
    shard: &'s mut Shard<'a, H>,
    range: Range<usize>,
}

impl<H: Host> RecordMut for NodeRecord<'_, '_, H> {
    #[inline(always)]
    fn words(&self) -> &[u64] {
        &self.shard.words[self.range.clone()]
    }

    #[inline(always)]
    fn write<const N: usize>(&mut self, at: usize, words: [u64; N]) {
        debug_assert!(at + N <= self.range.len());
        self.shard.write(self.range.start + at, words);
    }

    fn checkpoint(&mut self) {
        self.shard.commit();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_of_any_length_differ_at_any_byte() {
        for len in 0..40 {
            let key = vec![7; len];
            assert!(super::same(&key, &key.clone()) && !super::same(&key, &vec![7; len + 1]));
            for at in 0..len {
                assert!(!super::same(&key, &[&key[..at], &[8], &key[at + 1..]].concat()), "{at} of {len}");
            }
        }
    }
}
