//! Moving records between tables: reading them from a copy of a shard, which may be damaged, and adding them to another.

use std::sync::atomic::Ordering::Relaxed;

use sluicegate_core::larger_of;
use sluicegate_core::record::Record;

use super::Host;
use super::heap::{FREE, MIN_BLOCK, size_of};
use super::journal::{self, IN_INDEX};
use super::node::{Node, Place};
use super::region::lock;
use super::room::{Caller, Need};
use crate::model::identity::{Id, MAX_STORED_KEY, Name};
use crate::runtime::clock::Clock;
use crate::store::backend::TableFailure;

/// A record that is in no table.
pub(crate) struct Stored<'a> {
    pub(crate) id: Id<'a>,
    pub(crate) record: &'a [u64],
    /// For an overflow record, its shard. It means something only in a table with the same hash and shards.
    pub(crate) overflow_in: Option<usize>,
}

/// Adds a record to a table. If the key has one already, each of its rules keeps the larger usage, so adding the same
/// record twice changes nothing.
pub(crate) fn import(
    host: &impl Host,
    Stored { id, record, overflow_in }: Stored,
) -> Result<(), TableFailure> {
    if id.name.is_of_leases() {
        host.region().control().imported_leases_until.fetch_max(Record::new(record)?.expiry()?, Relaxed);
    }
    let hash = host.hash(id);
    let mut shard = lock(host, overflow_in.unwrap_or_else(|| host.region().shard_of(hash)))?;
    if id.name.is_of_documents() {
        host.region().control().note_document();
    }
    let place = Place { hash: hash as u32, id, is_overflow: overflow_in.is_some() };
    // The table's users may have a manual clock, so nothing counts as expired.
    let (old, caller) = (shard.find(place)?, Caller { now: 0, in_use: &[] });
    let merged = old.map(|_| larger_of(shard.record_words(old), record, Clock::Wall.now()));
    match merged {
        None => shard.put(place, None, record, Need::Import, caller).map(drop),
        Some(Ok(merged)) if merged != shard.record_words(old) => {
            shard.put(place, old, &merged, Need::Import, caller).map(drop)
        }
        Some(_) => Ok(()),
    }
}

/// A copy of a shard's heap, which nothing else uses.
pub(crate) struct HeapCopy {
    words: Vec<u64>,
}

impl HeapCopy {
    /// Undoes the journal's entries, as far as they make sense.
    pub(crate) fn new(mut words: Vec<u64>, journal: &[u64]) -> Self {
        for (at, old) in journal::entries(journal).map_while(Result::ok).filter(|(at, _)| at & IN_INDEX == 0)
        {
            words.get_mut(at..at + old.len()).into_iter().for_each(|words| words.copy_from_slice(old));
        }
        Self { words }
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }

    /// Hands `each` every record that can be read among some blocks, and whether it is an overflow record.
    ///
    /// It goes from block to block, and word by word through anything else. There the bytes of a key could be mistaken
    /// for a node, so `is_genuine` is asked whether a node has its key's hash.
    pub(crate) fn each_record(
        &self,
        blocks: std::ops::Range<usize>,
        is_genuine: impl Fn(Id, u32) -> bool,
        mut each: impl FnMut(Id, &[u64], bool) -> Result<(), TableFailure>,
    ) -> Result<(), TableFailure> {
        let (words, mut at, mut last_name) = (&self.words[..], blocks.start, None);
        while at < blocks.end.min(words.len()) {
            let size = size_of(words[at]);
            let is_block = match Node::read(words, at) {
                _ if size < MIN_BLOCK => false,
                _ if words[at] & FREE != 0 => words.get(at + size - 1) == Some(&(size as u64)),
                Ok(node) if node.is_name() => self.name_at(at, &mut last_name).is_some(),
                Ok(node) => {
                    let (key, record) = (node.key(words), &words[node.record()]);
                    let is_sound =
                        key.len() <= MAX_STORED_KEY && Record::new(record).and_then(Record::expiry).is_ok();
                    let name = if is_sound { self.name_at(node.reference(), &mut last_name) } else { None };
                    let id = name.map(|name| Id { name, key }).filter(|&id| is_genuine(id, node.hash));
                    id.map(|id| each(id, record, node.is_overflow())).transpose()?.is_some()
                }
                Err(_) => false,
            };
            at += if is_block { size } else { 1 };
        }
        Ok(())
    }

    /// `last` saves making one name again and again.
    fn name_at<'a>(&self, at: usize, last: &'a mut Option<(usize, Name)>) -> Option<&'a Name> {
        if last.as_ref().is_none_or(|(place, _)| *place != at) {
            let node =
                Node::read(&self.words, at).ok().filter(|node| node.is_name() && node.record().is_empty())?;
            *last = Some((at, Name::stored(node.key(&self.words))?));
        }
        last.as_ref().map(|(_, name)| name)
    }
}
