//! What a shard's blocks hold: a key with its record, or a limiter's name.
//!
//! A name is stored once in each shard and counted, so a record's size doesn't depend on it.
//! Word 0: the heap's bits, the key's length, a name flag, an overflow flag, and (high half) the name's node or, in a
//! name, how many records use it. Word 1: the next node, and (high half) the hash. Then the key, and the record.

use std::marker::PhantomData;
use std::ops::Range;

use sluicegate_core::record::{self, Record, RecordMut};

use super::Host;
use super::heap::{FREE, HEAP_BITS, len_of};
use super::index::MAX_CHAIN;
use super::journal::Journal;
use super::shard::{Link, Shard, State};
use crate::model::identity::{Id, Name};
use crate::store::backend::TableFailure;

const HEADER: usize = 2;
const KEY_LEN_MASK: usize = 0x1ff;
const IS_NAME: u64 = 1 << 30;
const IS_OVERFLOW: u64 = 1 << 31;

/// Which record of a shard is meant.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    /// The low half of the key's hash.
    pub(super) hash: u32,
    pub(super) id: Id<'a>,
    pub(super) is_overflow: bool,
}

impl<'a> Place<'a> {
    /// Of a key's own record.
    #[inline(always)]
    pub(super) fn new(hash: u32, id: Id<'a>) -> Self {
        Self { hash, id, is_overflow: false }
    }

    #[inline(always)]
    fn flags(self) -> u64 {
        if self.is_overflow { IS_OVERFLOW } else { 0 }
    }
}

/// A node whose words are all inside its shard.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) at: usize,
    pub(super) hash: u32,
    first: u64,
}

impl Node {
    #[inline(always)]
    pub(super) fn read(heap: &[u64], at: usize) -> Result<Self, TableFailure> {
        let Some(&[first, second, ..]) = heap.get(at..) else { return Err(TableFailure::Damaged) };
        Self { at, hash: (second >> 32) as u32, first }.checked(heap)
    }

    #[inline(always)]
    fn checked(self, heap: &[u64]) -> Result<Self, TableFailure> {
        let record = self.record();
        if self.first & FREE != 0 || record.start > record.end || record.end > heap.len() {
            return Err(TableFailure::Damaged);
        }
        Ok(self)
    }

    #[inline(always)]
    pub(super) fn key(self, heap: &[u64]) -> &[u8] {
        &bytemuck::cast_slice(&heap[self.at + HEADER..])[..self.key_len()]
    }

    #[inline(always)]
    pub(super) fn is_overflow(self) -> bool {
        self.first & IS_OVERFLOW != 0
    }

    /// Its length if it is an overflow record, and otherwise 0.
    pub(super) fn overflow_words(self) -> isize {
        if self.is_overflow() { len_of(self.first) as isize } else { 0 }
    }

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

    /// Whether it is in use, with those flags and a key of that length.
    #[inline(always)]
    fn has(self, flags: u64, key_len: usize) -> bool {
        let wanted = flags | (key_len as u64) << HEAP_BITS;
        self.first & (FREE | IS_NAME | IS_OVERFLOW | (KEY_LEN_MASK as u64) << HEAP_BITS) == wanted
    }

    #[inline(always)]
    pub(super) fn record(self) -> Range<usize> {
        self.at + HEADER + ((self.key_len() + 7) >> 3)..self.at + len_of(self.first)
    }
}

/// A new record's length, and what writes it, given the old one.
pub(super) type Contents<'a> = (usize, &'a dyn Fn(&[u64], &mut [u64]) -> Result<(), TableFailure>);

/// The words that a node with this key and record takes.
pub(super) fn node_len(key: &[u8], record_len: usize) -> usize {
    HEADER + key.len().div_ceil(8) + record_len
}

impl<'a, H: Host> Shard<'a, H> {
    #[inline(always)]
    pub(super) fn node(&self, at: usize) -> Result<Node, TableFailure> {
        Node::read(self.heap, at)
    }

    #[inline(always)]
    pub(super) fn key(&self, node: Node) -> &[u8] {
        node.key(self.heap)
    }

    /// The words of a node's record, or of the empty one.
    #[inline(always)]
    pub(super) fn record_words(&self, node: Option<Node>) -> &[u64] {
        node.map_or(record::EMPTY, |node| &self.heap[node.record()])
    }

