//! The contents of the documents that hold a store's overrides. `docs/internals/formats.md` has the layouts.
//!
//! A writer notes a page's next revision in the index before it replaces the page. So the index is never behind a page, and a
//! reader whose page has the revision that the index names has the latest, even if a writer was killed between its two steps.

use sluicegate_core::document;
use sluicegate_core::record::{Unreadable, stamp, time_of};

use super::pattern::{self, Kind};
use crate::model::Override;
use crate::model::identity::Name;

/// A page is one document, whose size is limited. With the most overrides that a store may hold, there is room for about 500
/// bytes each.
pub(super) const PAGES: usize = 256;
pub(super) const INDEX_KEY: &[u8] = b"index";
/// In place of an expiry.
pub(super) const NEVER: u64 = u64::MAX;

pub(super) fn key_of_page(number: u8) -> String {
    number.to_string()
}

/// The latest revision that a writer has announced for each page; 0 for a page that has never had an override.
pub(super) struct Index {
    pub(super) revision: u64,
    pub(super) pages: Box<[u64; PAGES]>,
}

impl Index {
    pub(super) fn read(words: &[u64]) -> Result<Self, Unreadable> {
        let mut pages = Box::new([0; PAGES]);
        document::content(words)?.iter().for_each(|&word| pages[usize::from(word as u8)] = time_of(word));
        Ok(Self { revision: document::revision(words), pages })
    }

    pub(super) fn words(&self) -> Vec<u64> {
        let listed = (0..=u8::MAX).zip(*self.pages).filter(|&(_, revision)| revision > 0);
        document::new(
            self.revision,
            &Vec::from_iter(listed.map(|(number, revision)| stamp(number, revision))),
        )
    }
}

/// One override.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    /// A [`Kind`], or a number that only a later release knows.
    pub(super) kind: u8,
    /// The [`Name::text`] of a rate limiter, or of an in-flight limiter's leases.
    pub(super) name: &'a [u8],
    pub(super) pattern: &'a [u8],
    pub(super) limit: &'a [u8],
    pub(super) note: &'a [u8],
    pub(super) set_at: u64,
    pub(super) expires_at: u64,
}

impl<'a> Entry<'a> {
    /// Takes one entry off the front of a page's content.
    pub(super) fn read(content: &mut &'a [u64]) -> Option<Self> {
        let (&[head, set_at, expires_at], rest) = content.split_first_chunk()?;
        let lengths = [
            (head >> 8) as u8 as usize,
            (head >> 16) as u16 as usize,
            (head >> 32) as u16 as usize,
            (head >> 48) as usize,
        ];
        let (texts, rest) = rest.split_at_checked(lengths.iter().sum::<usize>().div_ceil(8))?;
        let mut texts: &[u8] = bytemuck::cast_slice(texts);
        let [name, pattern, limit, note] =
            lengths.map(|length| texts.split_off(..length).unwrap_or_default());
        *content = rest;
        Some(Self { kind: head as u8, name, pattern, limit, note, set_at, expires_at })
    }

    pub(super) fn write(&self, content: &mut Vec<u64>) {
        let texts = [self.name, self.pattern, self.limit, self.note];
        let [name, pattern, limit, note] = texts.map(|text| text.len() as u64);
        content.extend([
            u64::from(self.kind) | name << 8 | pattern << 16 | limit << 32 | note << 48,
            self.set_at,
            self.expires_at,
        ]);
        let (texts, start) = (texts.concat(), content.len());
        content.resize(start + texts.len().div_ceil(8), 0);
        bytemuck::cast_slice_mut(&mut content[start..])[..texts.len()].copy_from_slice(&texts);
    }

    /// What no two entries have in common.
    pub(super) fn identity(&self) -> (u8, &'a [u8], &'a [u8]) {
        (self.kind, self.name, self.pattern)
    }

    pub(super) fn describe(&self) -> Option<Override> {
        let name = Name::stored(self.name)?;
        Some(Override {
            name: name.plain().into(),
            in_flight: name.is_of_leases(),
            target: pattern::to_target(Kind::numbered(self.kind)?, self.pattern)?,
            limit: String::from_utf8_lossy(self.limit).into(),
            note: String::from_utf8_lossy(self.note).into(),
            set_at: self.set_at,
            expires_at: Some(self.expires_at).filter(|&time| time != NEVER),
        })
    }
}

/// A page's entries, each with its position in the content.
pub(super) fn entries(content: &[u64]) -> Result<Vec<(usize, Entry<'_>)>, Unreadable> {
    let (mut rest, mut entries) = (content, Vec::new());
    while !rest.is_empty() {
        entries.push((content.len() - rest.len(), Entry::read(&mut rest).ok_or(Unreadable::Damaged)?));
    }
    Ok(entries)
}
