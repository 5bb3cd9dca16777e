//! A limiter, and its operations that give no decision.

use std::cell::RefCell;

use napi::bindgen_prelude::{Buffer, Either, External, Unknown};
use napi_derive::napi;
use sluicegate::{Keys, Limiter, Store, bridge};

use crate::duration;
use crate::error::Result;
use crate::key::KeyBuffer;
use crate::report::{Rule, Usage};

const KEYS_PER_CALL: usize = 256;

#[napi(catch_unwind)]
pub fn new_limiter(
    name: String,
    rules: String,
    store: &External<Store>,
    shadow: bool,
    on_error: Option<String>,
) -> Result<External<Limiter>> {
    let limiter = Limiter::new(&name, &rules, store)?.with_shadow(shadow);
    Ok(External::new(match on_error {
        Some(on_error) => limiter.with_on_error(on_error.parse()?),
        None => limiter,
    }))
}

#[napi(catch_unwind)]
pub fn rules(limiter: &External<Limiter>) -> Vec<Rule> {
    limiter.rules().into_iter().map(Rule::from).collect()
}

#[napi(catch_unwind)]
pub fn refund(limiter: &External<Limiter>, key: Unknown, cost: f64, at: Option<f64>) -> Result<()> {
    let at = at.map(|at| bridge::time_from_float("at", at)).transpose()?;
    Ok(limiter.refund(KeyBuffer::new().read(key)?, bridge::cost_from_float(cost)?, at)?)
}

#[napi(catch_unwind)]
pub fn block(limiter: &External<Limiter>, key: Unknown, duration_ms: f64) -> Result<()> {
    Ok(limiter.block(KeyBuffer::new().read(key)?, duration::from_ms("durationMs", duration_ms)?)?)
}

#[napi(catch_unwind)]
pub fn reset(limiter: &External<Limiter>, key: Unknown) -> Result<()> {
    Ok(limiter.reset(KeyBuffer::new().read(key)?)?)
}

#[napi(catch_unwind)]
pub fn usage(limiter: &External<Limiter>, key: Unknown) -> Result<Vec<Usage>> {
    Ok(limiter.usage(KeyBuffer::new().read(key)?)?.into_iter().map(Usage::from).collect())
}

#[napi(catch_unwind)]
pub fn list_keys(limiter: &External<Limiter>, blocked: bool) -> External<RefCell<Keys>> {
    External::new(RefCell::new(limiter.keys(blocked)))
}

/// Some more keys, or none at the end. A key that isn't UTF-8 stays bytes.
#[napi(catch_unwind)]
pub fn next_keys(keys: &External<RefCell<Keys>>) -> Result<Vec<Either<String, Buffer>>> {
    let convert =
        |key| String::from_utf8(key).map_or_else(|raw| Either::B(raw.into_bytes().into()), Either::A);
    keys.borrow_mut().by_ref().take(KEYS_PER_CALL).map(|key| Ok(convert(key?))).collect()
}
