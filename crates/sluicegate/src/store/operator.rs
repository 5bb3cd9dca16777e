//! What the `sluicegate` command needs of a store. None of this needs rules.
//!
//! A key here may also be a long one in the form that a listing gave.

use std::path::PathBuf;
use std::time::Duration;

use sluicegate_core::lease::{Action, Ask};
use sluicegate_core::record;

use super::local::shared::Shared;
pub use super::local::shared::Urgency;
pub use super::remote::{Eviction, ServerHealth};
use super::url::{Place, Servers, Settings};
use super::{Call, Edit, Engine, Listed, Listing, OnError, Store, registry};
use crate::identity::{Id, Name};
use crate::task::{Via, finish};
use crate::{Error, Record, argument};

/// What kind of store a URL names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// One in a process's memory.
    Memory,
    /// A shared file.
    File(PathBuf),
    /// Redis or Valkey.
    Redis,
    /// Memcached.
    Memcached,
}

impl Location {
    /// Whether it has servers.
    pub fn is_remote(&self) -> bool {
        matches!(self, Self::Redis | Self::Memcached)
    }
}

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

/// Reads a URL, and opens nothing.
pub fn locate(url: &str) -> Result<Location, Error> {
    Ok(match Settings::parse(url)?.place {
        Place::Memory { .. } => Location::Memory,
        Place::Shared(file) => Location::File(file.path),
        Place::Remote { servers: Servers::Redis(_), .. } => Location::Redis,
        Place::Remote { servers: Servers::Memcached(_), .. } => Location::Memcached,
    })
}

/// Opens a store, or makes it, with `raise` as the default failure policy. A process that makes one call is gone before
/// a store comes back, so it should say that the store failed.
pub fn open_for_one_call(url: &str) -> Result<Store, Error> {
    let mut settings = Settings::parse_with(url, OnError::Raise)?;
    if let Place::Shared(file) = &mut settings.place {
        file.keeps_size = true;
    }
    registry::open(settings)
}

/// Whether the URL is of the default file, and that would have records if it were made now.
pub fn can_restore(url: &str) -> Result<bool, Error> {
    Ok(matches!(Settings::parse(url)?.place, Place::Shared(file) if Shared::can_restore(&file)))
}

/// Opens a store whose failures are errors. It makes its file only if it [`can_restore`] that.
pub fn open_existing(url: &str) -> Result<Store, Error> {
    let mut settings = Settings { on_error: OnError::Raise, ..Settings::parse(url)? };
    if let Place::Shared(file) = &mut settings.place {
        (file.may_make, file.keeps_size) = (false, true);
    }
    registry::open(settings)
}

/// Opens a store that keeps no local copy, for the benchmark of what that costs.
pub fn open_without_copy(url: &str) -> Result<Store, Error> {
    registry::open(Settings { keeps_copy: false, ..Settings::parse(url)? })
}

/// How long a server may be silent, by a URL.
pub fn timeout(url: &str) -> Result<Duration, Error> {
    Ok(Settings::parse(url)?.timeout)
}

/// The live records of one name, or of all. One that can't be read is left out.
pub fn entries(
    store: &Store,
    name: Option<&str>,
) -> Result<impl Iterator<Item = Result<Entry, Error>> + use<>, Error> {
    let (name, mut listing) = (name.map(Name::new).transpose()?, Listing::new(store));
    let describe = |Listed { name, key, words, now }| {
        let record = Record::describe(record::Record::new(&words).ok()?, now).ok()?;
        Some(Entry { name, key, record, now })
    };
    let listed = std::iter::from_fn(move || finish(listing.next(name.as_ref(), Via::Thread)));
    Ok(listed.filter_map(move |listed| listed.map(describe).transpose()))
}

/// One record.
pub fn entry(store: &Store, name: &str, key: &[u8]) -> Result<Entry, Error> {
    let describe = |record: record::Record, now| {
        Ok(Entry { name: name.into(), key: key.into(), record: Record::describe(record, now)?, now })
    };
    finish(store.read(Id::listed(&Name::new(name)?, key, &mut None)?, OnError::Raise, Via::Thread, describe))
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

fn edit(store: &Store, name: &str, key: &[u8], edit: Edit) -> Result<(), Error> {
    let (name, mut spare) = (Name::new(name)?, None);
    finish(store.run(Call::Edit(Id::listed(&name, key, &mut spare)?, edit), OnError::Raise, Via::Thread))
        .map(drop)
}

/// Forgets the usage and the blocks of all of one name's keys, or of every name's, and says how many keys had any.
/// Leases stay.
pub fn clear(store: &Store, name: Option<&str>) -> Result<u64, Error> {
    if let Engine::Shared(shared) = &store.0.engine {
        return shared
            .clear(name.map(Name::new).transpose()?.as_ref())
            .map_err(|failure| store.error(&failure));
    }
    entries(store, name)?.try_fold(0, |count, entry| {
        entry.and_then(|entry| reset(store, &entry.name, &entry.key)).map(|()| count + 1)
    })
}

/// Saves the default file's long-lived records on this thread. Gives a warning if that has begun to fail.
pub fn save(store: &Store, urgency: Urgency) -> Option<String> {
    if let Engine::Shared(shared) = &store.0.engine { shared.save(urgency) } else { None }
}

/// For a default file: where its long-lived records are saved, or why they aren't and what to do.
pub fn check_saving(store: &Store) -> Option<Result<PathBuf, String>> {
    let Engine::Shared(shared) = &store.0.engine else { return None };
    match shared.check_saving() {
        None | Some(Ok(_)) if shared.is_saving_failing() => Some(Err(
            "long quotas and blocks won't outlast a reboot, because the application can't save them: set its \
             XDG_STATE_HOME to a folder that it can write to"
                .to_owned(),
        )),
        checked => checked.map(|path| path.map(Into::into)),
    }
}

/// The bytes that keys' records can take in a shared file before new keys have to share records.
pub fn room_for_keys(store: &Store) -> Option<u64> {
    if let Engine::Shared(shared) = &store.0.engine { Some(shared.room_for_keys()) } else { None }
}

/// Checks every word of a shared file's table, and gives the bytes that its heaps reach over.
pub fn audit(store: &Store) -> Result<u64, Error> {
    match &store.0.engine {
        Engine::Shared(shared) => shared.audit(),
        _ => Err(Error::config("only a shared file can be audited")),
    }
}

/// A server's address, and how it is doing.
pub type Checkup = (String, Result<ServerHealth, Error>);

/// Asks each server that holds keys. A local store has none.
pub fn servers(store: &Store) -> Result<Vec<Checkup>, Error> {
    let Engine::Remote(remote) = &store.0.engine else { return Ok(Vec::new()) };
    let survey = remote.survey().map_err(|failure| store.error(&failure))?;
    Ok(survey.into_iter().map(|(address, health)| (address, health.map_err(Error::store))).collect())
}
