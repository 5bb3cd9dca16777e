//! What bridges need of a store beyond its public API.

use crate::model::{Error, Record};
use crate::operator;
use crate::store::Store;

/// Whether a store's calls wait for the network. If they don't, an event loop can make them directly.
#[inline]
pub fn is_remote(store: &Store) -> bool {
    store.is_remote()
}

/// [`Store::open_default`] for a host that has its own copy of the environment. `variable` is the value of
/// `SLUICEGATE_STORE` there, or empty.
pub fn open_default(variable: &str) -> Result<Store, Error> {
    Store::open_variable(variable)
}

/// [`Store::inspect`], except that the local copy answers if the store fails and its policy is `local`.
pub fn inspect_or_recall(store: &Store, name: &str, key: &[u8]) -> Result<Option<Record>, Error> {
    store.inspect_or_recall(name, key)
}

/// Checks a store's URL without opening the store, and says whether that is remote.
pub fn check_url(url: &str) -> Result<bool, Error> {
    Ok(operator::locate(url)?.is_remote())
}
