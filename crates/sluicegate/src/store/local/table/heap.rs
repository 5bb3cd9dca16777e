//! A shard's allocator: free lists by size, with neighbours merged, so that the room which small
//! records leave can be taken by large ones.
//!
//! A block's first word has two flags. A used block's also has its size, and leaves the higher bits
//! to its node. A free block has its size there and in its last word, and its list's links in its second.

use super::Host;
use super::shard::{FREE_LISTS, Link, Shard, State};
use crate::store::backend::Failure;

pub(super) const FREE: u64 = 1;
pub(super) const AFTER_FREE: u64 = 2;
const SLACK_SHIFT: u32 = 2;
const LEN_SHIFT: u32 = 4;
/// How many low bits of a used block's first word are the heap's.
pub(super) const HEAP_BITS: u32 = 21;
const MIN_BLOCK: usize = 3;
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
    pub(super) fn heap_len(&self) -> usize {
        self.words.len() - self.heap_start()
    }

    pub(super) fn heap_end(&self) -> Result<usize, Failure> {
        let top = self.state(State::HeapTop) as usize;
        if top > self.heap_len() { Err(Failure::Damaged) } else { Ok(self.heap_start() + top) }
    }

    /// Finds a block of `len` words, at least `MIN_BLOCK`, and writes its first word.
    ///
    /// The caller may fill the rest without the journal, unless it freed a block since the last commit.
    pub(super) fn allocate(&mut self, len: usize, node_bits: u64) -> Result<Option<usize>, Failure> {
        if len > MAX_LEN {
            return Ok(None);
        }
        let end = self.heap_end()?;
        let (at, size) = match self.find_free(len)? {
            Some(at) => (at, self.carve(at, len)?),
            None if end + len <= self.words.len() && self.reserve(end..end + len) => {
                self.add(State::HeapTop, len as isize);
                (end, len)
            }
            None => return Ok(None),
        };
        self.add(State::HeapUsed, size as isize);
        self.set(at, node_bits | (len as u64) << LEN_SHIFT | ((size - len) as u64) << SLACK_SHIFT)?;
        Ok(Some(at))
    }

    pub(super) fn free(&mut self, block: usize) -> Result<(), Failure> {
        let (mut start, mut end) = (block, block + self.checked_size(block, 0)?);
        self.add(State::HeapUsed, -((end - start) as isize));
        if self.get(block)? & AFTER_FREE != 0 {
            start = block.checked_sub(self.get(block - 1)? as usize).ok_or(Failure::Damaged)?;
            self.unlist(start)?;
        }
        if end == self.heap_end()? {
            self.set_state(State::HeapTop, (start - self.heap_start()) as u64);
            return Ok(());
        }
        if self.get(end)? & FREE != 0 {
            end += self.unlist(end)?;
        }
        self.set(end, self.get(end)? | AFTER_FREE)?;
        self.enlist(start, end - start)
    }

    fn find_free(&self, len: usize) -> Result<Option<usize>, Failure> {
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
    fn carve(&mut self, block: usize, len: usize) -> Result<usize, Failure> {
        let size = self.unlist(block)?;
        let rest = size.checked_sub(len).ok_or(Failure::Damaged)?;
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

    fn enlist(&mut self, block: usize, size: usize) -> Result<(), Failure> {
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
    fn unlist(&mut self, block: usize) -> Result<usize, Failure> {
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
    fn checked_size(&self, block: usize, free: u64) -> Result<usize, Failure> {
        let first = self.get(block)?;
        let size = size_of(first);
        if first & FREE != free
            || size < MIN_BLOCK
            || block < self.heap_start()
            || block + size > self.heap_end()?
        {
            return Err(Failure::Damaged);
        }
        Ok(size)
    }
}
