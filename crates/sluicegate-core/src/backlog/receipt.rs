//! What a record remembers of the backlogs that it has received, so that one can be sent again after a lost reply.
//!
//! Receipts are a section of their own. Its body has three words for each sender, oldest first: the sender, the
//! sequence number of its last backlog, and the time at which that backlog expires.

use crate::record::{self, RECEIPTS, Record, Unreadable, stamp};

/// A sender that repeats a backlog after this many others have sent theirs is counted again.
const MAX_SENDERS: usize = 256;

/// Names one backlog of one record. Both numbers are below 2^53.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Receipt {
    /// The copy that the backlog was made in.
    pub sender: u64,
    /// Larger for each later backlog from that sender.
    pub sequence: u64,
}

impl Receipt {
    pub(super) fn is_in(self, record: Record, now: u64) -> Result<bool, Unreadable> {
        Ok(live(record, now)?.any(|[sender, sequence, _]| sender == self.sender && sequence >= self.sequence))
    }

    /// The last sequence number of a sender, and when its receipt expires.
    pub(super) fn last_of(sender: u64, record: Record, now: u64) -> Option<[u64; 2]> {
        live(record, now)
            .ok()?
            .find(|receipt| receipt[0] == sender)
            .map(|[_, sequence, expiry]| [sequence, expiry])
    }

    pub(super) fn add_to(self, words: &mut Vec<u64>, expiry: u64, now: u64) -> Result<(), Unreadable> {
        let record = Record::new(words)?;
        let (own, mut kept): (Vec<_>, Vec<_>) =
            live(record, now)?.partition(|receipt| receipt[0] == self.sender);
        // It also stands for the sender's earlier backlogs, which a paused process may still send.
        kept.push([self.sender, self.sequence, own.iter().map(|receipt| receipt[2]).fold(expiry, u64::max)]);
        kept.drain(..kept.len().saturating_sub(MAX_SENDERS));
        let last = kept.iter().map(|receipt| receipt[2]).fold(0, u64::max);
        let mut section = [&[stamp(RECEIPTS, last), 0], kept.as_flattened()].concat();
        record::set_section_length(&mut section);
        let place = record.tagged(RECEIPTS)?.map_or(words.len()..words.len(), |old| old.at..old.end());
        words.splice(place, section);
        Ok(())
    }
}

fn live(record: Record<'_>, now: u64) -> Result<impl Iterator<Item = [u64; 3]>, Unreadable> {
    let section = record.tagged(RECEIPTS)?.filter(|section| section.is_live(now));
    match section.map_or(&[][..], |section| section.body).as_chunks() {
        (receipts, []) => Ok(receipts.iter().copied().filter(move |receipt| now < receipt[2])),
        _ => Err(Unreadable::Damaged),
    }
}
