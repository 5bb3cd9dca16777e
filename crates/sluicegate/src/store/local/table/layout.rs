//! Where a table's parts are, and the only way from its memory to references.

use std::ops::Range;
use std::sync::atomic::AtomicU64;

use super::Host;
use super::latch::Latch;
use super::shard::{INDEX, Shard};
use crate::os::mapping::Mapping;
use crate::store::backend::Failure;

pub(crate) const MIN_SIZE: u64 = 64 << 10;
pub(crate) const MAX_SIZE: u64 = 64 << 30;

/// A cache line.
pub(super) const LINE: usize = 8;
/// Left for a shared file's header.
const HEADER: usize = LINE;
/// A shard's words for each bucket that its index can grow to.
const WORDS_PER_BUCKET: usize = 8;

/// A file that takes its room as it grows does so in aligned pieces of this many bytes.
pub(super) const RESERVED_AT_ONCE: u64 = 8 << 10;

/// Lengths in words. They follow from the size alone, so they are part of the file's format.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    size: u64,
    pub(super) shards: usize,
    /// From one shard to the next: its words, then its journal.
    stride: usize,
    /// Where the heap begins among a shard's words.
    pub(super) heap: usize,
}

impl Layout {
    /// `size` is from `MIN_SIZE` to `MAX_SIZE`.
    pub(crate) fn new(size: u64, journal: usize) -> Self {
        // Enough shards that threads seldom meet, each large enough for the largest record, and few
        // enough that the processor keeps their indexes' pages at hand.
        let shards = (size >> 19).clamp(1, 64).max(size >> 23).min(4096) as usize;
        Self::with_shards(size, journal, shards)
    }

    /// A cache is used between network calls, which empty the processor's own. With few shards, the words that every
    /// call touches stay in it.
    pub(crate) fn of_cache(size: u64, journal: usize) -> Self {
        Self::with_shards(size, journal, (size >> 20).clamp(1, 8) as usize)
    }

    fn with_shards(size: u64, journal: usize, shards: usize) -> Self {
        let lines = ((size / 8) as usize - HEADER) / LINE / shards - 1;
        // An odd number of pages and a line, so that the shards' first words don't compete for one set
        // of the processor's caches, of addresses or of data.
        let stride = if shards == 1 { (lines - 1) | 1 } else { lines - (lines - 65) % 128 } * LINE;
        Self { size, shards, stride, heap: INDEX + (stride - journal) / WORDS_PER_BUCKET / 2 }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.size as usize
    }

    /// Where the latches are in a new shared file, and what they hold.
    pub(crate) fn new_latches(&self) -> (u64, Vec<u64>) {
        (HEADER as u64 * 8, Latch::NEW.repeat(self.shards))
    }

    /// The bytes that are touched before anything is [reserved](Host::reserve): the header and latches, and in each
    /// shard the start of the index, the piece in which the heap begins, and the journal.
    pub(crate) fn first_touched(&self, journal: usize) -> impl Iterator<Item = Range<u64>> {
        let Self { size, shards, stride, heap } = *self;
        let of_shard = move |number: usize| {
            let start = HEADER + shards * LINE + number * stride;
            [
                start..start + INDEX + LINE,
                start + heap - 1..start + heap,
                start + stride - journal..start + stride,
            ]
        };
        let bytes = move |words: Range<usize>| {
            words.start as u64 * 8..(words.end as u64 * 8).next_multiple_of(RESERVED_AT_ONCE).min(size)
        };
        std::iter::once(0..HEADER + shards * LINE).chain((0..shards).flat_map(of_shard)).map(bytes)
    }

    /// The bytes that only a latch's holder touches.
    pub(crate) fn after_latches(&self) -> Range<u64> {
        (HEADER + self.shards * LINE) as u64 * 8..self.size
    }
}

pub(crate) struct Region {
    mapping: Mapping,
    pub(super) layout: Layout,
}

impl Region {
    pub(crate) fn new(mapping: Mapping, layout: Layout) -> Self {
        assert!((HEADER + layout.shards * (LINE + layout.stride)) * 8 <= mapping.len());
        Self { mapping, layout }
    }

    #[inline(always)]
    pub(crate) fn header(&self) -> &[AtomicU64; HEADER] {
        // SAFETY: the mapping is aligned, `new` checked its length, and any bits are a valid atomic.
        unsafe { &*self.mapping.start().cast() }
    }

