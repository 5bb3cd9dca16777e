//! Waits, listings and leases.
//!
//! Node frees an external only between turns of the event loop, so a script that never yields would keep one for every
//! wait and lease. Instead JavaScript brings an empty resource to each, and uses it again afterwards.

use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::host::{self, Operation, Resource};
use sluicegate::{InFlightLimiter, Limiter};

use crate::duration::wait_from_ms;
use crate::error::Result;
use crate::group::{self, Item};
use crate::host::Host;
use crate::key::KeyBuffer;

const KEYS_PER_CALL: usize = 256;

#[napi(catch_unwind)]
pub fn new_resource(host: &External<Host>) -> External<Resource> {
    External::new(Resource::new(&host.resources))
}

#[napi(catch_unwind)]
pub fn begin_wait(wait: &External<Resource>, items: Vec<Item>, timeout_ms: f64, priority: f64) -> Result<()> {
    Ok(wait.begin_wait(
        group::convert(items)?,
        wait_from_ms("timeoutMs", timeout_ms)?,
        to_priority(priority)?,
    )?)
}

#[napi(catch_unwind)]
pub fn begin_acquiring(
    wait: &External<Resource>,
    limiter: &External<InFlightLimiter>,
    key: Unknown,
    timeout_ms: f64,
    priority: f64,
) -> Result<()> {
    let timeout = wait_from_ms("timeoutMs", timeout_ms)?;
    Ok(wait.begin_acquiring(limiter, KeyBuffer::new().read(key)?, timeout, to_priority(priority)?)?)
}

#[napi(catch_unwind)]
pub fn begin_listing(listing: &External<Resource>, limiter: &External<Limiter>, blocked: bool) {
    listing.begin_listing(limiter, blocked);
}

/// Gives the milliseconds to sleep, or what was waited for.
#[napi(catch_unwind, ts_return_type = "number | api.Decision | Grant | Admission")]
pub fn step<'env>(env: &'env Env, host: &External<Host>, wait: &External<Resource>) -> Result<Unknown<'env>> {
    host.perform(env, Operation::step(wait))
}

/// Follows a step that gave a sleep, and ends when another is due.
#[napi(catch_unwind, ts_return_type = "void")]
pub fn pause<'env>(
    env: &'env Env,
    host: &External<Host>,
    wait: &External<Resource>,
    at_most_ms: Option<f64>,
) -> Result<Unknown<'env>> {
    let at_most = at_most_ms.map(|ms| wait_from_ms("atMostMs", ms)).transpose()?;
    host.perform(env, Operation::Pause { wait: Resource::clone(wait), at_most })
}

/// Ends a wait's pause.
#[napi(catch_unwind)]
pub fn wake(wait: &External<Resource>) {
    wait.wake();
}

/// Gives some more keys, or none at the end.
#[napi(catch_unwind, ts_return_type = "Array<string | Uint8Array>")]
pub fn next_keys<'env>(
    env: &'env Env,
    host: &External<Host>,
    listing: &External<Resource>,
) -> Result<Unknown<'env>> {
    host.perform(env, Operation::NextKeys { listing: Resource::clone(listing), count: KEYS_PER_CALL })
}

#[napi(catch_unwind, ts_return_type = "boolean")]
pub fn renew<'env>(
    env: &'env Env,
    host: &External<Host>,
    lease: &External<Resource>,
) -> Result<Unknown<'env>> {
    host.perform(env, Operation::Renew(Resource::clone(lease)))
}

/// Empties a resource: frees its slots, or refunds its wait.
#[napi(catch_unwind, ts_return_type = "void")]
pub fn release<'env>(
    env: &'env Env,
    host: &External<Host>,
    resource: &External<Resource>,
) -> Result<Unknown<'env>> {
    host.perform(env, Operation::Release(Resource::clone(resource)))
}

/// Empties a resource. Unlike `release`, it lets a wait that is over keep its cost.
#[napi(catch_unwind)]
pub fn close(resource: &External<Resource>) {
    resource.close();
}

fn to_priority(number: f64) -> Result<i32> {
    Ok(host::priority(host::integer_from_float("the priority", number)?)?)
}
