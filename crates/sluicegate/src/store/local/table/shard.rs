//! A locked shard: checked reads and journaled writes of its words.

use super::Host;
use super::journal::{IN_INDEX, Journal};
use super::latch::Latch;
use super::layout::LINE;
use super::region::prefetch;
use crate::runtime::clock::Clock;
use crate::store::backend::TableFailure;

/// The words at the start of a shard's heap.
#[derive(Clone, Copy)]
pub(super) enum State {
    /// How many buckets the index has grown by.
    Splits,
    /// How many nodes the index holds, names included.
    Nodes,
    Records,
    /// How far the heap's blocks reach.
    HeapTop,
    /// How many of the heap's words are in nodes.
    HeapUsed,
    /// A bit for each size class that has a free block.
    FreeClasses,
    /// The bucket that is swept next.
    SweepCursor,
    /// Until when a full shard isn't searched for expired records again.
    QuietUntil,
    /// How many of the heap's words are in overflow records.
    OverflowWords,
    /// The bucket whose records were last moved down.
    CompactCursor,
    /// A block from which to look for a hole to move a record to, counted like `HeapTop`.
    HoleCursor,
    /// For how many buckets in a row no record could be moved down.
    InVain,
    /// Until when that isn't tried again.
    StuckUntil,
}

/// Where the heads of the free lists are, as 64 half words.
pub(super) const FREE_LISTS: usize = 16;

/// The address of a half word that holds an offset, or 0 for none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Link(u64);

impl Link {
    /// The `half`th half word, counting from the low half of `word` in the heap.
    #[inline(always)]
    pub(super) fn new(word: usize, half: usize) -> Self {
        Self(word as u64 * 2 + half as u64)
    }

    /// The head of a bucket's chain.
    #[inline(always)]
    pub(super) fn bucket(number: usize) -> Self {
        Self::new(IN_INDEX, number)
    }

    #[inline(always)]
    fn shift(self) -> u64 {
        self.0 % 2 * 32
    }

    /// As the journal has it.
    #[inline(always)]
    fn word(self) -> usize {
        (self.0 / 2) as usize
    }
}

/// Dropping it undoes the writes since the last commit, where there is a journal, and unlocks it.
pub(super) struct Shard<'a, H: Host> {
    pub(super) host: &'a H,
    pub(super) number: usize,
    pub(super) latch: &'a Latch,
    pub(super) index: &'a mut [u64],
    pub(super) heap: &'a mut [u64],
    pub(super) journal: Journal<'a>,
}

impl<'a, H: Host> Shard<'a, H> {
    /// `latch` is held.
    #[inline(always)]
    pub(super) fn new(
        host: &'a H,
        number: usize,
        latch: &'a Latch,
        index: &'a mut [u64],
        heap: &'a mut [u64],
        journal: &'a mut [u64],
    ) -> Self {
        Self {
            host,
            number,
            latch,
            index,
            heap,
            journal: Journal { len: &latch.journal_len, words: journal },
        }
    }

    /// Read under the lock, so that a record's writes are in the order of their times.
    #[inline(always)]
    pub(super) fn now(&self, clock: &Clock) -> u64 {
        self.steady(clock, clock.now())
    }

    /// For a caller that needs no [`now`](Self::now). By this time a waiter tells one stopped call from a new one.
    #[inline(always)]
    pub(super) fn note_call(&self, now: u64) {
        self.latch.steady(now);
    }

    #[inline(always)]
    pub(super) fn steady(&self, clock: &Clock, now: u64) -> u64 {
        if clock.is_manual() { now } else { self.latch.steady(now) }
    }

    #[inline(always)]
    pub(super) fn state(&self, state: State) -> u64 {
        self.heap[state as usize]
    }

    pub(super) fn set_state(&mut self, state: State, value: u64) {
        self.write(state as usize, [value]);
    }

    pub(super) fn add(&mut self, state: State, change: isize) {
        self.set_state(state, self.state(state).wrapping_add_signed(change as i64));
    }

    #[inline(always)]
    pub(super) fn get(&self, at: usize) -> Result<u64, TableFailure> {
        match self.heap.get(at) {
            Some(&word) => Ok(word),
            None => Err(TableFailure::Damaged),
        }
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, node_at: usize, lines: usize) {
        (0..lines).for_each(|line| prefetch(self.heap.as_ptr().wrapping_add(node_at + line * LINE)));
    }

    pub(super) fn set(&mut self, at: usize, word: u64) -> Result<(), TableFailure> {
        self.get(at)?;
        self.write(at, [word]);
        Ok(())
    }

    #[inline(always)]
    pub(super) fn follow(&self, link: Link) -> Result<usize, TableFailure> {
        let word = match link.word().checked_sub(IN_INDEX) {
            Some(at) => self.index.get(at),
            None => self.heap.get(link.word()),
        };
        match word {
            Some(word) => Ok((word >> link.shift()) as u32 as usize),
            None => Err(TableFailure::Damaged),
        }
    }

    pub(super) fn point(&mut self, link: Link, to: usize) -> Result<(), TableFailure> {
        let word = match link.word().checked_sub(IN_INDEX) {
            Some(at) => self.index.get_mut(at),
            None => self.heap.get_mut(link.word()),
        };
        let word = word.ok_or(TableFailure::Damaged)?;
        let new = *word & !(u64::from(u32::MAX) << link.shift()) | u64::from(to as u32) << link.shift();
        self.journal.overwrite::<H, 1>(link.word(), std::array::from_mut(word), [new]);
        Ok(())
    }

    /// Overwrites words that are known to be in the heap.
    #[inline(always)]
    pub(super) fn write<const N: usize>(&mut self, at: usize, new: [u64; N]) {
        let words = self.heap[at..].first_chunk_mut().expect("a write stays inside its shard");
        self.journal.overwrite::<H, N>(at, words, new);
    }

    #[inline(always)]
    pub(super) fn commit(&mut self) {
        if H::JOURNAL > 0 {
            self.journal.commit();
        }
    }

    #[inline(always)]
    pub(super) fn roll_back(&mut self) -> Result<(), TableFailure> {
        if self.is_clean() { Ok(()) } else { self.journal.reborrow().roll_back(self.index, self.heap) }
    }

    /// Whether there is nothing to undo.
    #[inline(always)]
    pub(super) fn is_clean(&self) -> bool {
        H::JOURNAL == 0 || self.journal.is_empty()
    }
}

impl<H: Host> Drop for Shard<'_, H> {
    #[inline(always)]
    fn drop(&mut self) {
        // A journal that can't be undone stays, and fails the next holder too.
        let _ = self.roll_back();
        self.latch.release();
    }
}
