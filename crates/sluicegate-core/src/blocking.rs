//! The blocks that rules start, and the history that makes each longer than the last under `block_max=`.
//!
//! The history is a section of its own. Its body is the last block's length, and it expires `block_max` after that block.
//! Its expiry always moves forward, so the later of two histories is the one that lasts longer.

use crate::record::{BLOCK_HISTORY, Record, RecordMut, SECTION_HEADER, Section, Unreadable, set_block_end};
use crate::rule::Rule;

/// The number of words in a history's section.
pub(crate) const HISTORY_LEN: usize = SECTION_HEADER + 1;

/// The block that a call starts; none by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct NewBlock {
    pub(crate) length: u64,
    /// How long it is remembered after its end; 0 if none of the rules that start it has `block_max`.
    memory: u64,
}

impl NewBlock {
    /// Takes in the block of one more rule. The longest holds.
    #[inline(always)]
    pub(crate) fn add(&mut self, rule: &Rule, record: Record, now: u64) -> Result<(), Unreadable> {
        let mut length = rule.block;
        if rule.block_max > 0 {
            length = History::of(record, now)?.length.saturating_mul(2).clamp(rule.block, rule.block_max);
        }
        *self = Self { length: self.length.max(length), memory: self.memory.max(rule.block_max) };
        Ok(())
    }

    /// Whether it can start in the record as it is.
    pub(crate) fn has_room(self, record: Record) -> Result<bool, Unreadable> {
        Ok(self.memory == 0 || History::place(record)?.is_some())
    }

    /// The record must [have room](Self::has_room).
    pub(crate) fn start(self, record: &mut impl RecordMut, now: u64) -> Result<(), Unreadable> {
        if self.memory > 0 {
            let view = Record::new(record.words())?;
            let at = History::place(view)?.ok_or(Unreadable::Damaged)?;
            // Another rule, with a longer `block_max`, may have started the last block.
            let expiry = (now + self.length + self.memory).max(History::of(view, now)?.expiry + 1);
            record.write(at, History { length: self.length, expiry }.words());
        }
        set_block_end(record, now + self.length);
        Ok(())
    }
}

/// What a record remembers of its last growing block. It is all zeros if there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct History {
    pub(crate) length: u64,
    pub(crate) expiry: u64,
}

impl History {
    pub(crate) fn of(record: Record, now: u64) -> Result<Self, Unreadable> {
        match record.tagged(BLOCK_HISTORY)?.filter(|section| section.is_live(now)) {
            None => Ok(Self::default()),
            Some(Section { body: &[length], expiry, .. }) => Ok(Self { length, expiry }),
            Some(_) => Err(Unreadable::Damaged),
        }
    }

    /// Where the record has a section that can hold one.
    pub(crate) fn place(record: Record) -> Result<Option<usize>, Unreadable> {
        Ok(record.tagged(BLOCK_HISTORY)?.filter(|section| section.body.len() == 1).map(|section| section.at))
    }

    /// Its whole section.
    pub(crate) fn words(self) -> [u64; HISTORY_LEN] {
        let [first, second] = Section::header(BLOCK_HISTORY, 0, self.expiry, 1);
        [first, second, self.length]
    }

    /// The one that lasts longer.
    pub(crate) fn or_later(self, other: Self) -> Self {
        if other.expiry > self.expiry { other } else { self }
    }
}

/// Whether a record needs a section for the history of blocks under these rules.
pub(crate) fn needs_history(rules: &[Rule]) -> bool {
    rules.iter().any(|rule| rule.block_max > 0)
}
