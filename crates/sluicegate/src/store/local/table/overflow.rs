//! Overflow records, in which the keys that a full shard has no room for are counted together.
//!
//! A key's usage is in the first of these that exists:
//!
//! 1. its own record;
//! 2. the overflow record of its group, which is one of 128 for each limiter name and shard, chosen by hash;
//! 3. the one overflow record of its name and shard.
//!
//! A record begins as a copy of the next one in that list. So whichever record counts a key has all of that key's usage,
//! and perhaps other keys' too: the key may be refused early, but is never admitted too often.
//!
//! A table has one shard for each 512 KB of the cap that it was made with, and at most 64, so a name has at most 8,192
//! groups. Overflow records are neither listed nor saved for a reboot.

use sluicegate_core::record::{self, Record};
use sluicegate_core::{Rule, Shape};

use super::Host;
use super::node::{Node, Place};
use super::room::{Caller, Need};
use super::shard::{Shard, State};
use crate::model::identity::Id;
use crate::store::backend::TableFailure;

/// An overflow record's key is one byte: its group's number, or the last of these.
static KEYS: [u8; 129] = {
    let (mut keys, mut at) = ([0; 129], 0);
    while at < keys.len() {
        keys[at] = at as u8;
        at += 1;
    }
    keys
};
const LEVELS: usize = 3;

/// What a call is about to write to a key's record.
#[derive(Clone, Copy)]
pub(super) struct Write<'a> {
    pub(super) rules: &'a [Rule],
    pub(super) cost: u64,
    /// How urgent it is that a key with no record gets its own.
    pub(super) need: Need,
    pub(super) may_overflow: bool,
}

impl<H: Host> Shard<'_, H> {
    /// The record that has a key's usage, if any does.
    #[inline(always)]
    pub(super) fn find_usage(&self, own: Place, now: u64) -> Result<Option<Node>, TableFailure> {
        self.find(own)?.map_or_else(|| self.find_overflow(own, 1, now), |node| Ok(Some(node)))
    }

    /// The record that a write to a key goes to, with the room that it needs. This commits, and loses no usage.
    pub(super) fn record_for(
        &mut self,
        own: Place,
        write: Write,
        caller: Caller,
    ) -> Result<Node, TableFailure> {
        let (shape, levels) =
            (Shape::Hit(write.rules, write.cost), if write.may_overflow { LEVELS } else { 1 });
        for level in 0..levels {
            let place = self.place(own, level);
            let (need, to_fit) = match level {
                0 => (write.need, [Need::LongerLog, Need::Essential]),
                1 => (Need::Overflow, [Need::LongerOverflowLog, Need::Overflow]),
                _ => (Need::LastResort, [Need::LongerOverflowLog, Need::LastResort]),
            };
            if let Some(node) = self.find(place)? {
                match self.fit(place, node, (write.rules, write.cost), to_fit, caller) {
                    Err(TableFailure::Full) if self.has_expired(node, caller.now) => self.remove(node)?,
                    result => return result,
                }
            }
            let made = match self.find_overflow(own, level + 1, caller.now)? {
                None => self.reshape(place, None, shape, need, caller),
                Some(next) => {
                    let mut copy = self.record_words(Some(next)).to_vec();
                    shape.refit(&mut copy, caller.now)?;
                    self.put(place, None, &copy, need, caller)
                }
            };
            if !matches!(made, Err(TableFailure::Full)) {
                return made;
            }
        }
        Err(TableFailure::Full)
    }

    /// Forgets a key's usage. An overflow record has others' too, so the key is then kept apart for as long as that lasts.
    pub(super) fn reset(&mut self, own: Place, caller: Caller) -> Result<(), TableFailure> {
        let old = self.find(own)?;
        match self.find_overflow(own, 1, caller.now)? {
            Some(overflow) => {
                let empty = record::empty_until(Record::new(self.record_words(Some(overflow)))?.expiry()?);
                self.put(own, old, &empty, old.map_or(Need::Essential, |_| Need::LastResort), caller)
                    .map(drop)
            }
            None => old.map_or(Ok(()), |node| self.remove(node)),
        }
    }

    /// A key's first overflow record from `level` on, unless that has expired.
    fn find_overflow(&self, own: Place, level: usize, now: u64) -> Result<Option<Node>, TableFailure> {
        if self.state(State::OverflowWords) != 0 {
            for level in level..LEVELS {
                if let Some(node) = self.find(self.place(own, level))? {
                    return Ok(Some(node).filter(|&node| !self.has_expired(node, now)));
                }
            }
        }
        Ok(None)
    }

    fn place<'a>(&self, own: Place<'a>, level: usize) -> Place<'a> {
        let group = match level {
            0 => return own,
            1 => (own.hash >> 25) as usize,
            _ => KEYS.len() - 1,
        };
        let id = Id { name: own.id.name, key: &KEYS[group..=group] };
        Place { hash: self.host.hash(id) as u32, id, is_overflow: true }
    }

    fn has_expired(&self, node: Node, now: u64) -> bool {
        self.expiry(node).is_some_and(|expiry| expiry <= now)
    }
}
