//! The local copy: what this machine last saw of a store's records, and what it owes the store.
//!
//! Every reply from a server has the record, and the copy keeps it. When the store fails, `on_error=local` decides on
//! that record, and notes each change in a [backlog](sluicegate_core::backlog). The backlog is sent when the store is
//! back: before any other call on its key, and otherwise by a thread ([`sender`]).
//!
//! While a server works, the copy spares it two kinds of call: a [`flood`] of refusals, and those that a [`prefetch`] has
//! counted already.

mod cache;
mod decisions;
mod documents;
mod edits;
mod flood;
#[cfg(test)]
mod format_tests;
mod freshness;
mod give_back;
mod glance;
mod lease_entry;
mod leases;
mod listing;
mod prefetch;
mod priority;
mod record_entry;
mod sender;
mod status;
mod stock;
mod streak;

use std::sync::{Arc, Weak};

use self::cache::Cache;
pub(in crate::store) use self::documents::SeenDocument;
use self::flood::FloodWatch;
pub(crate) use self::listing::CopyReader;
use self::prefetch::Plan;
use self::sender::Sender;
use crate::runtime::clock::Clock;
use crate::store::backend::{Backend, Call, Context, Reply, Running};

pub(in crate::store) struct LocalCopy {
    this: Weak<Self>,
    store: Arc<dyn Backend>,
    clock: Clock,
    cache: Cache,
    sender: Sender,
    flood_watch: FloodWatch,
    /// How far ahead a busy key's cost is taken, in microseconds; 0 for not at all.
    prefetch: u64,
}

impl LocalCopy {
    /// `identity` is the same in every process that uses the store.
    pub(in crate::store) fn new(
        store: Arc<dyn Backend>,
        clock: &Clock,
        identity: u64,
        prefetch: u64,
    ) -> Arc<Self> {
        let (cache, sender, flood_watch) =
            (Cache::new(identity, clock), Sender::default(), FloodWatch::default());
        let clock = clock.clone();
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            store,
            clock,
            cache,
            sender,
            flood_watch,
            prefetch,
        })
    }
}

impl Backend for LocalCopy {
    fn run<'a>(&'a self, call: Call<'a>, context: Context<'a>) -> Running<'a> {
        if self.store.may_have_backlog() {
            self.look_for_backlogs();
        }
        match call {
            Call::Decide(mode, items) => {
                let plan = self.plan_prefetch(mode, items);
                let spared = match &plan {
                    Plan::Spent(decided) => Some(decided.clone()),
                    Plan::BesideStock if items.iter().any(|item| self.is_short_of_room(item)) => None,
                    _ => self.cached_refusal(mode, items),
                };
                context.findings.has_spared_store = spared.is_some();
                match (spared, plan) {
                    (Some(decided), _) => Running::Finished(Some(Ok(Reply::Decided(decided)))),
                    (None, Plan::Fetch(order)) => Running::on(self, self.fetch(order, &items[0], context)),
                    (None, Plan::BesideStock) => {
                        Running::on(self, self.decide_beside_stock(mode, items, context))
                    }
                    (None, _) => Running::on(self, self.decide(mode, items, context)),
                }
            }
            Call::Edit(id, edit) => Running::on(self, self.edit(id, edit, context)),
            Call::Read(id) => Running::on(self, self.read(id, context)),
            Call::Lease(id, lease) if !lease.is_ticket() => Running::on(self, self.lease(id, lease, context)),
            Call::Lease(..) | Call::Document(..) | Call::List(..) | Call::Measure | Call::Ping => {
                self.store.run(call, context)
            }
        }
    }

    fn is_remote(&self) -> bool {
        self.store.is_remote()
    }

    fn is_well(&self) -> bool {
        self.store.is_well()
    }
}
