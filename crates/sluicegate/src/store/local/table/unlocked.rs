//! Reading a record from a shared file while a stopped process holds its shard's lock.
//!
//! The words are read from the file, not from the mapping, and the holder's half-made write is undone in what was read.

use sluicegate_core::record;

use super::Host;
use super::heap::len_of;
use super::index::{FIRST_BUCKETS, MAX_CHAIN, bucket_among};
use super::journal::{self, IN_INDEX};
use super::layout::{Area, Layout};
use super::node::{Node, Place};
use super::region::lock;
use super::shard::State;
use crate::model::identity::Id;
use crate::store::backend::TableFailure;

/// What was read is thrown away if the shard changes meanwhile. Its holder is running then, so the lock will soon be free.
const ATTEMPTS: usize = 8;

/// Fills a buffer from an offset in the table. False if that fails.
pub(crate) trait ReadAt: Fn(u64, &mut [u8]) -> bool {}

impl<T: Fn(u64, &mut [u8]) -> bool> ReadAt for T {}

/// A record's words, without waiting for any lock. `None` if they can't be had.
pub(crate) fn read_now(host: &impl Host, id: Id, read_at: impl ReadAt) -> Option<Vec<u64>> {
    let (hash, layout) = (host.hash(id), host.region().layout());
    let (number, place) = (host.region().shard_of(hash), Place::new(hash as u32, id));
    let latch = &host.region().latches()[number];
    let read = || {
        let mut journal = vec![0; latch.journal_len().min(layout.journal)];
        read_at(layout.journal_at(number), bytemuck::cast_slice_mut(&mut journal)).then_some(())?;
        let reader = Reader { layout, number, journal, read_at: &read_at };
        Some((reader.find(place)?, reader.journal, latch.last_call()))
    };
    (0..ATTEMPTS).find_map(|_| {
        if latch.holder().is_none() {
            let words = lock(host, number).and_then(|shard| {
                Ok::<_, TableFailure>(
                    shard.record_words(shard.find_usage(place, latch.last_call())?).to_vec(),
                )
            });
            return words.ok();
        }
        read().filter(|first| read().as_ref() == Some(first) && host.is_intact()).map(|(words, ..)| words)
    })
}

struct Reader<'a, R> {
    layout: &'a Layout,
    number: usize,
    journal: Vec<u64>,
    read_at: &'a R,
}

impl<R: ReadAt> Reader<'_, R> {
    fn find(&self, place: Place) -> Option<Vec<u64>> {
        let splits = self.words(Area::Heap, State::Splits as usize, 1)?[0];
        let bucket = bucket_among(FIRST_BUCKETS + splits as u32 as usize, place.hash);
        let mut at = (self.words(Area::Index, bucket / 2, 1)?[0] >> (bucket % 2 * 32)) as u32;
        for _ in 0..MAX_CHAIN {
            if at == 0 {
                // The key may be counted in an overflow record, and is then not known to be unused.
                let overflows = self.words(Area::Heap, State::OverflowWords as usize, 1)?[0];
                return (overflows == 0).then(|| record::EMPTY.to_vec());
            }
            let (node, words) = self.node(at as usize)?;
            if !node.is_name() && !node.is_overflow() && node.key(&words) == place.id.key {
                let (name, its_words) = self.node(node.reference())?;
                if name.key(&its_words) == place.id.name.text.as_bytes() {
                    return Some(words[node.record()].to_vec());
                }
            }
            at = words[1] as u32;
        }
        None
    }

    /// The node is at the start of the words.
    fn node(&self, at: usize) -> Option<(Node, Vec<u64>)> {
        let words = self.words(Area::Heap, at, len_of(self.words(Area::Heap, at, 1)?[0]))?;
        Some((Node::read(&words, 0).ok()?, words))
    }

    /// As they were before the journal's entries.
    fn words(&self, area: Area, at: usize, len: usize) -> Option<Vec<u64>> {
        let (padding, flag) =
            if area == Area::Heap { (Layout::padding(self.number), 0) } else { (0, IN_INDEX) };
        let (mut words, start) = (vec![0; len], padding + at as u64 * 8);
        let mut rest: &mut [u8] = bytemuck::cast_slice_mut(&mut words);
        for span in self.layout.spans(self.number, area, start..start + len as u64 * 8) {
            let part = rest.split_off_mut(..(span.end - span.start) as usize)?;
            (self.read_at)(span.start, part).then_some(())?;
        }
        for entry in journal::entries(&self.journal) {
            let (first, old) = entry.ok()?;
            for (place, &word) in (first..).zip(old) {
                words.get_mut(place.wrapping_sub(at | flag)).into_iter().for_each(|it| *it = word);
            }
        }
        Some(words)
    }
}
