//! Making limiters, and a limiter's operations that give no decision.

use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::host::{self, Operation};
use sluicegate::{InFlightLimiter, Limiter, Store};

use crate::error::Result;
use crate::host::Host;
use crate::options::{OptionValues, configure};
use crate::slots::{Numbers, Slots};
use crate::{duration, key, reply};

#[napi(catch_unwind)]
pub fn new_limiter(
    name: String,
    rules: String,
    store: &External<Store>,
    options: OptionValues,
) -> Result<External<Limiter>> {
    configure(Limiter::new(&name, &rules, store)?, options).map(External::new)
}

#[napi(catch_unwind)]
pub fn new_in_flight_limiter(
    name: String,
    limit: f64,
    store: &External<Store>,
    options: OptionValues,
) -> Result<External<InFlightLimiter>> {
    configure(InFlightLimiter::new(&name, host::limit_from_float(limit)?, store)?, options).map(External::new)
}

#[napi(catch_unwind, ts_return_type = "api.Rule[]")]
pub fn rules<'env>(env: &'env Env, limiter: &External<Limiter>) -> Result<Unknown<'env>> {
    Ok(reply::report(env, limiter.rules())?)
}

/// The headers of the decision in `slots`, as names and values.
#[napi(catch_unwind)]
pub fn headers(
    limiter: &External<Limiter>,
    slots: Numbers,
    style: String,
) -> Result<Vec<(&'static str, String)>> {
    Ok(Slots::of(slots).decision(limiter).headers(style.parse()?))
}

#[napi(catch_unwind, ts_return_type = "void")]
pub fn refund<'env>(
    env: &'env Env,
    host: &External<Host>,
    limiter: &External<Limiter>,
    key: Unknown,
    cost: f64,
    at: Option<f64>,
) -> Result<Unknown<'env>> {
    let (key, cost) = (key::to_vec(key)?, host::cost_from_float(cost)?);
    let at = at.map(|at| host::time_from_float("at", at)).transpose()?;
    host.perform(env, Operation::Refund { limiter: Limiter::clone(limiter), key, cost, at })
}

#[napi(catch_unwind, ts_return_type = "void")]
pub fn block<'env>(
    env: &'env Env,
    host: &External<Host>,
    limiter: &External<Limiter>,
    key: Unknown,
    duration_ms: f64,
) -> Result<Unknown<'env>> {
    let (key, duration) = (key::to_vec(key)?, duration::from_ms("durationMs", duration_ms)?);
    host.perform(env, Operation::Block { limiter: Limiter::clone(limiter), key, duration })
}

#[napi(catch_unwind, ts_return_type = "void")]
pub fn reset<'env>(
    env: &'env Env,
    host: &External<Host>,
    limiter: &External<Limiter>,
    key: Unknown,
) -> Result<Unknown<'env>> {
    host.perform(env, Operation::Reset { limiter: Limiter::clone(limiter), key: key::to_vec(key)? })
}

#[napi(catch_unwind, ts_return_type = "api.Usage[]")]
pub fn usage<'env>(
    env: &'env Env,
    host: &External<Host>,
    limiter: &External<Limiter>,
    key: Unknown,
) -> Result<Unknown<'env>> {
    host.perform(env, Operation::Usage { limiter: Limiter::clone(limiter), key: key::to_vec(key)? })
}
