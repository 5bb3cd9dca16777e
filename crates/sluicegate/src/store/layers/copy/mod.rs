//! The local copy: what this machine last saw of a store's records, and what it owes the store.
//!
//! Every reply from a server has the record, and the copy keeps it. When the store fails, `on_error=local` decides on
//! that record, and notes each change in a [backlog](sluicegate_core::backlog). The backlog is sent when the store is
//! back: before any other call on its key, and otherwise by a thread ([`sender`]).

mod cache;
mod decisions;
mod documents;
mod edits;
#[cfg(test)]
mod format_tests;
mod freshness;
mod lease_entry;
mod leases;
mod listing;
mod record_entry;
mod sender;

use std::sync::{Arc, Weak};

use self::cache::Cache;
pub(in crate::store) use self::documents::SeenDocument;
pub(crate) use self::listing::CopyReader;
use self::sender::Sender;
use crate::runtime::clock::Clock;
use crate::store::backend::{Backend, Call, Context, Running};

pub(in crate::store) struct LocalCopy {
    this: Weak<Self>,
    store: Arc<dyn Backend>,
    clock: Clock,
    cache: Cache,
    sender: Sender,
}

impl LocalCopy {
    /// `identity` is the same in every process that uses the store.
    pub(in crate::store) fn new(store: Arc<dyn Backend>, clock: &Clock, identity: u64) -> Arc<Self> {
        let (cache, sender) = (Cache::new(identity, clock), Sender::default());
        Arc::new_cyclic(|this| Self { this: this.clone(), store, clock: clock.clone(), cache, sender })
    }
}

impl Backend for LocalCopy {
    fn run<'a>(&'a self, call: Call<'a>, context: Context<'a>) -> Running<'a> {
        if self.store.may_have_backlog() {
            self.look_for_backlogs();
        }
        match call {
            Call::Decide(mode, items) => Running::on(self, self.decide(mode, items, context)),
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
