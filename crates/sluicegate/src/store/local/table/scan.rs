//! Going through a whole table, in batches that each hold one lock briefly.
//!
//! A batch is the nodes of one shard whose hash leaves one remainder, so a key is in the same batch however the index
//! changes meanwhile. The shards take turns, or a waiter would find one locked for as long as all its batches take.

use super::Host;
use super::node::Node;
use super::region::lock;
use super::shard::Shard;
use crate::model::identity::{Companion, Name};
use crate::runtime::clock::Clock;
use crate::store::backend::{Cursor, Listed, TableFailure};

const BUCKETS_IN_BATCH: usize = 512;

/// Hands `work` the records of one batch, and gives the next batch.
///
/// A cursor's `part` is the batch's number. Its `position` is how many batches each shard has, which is a power of two;
/// 0 leaves that to the table's size.
pub(super) fn batch<H: Host>(
    host: &H,
    Cursor { part: number, position }: Cursor,
    work: impl FnOnce(&mut Shard<H>, Vec<Node>) -> Result<(), TableFailure>,
) -> Result<Option<Cursor>, TableFailure> {
    let (shards, mut records) = (host.region().layout().shards, Vec::new());
    let mut shard = lock(host, number % shards)?;
    let parts = match position {
        0 => (shard.buckets() / BUCKETS_IN_BATCH).next_power_of_two(),
        parts => parts as usize,
    };
    // A file that was replaced meanwhile may have fewer shards.
    if number < shards * parts {
        shard.visit_part(number / shards, parts, |node| {
            records.extend((!node.is_name()).then_some(node));
            Ok(())
        })?;
        work(&mut shard, records)?;
    }
    Ok((number + 1 < shards * parts).then_some(Cursor { part: number + 1, position: parts as u64 }))
}

/// Which records a listing has.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    /// The keys that are in use, of one name or of every limiter's.
    Keys(Option<&'a Name>),
    /// Every limiter's keys that will still be in use this much later, and the documents.
    Lasting(u64),
}

/// One batch of records.
pub(crate) fn list(
    host: &impl Host,
    clock: &Clock,
    wanted: Wanted,
    cursor: Cursor,
) -> Result<(Vec<Listed>, Option<Cursor>), TableFailure> {
    let later = if let Wanted::Lasting(later) = wanted { later } else { 0 };
    let mut listed = Vec::new();
    let next = batch(host, cursor, |shard, records| {
        let now = clock.now();
        for node in records {
            if shard.is_in_use(node, now + later)
                && let Some(name) = shard.name_if(node, wanted)?
            {
                let (key, words) = (shard.key(node).to_vec(), shard.record_words(Some(node)).to_vec());
                listed.push(Listed { name: name.to_owned(), key, words, now });
            }
        }
        Ok(())
    })?;
    Ok((listed, next))
}

/// Removes one batch of the records of one name, or of every limiter's, and says how many were keys in use.
pub(crate) fn clear(
    host: &impl Host,
    clock: &Clock,
    wanted: Option<&Name>,
    cursor: Cursor,
) -> Result<(u64, Option<Cursor>), TableFailure> {
    let mut in_use = 0;
    let next = batch(host, cursor, |shard, records| {
        let now = shard.now(clock);
        for node in records {
            if shard.name_if(node, Wanted::Keys(wanted))?.is_some() {
                in_use += u64::from(shard.is_in_use(node, now));
                shard.remove(node)?;
            }
        }
        Ok(())
    })?;
    Ok((in_use, next))
}

impl<H: Host> Shard<'_, H> {
    /// Whether it is a key's own record, and has usage or a block at that time.
    fn is_in_use(&self, node: Node, time: u64) -> bool {
        !node.is_overflow() && self.record(Some(node)).is_ok_and(|record| record.is_in_use(time) == Ok(true))
    }

    /// A record's name, if the record is `wanted`. Leases never are.
    fn name_if(&self, node: Node, wanted: Wanted) -> Result<Option<&str>, TableFailure> {
        let name = self.key(self.node(node.reference())?);
        Ok(match wanted {
            Wanted::Keys(Some(wanted)) if !self.spells(node.reference(), wanted) => None,
            Wanted::Lasting(_) if name.first() == Some(&(Companion::Documents as u8)) => {
                str::from_utf8(name).ok()
            }
            _ => Name::as_written(name),
        })
    }
}