    #[inline(always)]
    pub(super) fn record(&self, node: Option<Node>) -> Result<Record<'_>, TableFailure> {
        Ok(Record::new(self.record_words(node))?)
    }

    #[inline(always)]
    pub(super) fn record_mut(&mut self, node: Node) -> NodeRecord<'_, H> {
        let (at, words) = (node.record().start, &mut self.heap[node.record()]);
        NodeRecord { at, words, journal: self.journal.reborrow(), host: PhantomData }
    }

    #[inline(always)]
    pub(super) fn find(&self, place: Place) -> Result<Option<Node>, TableFailure> {
        self.find_from(self.first_of(place.hash)?, place)
    }

    /// Follows a chain from the node at `at`.
    #[inline(always)]
    pub(super) fn find_from(&self, mut at: usize, place: Place) -> Result<Option<Node>, TableFailure> {
        let Place { hash, id, .. } = place;
        for _ in 0..MAX_CHAIN {
            if at == 0 {
                return Ok(None);
            }
            let Some(&[first, second, ref rest @ ..]) = self.heap.get(at..) else { break };
            let node = Node { at, hash, first };
            if (second >> 32) as u32 == hash
                && node.has(place.flags(), id.key.len())
                && bytemuck::cast_slice(rest).get(..id.key.len()).is_some_and(|key| same(key, id.key))
                && self.spells(node.reference(), id.name)
            {
                return node.checked(self.heap).map(Some);
            }
            at = second as u32 as usize;
        }
        Err(TableFailure::Damaged)
    }

    /// Whether the node at `at` is this name.
    #[inline(always)]
    pub(super) fn spells(&self, at: usize, name: &Name) -> bool {
        let Some([first, _, text @ ..]) = self.heap.get(at..) else { return false };
        Node { at, hash: 0, first: *first }.has(IS_NAME, name.text.len())
            && match *name.words {
                [word] => text.first() == Some(&word),
                _ => text.len() >= name.words.len() && text.iter().zip(&name.words).all(|(a, b)| a == b),
            }
    }

    /// Puts a new record in the place of `old`, if there is one. `None` if the heap has no room before `limit`.
    pub(super) fn rebuild(
        &mut self,
        place: Place,
        old: Option<Node>,
        (record_len, fill): Contents,
        limit: usize,
    ) -> Result<Option<Node>, TableFailure> {
        let name = match old {
            Some(old) => old.reference(),
            None => match self.hold_name(place.id.name, limit)? {
                Some(name) => name,
                None => return Ok(None),
            },
        };
        let bits = (name as u64) << 32 | place.flags();
        let Some(node) = self.new_node(place.hash, place.id.key, record_len, bits, limit)? else {
            if old.is_none() {
                self.release_name(name)?;
            }
            return Ok(None);
        };
        match old {
            Some(old) => {
                let [from, to] = self
                    .heap
                    .get_disjoint_mut([old.record(), node.record()])
                    .or(Err(TableFailure::Damaged))?;
                fill(from, to)?;
                self.unlink(old)?;
                self.free(old.at)?;
            }
            None => {
                fill(record::EMPTY, &mut self.heap[node.record()])?;
                self.add(State::Records, 1);
            }
        }
        self.count_overflow(node.overflow_words() - old.map_or(0, Node::overflow_words));
        self.link(node)?;
        Ok(Some(node))
    }

    /// Has `write` replace the first `len` words of a record, which has that many, and commits.
    pub(super) fn overwrite(&mut self, node: Node, len: usize, write: impl FnOnce(&mut [u64])) {
        let words = &mut self.heap[node.record()][..len];
        if H::JOURNAL > 0 {
            self.journal.save_run(node.record().start, words);
        }
        write(words);
        self.commit();
    }

    /// Deletes a record, and commits.
    pub(super) fn remove(&mut self, node: Node) -> Result<(), TableFailure> {
        self.unlink(node)?;
        self.free(node.at)?;
        self.release_name(node.reference())?;
        self.add(State::Records, -1);
        self.count_overflow(-node.overflow_words());
        self.commit();
        Ok(())
    }

    /// Moves a record, and its name, towards the start of the heap if they are beyond `ceiling`, and commits. False if
    /// neither found a hole.
    pub(super) fn move_down(&mut self, node: Node, ceiling: usize) -> Result<bool, TableFailure> {
        let mut has_moved = false;
        // A name is copied, and the old one goes when the last of its records has changed over.
        let old_name = self.node(node.reference())?;
        if old_name.at >= ceiling {
            let is_lower =
                |it: Node| it.is_name() && it.at < old_name.at && self.key(it) == self.key(old_name);
            let name = match self.search(self.bucket_of(old_name.hash), |it| Ok(is_lower(it)))? {
                Some((_, name)) => Some(name),
                None => {
                    let unused = Node { first: old_name.first as u32 as u64, ..old_name };
                    let hole = self.find_lower(len_of(unused.first), unused.at, ceiling)?;
                    hole.map(|hole| self.copy_into(unused, hole)).transpose()?
                }
            };
            if let Some(name) = name {
                self.point(Link::new(name.at, 1), name.reference() + 1)?;
                self.point(Link::new(node.at, 1), name.at)?;
                self.release_name(old_name.at)?;
                has_moved = true;
            }
            self.commit();
        }
        if node.at >= ceiling
            && let Some(hole) = self.find_lower(len_of(node.first), node.at, ceiling)?
        {
            self.move_into(self.node(node.at)?, hole)?;
            has_moved = true;
        }
        self.commit();
        Ok(has_moved)
    }

    /// Moves a record to the start of a hole that is large enough for it, and commits.
    pub(super) fn move_into(&mut self, node: Node, hole: usize) -> Result<(), TableFailure> {
        self.copy_into(node, hole)?;
        self.unlink(node)?;
        self.free(node.at)?;
        self.commit();
        Ok(())
    }

    /// Adds a copy of a node to the index, at the start of a hole.
    fn copy_into(&mut self, node: Node, hole: usize) -> Result<Node, TableFailure> {
        let len = len_of(node.first);
        self.take_free(hole, len, node.first >> HEAP_BITS << HEAP_BITS)?;
        self.heap.copy_within(node.at + 1..node.at + len, hole + 1);
        let copy = self.node(hole)?;
        self.link(copy).map(|()| copy)
    }

    fn count_overflow(&mut self, words: isize) {
        if words != 0 {
            self.add(State::OverflowWords, words);
        }
    }

    fn new_node(
        &mut self,
        hash: u32,
        key: &[u8],
        record_len: usize,
        bits: u64,
        limit: usize,
    ) -> Result<Option<Node>, TableFailure> {
        let Some(at) =
            self.allocate(node_len(key, record_len), bits | (key.len() as u64) << HEAP_BITS, limit)?
        else {
            return Ok(None);
        };
        self.heap[at + 1] = u64::from(hash) << 32;
        let padded = &mut self.heap[at + HEADER..][..key.len().div_ceil(8)];
        padded.fill(0);
        bytemuck::cast_slice_mut(padded)[..key.len()].copy_from_slice(key);
        self.node(at).map(Some)
    }

    fn hold_name(&mut self, name: &Name, limit: usize) -> Result<Option<usize>, TableFailure> {
        let hash = self.host.hash(Id { name, key: &[] }) as u32;
        if let Some((_, node)) = self.search(self.bucket_of(hash), |node| Ok(self.spells(node.at, name)))? {
            self.point(Link::new(node.at, 1), node.reference() + 1)?;
            return Ok(Some(node.at));
        }
        let node = self.new_node(hash, name.text.as_bytes(), 0, IS_NAME | 1 << 32, limit)?;
        node.map(|node| self.link(node).map(|()| node.at)).transpose()
    }

    fn release_name(&mut self, at: usize) -> Result<(), TableFailure> {
        let node = self.node(at)?;
        match node.reference() {
            _ if !node.is_name() => Err(TableFailure::Damaged),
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
pub(super) struct NodeRecord<'a, H> {
    /// Where it is in its shard.
    at: usize,
    words: &'a mut [u64],
    journal: Journal<'a>,
    host: PhantomData<H>,
}

impl<H: Host> RecordMut for NodeRecord<'_, H> {
    #[inline(always)]
    fn words(&self) -> &[u64] {
        self.words
    }

    #[inline(always)]
    fn write<const N: usize>(&mut self, at: usize, new: [u64; N]) {
        let words = self.words[at..].first_chunk_mut().expect("a write stays inside its record");
        self.journal.overwrite::<H, N>(self.at + at, words, new);
    }

    fn checkpoint(&mut self) {
        self.journal.commit();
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
