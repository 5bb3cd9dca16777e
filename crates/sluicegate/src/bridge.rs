//! What the language bridges share. Not a stable API.

use std::fmt::Display;
use std::time::Duration;

pub use sluicegate_core::Outcome;
use sluicegate_core::bounds::{MAX_COUNT, MAX_TIME};
pub use sluicegate_core::{Mode, quote};

pub use crate::os::fork::without_fork;
pub use crate::task::start;
pub use crate::wait::{Step, Waiter};
use crate::{Decision, Error, Limiter, Store, argument};

/// An error about an argument that a bridge can't convert.
pub fn config_error(message: impl ToString) -> Error {
    Error::config(message)
}

/// The error for a cost that is no whole number in range.
pub fn bad_cost(cost: impl Display) -> Error {
    argument::bad_cost(cost)
}

/// The error for a time that is no whole number in range.
pub fn bad_time(what: &str, time: impl Display) -> Error {
    argument::bad_time(what, time)
}

/// A cost from a language whose numbers are floats.
#[inline]
pub fn cost_from_float(cost: f64) -> Result<u64, Error> {
    whole(cost, MAX_COUNT).ok_or_else(|| bad_cost(format_args!("{cost:?}")))
}

/// Unix microseconds from a language whose numbers are floats.
pub fn time_from_float(what: &str, time: f64) -> Result<u64, Error> {
    whole(time, MAX_TIME).ok_or_else(|| bad_time(what, format_args!("{time:?}")))
}

/// A duration, to the nearest microsecond, from a number of units of `unit` microseconds.
pub fn duration_from_float(what: &str, number: f64, unit: u32) -> Result<Duration, Error> {
    if !(number >= 0.0 && number.is_finite()) {
        return Err(Error::config(format!("{what} must be a finite number, 0 or more, not {number:?}")));
    }
    Ok(Duration::from_micros((number * f64::from(unit)).round() as u64))
}

/// Refuses a number of items that no call takes, before a bridge converts them.
pub fn check_item_count(count: usize) -> Result<(), Error> {
    crate::group::check_count(count)
}

/// `consume`, `peek`, `reserve` or `charge`. A `max_wait` must come from [`reserve_mode`].
#[inline]
pub fn decide(limiter: &Limiter, mode: Mode, key: &[u8], cost: u64) -> Result<Decision, Error> {
    limiter.decide(mode, key, cost)
}

/// [`decide`], without blocking on the network.
pub async fn decide_async(limiter: &Limiter, mode: Mode, key: &[u8], cost: u64) -> Result<Decision, Error> {
    limiter.decide_async(mode, key, cost).await
}

/// Whether a store's calls wait for the network. If not, a sync call is the quickest way to an async one.
#[inline]
pub fn is_remote(store: &Store) -> bool {
    store.is_remote()
}

/// [`Store::open_default`] for a host that has its own copy of the environment: `variable` is the value
/// of `SLUICEGATE_STORE` there, or empty.
pub fn open_default(variable: &str) -> Result<Store, Error> {
    Store::open_variable(variable)
}

/// The mode of a reservation.
pub fn reserve_mode(max_wait: Duration) -> Result<Mode, Error> {
    argument::duration("max_wait", max_wait).map(Mode::Reserve)
}

/// A decision's numbers, with durations in microseconds.
#[inline]
pub fn outcome(decision: &Decision) -> &Outcome {
    &decision.outcome
}

/// Puts a decision together again from its limiter and its numbers, to ask for its headers.
pub fn decision(limiter: &Limiter, outcome: Outcome, degraded: bool) -> Decision {
    limiter.decision(outcome, degraded)
}

#[inline]
fn whole(number: f64, most: u64) -> Option<u64> {
    let whole = number as u64;
    (whole as f64 == number && whole <= most).then_some(whole)
}
