//! A check of all that must hold in a table, for tests.

use std::collections::{BTreeMap, BTreeSet};

use super::Host;
use super::heap::{AFTER_FREE, FREE, class_of, list, next_free, size_of};
use super::layout::lock;
use super::shard::{Shard, State};

/// Panics unless every word of each heap is in one reachable node or one listed free block.
pub(crate) fn audit(host: &impl Host) {
    for number in 0..host.region().layout.shards {
        let shard = lock(host, number).unwrap();
        let (used, free) = blocks(&shard);
        assert_eq!(listed(&shard), free, "the free lists hold the free blocks");
        assert_eq!(indexed(&shard), used, "the index holds the used blocks");
    }
}

fn blocks<H: Host>(shard: &Shard<H>) -> (BTreeSet<usize>, BTreeSet<usize>) {
    let (mut used, mut free) = (BTreeSet::new(), BTreeSet::new());
    let (mut at, mut after_free, mut used_words) = (shard.heap_start(), false, 0);
    while at < shard.heap_end().unwrap() {
        let first = shard.words[at];
        let (size, is_free) = (size_of(first), first & FREE != 0);
        assert!(size >= 3);
        assert_eq!(first & AFTER_FREE != 0, after_free);
        if is_free {
            assert!(!after_free, "free neighbours are merged");
            assert_eq!(shard.words[at + size - 1], size as u64);
            free.insert(at);
        } else {
            used_words += size as u64;
            used.insert(at);
        }
        (at, after_free) = (at + size, is_free);
    }
    assert_eq!((at, after_free), (shard.heap_end().unwrap(), false));
    assert_eq!(used_words, shard.state(State::HeapUsed));
    (used, free)
}

fn listed<H: Host>(shard: &Shard<H>) -> BTreeSet<usize> {
    let mut listed = BTreeSet::new();
    for class in 0..64 {
        let (mut previous, mut block) = (0, shard.follow(list(class)).unwrap());
        assert_eq!(shard.state(State::FreeClasses) >> class & 1 == 1, block != 0);
        while block != 0 {
            assert!(listed.insert(block));
            assert_eq!(
                (class_of(size_of(shard.words[block])), shard.words[block + 1] >> 32),
                (class, previous)
            );
            (previous, block) = (block as u64, shard.follow(next_free(block)).unwrap());
        }
    }
    listed
}

fn indexed<H: Host>(shard: &Shard<H>) -> BTreeSet<usize> {
    let (mut indexed, mut claimed, mut counted) = (BTreeSet::new(), BTreeMap::new(), BTreeMap::new());
    for bucket in 0..shard.buckets() {
        let check = |node: super::node::Node| {
            assert!(indexed.insert(node.at));
            assert_eq!(shard.bucket_of(node.hash), bucket);
            if node.is_name() {
                claimed.insert(node.at, node.reference());
            } else {
                assert!(shard.expiry(node).is_some(), "a record is readable");
                *counted.entry(node.reference()).or_insert(0) += 1;
            }
            Ok(())
        };
        shard.visit(bucket, check).unwrap();
    }
    assert_eq!(claimed, counted, "each name counts its records");
    assert_eq!(indexed.len() as u64, shard.state(State::Nodes));
    assert_eq!(counted.values().sum::<usize>() as u64, shard.state(State::Records));
    indexed
}
