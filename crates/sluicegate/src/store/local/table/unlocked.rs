//! Reading a record while a stopped process holds its shard's lock.
//!
//! The shard is copied, journal and all, and the holder's half-made write is undone in the copy.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use super::Host;
use super::latch::Latch;
use super::layout::lock_if_free;
use super::shard::Shard;
use crate::identity::Id;

/// A copy is thrown away if the shard changes meanwhile. Its holder is running then, so the lock will soon be free.
const ATTEMPTS: usize = 8;

/// A record's words, without waiting for any lock. `None` if they can't be had.
pub(crate) fn read_now<H: Host>(host: &H, id: Id) -> Option<Vec<u64>> {
    let hash = host.hash(id);
    let number = host.region().shard_of(hash);
    let read = |shard: &Shard<H>| Some(shard.record_words(shard.find(hash as u32, id).ok()?).to_vec());
    (0..ATTEMPTS).find_map(|_| {
        if let Some(shard) = lock_if_free(host, number) {
            return read(&shard);
        }
        let (live_latch, live_words) = (&host.region().latches()[number], host.region().atomic_words(number));
        let journal_len = live_latch.journal_len.load(SeqCst);
        let mut copy: Vec<u64> = live_words.iter().map(|word| word.load(Relaxed)).collect();
        let is_same = |(word, copied): (&AtomicU64, &u64)| word.load(SeqCst) == *copied;
        if !live_words.iter().zip(&copy).all(is_same) || live_latch.journal_len.load(SeqCst) != journal_len {
            return None;
        }
        let latch = Latch::default();
        latch.journal_len.store(journal_len, Relaxed);
        let (words, journal) = copy.split_at_mut(live_words.len() - H::JOURNAL);
        let mut shard = Shard::new(host, &latch, words, journal);
        shard.roll_back().ok().filter(|()| host.is_intact())?;
        read(&shard)
    })
}
