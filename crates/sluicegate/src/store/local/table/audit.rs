//! A check of all that must hold in a table.

use std::collections::{BTreeMap, BTreeSet};

use super::Host;
use super::heap::{AFTER_FREE, FREE, HEAP, class_of, list, next_free, size_of};
use super::region::lock;
use super::shard::{Link, Shard, State};

type Checked<T> = Result<T, Box<dyn std::error::Error>>;

/// Takes each lock, and fails unless every word of each heap is in one reachable node or one listed free block.
/// Gives the bytes that the heaps reach over, which are 0 in a table with no record.
pub(crate) fn audit(host: &impl Host) -> Checked<u64> {
    let mut bytes = 0;
    for number in 0..host.region().layout().shards {
        let shard = lock(host, number)?;
        let (used, free) = blocks(&shard)?;
        ensure(listed(&shard)? == free, "the free lists hold the free blocks")?;
        ensure(indexed(&shard)? == used, "the index holds the used blocks")?;
        bytes += shard.state(State::HeapTop) * 8;
    }
    Ok(bytes)
}

fn ensure(holds: bool, claim: &str) -> Checked<()> {
    if holds { Ok(()) } else { Err(format!("it is untrue that {claim}").into()) }
}

fn blocks<H: Host>(shard: &Shard<H>) -> Checked<(BTreeSet<usize>, BTreeSet<usize>)> {
    let (mut used, mut free) = (BTreeSet::new(), BTreeSet::new());
    let (mut at, end, mut after_free, mut used_words) = (HEAP, shard.heap_end()?, false, 0);
    while at < end {
        let first = shard.get(at)?;
        let (size, is_free) = (size_of(first), first & FREE != 0);
        ensure(size >= 3, "a block has three words or more")?;
        ensure((first & AFTER_FREE != 0) == after_free, "a block knows whether the one before is free")?;
        if is_free {
            ensure(!after_free, "free neighbours are merged")?;
            ensure(shard.get(at + size - 1)? == size as u64, "a free block ends with its size")?;
            free.insert(at);
        } else {
            used_words += size as u64;
            used.insert(at);
        }
        (at, after_free) = (at + size, is_free);
    }
    ensure(at == end && !after_free, "the heap ends with a used block")?;
    ensure(used_words == shard.state(State::HeapUsed), "the used words are counted")?;
    let cursor = HEAP + shard.state(State::HoleCursor) as u32 as usize;
    ensure(
        cursor == end || used.contains(&cursor) || free.contains(&cursor),
        "holes are looked for from a block",
    )?;
    Ok((used, free))
}

fn listed<H: Host>(shard: &Shard<H>) -> Checked<BTreeSet<usize>> {
    let mut listed = BTreeSet::new();
    for class in 0..64 {
        let (mut previous, mut block) = (0, shard.follow(list(class))?);
        let is_flagged = shard.state(State::FreeClasses) >> class & 1 == 1;
        ensure(is_flagged == (block != 0), "the classes that have free blocks are flagged")?;
        while block != 0 {
            ensure(listed.insert(block), "a free block is listed once")?;
            ensure(class_of(size_of(shard.get(block)?)) == class, "a free block is in its class's list")?;
            ensure(shard.get(block + 1)? >> 32 == previous, "a free block links back")?;
            (previous, block) = (block as u64, shard.follow(next_free(block))?);
        }
    }
    Ok(listed)
}

fn indexed<H: Host>(shard: &Shard<H>) -> Checked<BTreeSet<usize>> {
    let (mut indexed, mut claimed, mut counted) = (BTreeSet::new(), BTreeMap::new(), BTreeMap::new());
    let (most, mut overflows) = (shard.index.len() * 2, 0);
    ensure(shard.buckets() <= most, "the index has room for its buckets")?;
    for bucket in shard.buckets()..most {
        ensure(shard.follow(Link::bucket(bucket))? == 0, "a bucket that is yet to be split off is empty")?;
    }
    for bucket in 0..shard.buckets() {
        let mut chain = Vec::new();
        shard.visit(bucket, |node| {
            chain.push(node);
            Ok(())
        })?;
        for node in chain {
            ensure(indexed.insert(node.at), "a node is indexed once")?;
            ensure(shard.bucket_of(node.hash) == bucket, "a node is in its hash's bucket")?;
            if node.is_name() {
                claimed.insert(node.at, node.reference());
            } else {
                ensure(shard.expiry(node).is_some(), "a record is readable")?;
                *counted.entry(node.reference()).or_insert(0) += 1;
                overflows += node.overflow_words() as u64;
            }
        }
    }
    ensure(claimed == counted, "each name counts its records")?;
    ensure(indexed.len() as u64 == shard.state(State::Nodes), "the nodes are counted")?;
    ensure(counted.values().sum::<usize>() as u64 == shard.state(State::Records), "the records are counted")?;
    ensure(overflows == shard.state(State::OverflowWords), "the overflow records are counted")?;
    Ok(indexed)
}
