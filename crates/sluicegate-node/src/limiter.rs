//! A limiter, and its operations that give no decision.

use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::{Limiter, Store, host};

use crate::duration;
use crate::error::Result;
use crate::key::{self, KeyBuffer};
use crate::mailbox::{Answer, Mailbox, Ticket};
use crate::report::{Rule, Usage};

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
    let at = at.map(|at| host::time_from_float("at", at)).transpose()?;
    Ok(limiter.refund(KeyBuffer::new().read(key)?, host::cost_from_float(cost)?, at)?)
}

#[napi(catch_unwind)]
pub fn refund_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    limiter: &External<Limiter>,
    key: Unknown,
    cost: f64,
    at: Option<f64>,
) -> Result<Ticket> {
    let at = at.map(|at| host::time_from_float("at", at)).transpose()?;
    let (limiter, key, cost) = (Limiter::clone(limiter), key::to_vec(key)?, host::cost_from_float(cost)?);
    mailbox.start(env, async move { Ok(limiter.refund_async(key, cost, at).await.map(Answer::value)?) })
}

#[napi(catch_unwind)]
pub fn block(limiter: &External<Limiter>, key: Unknown, duration_ms: f64) -> Result<()> {
    Ok(limiter.block(KeyBuffer::new().read(key)?, duration::from_ms("durationMs", duration_ms)?)?)
}

#[napi(catch_unwind)]
pub fn block_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    limiter: &External<Limiter>,
    key: Unknown,
    duration_ms: f64,
) -> Result<Ticket> {
    let (limiter, key) = (Limiter::clone(limiter), key::to_vec(key)?);
    let duration = duration::from_ms("durationMs", duration_ms)?;
    mailbox.start(env, async move { Ok(limiter.block_async(key, duration).await.map(Answer::value)?) })
}

#[napi(catch_unwind)]
pub fn reset(limiter: &External<Limiter>, key: Unknown) -> Result<()> {
    Ok(limiter.reset(KeyBuffer::new().read(key)?)?)
}

#[napi(catch_unwind)]
pub fn reset_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    limiter: &External<Limiter>,
    key: Unknown,
) -> Result<Ticket> {
    let (limiter, key) = (Limiter::clone(limiter), key::to_vec(key)?);
    mailbox.start(env, async move { Ok(limiter.reset_async(key).await.map(Answer::value)?) })
}

#[napi(catch_unwind)]
pub fn usage(limiter: &External<Limiter>, key: Unknown) -> Result<Vec<Usage>> {
    Ok(limiter.usage(KeyBuffer::new().read(key)?)?.into_iter().map(Usage::from).collect())
}

#[napi(catch_unwind)]
pub fn usage_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    limiter: &External<Limiter>,
    key: Unknown,
) -> Result<Ticket> {
    let (limiter, key) = (Limiter::clone(limiter), key::to_vec(key)?);
    mailbox.start(env, async move {
        let usage: Vec<Usage> = limiter.usage_async(key).await?.into_iter().map(Usage::from).collect();
        Ok(Answer::value(usage))
    })
}
