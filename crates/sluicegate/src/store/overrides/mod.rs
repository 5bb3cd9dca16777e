//! Overrides: limits that an operator has set for some of a limiter's keys, in place of those in the code.
//!
//! A store holds all of its overrides in up to 256 pages, with an index of their revisions ([`format`]). Each process keeps
//! a copy in memory ([`table`]) and picks a key's rules before it calls the store, so no store knows what an override means.
//! The process reads the index again when that may have changed, and then the pages that have ([`refresh`]).

mod batcher;
mod change;
mod format;
mod pattern;
mod refresh;
mod scope;
mod table;

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI64, AtomicU64, AtomicUsize};

use self::batcher::Batcher;
pub(crate) use self::change::Change;
use self::refresh::Freshness;
pub(crate) use self::scope::OverrideScope;
pub(crate) use self::table::Limit;
use self::table::{Page, Slot, Table};
use super::Store;
use crate::model::identity::{Id, Name};
use crate::model::{Error, Override, Spec};
use crate::os::fork::Gated;

/// A thread keeps the tables of this many stores at hand.
const RECENT_TABLES: usize = 4;

thread_local! {
    /// A decision that finds its store's table here takes no lock, and writes nothing that threads share.
    static RECENT: [Cell<Option<Arc<Table>>>; RECENT_TABLES] = const { [const { Cell::new(None) }; RECENT_TABLES] };
}

/// What a call's overrides are looked up by.
#[derive(Clone, Default)]
pub(crate) enum Subject {
    #[default]
    Key,
    /// The key is made from this one, as by adding a route. It is in its stored form.
    Wrapped(Arc<[u8]>),
    /// No override applies.
    Nobody,
}

impl Subject {
    pub(crate) fn wrapped(name: &Name, key: &[u8]) -> Result<Self, Error> {
        Ok(Self::Wrapped(Id::new(name, key, &mut None)?.key.into()))
    }
}

/// What one process knows of one store's overrides.
pub(super) struct Overrides {
    table: Gated<Arc<Table>>,
    /// The table's serial number, or 0 while it is empty.
    serial: AtomicU64,
    place_in_recent: usize,
    /// How far the store's clock is ahead of this machine's.
    skew: AtomicI64,
    freshness: Freshness,
    refreshes: Batcher<(), ()>,
    changes: Batcher<Vec<Change>, Result<usize, Error>>,
}

impl Default for Overrides {
    fn default() -> Self {
        static STORES: AtomicUsize = AtomicUsize::new(0);
        Self {
            table: Gated::new(Arc::default()),
            serial: 0.into(),
            place_in_recent: STORES.fetch_add(1, Relaxed) % RECENT_TABLES,
            skew: 0.into(),
            freshness: Freshness::default(),
            refreshes: Batcher::new(),
            changes: Batcher::new(),
        }
    }
}

impl Overrides {
    #[inline]
    pub(super) fn has_just_timed_out(&self) -> bool {
        self.freshness.has_just_timed_out()
    }

    #[inline]
    pub(super) fn is_crowded(&self) -> bool {
        self.freshness.is_crowded()
    }

    #[inline(never)]
    fn table(&self) -> Arc<Table> {
        self.table.with(|table| table.clone())
    }

    /// `work` gets `None` if there are no overrides.
    #[inline(always)]
    fn with_table<R>(&self, work: impl FnOnce(Option<&Table>) -> R) -> R {
        let (serial, place) = (self.serial.load(Acquire), self.place_in_recent % RECENT_TABLES);
        let table = (serial != 0).then(|| {
            let recent = RECENT.try_with(|recent| recent[place].take()).ok().flatten();
            recent.filter(|table| table.serial == serial).unwrap_or_else(|| self.table())
        });
        let result = work(table.as_deref());
        if table.is_some() {
            let _ = RECENT.try_with(|recent| recent[place].set(table));
        }
        result
    }

    /// Puts in pages that were read while `base` was the table, or with no `base` pages that this process has just written.
    ///
    /// Two readings can end in either order. So if a page has changed meanwhile, the later revision is kept.
    fn install(&self, base: Option<&Table>, index_revision: u64, pages: Vec<(u8, Option<Page>)>) {
        let former = self.table.with(|table| {
            let pages = pages.into_iter().filter(|(number, page)| {
                let known = table.revision_of(*number);
                base.is_some_and(|base| base.revision_of(*number) == known)
                    || page.as_ref().is_some_and(|page| page.revision > known)
            });
            let next = Arc::new(table.with_pages(index_revision, pages));
            self.serial.store(if next.len() == 0 { 0 } else { next.serial }, Release);
            std::mem::replace(table, next)
        });
        // Freeing many pages takes a while, so it is done outside the lock.
        drop(former);
    }
}

/// These go by what the process knows. [`follow_overrides`](Self::follow_overrides) first brings that up to date.
impl Store {
    /// Hands `work` the limit that an override gives a key, if one does.
    #[inline(always)]
    pub(crate) fn with_override<R>(
        &self,
        id: Id,
        subject: &Subject,
        work: impl FnOnce(Option<&Limit>) -> R,
    ) -> R {
        self.0.overrides.with_table(|table| {
            work(table.and_then(|it| self.find(it, id, subject)).map(|(_, slot)| &slot.limit))
        })
    }

    pub(crate) fn override_of(&self, id: Id, subject: &Subject) -> Option<Override> {
        self.0
            .overrides
            .with_table(|table| self.find(table?, id, subject).and_then(|(page, slot)| page.describe(slot)))
    }

    /// The rules that an override gives a rate limiter's key, if one does.
    pub(crate) fn spec_of_override(&self, id: Id, subject: &Subject) -> Option<Arc<Spec>> {
        self.with_override(id, subject, |limit| {
            if let Limit::Rate(spec) = limit? { Some(spec.clone()) } else { None }
        })
    }

    pub(crate) fn has_overrides(&self) -> bool {
        self.0.overrides.serial.load(Relaxed) != 0
    }

    /// The rules of some override, in force or lately ended, whose [`Spec::policy`] this is.
    pub(crate) fn spec_of_policy(&self, policy: u32) -> Option<Arc<Spec>> {
        let overrides = &self.0.overrides;
        overrides.with_table(|table| match table {
            Some(table) => table.spec_of_policy(policy).cloned(),
            None => overrides.table().spec_of_policy(policy).cloned(),
        })
    }

    #[inline(always)]
    fn find<'a>(&self, table: &'a Table, id: Id, subject: &Subject) -> Option<(&'a Page, &'a Slot)> {
        let inner = match subject {
            Subject::Key => None,
            Subject::Wrapped(inner) => Some(&inner[..]),
            Subject::Nobody => return None,
        };
        table.find(id, inner, || self.time_of_overrides())
    }

    /// The store's time, as near as this process knows it.
    pub(crate) fn time_of_overrides(&self) -> u64 {
        self.now().saturating_add_signed(self.0.overrides.skew.load(Relaxed))
    }
}
