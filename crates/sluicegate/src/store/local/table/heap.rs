//! A shard's allocator: free lists by size, with neighbours merged, so that the room which small
//! records leave can be taken by large ones.
//!
//! A block's first word has two flags. A used block's also has its size, and leaves the higher bits
//! to its node. A free block has its size there and in its last word, and its list's links in its second.

use super::Host;
use super::shard::{FREE_LISTS, Link, Shard, State};
use crate::store::backend::TableFailure;

pub(super) const FREE: u64 = 1;
pub(super) const AFTER_FREE: u64 = 2;
const SLACK_SHIFT: u32 = 2;
const LEN_SHIFT: u32 = 4;
/// How many low bits of a used block's first word are the heap's.
pub(super) const HEAP_BITS: u32 = 21;
/// Where the first block is: after the shard's state, and the heads of its free lists.
pub(crate) const HEAP: usize = FREE_LISTS + 32;
/// How many blocks are passed in one search for a hole.
const MAX_WALK: usize = 32;
pub(super) const MIN_BLOCK: usize = 3;
const MAX_LEN: usize = (1 << (HEAP_BITS - LEN_SHIFT)) - 1;

/// The length that a used block was asked for.
#[inline(always)]
pub(super) fn len_of(first: u64) -> usize {
    (first >> LEN_SHIFT) as usize & MAX_LEN
}

/// The words that a block takes. A used one may have a rest that is too short to be a block.
pub(super) fn size_of(first: u64) -> usize {
    if first & FREE != 0 {
        (first >> 32) as usize
    } else {
        len_of(first) + (first >> SLACK_SHIFT) as usize % 4
    }
}

/// Each small size has its own class, and larger ones two for each power of two.
pub(super) fn class_of(size: usize) -> usize {
    if size < 32 {
        return size;
    }
    let power = size.ilog2() as usize;
    (32 + (power - 5) * 2 + (size >> (power - 1)) % 2).min(63)
}

pub(super) fn list(class: usize) -> Link {
    Link::new(FREE_LISTS, class)
}

pub(super) fn next_free(block: usize) -> Link {
    Link::new(block + 1, 0)
}

fn previous_free(block: usize) -> Link {
    Link::new(block + 1, 1)
}

