//! Changing records without a limiter's rules.
//!
//! A long key may be given in the shortened form that a listing shows.

use std::time::Duration;

use sluicegate_core::backlog::{Backlog, Receipt};
use sluicegate_core::record;

use crate::model::identity::{Id, Name};
use crate::model::{Error, OnError, argument};
use crate::runtime::task::{Via, finish};
use crate::store::{Call, Edit, Engine, Listing, Selection, Store};

/// [`Limiter::reset`](crate::Limiter::reset).
pub fn reset(store: &Store, name: &str, key: &[u8]) -> Result<(), Error> {
    edit(store, name, key, Edit::Reset)
}

/// [`Limiter::block`](crate::Limiter::block).
pub fn block(store: &Store, name: &str, key: &[u8], duration: Duration) -> Result<(), Error> {
    edit(store, name, key, Edit::Block(argument::duration("a block", duration)?))
}

/// [`Limiter::refund`](crate::Limiter::refund), from the newest usage under every rule that has counted the key.
pub fn refund(store: &Store, name: &str, key: &[u8], cost: u64) -> Result<(), Error> {
    let cost = argument::cost(cost)?;
    let refund = |record: record::Record, now| Backlog::of_refund(record, cost, now);
    let backlog = finish(store.read(
        Id::listed(&Name::new(name)?, key, &mut None)?,
        OnError::Raise,
        Via::Thread,
        refund,
    ))?;
    // A receipt's numbers are below 2^53.
    let sender = getrandom::u64().map_err(|error| store.error(error))? >> 11;
    edit(store, name, key, Edit::Merge(&backlog.into(), Receipt { sender, sequence: 1 }))
}

fn edit(store: &Store, name: &str, key: &[u8], edit: Edit) -> Result<(), Error> {
    let (name, mut spare) = (Name::new(name)?, None);
    finish(store.run(Call::Edit(Id::listed(&name, key, &mut spare)?, edit), OnError::Raise, Via::Thread))
        .map(drop)
}

/// Forgets the usage and the blocks of all of one name's keys, or of every name's, and says how many keys had any.
/// Leases and overrides stay.
pub fn clear(store: &Store, name: Option<&str>) -> Result<u64, Error> {
    if let Engine::Shared(shared) = store.engine() {
        return shared
            .clear(name.map(Name::new).transpose()?.as_ref())
            .map_err(|failure| store.error(failure));
    }
    let (name, mut listing) = (name.map(Name::new).transpose()?, Listing::new(store));
    let selection = Selection { name: name.as_ref(), with_leases: false };
    std::iter::from_fn(|| finish(listing.next(selection, Via::Thread))).try_fold(0, |count, listed| {
        listed.and_then(|listed| reset(store, &listed.name, &listed.key)).map(|()| count + 1)
    })
}
