//! Overrides by a limiter's name.

use crate::limiter::Limiter;
use crate::model::identity::Name;
use crate::model::{Error, NewOverride, Override, Rule};
use crate::runtime::task::{Via, finish};
use crate::store::Store;
use crate::store::overrides::Change;

/// Sets many overrides of a rate limiter together. None is set if one is invalid.
pub fn set_overrides(store: &Store, name: &str, new: &[NewOverride]) -> Result<(), Error> {
    let name = Name::new(name)?;
    let changes = new.iter().map(|new| Change::set(store, &name, new)).collect::<Result<_, _>>()?;
    finish(store.change_overrides(changes, Via::Thread)).map(drop)
}

/// The overrides of every limiter, of both kinds.
pub fn overrides(store: &Store) -> Result<Vec<Override>, Error> {
    finish(store.list_overrides(None, Via::Thread))
}

/// The store's time, as near as this process knows it from reading the overrides.
pub fn now(store: &Store) -> u64 {
    store.time_of_overrides()
}

/// The rules that a key is under, as far as this process knows: those of its override, or else the limiter's own.
pub fn rules_for(limiter: &Limiter, key: &[u8]) -> Vec<Rule> {
    limiter.spec_for(key).rules.iter().map(Rule::describe).collect()
}
