//! A store and its operations.

use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::{ErrorKind, Store, bridge};

use crate::duration;
use crate::error::Result;
use crate::key::KeyBuffer;
use crate::report::{Record, Stats};

#[napi(catch_unwind)]
pub fn open_store(url: String) -> Result<External<Store>> {
    Ok(External::new(Store::open(&url)?))
}

/// JavaScript reads `SLUICEGATE_STORE`, because the `process.env` of a worker or of a test runner's sandbox
/// is a copy, which [`Store::open_default`] can't see.
#[napi(catch_unwind)]
pub fn open_default_store(variable: String) -> Result<External<Store>> {
    Ok(External::new(match variable.trim() {
        "" => Store::open("shared://")?,
        url => Store::open(url).map_err(|error| match error.kind() {
            ErrorKind::Config => bridge::config_error(format_args!("in SLUICEGATE_STORE: {error}")),
            _ => error,
        })?,
    }))
}

#[napi(catch_unwind)]
pub fn store_url(store: &External<Store>) -> String {
    store.url().to_owned()
}

#[napi(catch_unwind)]
pub fn ping(store: &External<Store>) -> Result<()> {
    Ok(store.ping()?)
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
pub fn advance(store: &External<Store>, duration_ms: f64) -> Result<()> {
    Ok(store.advance(duration::from_ms("durationMs", duration_ms)?)?)
}

#[napi(catch_unwind)]
pub fn set_time(store: &External<Store>, microseconds: f64) -> Result<()> {
    Ok(store.set_time(bridge::time_from_float("the time", microseconds)?)?)
}
