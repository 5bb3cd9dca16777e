//! A store and its operations.

use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::{Store, host};

use crate::duration;
use crate::error::Result;
use crate::key::{self, KeyBuffer};
use crate::mailbox::{Answer, Mailbox, Ticket};
use crate::report::{Record, Stats};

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

#[napi(catch_unwind)]
pub fn ping(store: &External<Store>) -> Result<()> {
    Ok(store.ping()?)
}

#[napi(catch_unwind)]
pub fn ping_later(env: &Env, mailbox: &External<Mailbox>, store: &External<Store>) -> Result<Ticket> {
    let store = Store::clone(store);
    mailbox.start(env, async move { Ok(store.ping_async().await.map(Answer::value)?) })
}

#[napi(catch_unwind)]
pub fn stats(store: &External<Store>) -> Stats {
    store.stats().into()
}

#[napi(catch_unwind)]
pub fn inspect(store: &External<Store>, name: String, key: Unknown) -> Result<Option<Record>> {
    Ok(store.inspect(&name, KeyBuffer::new().read(key)?)?.map(Record::from))
}

#[napi(catch_unwind)]
pub fn inspect_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    store: &External<Store>,
    name: String,
    key: Unknown,
) -> Result<Ticket> {
    let (store, key) = (Store::clone(store), key::to_vec(key)?);
    mailbox.start(
        env,
        async move { Ok(Answer::value(store.inspect_async(&name, key).await?.map(Record::from))) },
    )
}

#[napi(catch_unwind)]
pub fn advance(store: &External<Store>, duration_ms: f64) -> Result<()> {
    Ok(store.advance(duration::from_ms("durationMs", duration_ms)?)?)
}

#[napi(catch_unwind)]
pub fn set_time(store: &External<Store>, microseconds: f64) -> Result<()> {
    Ok(store.set_time(host::time_from_float("the time", microseconds)?)?)
}
