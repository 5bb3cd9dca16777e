//! Calls over several items.

use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::Limiter;
use sluicegate::host::{self, Items, Operation, Resource};

use crate::error::Result;
use crate::host::Host;
use crate::key;

/// A limiter, a key and a cost.
#[napi]
pub type Item<'a> = (&'a External<Limiter>, Unknown<'a>, f64);

/// JavaScript asks before it converts the items.
#[napi(catch_unwind)]
pub fn check_item_count(count: u32) -> Result<()> {
    Ok(host::check_item_count(count as usize)?)
}

#[napi(catch_unwind, ts_return_type = "api.Decision")]
pub fn consume_all<'env>(env: &'env Env, host: &External<Host>, items: Vec<Item>) -> Result<Unknown<'env>> {
    host.perform(env, Operation::ConsumeAll(convert(items)?))
}

pub fn convert(items: Vec<Item>) -> Result<Items> {
    let item = |(limiter, key, cost): Item| {
        Ok((Limiter::clone(limiter), key::to_vec(key)?, host::cost_from_float(cost)?))
    };
    Ok(Items::new(items.into_iter().map(item).collect::<Result<_>>()?)?)
}

/// If anything is counted, `permit` then holds it. Releasing that is a failure.
#[napi(catch_unwind, ts_return_type = "Admission")]
pub fn attempt<'env>(
    env: &'env Env,
    host: &External<Host>,
    permit: &External<Resource>,
    items: Vec<Item>,
) -> Result<Unknown<'env>> {
    host.perform(env, Operation::Attempt { items: convert(items)?, permit: Resource::clone(permit) })
}

#[napi(catch_unwind, ts_return_type = "void")]
pub fn end_attempt<'env>(
    env: &'env Env,
    host: &External<Host>,
    permit: &External<Resource>,
    has_succeeded: bool,
) -> Result<Unknown<'env>> {
    host.perform(env, Operation::end_attempt(Resource::clone(permit), has_succeeded))
}
