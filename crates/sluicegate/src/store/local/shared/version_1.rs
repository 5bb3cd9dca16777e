//! A shared file of version 1, as far as it takes to read its records. It had one size for life.
//!
//! After the header came a latch for each shard, and then the shards. Each was its state, its index, its heap and its
//! journal. Nodes, blocks and the journal's entries were as they are now.

use super::header::{State, checksum};
use super::old_table::OldShard;
use crate::store::local::table::{JOURNAL_WORDS, MAX_SIZE, MIN_SIZE};

/// The words of a shard's state and free lists, and which of them says how far the heap's blocks reach.
const STATE: usize = 40;
const HEAP_TOP: usize = 3;

pub(super) enum Version1 {
    /// Its maker died, so it has no records.
    Unmade,
    Whole,
    Damaged,
}

/// What state a file is in, and its size.
pub(super) fn examine(header: [u64; 8], len: u64) -> (Version1, u64) {
    let [_, _, size, _, _, sum, state, _] = header;
    let is_sound = sum == checksum(&header[..5]);
    match () {
        _ if is_sound && state == State::Making as u64 => (Version1::Unmade, size),
        _ if is_sound && state == State::Ready as u64 && len == size && size >= MIN_SIZE => {
            (Version1::Whole, size)
        }
        _ => (Version1::Damaged, if is_sound { size } else { len }.clamp(MIN_SIZE, MAX_SIZE)),
    }
}

pub(super) fn shards(size: u64) -> Vec<OldShard> {
    let (shards, stride, heap) = layout(size.clamp(MIN_SIZE, MAX_SIZE));
    let shard = |number: usize| {
        let start = (8 + shards * 8 + number * stride) as u64 * 8;
        let journal = start + (stride - JOURNAL_WORDS) as u64 * 8;
        let spans = std::iter::once(start..journal).collect();
        OldShard {
            latch: (8 + number as u64 * 8) * 8,
            journal,
            spans,
            first_block: heap,
            top_at: Some(HEAP_TOP),
        }
    };
    (0..shards).map(shard).collect()
}

/// The number of shards, the words from one to the next, and where a shard's heap begins.
fn layout(size: u64) -> (usize, usize, usize) {
    let shards = (size >> 19).clamp(1, 64).max(size >> 23).min(4096) as usize;
    let lines = ((size / 8) as usize - 8) / 8 / shards - 1;
    let stride = if shards == 1 { (lines - 1) | 1 } else { lines - (lines - 65) % 128 } * 8;
    (shards, stride, STATE + (stride - JOURNAL_WORDS) / 16)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_size_has_the_layout_that_the_release_gave_it() {
        for row in include_str!("../../../../../../tests/golden/shared-layouts-1.txt").lines().skip(1) {
            let size = row.split(' ').next().unwrap().parse().unwrap();
            let (shards, stride, heap) = super::layout(size);
            assert_eq!(format!("{size} {shards} {stride} {heap}"), row);
        }
    }
}
