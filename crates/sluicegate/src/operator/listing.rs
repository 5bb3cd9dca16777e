//! Reading keys as this machine sees them: from the store, and from the local copy where that is ahead or the store fails.
//!
//! A long key may be given in the shortened form that a listing shows.

use std::collections::{HashMap, HashSet};

use sluicegate_core::lease::{Action, Ask};
use sluicegate_core::record;

use super::entry::{Describer, Entry};
use crate::model::identity::{Id, Name};
use crate::model::{Error, OnError, Target};
use crate::runtime::task::{Via, finish};
use crate::store::{Call, Holding, Listed, Listing, Selection, Store};

/// Hands `visit` each key that is in use or shut out, under one name or under all, until it fails. A key that can't be read
/// is left out.
///
/// If the store fails at once, the keys are those of the local copy. The store's error is given after them.
pub fn each_entry<E: From<Error>>(
    store: &Store,
    name: Option<&str>,
    mut visit: impl FnMut(Entry) -> Result<(), E>,
) -> Result<(), E> {
    let name = name.map(Name::new).transpose()?;
    let (selection, mut listing) =
        (Selection { name: name.as_ref(), with_leases: true }, Listing::new(store));
    finish(store.follow_overrides(Via::Thread));
    let (describer, copy) = (Describer::new(store), store.read_copy());
    let mut emit = |listed, is_from_copy| describer.describe(listed, is_from_copy).map_or(Ok(()), &mut visit);

    let mut next = finish(listing.next(selection, Via::Thread));
    if let Some(Err(error)) = next {
        copy.iter().flat_map(|copy| copy.list(selection, false)).try_for_each(|listed| emit(listed, true))?;
        return Err(error.into());
    }
    let mut unsent = HashSet::new();
    for listed in copy.iter().flat_map(|copy| copy.list(selection, true)) {
        unsent.insert((listed.name.clone(), listed.key.clone()));
        emit(listed, true)?;
    }
    let mut unused = overridden_keys(store, selection)?;
    unused.retain(|id, _| !unsent.contains(id));
    while let Some(mut listed) = next.transpose()? {
        // A shared file frees the slots of dead processes only when it is asked about their key.
        if let (Holding::Leases { .. }, false) = (&listed.holding, store.is_remote())
            && let Some(name) = Name::stored(listed.name.as_bytes())
        {
            listed.holding = leases(store, Id { name: &name, key: &listed.key })?;
        }
        let id =
            (!unsent.is_empty() || !unused.is_empty()).then(|| (listed.name.clone(), listed.key.clone()));
        let is_empty = matches!(listed.holding, Holding::Leases { count: 0, .. });
        if !is_empty && id.is_none_or(|id| unused.remove(&id).is_some() || !unsent.contains(&id)) {
            emit(listed, false)?;
        }
        next = finish(listing.next(selection, Via::Thread));
    }
    let describe = |((name, key), holding)| {
        describer.describe(Listed { name, key, holding, now: store.time_of_overrides() }, false)
    };
    unused.into_iter().flat_map(describe).filter(|entry| entry.is_shut_out).try_for_each(visit)
}

/// The keys that have overrides of their own, each as if it had no usage.
fn overridden_keys(
    store: &Store,
    selection: Selection,
) -> Result<HashMap<(String, Vec<u8>), Holding>, Error> {
    let mut keys = HashMap::new();
    for it in finish(store.list_overrides(None, Via::Thread))? {
        let name = Name::new(&it.name).map(|name| if it.in_flight { name.of_leases() } else { name })?;
        if let (Target::Key(key), true) = (it.target, selection.includes(name.text.as_bytes())) {
            keys.insert((name.text.to_string(), key), nothing(&name));
        }
    }
    Ok(keys)
}

fn nothing(name: &Name) -> Holding {
    if name.is_of_leases() {
        Holding::Leases { count: 0, limit: 0 }
    } else {
        Holding::Record(record::EMPTY.into())
    }
}

/// Lists one batch, to see that the store can be listed.
pub fn try_listing(store: &Store) -> Result<(), Error> {
    let call = Call::List(Selection { name: None, with_leases: true }, Default::default());
    finish(store.run(call, OnError::Raise, Via::Thread)).map(drop)
}

/// One key of the rate limiter of that name, or of the one that is `in_flight`.
pub fn entry(store: &Store, name: &str, key: &[u8], in_flight: bool) -> Result<Entry, Error> {
    read(store, name, key, in_flight, |id| {
        if !in_flight {
            let (words, now) = finish(store.read_words(id, OnError::Raise, Via::Thread))?;
            return Ok((Holding::Record(words), now));
        }
        Ok((leases(store, id)?, store.time_of_overrides()))
    })
}

fn leases(store: &Store, id: Id) -> Result<Holding, Error> {
    // Renewing a lease that nobody has changes nothing, and counts the others.
    let call = Call::Lease(id, Ask { id: 0, action: Action::Renew(1) }.into());
    let tally = finish(store.run(call, OnError::Raise, Via::Thread))?.tally();
    Ok(Holding::Leases { count: tally.count, limit: tally.limit })
}

/// The same, from the local copy alone.
pub fn entry_in_copy(store: &Store, name: &str, key: &[u8], in_flight: bool) -> Result<Entry, Error> {
    let recall = |id: Id| {
        let listed = store.read_copy().and_then(|copy| copy.get(id, false));
        Ok(listed.map_or_else(|| (nothing(id.name), store.time_of_overrides()), |it| (it.holding, it.now)))
    };
    Ok(Entry { is_from_copy: true, ..read(store, name, key, in_flight, recall)? })
}

fn read(
    store: &Store,
    name: &str,
    key: &[u8],
    in_flight: bool,
    fetch: impl FnOnce(Id) -> Result<(Holding, u64), Error>,
) -> Result<Entry, Error> {
    let (name, mut spare) =
        (Name::new(name).map(|name| if in_flight { name.of_leases() } else { name })?, None);
    let id = Id::listed(&name, key, &mut spare)?;
    finish(store.follow_overrides(Via::Thread));
    let (holding, now) = fetch(id)?;
    let listed = Listed { name: name.text.to_string(), key: id.key.to_vec(), holding, now };
    let entry =
        Describer::new(store).describe(listed, false).map_err(|unreadable| store.error(unreadable))?;
    Ok(Entry { key: key.into(), ..entry })
}
