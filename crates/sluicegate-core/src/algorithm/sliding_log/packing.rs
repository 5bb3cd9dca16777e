//! How a log's entries lie in its body. `docs/internals/formats.md` has the layouts.
//!
//! Every entry is within one period of the newest, whose time follows from the section's expiry. So an entry needs only
//! the low bits of its time, and the rest of it can hold the cost.

use crate::record::{RecordMut, SectionMut, Unreadable};

/// A time and a cost.
pub(super) type Entry = [u64; 2];

pub(super) const MAX_ENTRIES: usize = 256;
const TAG_SHIFT: u32 = 56;

/// The numbers are stored, in the top byte of the body's first word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    /// Four bytes: for a period of up to 67 seconds, and costs of up to 63.
    Narrow = 4,
    /// Eight bytes: for a period of up to 12 days, and costs of up to 16 million.
    Medium = 8,
    /// A word for the time and a word for the cost.
    Wide = 0,
}

/// What a body's header says.
#[derive(Clone, Copy)]
pub(super) struct Ring {
    pub(super) total: u64,
    /// The slot of the oldest entry.
    pub(super) first: usize,
    pub(super) len: usize,
}

impl Packing {
    #[inline(always)]
    pub(super) fn of(body: &[u64]) -> Option<Self> {
        match body.first()? >> TAG_SHIFT {
            4 => Some(Self::Narrow),
            8 => Some(Self::Medium),
            0 => Some(Self::Wide),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn narrowest(period: u64, largest_cost: u64) -> Self {
        match (Self::Narrow.holds(period, largest_cost), Self::Medium.holds(period, largest_cost)) {
            (true, _) => Self::Narrow,
            (_, true) => Self::Medium,
            _ => Self::Wide,
        }
    }

    #[inline(always)]
    fn holds(self, period: u64, cost: u64) -> bool {
        period <= 1 << self.time_bits() && cost <= self.max_cost()
    }

    #[inline(always)]
    pub(super) fn max_cost(self) -> u64 {
        match self {
            Self::Narrow => (1 << 6) - 1,
            Self::Medium => (1 << 24) - 1,
            Self::Wide => u64::MAX,
        }
    }

    /// How many entries a body of this many words holds.
    #[inline(always)]
    pub(super) fn slots(self, body_len: usize) -> usize {
        MAX_ENTRIES.min(match self {
            Self::Narrow => body_len.saturating_sub(1) * 2,
            Self::Medium => body_len.saturating_sub(1),
            Self::Wide => body_len.saturating_sub(2) / 2,
        })
    }

    pub(super) fn body_len(self, slots: usize) -> usize {
        match self {
            Self::Narrow => 1 + slots.div_ceil(2),
            Self::Medium => 1 + slots,
            Self::Wide => 2 + slots * 2,
        }
    }

    #[inline(always)]
    pub(super) fn ring(self, body: &[u64]) -> Result<Ring, Unreadable> {
        match (self, body) {
            (Self::Wide, &[total, place, ..]) => {
                Ok(Ring { total, first: place as u32 as usize, len: (place >> 32) as usize })
            }
            (Self::Narrow | Self::Medium, &[word, ..]) => Ok(Ring {
                total: (word as u32).into(),
                first: ((word >> 32) as u8).into(),
                len: ((word >> 40) as u16).into(),
            }),
            _ => Err(Unreadable::Damaged),
        }
    }

    #[inline(always)]
    pub(super) fn set_ring(self, ring: Ring, section: &mut SectionMut<impl RecordMut + ?Sized>) {
        let (total, first, len) = (ring.total, ring.first as u64, ring.len as u64);
        match self {
            Self::Wide => section.set(0, [total, len << 32 | first]),
            _ => {
                let total = total.min(u32::MAX.into());
                section.set(0, [(self as u64) << TAG_SHIFT | len << 40 | first << 32 | total]);
            }
        }
    }

    /// `newest` is the time of the newest entry.
    #[inline(always)]
    pub(super) fn entry(self, body: &[u64], slot: usize, newest: u64) -> Entry {
        let packed = match self {
            Self::Narrow => (body[1 + slot / 2] >> (slot % 2 * 32)) as u32 as u64,
            Self::Medium => body[1 + slot],
            Self::Wide => return [body[2 + slot * 2], body[3 + slot * 2]],
        };
        [newest.saturating_sub(newest.wrapping_sub(packed) & self.time_mask()), packed >> self.time_bits()]
    }

    #[inline(always)]
    pub(super) fn set_entry(
        self,
        slot: usize,
        entry: Entry,
        section: &mut SectionMut<impl RecordMut + ?Sized>,
    ) {
        let packed = entry[1] << self.time_bits() | entry[0] & self.time_mask();
        match self {
            Self::Narrow => {
                let ([word], shift) = (section.get(1 + slot / 2), slot % 2 * 32);
                section.set(1 + slot / 2, [word & !(u64::from(u32::MAX) << shift) | packed << shift]);
            }
            Self::Medium => section.set(1 + slot, [packed]),
            Self::Wide => section.set(2 + slot * 2, entry),
        }
    }

    /// The earliest time that can be stored beside `newest`.
    pub(super) fn earliest(self, newest: u64) -> u64 {
        newest.saturating_sub(self.time_mask())
    }

    #[inline(always)]
    fn time_bits(self) -> u32 {
        match self {
            Self::Narrow => 26,
            Self::Medium => 40,
            Self::Wide => 63,
        }
    }

    #[inline(always)]
    fn time_mask(self) -> u64 {
        (1 << self.time_bits()) - 1
    }
}
