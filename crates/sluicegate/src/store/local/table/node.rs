//! What a shard's blocks hold: a key with its record, or a limiter's name.
//!
//! A name is stored once in each shard and counted, so a record's size doesn't depend on it.
//! Word 0: the heap's bits, the key's length, a name flag, and (high half) the name's node or, in a
//! name, how many records use it. Word 1: the next node, and (high half) the hash. Then the key, and the record.

use std::marker::PhantomData;
use std::ops::Range;

use sluicegate_core::record::{self, Record, RecordMut};

use super::Host;
use super::heap::{FREE, HEAP_BITS, len_of};
use super::index::MAX_CHAIN;
use super::journal::Journal;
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

    /// Whether it is in use, as a name or a record, with a key of that length.
    #[inline(always)]
    fn has(self, is_name: bool, key_len: usize) -> bool {
        let wanted = if is_name { IS_NAME } else { 0 } | (key_len as u64) << HEAP_BITS;
        self.first & (FREE | IS_NAME | (KEY_LEN_MASK as u64) << HEAP_BITS) == wanted
    }

    #[inline(always)]
    fn record(self) -> Range<usize> {
        self.at + HEADER + ((self.key_len() + 7) >> 3)..self.at + len_of(self.first)
    }
}

/// A new record's length, and what writes it, given the old one.
pub(super) type Contents<'a> = (usize, &'a dyn Fn(&[u64], &mut [u64]) -> Result<(), Failure>);

/// The words that a node with this key and record takes.
pub(super) fn node_len(key: &[u8], record_len: usize) -> usize {
    HEADER + key.len().div_ceil(8) + record_len
}

impl<'a, H: Host> Shard<'a, H> {
    #[inline(always)]
    pub(super) fn node(&self, at: usize) -> Result<Node, Failure> {
        let (second, first) = (self.get(at + 1)?, self.get(at)?);
        self.checked(Node { at, hash: (second >> 32) as u32, first })
    }

    #[inline(always)]
    fn checked(&self, node: Node) -> Result<Node, Failure> {
        let record = node.record();
        if node.first & FREE != 0 || record.start > record.end || record.end > self.words.len() {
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
    pub(super) fn record_mut(&mut self, node: Node) -> NodeRecord<'_, H> {
        let (at, words) = (node.record().start, &mut self.words[node.record()]);
        NodeRecord { at, words, journal: self.journal.reborrow(), host: PhantomData }
    }

    #[inline(always)]
    pub(super) fn find(&self, hash: u32, id: Id) -> Result<Option<Node>, Failure> {
        self.find_from(self.first_of(hash)?, hash, id)
    }

    /// Follows a chain from the node at `at`.
    #[inline(always)]
    pub(super) fn find_from(&self, mut at: usize, hash: u32, id: Id) -> Result<Option<Node>, Failure> {
        for _ in 0..MAX_CHAIN {
            if at == 0 {
                return Ok(None);
            }
            let Some(&[first, second, ref rest @ ..]) = self.words.get(at..) else { break };
            let node = Node { at, hash, first };
            if (second >> 32) as u32 == hash
                && node.has(false, id.key.len())
                && bytemuck::cast_slice(rest).get(..id.key.len()).is_some_and(|key| same(key, id.key))
                && self.spells(node.reference(), id.name)
            {
                return self.checked(node).map(Some);
            }
            at = second as u32 as usize;
        }
        Err(Failure::Damaged)
    }

    /// Whether the node at `at` is this name.
    #[inline(always)]
    pub(super) fn spells(&self, at: usize, name: &Name) -> bool {
        let Some([first, _, text @ ..]) = self.words.get(at..) else { return false };
        Node { at, hash: 0, first: *first }.has(true, name.text.len())
            && match *name.words {
                [word] => text.first() == Some(&word),
                _ => text.len() >= name.words.len() && text.iter().zip(&name.words).all(|(a, b)| a == b),
            }
    }

    /// Puts a new record in the place of `old`, if there is one. `None` if the heap has no room.
    pub(super) fn rebuild(
        &mut self,
        hash: u32,
        id: Id,
        old: Option<Node>,
        (record_len, fill): Contents,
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
                fill(from, to)?;
                self.unlink(old)?;
                self.free(old.at)?;
            }
            None => {
                fill(record::EMPTY, &mut self.words[node.record()])?;
                self.add(State::Records, 1);
            }
        }
        self.link(node)?;
        Ok(Some(node))
    }

    /// Has `write` replace the first `len` words of a record, which has that many, and commits.
    pub(super) fn overwrite(&mut self, node: Node, len: usize, write: impl FnOnce(&mut [u64])) {
        let words = &mut self.words[node.record()][..len];
        if H::JOURNAL > 0 {
            self.journal.save_run(node.record().start, words);
        }
        write(words);
        self.commit();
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
