//! Range checks on other languages' numbers and text, so that every language gives the same messages.

use std::fmt::Display;
use std::time::Duration;

use sluicegate_core::Mode;
use sluicegate_core::bounds::{MAX_COUNT, MAX_LEASES, MAX_TIME};

pub use crate::limiter::in_flight::bad_limit;
pub use crate::limiter::rate::group::check_item_count;
pub use crate::model::argument::{bad_cost, bad_time, parse_duration as duration_from_text};
use crate::model::identity::Name;
use crate::model::{Error, argument};

/// An error about an argument that a bridge can't convert.
pub fn config_error(message: impl Display) -> Error {
    Error::config(message)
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

/// A waiter's priority.
pub fn priority(priority: i64) -> Result<i32, Error> {
    let bad =
        |_| Error::config(format!("the priority must be from {} to {}, not {priority}", i32::MIN, i32::MAX));
    priority.try_into().map_err(bad)
}

/// A whole number from a language whose numbers are floats.
pub fn integer_from_float(what: &str, number: f64) -> Result<i64, Error> {
    let bad = || Error::config(format!("{what} must be a whole number, not {number:?}"));
    Some(number as i64).filter(|&whole| whole as f64 == number).ok_or_else(bad)
}

/// Unix microseconds from a language whose numbers are floats.
pub fn time_from_float(what: &str, time: f64) -> Result<u64, Error> {
    whole(time, MAX_TIME).ok_or_else(|| bad_time(what, format_args!("{time:?}")))
}

/// A duration, to the nearest microsecond, from a number of units that are each `unit` microseconds long.
pub fn duration_from_float(what: &str, number: f64, unit: u32) -> Result<Duration, Error> {
    if !(number >= 0.0 && number.is_finite()) {
        return Err(Error::config(format!("{what} must be a finite number, 0 or more, not {number:?}")));
    }
    Ok(Duration::from_micros((number * f64::from(unit)).round() as u64))
}

/// Copies a limiter's name. A bad name is refused before it is copied.
pub fn copy_name(name: &str) -> Result<String, Error> {
    Ok(Name::new(name)?.text.into())
}

/// The mode of a reservation.
pub fn reserve_mode(max_wait: Duration) -> Result<Mode, Error> {
    argument::duration("max_wait", max_wait).map(Mode::Reserve)
}

#[inline]
fn whole(number: f64, max: u64) -> Option<u64> {
    let whole = number as u64;
    (whole as f64 == number && whole <= max).then_some(whole)
}
