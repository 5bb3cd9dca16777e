//! What a store is asked, and what it answers.

use std::sync::Arc;

use sluicegate_core::backlog::{Backlog, Receipt};
use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::edit::Taken;
use sluicegate_core::lease::{self, Tally};
use sluicegate_core::{Mode, Outcome, Reason, Rule, group};

use crate::model::identity::{Companion, Id, Name};

#[derive(Clone, Copy)]
pub(crate) enum Call<'a> {
    /// 1 to 16 different records, all or nothing.
    Decide(Mode, &'a [Item<'a>]),
    Edit(Id<'a>, Edit<'a>),
    /// The name is [of leases](Name::of_leases), or [of tickets](Name::of_tickets).
    Lease(Id<'a>, LeaseCall),
    Read(Id<'a>),
    /// Gives a [document](sluicegate_core::document) as a record, after the swap if there is one.
    Document(Id<'a>, Option<&'a Swap>),
    /// One batch of the keys that are in use.
    List(Selection<'a>, Cursor),
    Measure,
    Ping,
}

impl Call<'_> {
    /// Whether it says if some work may go ahead.
    pub(crate) fn admits(self) -> bool {
        matches!(self, Self::Decide(..)) || matches!(self, Self::Lease(_, lease) if lease.is_acquire())
    }
}

/// Puts `document` in place of the one whose revision is `replaces`. If the store has another, nothing changes.
#[derive(Clone)]
pub(crate) struct Swap {
    pub(crate) replaces: u64,
    pub(crate) document: Arc<[u64]>,
}

/// Which keys a listing has.
#[derive(Clone, Copy)]
pub(crate) struct Selection<'a> {
    /// Those of one name, or of every limiter's.
    pub(crate) name: Option<&'a Name>,
    /// Those of in-flight limiters too.
    pub(crate) with_leases: bool,
}

impl Selection<'_> {
    /// Whether it has the keys that are stored under this [`Name::text`].
    pub(crate) fn includes(self, stored: &[u8]) -> bool {
        let plain = match stored {
            [first, plain @ ..] if *first == Companion::Leases as u8 && self.with_leases => plain,
            plain => plain,
        };
        self.name.map_or_else(|| Name::as_written(plain).is_some(), |name| name.text.as_bytes() == plain)
    }
}

/// Where a listing has got to. It begins at the default.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cursor {
    /// Which part of a table, or which server.
    pub(crate) part: usize,
    /// Where in a server.
    pub(crate) position: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Item<'a> {
    pub(crate) id: Id<'a>,
    /// With none the cost is 0, and only a block refuses.
    pub(crate) rules: &'a Arc<[Rule]>,
    pub(crate) cost: u64,
    /// Decided on its own, at the same instant as the others. It decides the call only if all are apart.
    pub(crate) apart: bool,
    /// Whether the caller wants [`Decided::outcomes`], which takes an allocation.
    pub(crate) is_itemised: bool,
}

impl Item<'_> {
    /// Whether an item of a call has no say in it, because it is decided apart and some other isn't.
    pub(crate) fn is_aside(items: &[Self], index: usize) -> bool {
        items[index].apart && items.iter().any(|item| !item.apart)
    }
}

/// The commonest call: a `consume` on one record.
pub(crate) struct Hit<'a, R> {
    pub(crate) id: Id<'a>,
    pub(crate) rules: R,
    pub(crate) cost: u64,
}

#[derive(Clone, Copy)]
pub(crate) enum Edit<'a> {
    Refund {
        rules: &'a Arc<[Rule]>,
        cost: u64,
        taken: Taken,
    },
    Block(u64),
    /// Blocks until this time of the store's, unless a block lasts longer already.
    BlockUntil(u64),
    Reset,
    Merge(&'a Arc<Backlog>, Receipt),
}

#[derive(Clone, Copy)]
pub(crate) struct LeaseCall {
    pub(crate) ask: lease::Ask,
    /// Until when the caller knows that it has the lease, by its own clock; 0 if it doesn't.
    pub(crate) held_until: u64,
}

impl LeaseCall {
    /// A ticket only orders waiters, so no layer stands in for the store or reports its failure.
    pub(crate) fn is_ticket(self) -> bool {
        matches!(self.ask.action, lease::Action::Ticket(_))
    }

