//! The layout of the metrics file. All zeros is an empty one. `docs/internals/formats.md` describes it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::series::{Kind, Series};

/// The series of each kind. The last counts all that found no room.
pub(super) const SERIES_PER_KIND: usize = 512;
const OTHER: &str = "(other)";
const SERIES: usize = SERIES_PER_KIND * Kind::ALL.len();
pub(super) const WORDS: usize = 15;
const CELLS: usize = 1 << 16;
pub(super) const OUTAGES_KEPT: usize = 8;
/// A cell's owner is a process's token, above the number of the cell's series.
const SERIES_BITS: u32 = 16;
pub(super) const MAX_TOKEN: u64 = 1 << (u64::BITS - SERIES_BITS);

#[repr(C)]
pub(super) struct Layout {
    _magic: AtomicU64,
    cells_used: AtomicU64,
    _unused: [AtomicU64; 14],
    digests: [AtomicU64; SERIES],
    texts: [Text<32>; SERIES],
    pub(super) outages: [Outages; SERIES_PER_KIND],
    pub(super) refusals: [[Refusals; 4]; 2048],
    cells: [Cell; CELLS],
}

/// Two cache lines, so that no two threads write to one.
#[repr(C)]
pub(super) struct Cell {
    owner: AtomicU64,
    pub(super) words: [AtomicU64; WORDS],
}

/// One store's latest outages.
#[repr(C)]
pub(super) struct Outages {
    pub(super) count: AtomicU64,
    pub(super) last_failure: AtomicU64,
    pub(super) failures: AtomicU64,
    pub(super) ring: [StoredOutage; OUTAGES_KEPT],
}

#[repr(C)]
pub(super) struct StoredOutage {
    pub(super) start: AtomicU64,
    /// When the outage before it ended, and the store's failures until then.
    pub(super) last_end: AtomicU64,
    pub(super) earlier_failures: AtomicU64,
    pub(super) cause: Text<40>,
}

/// One key's latest refusals.
#[repr(C)]
pub(super) struct Refusals {
    pub(super) hash: AtomicU64,
    pub(super) tally: AtomicU64,
}

/// UTF-8, cut short to fit or padded with zeros.
#[repr(C)]
pub(super) struct Text<const N: usize>([AtomicU64; N]);

impl<const N: usize> Text<N> {
    pub(super) fn set(&self, text: &str) {
        let mut bytes = text.bytes().chain(std::iter::repeat(0));
        for word in &self.0 {
            word.store(u64::from_le_bytes(std::array::from_fn(|_| bytes.next().unwrap_or(0))), Relaxed);
        }
    }

    pub(super) fn get(&self) -> String {
        let bytes = self.0.iter().flat_map(|word| word.load(Relaxed).to_le_bytes());
        String::from_utf8_lossy(&Vec::from_iter(bytes.take_while(|&byte| byte != 0))).into_owned()
    }
}

impl Layout {
    /// A series' number, which it is given if it has none.
    pub(super) fn number_for(&self, series: Series) -> usize {
        let (first, digest) = (series.kind as usize * SERIES_PER_KIND, series.digest.max(1));
        let is_own = |&number: &usize| match self.digests[number].load(Relaxed) {
            0 => self.digests[number]
                .compare_exchange(0, digest, Relaxed, Relaxed)
                .map_or_else(|it| it == digest, |_| true),
            other => other == digest,
        };
        let other = first + SERIES_PER_KIND - 1;
        (first..other).find(is_own).unwrap_or(other)
    }

    /// The number of a series that has one of its own.
    pub(super) fn find(&self, kind: Kind, digest: u64) -> Option<usize> {
        let first = kind as usize * SERIES_PER_KIND;
        (first..first + SERIES_PER_KIND).find(|&number| self.digests[number].load(Relaxed) == digest.max(1))
    }

    /// Everyone who is about to take a cell does this, so a cell's series has its text whoever was killed meanwhile.
    pub(super) fn name(&self, number: usize, series: Series) {
        self.texts[number].set(if (number + 1).is_multiple_of(SERIES_PER_KIND) {
            OTHER
        } else {
            series.text
        });
    }

    /// A series' kind, digest and text.
    pub(super) fn describe(&self, number: usize) -> (Kind, u64, String) {
        (Kind::ALL[number / SERIES_PER_KIND], self.digests[number].load(Relaxed), self.texts[number].get())
    }

    pub(super) fn used_cells(&self) -> &[Cell] {
        &self.cells[..self.cells_used.load(Relaxed).min(CELLS as u64) as usize]
    }

    /// `None` if all have been used.
    pub(super) fn new_cell(&self) -> Option<&Cell> {
        self.cells.get(usize::try_from(self.cells_used.fetch_add(1, Relaxed)).ok()?)
    }
}

/// Whose a cell is, and what it counts.
#[derive(Clone, Copy)]
pub(super) struct Owner {
    /// Not 0.
    pub(super) token: u64,
    pub(super) series: usize,
}

impl Owner {
    fn word(self) -> u64 {
        self.token << SERIES_BITS | self.series as u64
    }
}

impl Cell {
    pub(super) const fn new() -> Self {
        Self { owner: AtomicU64::new(0), words: [const { AtomicU64::new(0) }; WORDS] }
    }

    pub(super) fn owner(&self) -> Option<Owner> {
        let word = self.owner.load(Acquire);
        let owner = Owner { token: word >> SERIES_BITS, series: (word % (1 << SERIES_BITS)) as usize };
        (owner.token != 0 && owner.series < SERIES).then_some(owner)
    }

    /// False if another process came first.
    pub(super) fn hand_over(&self, from: Option<Owner>, to: Owner) -> bool {
        self.owner.compare_exchange(from.map_or(0, Owner::word), to.word(), Release, Relaxed).is_ok()
    }

    /// Only the cell's own thread may call this.
    #[inline(always)]
    pub(super) fn add(&self, word: usize, amount: u64) {
        self.words[word].store(self.words[word].load(Relaxed).wrapping_add(amount), Relaxed);
    }

    pub(super) fn read(&self) -> [u64; WORDS] {
        std::array::from_fn(|word| self.words[word].load(Relaxed))
    }
}
