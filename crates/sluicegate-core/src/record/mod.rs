//! The state of one (name, key), as 64-bit words. `docs/internals/formats.md` has the layout.
//!
//! A record changes in two ways. A [`Shape`](crate::Shape) copies it with room for a call, and leaves
//! its meaning alone. Everything else is a few small writes in place, which can't fail. So a store
//! can find all the room that a call needs before it changes any count, and can journal the change.

mod label;
mod section;

pub(crate) use label::{Label, set_limit};
pub(crate) use section::{
    BLOCK_HISTORY, DOCUMENT, LEASES, RECEIPTS, SECTION_HEADER, Section, SectionMut, set_section_length,
};

use crate::rule::Rule;

/// A record has the lowest version whose readers understand it, so that older processes can share as much as possible.
const FIRST_VERSION: u8 = 1;
/// The version of a record that may have a log with entries of less than 16 bytes, and short labels.
pub(crate) const PACKED_LOGS: u8 = 2;
const VERSION: u8 = PACKED_LOGS;

/// The record of a key that has none.
pub const EMPTY: &[u64] = &[stamp(FIRST_VERSION, 0)];

/// A record that holds nothing, but is kept until `expiry`. Its one section is of receipts, and has none.
pub fn empty_until(expiry: u64) -> [u64; 1 + SECTION_HEADER] {
    let [first, second] = Section::header(RECEIPTS, 0, expiry, 0);
    [EMPTY[0], first, second]
}

/// Why a record can't be used. It is left as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// Another release wrote it.
    #[error("the key's record has format version {0}, and this release reads up to version {VERSION}")]
    Version(u8),
    /// Its parts don't add up.
    #[error("the key's record is damaged; reset the key to start it afresh")]
    Damaged,
}

/// A record that can be edited in place.
pub trait RecordMut {
    /// The whole record.
    fn words(&self) -> &[u64];

    /// Overwrites words that the record already has.
    fn write<const N: usize>(&mut self, at: usize, words: [u64; N]);

    /// The record is valid here, so a journal may forget the writes so far.
    fn checkpoint(&mut self) {}
}

impl<Words: AsRef<[u64]> + AsMut<[u64]> + ?Sized> RecordMut for Words {
    fn words(&self) -> &[u64] {
        self.as_ref()
    }

    fn write<const N: usize>(&mut self, at: usize, words: [u64; N]) {
        self.as_mut()[at..at + N].copy_from_slice(&words);
    }
}

/// The words of a record that a server holds as little-endian bytes.
pub fn from_bytes(bytes: &[u8]) -> Result<Vec<u64>, Unreadable> {
    match bytes.as_chunks() {
        (words, []) => Ok(words.iter().copied().map(u64::from_le_bytes).collect()),
        _ => Err(Unreadable::Damaged),
    }
}

/// A byte and a 56-bit time in one word.
#[inline]
pub const fn stamp(tag: u8, time: u64) -> u64 {
    time << 8 | tag as u64
}

/// The time in a [`stamp`].
#[inline]
pub const fn time_of(stamp: u64) -> u64 {
    stamp >> 8
}

/// A record of a known version. Its sections are checked as they are read.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a>(pub(crate) &'a [u64]);

impl<'a> Record<'a> {
    /// Checks the version.
    #[inline]
    pub fn new(words: &'a [u64]) -> Result<Self, Unreadable> {
        match words.first().map(|&word| word as u8) {
            Some(FIRST_VERSION..=VERSION) => Ok(Self(words)),
            Some(other) => Err(Unreadable::Version(other)),
            None => Err(Unreadable::Damaged),
        }
    }

    /// When the block ends, or ended; 0 if there has been none.
    #[inline]
    pub fn block_end(self) -> u64 {
        time_of(self.0[0])
    }

    /// The instant from which the record holds nothing, and may be reclaimed.
    #[inline]
    pub fn expiry(self) -> Result<u64, Unreadable> {
        self.sections().try_fold(self.block_end(), |latest, section| Ok(latest.max(section?.expiry)))
    }

    /// Whether it has a running block, a history of blocks or live usage. Receipts alone keep it stored, but don't count here.
    pub fn is_in_use(self, now: u64) -> Result<bool, Unreadable> {
        self.sections().try_fold(self.block_end() > now, |is_in_use, section| {
            section.map(|section| is_in_use || section.is_live(now) && section.tag != RECEIPTS)
        })
    }

    /// Every section, live or expired. Ends after an error.
    #[inline]
    pub(crate) fn sections(self) -> impl Iterator<Item = Result<Section<'a>, Unreadable>> {
        let mut at = 1;
        std::iter::from_fn(move || {
            let section = (at < self.0.len()).then(|| Section::read(self.0, at))?;
            // A short label in a section's place would be read as a label again once the record was rearranged.
            let section =
                section.and_then(|it| if it.tag == label::SHORT { Err(Unreadable::Damaged) } else { Ok(it) });
            at = section.map_or(usize::MAX, |section| section.labelled_span().end);
            Some(section)
        })
    }

    /// The first section, if `rule` counts in it. That is where a lone rule's is put.
    #[inline(always)]
    pub(crate) fn first_section(self, rule: &Rule) -> Option<Section<'a>> {
        match Section::read(self.0, 1) {
            Ok(section) if section.serves(rule) => Some(section),
            _ => None,
        }
    }

    /// A section that no rule counts in, live or expired.
    pub(crate) fn tagged(self, tag: u8) -> Result<Option<Section<'a>>, Unreadable> {
        self.sections().find(|section| section.is_err() || section.is_ok_and(|it| it.tag == tag)).transpose()
    }

    /// The section that `rule` counts in, live or expired.
    #[inline(always)]
    pub(crate) fn section(self, rule: &Rule) -> Result<Option<Section<'a>>, Unreadable> {
        let mut at = 1;
        while at < self.0.len() {
            let section = Section::read(self.0, at)?;
            if section.serves(rule) {
                return Ok(Some(section));
            }
            at = section.labelled_span().end;
        }
        Ok(None)
    }
}

pub(crate) fn set_block_end(record: &mut impl RecordMut, end: u64) {
    record.write(0, [stamp(record.words()[0] as u8, end)]);
}
