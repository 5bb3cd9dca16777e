//! A shared file's first words, which say where its table is and whether that is ready. `docs/internals/formats.md` has the layout.
//!
//! A file is rebuilt in place, so that it keeps its owner, its mode and any mounts of it. The new table goes after the
//! earlier one, whose room is then freed. The header is replaced in one write, so a killed process leaves the old one
//! or the new.

use std::fs::File;
use std::io;

use siphasher::sip::SipHasher13;

use crate::model::identity::Id;
use crate::os::{file, mapping};
use crate::store::local::table::{JOURNAL_WORDS, Layout, MAX_SHARDS, MIN_PAGE};

const MAGIC: u64 = u64::from_le_bytes(*b"SLUICEGT");
const CACHE_MAGIC: u64 = u64::from_le_bytes(*b"SLUICECP");
pub(super) const VERSION: u64 = 2;
/// Which word is the checksum. It differs for each table that is made.
pub(super) const CHECKSUM: usize = 5;
/// A table begins at a multiple of this, which every system's granularity of mappings divides.
pub(super) const ALIGNMENT: u64 = 64 << 10;
/// Far beyond any table's start, and low enough that no offset overflows.
const MAX_BASE: u64 = 1 << 46;
/// Where a table's description is, counted from the table's start.
const DESCRIPTION: u64 = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u64)]
pub(super) enum State {
    /// There is no table to use.
    Making = u64::from_le_bytes(*b"making.."),
    /// There is a table, to which its maker is still adding earlier records.
    Filling = u64::from_le_bytes(*b"filling."),
    Ready = u64::from_le_bytes(*b"ready..."),
}

/// A table in the same file whose records the new one is to have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Earlier {
    Version1 { size: u64 },
    Table { base: u64 },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Header {
    pub(super) is_cache: bool,
    pub(super) state: State,
    /// Where the table begins.
    pub(super) base: u64,
    pub(super) earlier: Option<Earlier>,
    /// Whether the earlier table is being replaced because of damage.
    pub(super) was_damaged: bool,
    /// Random.
    pub(super) nonce: u64,
}

/// What a file begins with.
pub(super) enum Start {
    Nothing,
    Header(Header),
    Version1([u64; 8]),
    LaterVersion(u64),
    Damaged,
    Foreign,
}

impl Header {
    pub(super) fn new(is_cache: bool, state: State, base: u64, earlier: Option<Earlier>) -> io::Result<Self> {
        Ok(Self { is_cache, state, base, earlier, was_damaged: false, nonce: getrandom::u64()? })
    }

    pub(super) fn read(file: &File, is_cache: bool) -> io::Result<Start> {
        let mut words = [0; 8];
        let len = file::read_at(file, bytemuck::cast_slice_mut(&mut words), 0)?;
        let [magic, version, base, earlier, nonce, _, state, was_damaged] = words;
        let earlier = match (earlier as u8, earlier >> 8) {
            (1, size) if size < MAX_BASE => Some(Earlier::Version1 { size }),
            (2, base) if base < MAX_BASE => Some(Earlier::Table { base }),
            _ => None,
        };
        let header = [State::Making, State::Filling, State::Ready]
            .into_iter()
            .find(|&known| known as u64 == state)
            .map(|state| Self { is_cache, state, base, earlier, was_damaged: was_damaged == 1, nonce })
            .filter(|header| header.words() == words && base < MAX_BASE && base.is_multiple_of(ALIGNMENT));
        Ok(match (header, version) {
            _ if len == 0 => Start::Nothing,
            _ if magic != magic_of(is_cache) => Start::Foreign,
            (Some(header), _) => Start::Header(header),
            (_, 1) => Start::Version1(words),
            (_, 0 | VERSION) => Start::Damaged,
            _ => Start::LaterVersion(version),
        })
    }

    pub(super) fn write(&self, file: &File) -> io::Result<()> {
        file::write_at(file, bytemuck::cast_slice(&self.words()), 0)
    }

    /// What a deleted file's header becomes when nothing in the file is wanted any more.
    pub(super) fn retired(&self) -> Self {
        Self { state: State::Making, base: 0, earlier: None, was_damaged: false, nonce: !self.nonce, ..*self }
    }

    /// It leaves out the state, so that the table's maker can go on using the table when that becomes ready.
    pub(super) fn checksum(&self) -> u64 {
        self.words()[CHECKSUM]
    }

    pub(super) fn words(&self) -> [u64; 8] {
        let earlier = match self.earlier {
            None => 0,
            Some(Earlier::Version1 { size }) => size << 8 | 1,
            Some(Earlier::Table { base }) => base << 8 | 2,
        };
        let (magic, base, nonce) = (magic_of(self.is_cache), self.base, self.nonce);
        let checksum = checksum(&[magic, VERSION, base, earlier, nonce]);
        [magic, VERSION, base, earlier, nonce, checksum, self.state as u64, self.was_damaged.into()]
    }
}

/// What never changes about a table.
#[derive(Clone, Copy)]
pub(super) struct Description {
    pub(super) seed: [u64; 2],
    pub(super) layout: Layout,
}

impl Description {
    /// For a table that may grow to `size`.
    pub(super) fn new(size: u64, is_cache: bool) -> io::Result<Self> {
        let layout = if is_cache { Layout::of_cache } else { Layout::new };
        let seed = [getrandom::u64()?, getrandom::u64()?];
        Ok(Self { seed, layout: layout(size, mapping::granularity(), JOURNAL_WORDS) })
    }

    /// `None` if it is damaged.
    pub(super) fn read(file: &File, base: u64) -> io::Result<Option<Self>> {
        let mut words = [0; 5];
        file::read_at(file, bytemuck::cast_slice_mut(&mut words), base + DESCRIPTION)?;
        let [seed @ .., shards, page, _] = words;
        let description =
            Self { seed, layout: Layout { shards: shards as usize, page, journal: JOURNAL_WORDS } };
        let is_sound = description.words() == words
            && (1..=MAX_SHARDS as u64).contains(&shards)
            && (MIN_PAGE..=ALIGNMENT).contains(&page)
            && page.is_power_of_two();
        Ok(is_sound.then_some(description))
    }

    pub(super) fn write(&self, file: &File, base: u64) -> io::Result<()> {
        file::write_at(file, bytemuck::cast_slice(&self.words()), base + DESCRIPTION)
    }

    /// Whether keys have the same hashes and shards in both tables.
    pub(super) fn hashes_like(&self, other: &Self) -> bool {
        (self.seed, self.layout.shards) == (other.seed, other.layout.shards)
    }

    #[inline(always)]
    pub(super) fn hash(&self, id: Id) -> u64 {
        SipHasher13::new_with_keys(self.seed[0] ^ id.name.digest, self.seed[1]).hash(id.key)
    }

    fn words(&self) -> [u64; 5] {
        let (Self { seed: [first, second], layout }, shards) = (*self, self.layout.shards as u64);
        [first, second, shards, layout.page, checksum(&[first, second, shards, layout.page])]
    }
}

pub(super) fn checksum(words: &[u64]) -> u64 {
    SipHasher13::new().hash(bytemuck::cast_slice(words))
}

fn magic_of(is_cache: bool) -> u64 {
    if is_cache { CACHE_MAGIC } else { MAGIC }
}
