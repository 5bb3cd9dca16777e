//! A table as a cache: its values are any words, and it evicts the least useful when it is full.
//!
//! A node holds a stamp of the value's priority and expiry, the value's length, the value, and perhaps spare words.

use std::sync::atomic::AtomicU64;

use arrayvec::ArrayVec;
use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::record::{stamp, time_of};

use super::Host;
use super::eviction::Victims;
use super::group::Group;
use super::journal::MAX_OVERWRITE;
use super::node::{Node, Place, node_len};
use super::room::{Caller, Need};
use super::scan;
use super::shard::Shard;
use crate::model::identity::{Id, Name};
use crate::runtime::clock::Clock;
use crate::store::backend::{Cursor, TableFailure};

/// The priority of a value that is never evicted.
pub(crate) const PINNED: u8 = u8::MAX;
const HEADER: usize = 2;
/// How often room is made for one value before it is given up on.
const MAX_EVICTIONS: usize = 64;
/// A shard is searched in this many parts, so that its lock is never held for long.
const PARTS: u64 = 256;

/// How long a value is worth keeping.
#[derive(Clone, Copy)]
pub(crate) struct Retention {
    pub(crate) expiry: u64,
    /// Values with a lower one are evicted first.
    pub(crate) priority: u8,
    /// The highest priority that may be evicted to make room for this value.
    pub(crate) evicts_up_to: u8,
    /// Whether it may take the last of the table's reserve.
    pub(crate) is_urgent: bool,
}

impl Retention {
    /// For a value that evicts those whose priority is no higher than its own.
    pub(crate) fn new(expiry: u64, priority: u8) -> Self {
        Self { expiry, priority, evicts_up_to: priority, is_urgent: false }
    }
}

/// Gives a value's priority as it is now, from its key, its words and the priority that it was written with.
pub(crate) type Reassess<'a> = &'a dyn Fn(&[u8], &[u64], u8) -> u8;

/// The values of some keys, which are locked. Each is known by its key's position.
pub(crate) trait Values {
    /// It may have expired.
    fn get(&self, index: usize) -> Result<Option<&[u64]>, TableFailure>;

    /// Replaces a value with `parts`, one after the other. A killed process has done all of that or none.
    fn put(&mut self, index: usize, parts: &[&[u64]], retention: Retention) -> Result<(), TableFailure>;

    /// Changes one of a value's words, if there is such a word.
    fn update(&mut self, index: usize, word: usize, change: &dyn Fn(u64) -> u64) -> Result<(), TableFailure>;

    fn remove(&mut self, index: usize) -> Result<(), TableFailure>;
}

/// Locks 1 to 16 different keys for `work`. Values expire by `now`.
pub(crate) fn with_values<H: Host, T>(
    host: &H,
    ids: &[Id],
    now: u64,
    reassess: Reassess,
    work: impl FnOnce(&mut dyn Values) -> Result<T, TableFailure>,
) -> Result<T, TableFailure> {
    let group = Group::lock(host, ids.iter().copied())?;
    group.note_call(now);
    let mut nodes = ArrayVec::new();
    for (index, &id) in ids.iter().enumerate() {
        nodes.push(group.shard(index).find(Place::new(group.hashes[index], id))?);
    }
    work(&mut Locked { group, ids, nodes, now, reassess })
}

/// The keys of one batch of a name's values that have at least that priority, and the next batch. The first is 0.
pub(crate) fn keys(
    host: &impl Host,
    name: &Name,
    priority: u8,
    batch: usize,
) -> Result<(Vec<Vec<u8>>, Option<usize>), TableFailure> {
    let mut keys = Vec::new();
    let next = scan::batch(host, Cursor { part: batch, position: PARTS }, |shard, values| {
        shard.note_call(Clock::Wall.now());
        let is_wanted =
            |&node: &Node| shard.priority(node) >= Some(priority) && shard.spells(node.reference(), name);
        keys.extend(values.into_iter().filter(is_wanted).map(|node| shard.key(node).to_vec()));
        Ok(())
    })?;
    Ok((keys, next.map(|next| next.part)))
}

/// One of a few words that can be read and changed with no lock. Different names may get the same one.
pub(crate) fn hint<'a>(host: &'a impl Host, name: &Name) -> &'a AtomicU64 {
    let latches = host.region().latches();
    let hints = &latches[name.digest as usize % latches.len()].hints;
    &hints[(name.digest >> 32) as usize % hints.len()]
}

pub(super) fn expiry_of(words: &[u64]) -> u64 {
    words.first().map_or(0, |&first| time_of(first))
}

struct Locked<'a, H: Host> {
    group: Group<'a, H>,
    ids: &'a [Id<'a>],
    nodes: ArrayVec<Option<Node>, MAX_ITEMS>,
    now: u64,
    reassess: Reassess<'a>,
}