    pub(crate) fn is_acquire(self) -> bool {
        matches!(self.ask.action, lease::Action::Acquire { .. })
    }
}

impl From<lease::Ask> for LeaseCall {
    fn from(ask: lease::Ask) -> Self {
        Self { ask, held_until: 0 }
    }
}

pub(crate) enum Reply {
    Decided(Decided),
    Done,
    Leased(Leased),
    Record { words: Vec<u64>, now: u64 },
    Listed { records: Vec<Listed>, next: Option<Cursor> },
    Measured { records: u64, bytes_used: u64, size: u64 },
}

/// A key that is in use.
#[derive(Debug)]
pub(crate) struct Listed {
    /// Its [`Name::text`].
    pub(crate) name: String,
    /// As it is stored.
    pub(crate) key: Vec<u8>,
    pub(crate) holding: Holding,
    /// The store's time when it was read.
    pub(crate) now: u64,
}

/// What a store has for a key.
#[derive(Debug)]
pub(crate) enum Holding {
    /// A copy of its record.
    Record(Vec<u64>),
    /// How many live leases, and the limit that they were last counted against, or 0.
    Leases { count: u64, limit: u64 },
}

impl Listed {
    /// Its record's words; none for leases.
    pub(crate) fn words(&self) -> &[u64] {
        if let Holding::Record(words) = &self.holding { words } else { &[] }
    }
}

#[derive(Clone)]
pub(crate) struct Decided {
    /// The deciding item.
    pub(crate) index: usize,
    pub(crate) outcome: Outcome,
    /// What each item would have been told alone.
    pub(crate) reasons: [Reason; MAX_ITEMS],
    /// Each item's own, if there are several, they are itemised, and something counted them.
    pub(crate) outcomes: Option<Box<[Outcome]>>,
    /// A bit for each item whose cost was taken.
    pub(crate) taken: u16,
    /// Whether the failure policy answered.
    pub(crate) degraded: bool,
}

impl Decided {
    pub(crate) fn of_one(outcome: Outcome) -> Self {
        let (reasons, taken) = ([outcome.reason; MAX_ITEMS], u16::from(outcome.cost > 0));
        Self { index: 0, outcome, reasons, outcomes: None, taken, degraded: false }
    }

    /// From each item's outcome. That of an item which is aside, and which the store failed on, is the default.
    pub(crate) fn among(items: &[Item], outcomes: &[Outcome]) -> Self {
        let taken = outcomes.iter().rev().fold(0, |bits, outcome| bits << 1 | u16::from(outcome.cost > 0));
        let deciding =
            outcomes.iter().copied().enumerate().filter(|&(index, _)| !Item::is_aside(items, index));
        let (index, outcome) = group::pick(deciding).expect("a call has at least one item");
        let reasons = std::array::from_fn(|item| match outcomes.get(item) {
            Some(own) if Item::is_aside(items, item) && *own == Outcome::default() => Reason::StoreError,
            own => own.map_or(Reason::Ok, |own| own.reason),
        });
        let outcomes = items[0].is_itemised.then(|| outcomes[..items.len()].into());
        Self { index, outcome, reasons, outcomes, taken, degraded: false }
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Leased {
    /// By the store or, if `degraded`, in the local copy.
    Counted { tally: Tally, degraded: bool },
    /// The answer of a failure policy that counts nothing.
    Uncounted(Reason),
}

impl From<Tally> for Reply {
    fn from(tally: Tally) -> Self {
        Self::Leased(Leased::Counted { tally, degraded: false })
    }
}

impl Reply {
    pub(crate) fn decided(self) -> Decided {
        match self {
            Self::Decided(decided) => decided,
            reply => reply.mismatch(),
        }
    }

    pub(crate) fn leased(self) -> Leased {
        match self {
            Self::Leased(leased) => leased,
            reply => reply.mismatch(),
        }
    }

    /// Of a lease that was counted.
    pub(crate) fn tally(self) -> Tally {
        match self {
            Self::Leased(Leased::Counted { tally, .. }) => tally,
            reply => reply.mismatch(),
        }
    }

    pub(crate) fn mismatch(self) -> ! {
        unreachable!("a backend's reply doesn't match the call")
    }
}
