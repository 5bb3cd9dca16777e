//! Tickets, which keep the waiters of different processes in order.
//!
//! A process that has waiters for a key holds a ticket with the arrival time of the first of them. A key's tickets are
//! stored like [leases](crate::lease), in a record of their own. A ticket's id is that arrival time and its process's tag.

use super::{Change, Plan, SlotChange, Tally, slots, slots_for};
use crate::record::{Record, Unreadable};

/// Any further process waits without a ticket, until one is free.
pub const MAX_TICKETS: u64 = 256;
const TAG_BITS: u32 = 20;

/// The id of a ticket. `arrival` is in Unix milliseconds, and only the low bits of `tag` are used.
pub fn id(arrival: u64, tag: u64) -> u64 {
    (arrival << TAG_BITS) | (tag % (1 << TAG_BITS))
}

/// Replaces the ticket that has the tag of `id` with one that lasts for `time`, or with none if that is 0.
///
/// The tally's count is the earliest arrival among the other tickets, or 0 if there are none.
pub(crate) fn plan(record: Record, id: u64, time: u64, now: u64) -> Result<Plan, Unreadable> {
    let (section, slots) = slots(record)?;
    let is_own = |holder: u64| (holder ^ id).trailing_zeros() >= TAG_BITS;
    let others = || slots.iter().filter(|&&[holder, expiry]| expiry > now && !is_own(holder));
    let earliest = others().map(|[holder, _]| holder >> TAG_BITS).min().unwrap_or(0);
    let last_expiry = others().map(|&[_, expiry]| expiry).max().unwrap_or(0);
    let write = |slot, words: [u64; 2]| {
        let section_expiry = last_expiry.max(words[1]);
        Plan::Write(Change::of_slot(SlotChange { section, section_expiry, slot, words }, earliest))
    };
    let own = slots.iter().position(|&[holder, expiry]| expiry > now && is_own(holder));
    let free = slots.iter().position(|&[_, expiry]| expiry <= now);
    let count = others().count() as u64;
    Ok(match (own, free) {
        (Some(slot), _) if time == 0 => write(slot, [0, 0]),
        (None, _) if time == 0 || count >= MAX_TICKETS => {
            Plan::Leave(Tally { count: earliest, ..Tally::default() })
        }
        (Some(slot), _) | (None, Some(slot)) => write(slot, [id, now + time]),
        (None, None) => Plan::Grow(slots_for(count, MAX_TICKETS)),
    })
}
