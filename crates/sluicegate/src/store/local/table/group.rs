//! The shards of several keys, locked together.

use arrayvec::ArrayVec;
use sluicegate_core::bounds::MAX_ITEMS;

use super::Host;
use super::region::lock;
use super::shard::Shard;
use crate::model::identity::Id;
use crate::runtime::clock::Clock;
use crate::store::backend::TableFailure;

type Each<T> = ArrayVec<T, MAX_ITEMS>;

/// A key is known by its position.
pub(super) struct Group<'a, H: Host> {
    /// The low half of each key's hash.
    pub(super) hashes: Each<u32>,
    /// Where in `shards` each key's is.
    places: Each<u8>,
    shards: Each<Shard<'a, H>>,
}

impl<'a, H: Host> Group<'a, H> {
    /// Locks in the order of the shards, so that two groups never wait for each other.
    #[inline(always)]
    pub(super) fn lock<'i>(host: &'a H, ids: impl Iterator<Item = Id<'i>>) -> Result<Self, TableFailure> {
        let (homes, hashes): (Each<usize>, Each<u32>) =
            ids.map(|id| host.hash(id)).map(|hash| (host.region().shard_of(hash), hash as u32)).unzip();
        let (mut numbers, mut shards) = (Each::new(), Each::new());
        while let Some(&number) = homes.iter().filter(|&home| Some(home) > numbers.last()).min() {
            numbers.push(number);
            shards.push(lock(host, number)?);
        }
        let places = homes.iter().map(|home| numbers.partition_point(|number| number < home) as u8).collect();
        Ok(Self { hashes, places, shards })
    }

    pub(super) fn shard(&self, index: usize) -> &Shard<'a, H> {
        &self.shards[usize::from(self.places[index])]
    }

    pub(super) fn shard_mut(&mut self, index: usize) -> &mut Shard<'a, H> {
        &mut self.shards[usize::from(self.places[index])]
    }

    pub(super) fn note_call(&self, now: u64) {
        self.shards.iter().for_each(|shard| shard.note_call(now));
    }

    pub(super) fn now(&self, clock: &Clock) -> u64 {
        // Twice round, so that each shard learns the latest of their times.
        self.shards.iter().chain(&self.shards).fold(clock.now(), |now, shard| shard.steady(clock, now))
    }
}
