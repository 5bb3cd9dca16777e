//! In-flight limits. A key's leases are one section of a record of their own: slots of an id and an expiry.

pub mod ticket;

use crate::bounds::{MAX_DURATION, MAX_LEASES, MAX_TIME};
use crate::record::{LEASES, Record, RecordMut, SECTION_HEADER, Unreadable, set_limit, stamp};

/// The words of one slot.
pub(crate) const SLOT: usize = 2;
const FEWEST_SLOTS: u64 = 2;

/// One call about one lease.
#[derive(Clone, Copy, Debug)]
pub struct Ask {
    /// No other lease has it.
    pub id: u64,
    /// The operation.
    pub action: Action,
}

/// What to do with a lease.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Take it, if there is a free slot.
    Acquire {
        /// From 1 to [`MAX_LEASES`](crate::bounds::MAX_LEASES).
        limit: u64,
        /// The lease time.
        time: u64,
    },
    /// Make it last this long from now, if it is live.
    Renew(u64),
    /// End it, if it is live.
    Release,
    /// The id is that of a [ticket]. Hold it for this long, or with 0 give it up.
    Ticket(u64),
}

/// What came of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Whether the lease was taken, renewed or released. If not, nothing changed.
    pub is_done: bool,
    /// The key's live leases after the call.
    pub count: u64,
    /// For a refusal, the wait until the first of them runs out.
    pub wait: u64,
    /// For a renewal or a release of a lease that isn't live, the [`limit`] of the key's other leases, if it has any.
    pub limit: u64,
}

/// What a call is to do to a record.
pub enum Plan {
    /// Nothing.
    Leave(Tally),
    /// Give it this shape, and plan again.
    Grow(usize),
    /// A change in place.
    Write(Change),
}

/// A change to the record that it was planned for.
pub struct Change {
    slot: Option<SlotChange>,
    /// Where the section's label is, and its new limit.
    label: Option<(usize, u64)>,
    tally: Tally,
}

struct SlotChange {
    section: usize,
    section_expiry: u64,
    slot: usize,
    words: [u64; SLOT],
}

impl Change {
    fn of_slot(slot: SlotChange, count: u64) -> Self {
        Self { slot: Some(slot), label: None, tally: Tally { is_done: true, count, ..Tally::default() } }
    }

    /// Makes it.
    pub fn apply(self, record: &mut impl RecordMut) -> Tally {
        if let Some(SlotChange { section, section_expiry, slot, words }) = self.slot {
            record.write(section + SECTION_HEADER + slot * SLOT, words);
            record.write(section, [stamp(LEASES, section_expiry)]);
        }
        if let Some((at, limit)) = self.label {
            set_limit(record, at, limit);
        }
        self.tally
    }
}

/// Reads a record for a call.
pub fn plan(record: Record, Ask { id, action }: Ask, now: u64) -> Result<Plan, Unreadable> {
    let (section, slots) = slots(record)?;
    let (mut own, mut free) = (None, None);
    // These are of the other live leases.
    let (mut count, mut first_expiry, mut last_expiry) = (0, u64::MAX, 0);
    for (slot, &[holder, expiry]) in slots.iter().enumerate() {
        if expiry <= now {
            free = free.or(Some(slot));
        } else if holder == id {
            own = Some((slot, expiry));
        } else {
            (count, first_expiry, last_expiry) =
                (count + 1, first_expiry.min(expiry), last_expiry.max(expiry));
        }
    }
    let known_limit = if count > 0 { limit(record)? } else { 0 };
    let label = record.tagged(LEASES)?.and_then(|section| Some((section.end(), section.label()?.limit)));
    // A lease that a store has lost is taken again under the largest limit, which is not the key's own.
    let new_label = match (action, label) {
        (Action::Acquire { limit, .. }, Some((at, old))) if limit < MAX_LEASES || known_limit == 0 => {
            let limit = if limit < MAX_LEASES { limit } else { 0 };
            (limit != old).then_some((at, limit))
        }
        _ => None,
    };
    let write = |slot, expiry: u64| {
        let (words, count) = if expiry == 0 { ([0; SLOT], count) } else { ([id, expiry], count + 1) };
        let slot = SlotChange { section, section_expiry: last_expiry.max(expiry), slot, words };
        Plan::Write(Change { label: new_label, ..Change::of_slot(slot, count) })
    };
    Ok(match (action, own, free) {
        (Action::Ticket(time), ..) => ticket::plan(record, id, time, now)?,
        (Action::Acquire { limit, .. }, ..) if count >= limit => {
            let tally = Tally { count, wait: first_expiry - now, ..Tally::default() };
            new_label
                .map_or(Plan::Leave(tally), |_| Plan::Write(Change { slot: None, label: new_label, tally }))
        }
        (Action::Acquire { .. }, ..) if label.is_none() && !slots.is_empty() => Plan::Grow(slots.len()),
        (Action::Acquire { time, .. }, Some((slot, _)), _)
        | (Action::Acquire { time, .. }, _, Some(slot)) => write(slot, now + time),
        (Action::Acquire { limit, .. }, _, None) => Plan::Grow(slots_for(count, limit)),
        // A clock that has stepped back takes no time from a lease.
        (Action::Renew(time), Some((slot, expiry)), _) => write(slot, expiry.max(now + time)),
        (Action::Release, Some((slot, _)), _) => write(slot, 0),
        (_, None, _) => Plan::Leave(Tally { count, limit: known_limit, ..Tally::default() }),
    })
}

/// The limit under which a slot of the key was last asked for; 0 if that isn't known.
pub fn limit(record: Record) -> Result<u64, Unreadable> {
    Ok(record.tagged(LEASES)?.and_then(|section| section.label()).map_or(0, |label| label.limit))
}

/// The id and the expiry of each live lease.
pub fn live(record: Record<'_>, now: u64) -> Result<impl Iterator<Item = [u64; 2]> + Clone, Unreadable> {
    Ok(slots(record)?.1.iter().copied().filter(move |&[_, expiry]| expiry > now))
}

/// Twice what is in use. The last step goes straight to the limit, since two large copies in a row may not
/// fit one shard.
pub(crate) fn slots_for(count: u64, limit: u64) -> usize {
    let doubled = (count * 2).max(FEWEST_SLOTS);
    (if doubled * 2 > limit { limit } else { doubled }) as usize
}

/// Where the section is, and its slots; none if there is no section.
pub(crate) fn slots(record: Record<'_>) -> Result<(usize, &[[u64; SLOT]]), Unreadable> {
    let Some(section) = record.tagged(LEASES)? else { return Ok((0, &[])) };
    match section.body.as_chunks() {
        (slots, []) if slots.iter().all(|&[_, expiry]| expiry <= MAX_TIME + MAX_DURATION) => {
            Ok((section.at, slots))
        }
        _ => Err(Unreadable::Damaged),
    }
}

/// Copies the live leases to a larger body, and gives their last expiry.
pub(crate) fn copy(record: Record, now: u64, body: &mut [u64]) -> Result<u64, Unreadable> {
    let leases = live(record, now)?;
    body.as_chunks_mut().0.iter_mut().zip(leases.clone()).for_each(|(to, from)| *to = from);
    Ok(leases.map(|[_, expiry]| expiry).max().unwrap_or(0))
}
