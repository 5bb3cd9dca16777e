//! Where a table's parts are. In a shared file this is part of the format, which `docs/internals/formats.md` describes.
//!
//! A table begins with a fixed part: control words, a latch for each shard, and a journal for each shard. Each shard
//! then has two areas, its index and its heap, which grow together in *units* of one page and eight pages.
//!
//! A file can only grow at its end, so there the units lie in tiers. The first tier has one unit for each shard, and each
//! later tier has as many as all the earlier ones together. A process maps a shard's parts of all the tiers next to each
//! other, and so sees each area as one run of words.

use std::ops::Range;

pub(crate) use crate::store::url::{MAX_SIZE, MIN_SIZE};

pub(crate) const MAX_SHARDS: usize = 64;
pub(crate) const MIN_PAGE: u64 = 4 << 10;

/// A table with large pages has fewer shards, so that their first units take no more than this.
const MAX_FIRST_TIER: u64 = 9 << 20;
/// A cache line, in words.
pub(super) const LINE: usize = 8;
/// Where the control words and the latches begin, in bytes. A shared file's header comes before them.
pub(crate) const CONTROL: u64 = 128;
pub(super) const LATCHES: u64 = 1024;
/// A journal's entries say which area they are about in the top bit of 32.
const MAX_AREA_BYTES: u64 = 8 << 31;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Area {
    Index,
    Heap,
}

impl Area {
    pub(crate) const BOTH: [Self; 2] = [Self::Index, Self::Heap];
    const UNIT_PAGES: u64 = Self::Index.pages() + Self::Heap.pages();

    /// Of each unit.
    #[inline(always)]
    const fn pages(self) -> u64 {
        match self {
            Self::Index => 1,
            Self::Heap => 8,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) shards: usize,
    /// In bytes.
    pub(crate) page: u64,
    /// The words of each shard's journal.
    pub(crate) journal: usize,
}

impl Layout {
    /// For a table that may grow to `size`: enough shards that threads seldom meet, each with room for the largest record.
    pub(crate) fn new(size: u64, page: u64, journal: usize) -> Self {
        Self::with_shards((size >> 19).min(MAX_SHARDS as u64), size, page, journal)
    }

    /// A cache is used between network calls, which empty the processor's own. With few shards, the words that every
    /// call touches stay in it.
    pub(crate) fn of_cache(size: u64, page: u64, journal: usize) -> Self {
        Self::with_shards((size >> 20).min(8), size, page, journal)
    }

    /// Fewer than are `wanted`, if the pages are so large that those would fill half of the table from the start.
    fn with_shards(wanted: u64, size: u64, page: u64, journal: usize) -> Self {
        let most = (size / 2).min(MAX_FIRST_TIER) / (page * Area::UNIT_PAGES);
        Self { shards: wanted.min(most).max(1) as usize, page, journal }
    }

    pub(crate) fn latch_at(&self, shard: usize) -> u64 {
        LATCHES + (shard * LINE * 8) as u64
    }

    /// A line is left between journals, so that their first words don't compete for one set of the processor's cache.
    #[inline(always)]
    pub(crate) fn journal_at(&self, shard: usize) -> u64 {
        self.latch_at(self.shards) + (shard * (self.journal + LINE) * 8) as u64
    }

    pub(crate) fn fixed_bytes(&self) -> u64 {
        self.journal_at(self.shards).next_multiple_of(self.page)
    }

    /// The bytes that begin a shard's heap and are not used, for the same reason.
    #[inline(always)]
    pub(crate) fn padding(shard: usize) -> u64 {
        (shard * LINE * 8) as u64
    }

    #[inline(always)]
    pub(crate) fn bytes(&self, area: Area, units: u32) -> u64 {
        u64::from(units) * self.page * area.pages()
    }

    /// The room that a table takes when each shard has this many units.
    pub(crate) fn size_with(&self, units: u32) -> u64 {
        self.fixed_bytes() + u64::from(units) * self.page * Area::UNIT_PAGES * self.shards as u64
    }

    /// The most units that each shard has in a table of `size`. That is at least one.
    pub(crate) fn units_within(&self, size: u64) -> u32 {
        let each = size.saturating_sub(self.fixed_bytes()) / self.shards as u64;
        (each / self.page / Area::UNIT_PAGES).clamp(1, MAX_AREA_BYTES / self.bytes(Area::Heap, 1)) as u32
    }

    /// Where some bytes of an area are in a file, counted from the table's start. There is a range for each tier.
    pub(crate) fn spans(
        &self,
        shard: usize,
        area: Area,
        bytes: Range<u64>,
    ) -> impl Iterator<Item = Range<u64>> + use<> {
        let (layout, mut next) = (*self, bytes.start);
        std::iter::from_fn(move || {
            let unit = u32::try_from(next / layout.bytes(area, 1)).ok().filter(|_| next < bytes.end)?;
            let first = unit.checked_ilog2().map_or(0, |power| 1 << power);
            let units = first.max(1);
            let of_shard =
                layout.size_with(first) + shard as u64 * layout.bytes(Area::Index, units) * Area::UNIT_PAGES;
            let of_area = of_shard + if area == Area::Heap { layout.bytes(Area::Index, units) } else { 0 };
            let (start, into) = (next, next - layout.bytes(area, first));
            next = bytes.end.min(layout.bytes(area, first) + layout.bytes(area, units));
            Some(of_area + into..of_area + into + (next - start))
        })
    }

    /// [`spans`](Self::spans) of both areas of some units.
    pub(crate) fn unit_spans(&self, shard: usize, units: Range<u32>) -> impl Iterator<Item = Range<u64>> {
        let bytes = move |area| self.bytes(area, units.start)..self.bytes(area, units.end);
        Area::BOTH.into_iter().flat_map(move |area| self.spans(shard, area, bytes(area)))
    }
}

#[cfg(test)]
mod tests {
    use super::{Layout, MIN_PAGE};

    #[test]
    fn the_shards_units_fill_a_file_with_no_gap_and_no_overlap() {
        let layout = Layout { shards: 3, page: MIN_PAGE, journal: 1024 };
        let of_shard = |shard| [0..1, 1..3, 3..11, 11..16].map(|units| layout.unit_spans(shard, units));
        let mut spans: Vec<_> = (0..layout.shards).flat_map(of_shard).flatten().collect();
        spans.sort_by_key(|span| span.start);
        let end =
            spans.iter().try_fold(layout.fixed_bytes(), |at, span| (span.start == at).then_some(span.end));
        assert_eq!(end, Some(layout.size_with(16)));
    }
}
