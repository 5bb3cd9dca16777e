//! How often each key has lately been refused. Keys are known by their hashes, and only the most refused are kept.
//!
//! The table has room for about 8,000 keys.

use std::sync::atomic::Ordering::Relaxed;

use sluicegate_core::bounds::SECOND;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::layout::{Layout, Refusals};
use crate::model::identity::{Id, Name};

/// A key's count starts afresh when it hasn't been refused for this many seconds.
const QUIET: u64 = 60;
/// A tally is the second of the last refusal, above a count of this many bits.
const COUNT_BITS: u32 = 31;

/// A long key may be in either of its forms.
#[inline]
pub(super) fn hash(store: u64, name: &Name, key: &[u8], is_shadow: bool) -> u64 {
    let of_stored = |id: Id| xxh3_64_with_seed(id.key, store ^ name.digest);
    let hash = Id::if_short(name, key)
        .map_or_else(|| Id::listed(name, key, &mut None).map_or(0, of_stored), of_stored);
    // Under seeds that differ in one bit, two short keys that also do can have the same hash.
    if is_shadow { !hash } else { hash }
}

/// While keys are competing for a place, a few refusals may go uncounted.
#[inline]
pub(super) fn note(layout: &Layout, hash: u64, now: u64) {
    let (set, second) = (set_of(layout, hash), now / SECOND);
    let Some(own) = set.iter().find(|entry| entry.hash.load(Relaxed) == hash) else {
        let least = set
            .iter()
            .min_by_key(|entry| live_count(entry.tally.load(Relaxed), second))
            .expect("a set has entries");
        least.hash.store(hash, Relaxed);
        return least.tally.store(second << COUNT_BITS | 1, Relaxed);
    };
    let next =
        |tally| Some(second << COUNT_BITS | (live_count(tally, second) + 1).min((1 << COUNT_BITS) - 1));
    let _ = own.tally.fetch_update(Relaxed, Relaxed, next);
}

pub(super) fn count(layout: &Layout, hash: u64, now: u64) -> u64 {
    let own = set_of(layout, hash).iter().filter(|entry| entry.hash.load(Relaxed) == hash);
    own.map(|entry| live_count(entry.tally.load(Relaxed), now / SECOND)).sum()
}

#[inline]
fn set_of(layout: &Layout, hash: u64) -> &[Refusals; 4] {
    &layout.refusals[hash as usize % layout.refusals.len()]
}

#[inline]
fn live_count(tally: u64, second: u64) -> u64 {
    if second.abs_diff(tally >> COUNT_BITS) <= QUIET { tally % (1 << COUNT_BITS) } else { 0 }
}
