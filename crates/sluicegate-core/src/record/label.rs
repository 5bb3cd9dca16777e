//! The label after a section: the limit that it was last counted against, for those who read a record without its rules.
//!
//! No decision depends on a label. Its long form is laid out as a section that has always expired, which older releases
//! drop. Its short form is one word, and needs version 2 of the record.

use super::section::{PERIOD_BITS, PERIOD_MASK, SECTION_HEADER, Section};
use super::{RecordMut, stamp, time_of};
use crate::rule::{Kind, Rule};

const LONG: u8 = 11;
pub(super) const SHORT: u8 = 12;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Label<'a> {
    /// 0 if it isn't known, or the key has since been counted without the section.
    pub(crate) limit: u64,
    /// A readable name for a key that is a hash, padded with zeros. Most keys have none, and only the long form has room.
    pub(crate) alias: &'a [u64],
    is_short: bool,
}

impl<'a> Label<'a> {
    pub(crate) fn of_limit(limit: u64) -> Self {
        Self { limit, ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn short_word(limit: u64) -> u64 {
        stamp(SHORT, limit)
    }

    /// The label that `words` begin with, if they do.
    #[inline(always)]
    pub(super) fn read(words: &'a [u64]) -> Option<Self> {
        match *words {
            [first, ..] if first as u8 == SHORT => {
                // A damaged one can say more than the long form holds.
                Some(Self { limit: time_of(first) & PERIOD_MASK, alias: &[], is_short: true })
            }
            [first, second, ref rest @ ..] if first == stamp(LONG, 0) => {
                let alias = rest.get(..(second >> PERIOD_BITS) as usize)?;
                Some(Self { limit: second & PERIOD_MASK, alias, is_short: false })
            }
            _ => None,
        }
    }

    /// The same label, in its short form if it has one and that is `allowed`.
    #[inline(always)]
    pub(crate) fn short_if(self, allowed: bool) -> Self {
        Self { is_short: allowed && self.alias.is_empty(), ..self }
    }

    /// Whether it can say what `other` does without a change of shape. A caller that knows no alias leaves the stored one.
    #[inline(always)]
    pub(crate) fn has_alias_of(self, other: Self) -> bool {
        other.alias.is_empty() || self.alias == other.alias
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        if self.is_short { 1 } else { SECTION_HEADER + self.alias.len() }
    }

    pub(crate) fn words(self) -> impl Iterator<Item = u64> {
        let header = if self.is_short {
            [stamp(SHORT, self.limit), 0]
        } else {
            Section::header(LONG, self.limit, 0, self.alias.len())
        };
        header.into_iter().chain(self.alias.iter().copied()).take(self.len())
    }

    pub(crate) fn alias_text(self) -> Vec<u8> {
        self.alias.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect()
    }
}

impl Rule {
    /// What it leaves after its section. A record with a log has version 2 in any case.
    #[inline(always)]
    pub(crate) fn label(&self) -> Option<Label<'_>> {
        let label = Label { limit: self.capacity, alias: &self.alias, is_short: false };
        self.is_labelled.then(|| label.short_if(self.kind == Kind::Log))
    }
}

/// Changes the limit in the label that begins at that word of a record.
pub(crate) fn set_limit(record: &mut impl RecordMut, at: usize, limit: u64) {
    if record.words()[at] as u8 == SHORT {
        record.write(at, [stamp(SHORT, limit)]);
    } else {
        record.write(at + 1, [record.words()[at + 1] >> PERIOD_BITS << PERIOD_BITS | limit]);
    }
}
