//! The undo journal, which makes a run of writes all or nothing when its process can be killed.
//!
//! An entry is the old words, then one word with their place (low half) and number (high half). It
//! counts once the length covers it, and only then are the words overwritten. A killed process's
//! stores all land, in program order as far as any later lock holder can tell, so only the compiler
//! has to be kept from reordering them.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, compiler_fence};

use super::Host;
use crate::store::backend::TableFailure;

/// Marks a place as being in the shard's index. Any other is in its heap.
pub(super) const IN_INDEX: usize = 1 << 31;
/// The longest run of writes is a refund that moves 255 log entries, at three words each.
pub(crate) const JOURNAL_WORDS: usize = 1024;
/// The most words that one entry can hold.
pub(super) const MAX_OVERWRITE: usize = JOURNAL_WORDS - 1;

pub(super) struct Journal<'a> {
    pub(super) len: &'a AtomicU64,
    pub(super) words: &'a mut [u64],
}

impl Journal<'_> {
    #[inline(always)]
    pub(super) fn reborrow(&mut self) -> Journal<'_> {
        Journal { len: self.len, words: self.words }
    }

    /// Replaces `words`, which are at `at` in their shard.
    #[inline(always)]
    pub(super) fn overwrite<H: Host, const N: usize>(
        &mut self,
        at: usize,
        words: &mut [u64; N],
        new: [u64; N],
    ) {
        if H::JOURNAL > 0 {
            self.save(at, words);
        }
        *words = new;
    }

    #[inline(always)]
    fn save<const N: usize>(&mut self, at: usize, old: &[u64; N]) {
        let len = self.len.load(Relaxed) as usize;
        let entry = &mut self.words[len..][..N + 1];
        // Word by word: a wider load of words that were just stored one at a time would stall.
        entry.iter_mut().zip(old).for_each(|(kept, old)| *kept = *old);
        entry[N] = (N as u64) << 32 | at as u64;
        self.set_len(len + N + 1);
    }

    /// Keeps `old`, which is at `at` in its shard, as the only entry.
    pub(super) fn save_run(&mut self, at: usize, old: &[u64]) {
        self.words[..old.len()].copy_from_slice(old);
        self.words[old.len()] = (old.len() as u64) << 32 | at as u64;
        self.set_len(old.len() + 1);
    }

    #[inline(always)]
    pub(super) fn is_empty(&self) -> bool {
        self.len.load(Relaxed) == 0
    }

    #[inline(always)]
    pub(super) fn commit(&mut self) {
        self.set_len(0);
    }

    /// Puts the old words back, newest first. If this is killed too, doing it again is the same.
    #[cold]
    pub(super) fn roll_back(mut self, index: &mut [u64], heap: &mut [u64]) -> Result<(), TableFailure> {
        for entry in entries(self.words.get(..self.len.load(Relaxed) as usize).ok_or(TableFailure::Damaged)?)
        {
            let (at, old) = entry?;
            let (area, at) = if at & IN_INDEX == 0 { (&mut *heap, at) } else { (&mut *index, at - IN_INDEX) };
            area.get_mut(at..at + old.len()).ok_or(TableFailure::Damaged)?.copy_from_slice(old);
        }
        self.commit();
        Ok(())
    }

    #[inline(always)]
    fn set_len(&mut self, len: usize) {
        compiler_fence(SeqCst);
        self.len.store(len as u64, Relaxed);
        compiler_fence(SeqCst);
    }
}

/// Each entry's place and old words, newest first. Ends after an error.
pub(super) fn entries(mut journal: &[u64]) -> impl Iterator<Item = Result<(usize, &[u64]), TableFailure>> {
    std::iter::from_fn(move || {
        let (&trailer, rest) = std::mem::take(&mut journal).split_last()?;
        let Some(start) = rest.len().checked_sub((trailer >> 32) as usize) else {
            return Some(Err(TableFailure::Damaged));
        };
        journal = &rest[..start];
        Some(Ok((trailer as u32 as usize, &rest[start..])))
    })
}
