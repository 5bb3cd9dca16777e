//! One algorithm's state for one period: a two-word header, then a body.

use std::ops::Range;

use super::{Label, RecordMut, Unreadable, stamp, time_of};
use crate::rule::{Kind, Rule};

pub(crate) const SECTION_HEADER: usize = 2;
pub(super) const PERIOD_BITS: u32 = 48;
pub(super) const PERIOD_MASK: u64 = (1 << PERIOD_BITS) - 1;
/// The number of a section of leases, which no rule counts in.
pub(crate) const LEASES: u8 = 7;
/// The number of the section that remembers which backlogs the record has received.
pub(crate) const RECEIPTS: u8 = 8;
/// The number of the section that remembers the last block under `block_max=`.
pub(crate) const BLOCK_HISTORY: u8 = 9;
/// The number of the one section of a [document](crate::document).
pub(crate) const DOCUMENT: u8 = 10;

/// Makes the header of a section, which `words` holds alone, agree with its body's length.
pub(crate) fn set_section_length(words: &mut [u64]) {
    words[1] = ((words.len() - SECTION_HEADER) as u64) << PERIOD_BITS | words[1] & PERIOD_MASK;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Section<'a> {
    /// Where the header is in the record.
    pub(crate) at: usize,
    pub(crate) tag: u8,
    pub(crate) period: u64,
    /// A rule's section expires when its usage would be zero under the rule that last wrote it. The usage then counts as
    /// zero under any rule, so no call has to wait beyond this time for it.
    pub(crate) expiry: u64,
    pub(crate) body: &'a [u64],
    /// The rest of the record.
    rest: &'a [u64],
}

impl<'a> Section<'a> {
    #[inline(always)]
    pub(super) fn read(record: &'a [u64], at: usize) -> Result<Self, Unreadable> {
        let Some([first, second, rest @ ..]) = record.get(at..) else { return Err(Unreadable::Damaged) };
        let (body, rest) =
            rest.split_at_checked((second >> PERIOD_BITS) as usize).ok_or(Unreadable::Damaged)?;
        Ok(Self { at, tag: *first as u8, period: second & PERIOD_MASK, expiry: time_of(*first), body, rest })
    }

    pub(crate) fn header(tag: u8, period: u64, expiry: u64, body_len: usize) -> [u64; SECTION_HEADER] {
        [stamp(tag, expiry), (body_len as u64) << PERIOD_BITS | period]
    }

    #[inline]
    pub(crate) fn end(&self) -> usize {
        self.at + SECTION_HEADER + self.body.len()
    }

    /// It begins at the section's [`end`](Self::end).
    #[inline(always)]
    pub(crate) fn label(&self) -> Option<Label<'a>> {
        Label::read(self.rest)
    }

    /// Where the section and its label are in the record.
    #[inline(always)]
    pub(crate) fn labelled_span(&self) -> Range<usize> {
        self.at..self.end() + self.label().map_or(0, Label::len)
    }

    /// Whether a hit under `rule` can leave that rule's label here without a change of shape.
    #[inline(always)]
    pub(crate) fn has_room_for_label(&self, rule: &Rule) -> bool {
        match (rule.label(), self.label()) {
            (Some(own), Some(label)) => label.has_alias_of(own),
            (own, _) => own.is_none(),
        }
    }

    /// Whether a hit under `rule` would leave its label as it is.
    #[inline(always)]
    pub(crate) fn has_label_of(&self, rule: &Rule) -> bool {
        match (rule.label(), self.label()) {
            (Some(own), Some(label)) => label.limit == own.limit && label.has_alias_of(own),
            (own, _) => own.is_none(),
        }
    }

    /// The same, for the label that a table gives a rule with no alias.
    #[inline(always)]
    pub(crate) fn has_short_label_of(&self, rule: &Rule) -> bool {
        rule.alias.is_empty() && self.rest.first() == Some(&Label::short_word(rule.capacity))
    }

    #[inline(always)]
    pub(crate) fn serves(&self, rule: &Rule) -> bool {
        self.tag == rule.kind as u8 && self.period == rule.period
    }

    #[inline]
    pub(crate) fn is_live(&self, now: u64) -> bool {
        now < self.expiry
    }

    pub(crate) fn kind(&self) -> Option<Kind> {
        Kind::numbered(self.tag)
    }
}

/// Writes to one section of a record.
pub(crate) struct SectionMut<'a, R: ?Sized> {
    record: &'a mut R,
    /// Where the body begins in the record.
    body: usize,
}

impl<'a, R: RecordMut + ?Sized> SectionMut<'a, R> {
    /// `at` is where the section's header is.
    #[inline]
    pub(crate) fn new(record: &'a mut R, at: usize) -> Self {
        Self { record, body: at + SECTION_HEADER }
    }

    /// For a body that has no header yet, and so no expiry to set.
    pub(crate) fn of_body(body: &'a mut R) -> Self {
        Self { record: body, body: 0 }
    }

    /// The body, and whatever follows it in the record.
    #[inline(always)]
    pub(crate) fn body(&self) -> &[u64] {
        &self.record.words()[self.body..]
    }

    #[inline(always)]
    pub(crate) fn get<const N: usize>(&self, offset: usize) -> [u64; N] {
        let words = &self.record.words()[self.body + offset..][..N];
        std::array::from_fn(|i| words[i])
    }

    #[inline(always)]
    pub(crate) fn set<const N: usize>(&mut self, offset: usize, words: [u64; N]) {
        self.record.write(self.body + offset, words);
    }

    /// Replaces the body with one of the same length. Long writes take less of a journal than many short ones.
    pub(crate) fn set_all(&mut self, body: &[u64]) {
        let (runs, rest) = body.as_chunks::<8>();
        (0..).step_by(8).zip(runs).for_each(|(offset, &run)| self.set(offset, run));
        (runs.len() * 8..).zip(rest).for_each(|(offset, &word)| self.set(offset, [word]));
    }

    #[inline(always)]
    pub(crate) fn set_expiry(&mut self, rule: &Rule, expiry: u64) {
        self.record.write(self.body - SECTION_HEADER, [stamp(rule.kind as u8, expiry)]);
    }
}
