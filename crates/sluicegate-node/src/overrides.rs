//! Setting, removing and listing overrides.

use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::host::Operation;
use sluicegate::host::gate::AnyLimiter;
use sluicegate::{InFlightLimiter, Limiter, NewOverride, Target};

use crate::duration;
use crate::error::Result;
use crate::host::Host;
use crate::key::KeyBuffer;

/// One of the two.
#[napi]
pub type EitherLimiter<'a> = (Option<&'a External<Limiter>>, Option<&'a External<InFlightLimiter>>);

/// An override's kind, and its key, network or prefix.
#[napi]
pub type Pattern<'a> = (String, Unknown<'a>);

#[napi(catch_unwind, ts_return_type = "void")]
pub fn set_override<'env>(
    env: &'env Env,
    host: &External<Host>,
    limiter: EitherLimiter,
    pattern: Pattern,
    limit: String,
    duration_ms: Option<f64>,
    note: String,
) -> Result<Unknown<'env>> {
    let duration = duration_ms.map(|ms| duration::from_ms("durationMs", ms)).transpose()?;
    let new = duration
        .into_iter()
        .fold(NewOverride::new(target(pattern)?, limit).with_note(note), NewOverride::lasting);
    host.perform(env, Operation::SetOverride(given(limiter), new.into()))
}

/// Gives whether there was one.
#[napi(catch_unwind, ts_return_type = "boolean")]
pub fn remove_override<'env>(
    env: &'env Env,
    host: &External<Host>,
    limiter: EitherLimiter,
    pattern: Pattern,
) -> Result<Unknown<'env>> {
    host.perform(env, Operation::RemoveOverride(given(limiter), target(pattern)?))
}

#[napi(catch_unwind, ts_return_type = "api.Override[]")]
pub fn overrides<'env>(
    env: &'env Env,
    host: &External<Host>,
    limiter: EitherLimiter,
) -> Result<Unknown<'env>> {
    host.perform(env, Operation::Overrides(given(limiter)))
}

pub fn any_limiter((rate, in_flight): EitherLimiter) -> Option<AnyLimiter> {
    rate.map(|it| Limiter::clone(it).into()).or(in_flight.map(|it| InFlightLimiter::clone(it).into()))
}

fn given(limiter: EitherLimiter) -> AnyLimiter {
    any_limiter(limiter).expect("JavaScript gives one of the two")
}

fn target((kind, pattern): Pattern) -> Result<Target> {
    Ok(Target::from_parts(&kind, KeyBuffer::new().read(pattern)?)?)
}
