//! What the language bridges share. Not a stable API.

use std::fmt::Display;
use std::time::Duration;

pub use sluicegate_core::Outcome;
pub use sluicegate_core::bounds::MAX_ITEMS;
use sluicegate_core::bounds::{MAX_COUNT, MAX_LEASES, MAX_TIME};
pub use sluicegate_core::{Mode, quote};

pub use crate::limiter::{Acquirer, Items, Step, Waiter};
use crate::limiter::{Lease, Limiter, in_flight};
use crate::model::identity::Name;
pub use crate::model::identity::{MAX_KEY, check_key_length, copy_key};
use crate::model::{Decision, Error, HeaderStyle, Record, argument};
use crate::operator;
pub use crate::os::Uncancellable;
pub use crate::os::fork::{generation as fork_generation, without_fork};
pub use crate::runtime::task::{sleep, start};
use crate::store::Store;

/// What web frameworks' adapters are made of.
pub mod gate {
    pub use crate::http::{Admission, AnyLimiter, Gate, Part, Permit, Refusal, RequestInfo, RequestOutcome};
}

/// The process's log lines.
pub mod log {
    pub use crate::runtime::log::{ERROR_PREFIX, Writer, held, hold, next, redirect, warn};
}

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

/// The error for an in-flight limit that is no whole number in range.
pub fn bad_limit(limit: impl Display) -> Error {
    in_flight::bad_limit(limit)
}

/// An in-flight limit from a language whose numbers are floats.
pub fn limit_from_float(limit: f64) -> Result<u64, Error> {
    whole(limit, MAX_LEASES).ok_or_else(|| bad_limit(format_args!("{limit:?}")))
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

/// A duration as rule text has it, such as `15m`.
pub fn duration_from_text(text: &str) -> Result<Duration, Error> {
    sluicegate_core::parse_duration(text).map(Duration::from_micros).map_err(Error::config)
}

/// A limiter's name for a call that outlives its caller's arguments. A bad one is refused, and not copied.
pub fn copy_name(name: &str) -> Result<String, Error> {
    Ok(Name::new(name)?.text.into())
}

/// Refuses a number of items that no call takes, before a bridge converts them.
pub fn check_item_count(count: usize) -> Result<(), Error> {
    crate::limiter::rate::group::check_count(count)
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

/// [`Store::inspect`], which the local copy answers if the store fails and its policy is `local`.
pub fn inspect_or_recall(store: &Store, name: &str, key: &[u8]) -> Result<Option<Record>, Error> {
    store.inspect_or_recall(name, key)
}

/// Reads a store's URL, and opens nothing. Says whether the store is remote.
pub fn check_url(url: &str) -> Result<bool, Error> {
    Ok(operator::locate(url)?.is_remote())
}

/// The key's live leases after this one was asked for, if anything counted them.
pub fn lease_count(lease: &Lease) -> Option<u64> {
    lease.count()
}

/// Whether a lease is live, as far as this process knows without asking the store.
pub fn is_held(lease: &Lease) -> bool {
    lease.is_held()
}

/// [`Lease::release`], with the key's live leases afterwards if this call was counted.
pub fn release_and_count(lease: &Lease) -> Option<u64> {
    lease.release_and_count()
}

/// [`release_and_count`], without blocking on the network.
pub async fn release_and_count_async(lease: &Lease) -> Option<u64> {
    lease.release_and_count_async().await
}

/// [`Lease::release`] for a garbage collector: at once on a local store, else in the background.
pub fn release_in_background(lease: &Lease) {
    lease.release_in_background();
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

/// [`Decision::headers`], handed to `emit` one by one.
pub fn each_header(decision: &Decision, style: HeaderStyle, emit: impl FnMut(&'static str, &str)) {
    decision.quotas.headers(decision, style, emit);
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