    #[inline(always)]
    pub(crate) fn latches(&self) -> &[Latch] {
        const { assert!(size_of::<Latch>() == LINE * 8) };
        // SAFETY: as for the header; a latch is one line of atomics.
        unsafe { std::slice::from_raw_parts(self.mapping.start().add(HEADER * 8).cast(), self.layout.shards) }
    }

    pub(crate) fn mapping(&self) -> &Mapping {
        &self.mapping
    }

    #[inline(always)]
    fn start_of(&self, shard: usize) -> *mut u64 {
        let Layout { shards, stride, .. } = self.layout;
        self.mapping.start().cast::<u64>().wrapping_add(HEADER + shards * LINE + shard * stride)
    }

    /// Where some of the table's words begin, in bytes.
    pub(super) fn offset_of(&self, words: &[u64]) -> u64 {
        (words.as_ptr().addr() - self.mapping.start().addr()) as u64
    }

    /// A shard's words and journal, for reading without its lock.
    pub(super) fn atomic_words(&self, shard: usize) -> &[AtomicU64] {
        assert!(shard < self.layout.shards);
        // SAFETY: the words are inside the mapping, and any bits are a valid atomic. The holder of the lock may write
        // to them meanwhile, which is the exception that `held` describes: the reader keeps only what it finds unchanged.
        unsafe { std::slice::from_raw_parts(self.start_of(shard).cast(), self.layout.stride) }
    }

    /// The high half of a hash picks the shard, and the low half the bucket.
    #[inline(always)]
    pub(super) fn shard_of(&self, hash: u64) -> usize {
        (((hash >> 32) * self.layout.shards as u64) >> 32) as usize
    }
}

/// Locks a shard, and undoes whatever a dead holder left half done.
#[inline(always)]
pub(super) fn lock<H: Host>(host: &H, number: usize) -> Result<Shard<'_, H>, Failure> {
    host.region().latches()[number].acquire(host)?;
    // SAFETY: the latch has just been acquired.
    let mut shard = unsafe { held(host, number) }.ok_or(Failure::Damaged)?;
    shard.roll_back()?;
    Ok(shard)
}

/// [`lock`], unless that would have to sleep or to undo anything.
#[inline(always)]
pub(super) fn lock_if_free<H: Host>(host: &H, number: usize) -> Option<Shard<'_, H>> {
    prefetch(host.region().start_of(number));
    let is_held = host.region().latches()[number].try_acquire(host);
    // SAFETY: the latch has just been acquired.
    is_held.then(|| unsafe { held(host, number) })?.filter(Shard::is_clean)
}

/// `None`, with the latch released, if the table is no longer intact.
///
/// # Safety
///
/// The shard exists, and this thread has acquired its latch and leaves releasing it to this call and its result.
#[inline(always)]
unsafe fn held<H: Host>(host: &H, number: usize) -> Option<Shard<'_, H>> {
    let region = host.region();
    let (latch, stride) = (&region.latches()[number], region.layout.stride);
    if !host.is_intact() {
        latch.release();
        return None;
    }
    // SAFETY: `number` is below `shards`, so the words are inside the mapping, and are no other
    // shard's. The latch makes this the only reference to them until the Shard drops and releases it.
    //
    // The exception, as for any mapped file, is another program that writes to the file or cuts it short.
    // Then the words change under this reference: to zeros, latch and all, when the mapping is swapped after a
    // cut. Rust doesn't define that. What bounds it is that the addresses stay mapped, any bits are a valid word,
    // and only safe code, with its bounds checks, uses them. No further thread gets past the check above once the
    // header has gone, and this call's answer is thrown away.
    let all = unsafe { std::slice::from_raw_parts_mut(region.start_of(number), stride) };
    let (words, journal) = all.split_at_mut(stride - H::JOURNAL);
    Some(Shard::new(host, latch, words, journal))
}

/// Has the processor begin to load a word's cache line.
#[inline(always)]
pub(super) fn prefetch(_word: *const u64) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has this instruction, and it is only a hint, so any address will do.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(_word.cast());
    }
}

#[cfg(test)]
mod tests {
    use super::super::JOURNAL_WORDS;
    use super::Layout;

    #[test]
    fn each_size_has_the_layout_that_it_had_in_version_1() {
        for row in include_str!("../../../../../../tests/golden/shared-layouts-1.txt").lines().skip(1) {
            let Layout { size, shards, stride, heap } =
                Layout::new(row.split(' ').next().unwrap().parse().unwrap(), JOURNAL_WORDS);
            assert_eq!(format!("{size} {shards} {stride} {heap}"), row);
        }
    }
}
