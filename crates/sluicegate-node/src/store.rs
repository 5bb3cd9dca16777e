//! A store and its operations.

use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::Store;
use sluicegate::host::{self, Operation};

use crate::error::Result;
use crate::host::Host;
use crate::{duration, key, reply};

/// About what a table takes once every shard has a key.
const TABLE_BYTES: usize = 1 << 20;

/// Only a nameless table ends with its handle. Unless the collector is told of its weight, it sees a few bytes,
/// and lets thousands pile up.
fn weighed(store: Store) -> External<Store> {
    let weight = if store.url() == "memory://" { TABLE_BYTES } else { 0 };
    External::new_with_size_hint(store, weight)
}

#[napi(catch_unwind)]
pub fn open_store(url: String) -> Result<External<Store>> {
    Ok(weighed(Store::open(&url)?))
}

/// JavaScript reads `SLUICEGATE_STORE`, because the `process.env` of a worker or of a test runner's sandbox
/// is a copy, which [`Store::open_default`] can't see.
#[napi(catch_unwind)]
pub fn open_default_store(variable: String) -> Result<External<Store>> {
    Ok(weighed(host::open_default(&variable)?))
}

#[napi(catch_unwind)]
pub fn store_url(store: &External<Store>) -> String {
    store.url().to_owned()
}

#[napi(catch_unwind)]
pub fn is_remote(store: &External<Store>) -> bool {
    host::is_remote(store)
}

#[napi(catch_unwind, ts_return_type = "void")]
pub fn ping<'env>(env: &'env Env, host: &External<Host>, store: &External<Store>) -> Result<Unknown<'env>> {
    host.perform(env, Operation::Ping(Store::clone(store)))
}

#[napi(catch_unwind, ts_return_type = "api.Stats")]
pub fn stats<'env>(env: &'env Env, store: &External<Store>) -> Result<Unknown<'env>> {
    Ok(reply::report(env, store.stats())?)
}

#[napi(catch_unwind, ts_return_type = "api.StoreRecord | null")]
pub fn inspect<'env>(
    env: &'env Env,
    host: &External<Host>,
    store: &External<Store>,
    name: String,
    key: Unknown,
) -> Result<Unknown<'env>> {
    host.perform(env, Operation::Inspect { store: Store::clone(store), name, key: key::to_vec(key)? })
}

#[napi(catch_unwind)]
pub fn advance(store: &External<Store>, duration_ms: f64) -> Result<()> {
    Ok(store.advance(duration::from_ms("durationMs", duration_ms)?)?)
}

#[napi(catch_unwind)]
pub fn set_time(store: &External<Store>, microseconds: f64) -> Result<()> {
    Ok(store.set_time(host::time_from_float("the time", microseconds)?)?)
}
