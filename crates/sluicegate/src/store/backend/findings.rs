//! What a store learns during a call besides its answer, for the layers above it. A call that fails has findings too.

use std::sync::Arc;

use arrayvec::ArrayVec;
use futures_channel::oneshot;
use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::decide::assess;
use sluicegate_core::record::Record;
use sluicegate_core::{Ask, Mode, Outcome, Reason};

use super::{Decided, Failure, Item};

/// An item is a position among a decision's items, and 0 in any other call.
#[derive(Default)]
pub(crate) struct Findings {
    /// At most one for each item. A server gives them with every reply, and a shared file only when it fails.
    snapshots: Vec<Snapshot>,
    /// The items whose cost the store took and still has, although the call did not go ahead; each with the time.
    pub(crate) stranded: Vec<(usize, u64)>,
    pub(crate) doubt: Option<Doubt>,
    /// Why a layer answered in the store's place.
    pub(crate) failure: Option<Failure>,
    /// Whether the local copy answered without asking the store, so that the call says nothing of the store's health.
    pub(crate) has_spared_store: bool,
}

/// What a store held for one item.
#[derive(Clone)]
pub(crate) struct Snapshot {
    pub(crate) item: usize,
    pub(crate) content: Content,
    /// The store's time.
    pub(crate) now: u64,
    /// Larger in a later state of the record, unless the store's clock has stepped back.
    pub(crate) version: u64,
}

#[derive(Clone)]
pub(crate) enum Content {
    Record(Arc<Vec<u64>>),
    /// How many leases are live.
    Leases(u64),
}

/// A request that was sent and not answered in time, so that the store may or may not have run it.
pub(crate) struct Doubt {
    pub(crate) items: Vec<usize>,
    pub(crate) late_reply: LateReply,
}

/// For each of a doubtful request's items, the time at which the store changed its count, if it did. For a lease, that
/// time means nothing. It is cancelled if the reply never comes.
pub(crate) type LateReply = oneshot::Receiver<Vec<Option<u64>>>;

impl Findings {
    /// Each replaces any earlier one of its item.
    pub(crate) fn add(&mut self, snapshots: Vec<Snapshot>) {
        if self.snapshots.is_empty() {
            self.snapshots = snapshots;
        } else {
            self.snapshots.retain(|old| snapshots.iter().all(|new| new.item != old.item));
            self.snapshots.extend(snapshots);
        }
    }

    pub(crate) fn snapshot(&self, item: usize) -> Option<&Snapshot> {
        self.snapshots.iter().find(|snapshot| snapshot.item == item)
    }

    /// An item's record if it is readable, and the store's time.
    pub(crate) fn record(&self, item: usize) -> Option<(Record<'_>, u64)> {
        let Snapshot { content: Content::Record(words), now, .. } = self.snapshot(item)? else { return None };
        Some((Record::new(words).ok()?, *now))
    }

    /// The refusal that follows from the records which were seen, whatever became of the rest of the call.
    pub(crate) fn refusal(&self, mode: Mode, items: &[Item]) -> Option<Decided> {
        let outcome = |(index, item): (usize, &Item)| {
            let is_stranded = self.stranded.iter().any(|&(stranded, _)| stranded == index);
            let (record, now) = self.record(index).filter(|_| !is_stranded)?;
            Some(assess(item.rules, record, Ask { mode, cost: item.cost, now }).ok()?.outcome)
        };
        let outcomes: ArrayVec<Outcome, MAX_ITEMS> =
            items.iter().enumerate().map(|item| outcome(item).unwrap_or_default()).collect();
        Some(Decided::among(items, &outcomes)).filter(|decided| decided.outcome.reason != Reason::Ok)
    }
}