impl<H: Host> Values for Locked<'_, H> {
    fn get(&self, index: usize) -> Result<Option<&[u64]>, TableFailure> {
        self.nodes[index].map(|node| self.group.shard(index).value(node)).transpose()
    }

    fn put(&mut self, index: usize, parts: &[&[u64]], retention: Retention) -> Result<(), TableFailure> {
        let len = HEADER + parts.iter().map(|part| part.len()).sum::<usize>();
        let header = [stamp(retention.priority, retention.expiry), (len - HEADER) as u64];
        let write = |words: &mut [u64]| {
            [&header[..]].iter().chain(parts).fold(words, |rest, part| {
                let (own, rest) = rest.split_at_mut(part.len());
                own.copy_from_slice(part);
                rest
            });
        };
        let (id, old, now, hashes) =
            (self.ids[index], self.nodes[index], self.now, self.group.hashes.clone());
        let shard = self.group.shard_mut(index);
        let room = old.map_or(0, |node| shard.record_words(Some(node)).len());
        if let Some(node) = old.filter(|_| len <= MAX_OVERWRITE && (len..len * 4).contains(&room)) {
            shard.overwrite(node, len, write);
            return Ok(());
        }
        // A value that has grown will grow again.
        let has_grown = len > room;
        let room = if old.is_some() && has_grown { len + len / 4 } else { len };
        let fill = |_: &[u64], words: &mut [u64]| {
            write(words);
            Ok(())
        };
        let (place, caller) = (Place::new(hashes[index], id), Caller { now, in_use: &hashes });
        let victims = Victims { highest: retention.evicts_up_to, in_use: &hashes, reassess: self.reassess };
        let (wanted, mut evicted) = (node_len(id.key, room), 0);
        let mut result = shard.replace(place, old, (room, &fill), Need::NewKey, caller);
        for _ in 0..MAX_EVICTIONS {
            let Err(TableFailure::Full) = result else { break };
            let words @ 1.. = shard.evict(wanted, victims)? else { break };
            evicted += words;
            result = shard.replace(place, old, (room, &fill), Need::NewKey, caller);
        }
        // A known key may grow into half of the reserve. The rest is for what is urgent, or frees as much as it takes.
        let reserve = match retention.is_urgent || !has_grown || evicted >= wanted {
            true => Some(Need::LastResort),
            false => old.map(|_| Need::Essential),
        };
        if let (Err(TableFailure::Full), Some(need)) = (&result, reserve) {
            result = shard.replace(place, old, (room, &fill), need, caller);
        }
        result.map(|node| self.nodes[index] = Some(node))
    }

    fn update(&mut self, index: usize, word: usize, change: &dyn Fn(u64) -> u64) -> Result<(), TableFailure> {
        if let (Some(node), Some(&old)) =
            (self.nodes[index], self.get(index)?.and_then(|value| value.get(word)))
        {
            let shard = self.group.shard_mut(index);
            shard.write(node.record().start + HEADER + word, [change(old)]);
            shard.commit();
        }
        Ok(())
    }

    fn remove(&mut self, index: usize) -> Result<(), TableFailure> {
        self.nodes[index].take().map_or(Ok(()), |node| self.group.shard_mut(index).remove(node))
    }
}

impl<H: Host> Shard<'_, H> {
    pub(super) fn value(&self, node: Node) -> Result<&[u64], TableFailure> {
        match self.record_words(Some(node)) {
            [_, len, rest @ ..] => rest.get(..*len as usize).ok_or(TableFailure::Damaged),
            _ => Err(TableFailure::Damaged),
        }
    }

    /// As it was written. `None` for a name.
    pub(super) fn priority(&self, node: Node) -> Option<u8> {
        self.record_words(Some(node)).first().filter(|_| !node.is_name()).map(|&first| first as u8)
    }
}

/// One value at a time, for tests. No value expires, and each keeps the priority that it was written with.
#[cfg(test)]
pub(crate) mod testing {
    use super::{Host, Id, Name, Retention, Values, with_values};

    fn with_value<T>(host: &impl Host, key: u64, work: impl FnOnce(&mut dyn Values) -> T) -> T {
        let ids = [Id { name: &Name::new("store").unwrap(), key: &key.to_le_bytes() }];
        with_values(host, &ids, 1, &|_, _, written| written, |values| Ok(work(values))).unwrap()
    }

    pub(crate) fn get(host: &impl Host, key: u64) -> Option<Vec<u64>> {
        with_value(host, key, |values| values.get(0).unwrap().map(<[u64]>::to_vec))
    }

    /// Says whether there was room. Only priorities up to `evicts_up_to` make way.
    pub(crate) fn put(host: &impl Host, key: u64, value: &[u64], priority: u8, evicts_up_to: u8) -> bool {
        let retention =
            Retention { evicts_up_to, ..Retention::new(sluicegate_core::bounds::MAX_TIME, priority) };
        with_value(host, key, |values| values.put(0, &[value], retention).is_ok())
    }
}
