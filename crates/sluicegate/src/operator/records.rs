//! Reading and changing records without a limiter's rules.
//!
//! A long key may be given in the shortened form that a listing shows.

use std::time::Duration;

use sluicegate_core::backlog::{Backlog, Receipt};
use sluicegate_core::lease::{Action, Ask};
use sluicegate_core::record;

use crate::model::identity::{Id, Name};
use crate::model::{Error, OnError, Record, argument};
use crate::runtime::task::{Via, finish};
use crate::store::{Call, Edit, Engine, Listed, Listing, Store};

/// What a store holds for a name and a key.
#[derive(Debug)]
pub struct Entry {
    /// The limiter's name.
    pub name: String,
    /// The key.
    pub key: Vec<u8>,
    /// Its record, if it has one.
    pub record: Option<Record>,
    /// The store's time.
    pub now: u64,
}

/// The live records of one name, or of all. One that can't be read is left out.
pub fn entries(
    store: &Store,
    name: Option<&str>,
) -> Result<impl Iterator<Item = Result<Entry, Error>> + use<>, Error> {
    let (name, mut listing) = (name.map(Name::new).transpose()?, Listing::new(store));
    let describe = |Listed { name, key, words, now }| {
        let record = Record::describe(record::Record::new(&words).ok()?, now, None).ok()?;
        Some(Entry { name, key, record, now })
    };
    let listed = std::iter::from_fn(move || finish(listing.next(name.as_ref(), Via::Thread)));
    Ok(listed.filter_map(move |listed| listed.map(describe).transpose()))
}

/// One record.
pub fn entry(store: &Store, name: &str, key: &[u8]) -> Result<Entry, Error> {
    let (record, now) =
        finish(store.describe(Id::listed(&Name::new(name)?, key, &mut None)?, OnError::Raise, Via::Thread))?;
    Ok(Entry { name: name.into(), key: key.into(), record, now })
}

/// How many live leases a key has under an in-flight limiter's name.
pub fn leases(store: &Store, name: &str, key: &[u8]) -> Result<u64, Error> {
    // Releasing a lease that nobody has changes nothing, and counts the others.
    let (name, ask) = (Name::new(name)?.of_leases(), Ask { id: 0, action: Action::Release });
    let mut spare = None;
    let call = Call::Lease(Id::listed(&name, key, &mut spare)?, ask.into());
    Ok(finish(store.run(call, OnError::Raise, Via::Thread))?.tally().count)
}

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
    entries(store, name)?.try_fold(0, |count, entry| {
        entry.and_then(|entry| reset(store, &entry.name, &entry.key)).map(|()| count + 1)
    })
}