impl<H: Host> Shard<'_, H> {
    /// Whether a block can be this long.
    pub(super) fn can_hold(len: usize) -> bool {
        len <= MAX_LEN
    }

    pub(super) fn heap_end(&self) -> Result<usize, TableFailure> {
        let top = self.state(State::HeapTop);
        if top > (self.heap.len() - HEAP) as u64 {
            Err(TableFailure::Damaged)
        } else {
            Ok(HEAP + top as usize)
        }
    }

    /// Where the heap would end if it had no holes.
    pub(super) fn used_end(&self) -> usize {
        HEAP + self.state(State::HeapUsed) as u32 as usize
    }

    /// Finds a block of `len` words, at least `MIN_BLOCK`, and writes its first word. The heap may grow as far as `limit`.
    ///
    /// The caller may fill the rest without the journal, unless it freed a block since the last commit.
    pub(super) fn allocate(
        &mut self,
        len: usize,
        node_bits: u64,
        limit: usize,
    ) -> Result<Option<usize>, TableFailure> {
        let end = self.heap_end()?;
        match self.find_free(len)? {
            _ if !Self::can_hold(len) => Ok(None),
            Some(at) => self.take_free(at, len, node_bits).map(Some),
            None if end + len <= limit => {
                self.add(State::HeapTop, len as isize);
                self.begin_block(end, len, len, node_bits).map(Some)
            }
            None => Ok(None),
        }
    }

    /// A hole for `len` words before the block `above`, and if possible before `ceiling`.
    pub(super) fn find_lower(
        &mut self,
        len: usize,
        above: usize,
        ceiling: usize,
    ) -> Result<Option<usize>, TableFailure> {
        let (mut at, mut hole) = (HEAP + self.state(State::HoleCursor) as u32 as usize, None);
        for _ in 0..MAX_WALK {
            at = if at >= ceiling.min(self.heap_end()?) { HEAP } else { at };
            let (size, is_free) = self.block(at)?;
            if is_free && size >= len {
                hole = Some(at);
                break;
            }
            at += size;
        }
        self.set_state(State::HoleCursor, (at - HEAP) as u64);
        let hole = if hole.is_some() { hole } else { self.find_free(len)? };
        Ok(hole.filter(|&at| at < above))
    }

    /// The size of the block at `at`, and whether it is free.
    pub(super) fn block(&self, at: usize) -> Result<(usize, bool), TableFailure> {
        let free = self.get(at)? & FREE;
        Ok((self.checked_size(at, free)?, free != 0))
    }

    /// [`allocate`](Self::allocate), at the start of the hole at `at`.
    pub(super) fn take_free(&mut self, at: usize, len: usize, node_bits: u64) -> Result<usize, TableFailure> {
        let size = self.carve(at, len)?;
        self.begin_block(at, len, size, node_bits)
    }

    fn begin_block(
        &mut self,
        at: usize,
        len: usize,
        size: usize,
        node_bits: u64,
    ) -> Result<usize, TableFailure> {
        self.add(State::HeapUsed, size as isize);
        self.set(at, node_bits | (len as u64) << LEN_SHIFT | ((size - len) as u64) << SLACK_SHIFT)?;
        Ok(at)
    }

    pub(super) fn free(&mut self, block: usize) -> Result<(), TableFailure> {
        let (mut start, mut end) = (block, block + self.checked_size(block, 0)?);
        self.add(State::HeapUsed, -((end - start) as isize));
        if self.get(block)? & AFTER_FREE != 0 {
            start = block.checked_sub(self.get(block - 1)? as usize).ok_or(TableFailure::Damaged)?;
            self.unlist(start)?;
        }
        // What is left of it must not look like a node to a reader of a damaged file.
        self.set(block, 0)?;
        let is_last = end == self.heap_end()?;
        if !is_last && self.get(end)? & FREE != 0 {
            end += self.unlist(end)?;
        }
        let start_in_heap = start.checked_sub(HEAP).ok_or(TableFailure::Damaged)? as u64;
        if (start_in_heap + 1..=(end - HEAP) as u64).contains(&self.state(State::HoleCursor)) {
            self.set_state(State::HoleCursor, start_in_heap);
        }
        if is_last {
            self.set_state(State::HeapTop, start_in_heap);
            return Ok(());
        }
        self.set(end, self.get(end)? | AFTER_FREE)?;
        self.enlist(start, end - start)
    }

    fn find_free(&self, len: usize) -> Result<Option<usize>, TableFailure> {
        let class = class_of(len);
        let first = self.follow(list(class))?;
        if first != 0 && self.checked_size(first, FREE)? >= len {
            return Ok(Some(first));
        }
        match self.state(State::FreeClasses) >> class >> 1 {
            0 => Ok(None),
            larger => self.follow(list(class + 1 + larger.trailing_zeros() as usize)).map(Some),
        }
    }

    /// Takes `len` words off the front of a free block, and gives the size of what it took.
    fn carve(&mut self, block: usize, len: usize) -> Result<usize, TableFailure> {
        let size = self.unlist(block)?;
        let rest = size.checked_sub(len).ok_or(TableFailure::Damaged)?;
        // These two words are about to be filled without the journal, and a rollback needs them.
        self.set(block + 1, 0)?;
        self.set(block + size - 1, 0)?;
        if rest >= MIN_BLOCK {
            self.enlist(block + len, rest)?;
            return Ok(len);
        }
        self.set(block + size, self.get(block + size)? & !AFTER_FREE)?;
        Ok(size)
    }

    fn enlist(&mut self, block: usize, size: usize) -> Result<(), TableFailure> {
        let class = class_of(size);
        let next = self.follow(list(class))?;
        if next != 0 {
            self.point(previous_free(next), block)?;
        }
        self.set(block, (size as u64) << 32 | FREE)?;
        self.set(block + 1, next as u64)?;
        self.set(block + size - 1, size as u64)?;
        self.set_state(State::FreeClasses, self.state(State::FreeClasses) | 1 << class);
        self.point(list(class), block)
    }

    /// Gives the block's size.
    fn unlist(&mut self, block: usize) -> Result<usize, TableFailure> {
        let size = self.checked_size(block, FREE)?;
        let class = class_of(size);
        let (next, previous) = (self.follow(next_free(block))?, self.follow(previous_free(block))?);
        self.point(if previous == 0 { list(class) } else { next_free(previous) }, next)?;
        if next != 0 {
            self.point(previous_free(next), previous)?;
        } else if previous == 0 {
            self.set_state(State::FreeClasses, self.state(State::FreeClasses) & !(1 << class));
        }
        Ok(size)
    }

    /// The size of a block that must be inside the heap, and have `free` as its `FREE` flag.
    fn checked_size(&self, block: usize, free: u64) -> Result<usize, TableFailure> {
        let first = self.get(block)?;
        let size = size_of(first);
        if first & FREE != free || size < MIN_BLOCK || block < HEAP || block + size > self.heap_end()? {
            return Err(TableFailure::Damaged);
        }
        Ok(size)
    }
}
