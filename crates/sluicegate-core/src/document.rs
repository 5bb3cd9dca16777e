//! A record that holds data other than counts, and is only ever replaced whole. Overrides are kept in these.
//!
//! It has one section, which never expires. The body begins with a revision, which each writer raises, so that a store can
//! replace a document by compare-and-swap.

use crate::bounds::MAX_TIME;
use crate::record::{DOCUMENT, EMPTY, Record, SECTION_HEADER, Section, Unreadable};

/// Stored in place of a period.
const FORMAT: u64 = 1;
const REVISION_AT: usize = 1 + SECTION_HEADER;
/// The most words of content.
pub const MAX_CONTENT: usize = u16::MAX as usize - 1;

/// A document's words. The revision is above 0, and the content within [`MAX_CONTENT`].
pub fn new(revision: u64, content: &[u64]) -> Vec<u64> {
    [EMPTY, &Section::header(DOCUMENT, FORMAT, MAX_TIME, 1 + content.len()), &[revision], content].concat()
}

/// It is 0 for a key that has no document.
pub fn revision(words: &[u64]) -> u64 {
    words.get(REVISION_AT).copied().unwrap_or(0)
}

/// It is empty for a key that has no document.
pub fn content(words: &[u64]) -> Result<&[u64], Unreadable> {
    match Record::new(words)?.sections().next().transpose()? {
        None => Ok(&[]),
        Some(Section { tag: DOCUMENT, period: FORMAT, body: [..=MAX_TIME, content @ ..], .. }) => Ok(content),
        Some(Section { tag: DOCUMENT, period: format @ 2..=255, .. }) => {
            Err(Unreadable::Version(format as u8))
        }
        Some(_) => Err(Unreadable::Damaged),
    }
}
