//! Going through a whole table, in batches that each hold one lock briefly.
//!
//! A batch is the nodes of one shard whose hash leaves one remainder, so a key is in the same batch however the index
//! changes meanwhile. The shards take turns, or a waiter would find one locked for as long as all its batches take.

use sluicegate_core::lease;
use sluicegate_core::record::Record;

use super::Host;
use super::node::Node;
use super::region::lock;
use super::shard::Shard;
use crate::model::identity::{Companion, Name};
use crate::runtime::clock::Clock;
use crate::store::backend::{Cursor, Holding, Listed, Selection, TableFailure};

const BUCKETS_IN_BATCH: usize = 512;
/// This many records give a share to within about two hundredths.
const SAMPLE: usize = 2000;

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
    /// The keys that are in use.
    Keys(Selection<'a>),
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
                let (key, words) = (shard.key(node).to_vec(), shard.record_words(Some(node)));
                let holding = match name.starts_with(Companion::Leases as u8 as char) {
                    true => leases_in(words, now),
                    false => Some(Holding::Record(words.to_vec())),
                };
                listed.extend(holding.map(|holding| Listed { name: name.to_owned(), key, holding, now }));
            }
        }
        Ok(())
    })?;
    Ok((listed, next))
}

fn leases_in(words: &[u64], now: u64) -> Option<Holding> {
    let record = Record::new(words).ok()?;
    Some(Holding::Leases {
        count: lease::live(record, now).ok()?.count() as u64,
        limit: lease::limit(record).ok()?,
    })
}

/// The share of a table's records that have not expired, from a sample. The others stay until their room is wanted.
pub(crate) fn live_share(host: &impl Host, clock: &Clock) -> Result<f64, TableFailure> {
    let (mut cursor, mut live, mut seen) = (Some(Cursor::default()), 0, 0);
    while let Some(next) = cursor.filter(|_| seen < SAMPLE) {
        cursor = batch(host, next, |shard, records| {
            let now = clock.now();
            live +=
                records.iter().filter(|&&node| shard.expiry(node).is_none_or(|expiry| expiry > now)).count();
            seen += records.len();
            Ok(())
        })?;
    }
    Ok(live as f64 / seen.max(1) as f64)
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
            if shard.name_if(node, Wanted::Keys(Selection { name: wanted, with_leases: false }))?.is_some() {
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

    /// A record's name, if the record is `wanted`.
    fn name_if(&self, node: Node, wanted: Wanted) -> Result<Option<&str>, TableFailure> {
        let name = self.key(self.node(node.reference())?);
        let is_wanted = match wanted {
            Wanted::Keys(selection) => selection.includes(name),
            Wanted::Lasting(_) => {
                name.first() == Some(&(Companion::Documents as u8)) || Name::as_written(name).is_some()
            }
        };
        Ok(is_wanted.then(|| str::from_utf8(name).ok()).flatten())
    }
}
