//! Range checks on callers' numbers.

use std::fmt::Display;
use std::time::Duration;

use sluicegate_core::bounds::{MAX_COUNT, MAX_DURATION, MAX_TIME};

use crate::model::Error;

/// The longest time-out, `max_wait` or block: 366 days.
pub const MAX_WAIT: Duration = Duration::from_micros(MAX_DURATION);

/// Reads a duration as it is written in rule text, such as `15m`.
///
/// ```
/// assert_eq!(sluicegate::parse_duration("15m")?.as_secs(), 900);
/// # Ok::<(), sluicegate::Error>(())
/// ```
pub fn parse_duration(text: &str) -> Result<Duration, Error> {
    sluicegate_core::parse_duration(text).map(Duration::from_micros).map_err(Error::config)
}

#[inline]
pub(crate) fn cost(cost: u64) -> Result<u64, Error> {
    if cost > MAX_COUNT { Err(bad_cost(cost)) } else { Ok(cost) }
}

/// The error for a cost that is not a whole number in range.
#[cold]
pub fn bad_cost(cost: impl Display) -> Error {
    Error::config(format!("the cost must be a whole number from 0 to {MAX_COUNT}, not {cost}"))
}

pub(crate) fn time(what: &str, time: u64) -> Result<u64, Error> {
    if time > MAX_TIME { Err(bad_time(what, time)) } else { Ok(time) }
}

/// The error for a time that is not a whole number in range.
pub fn bad_time(what: &str, time: impl Display) -> Error {
    Error::config(format!("{what} must be whole Unix microseconds from 1970 to the year 2200, not {time}"))
}

/// To the nearest microsecond.
pub(crate) fn micros(duration: Duration) -> u64 {
    u64::try_from((duration.as_nanos() + 500) / 1000).unwrap_or(u64::MAX)
}

pub(crate) fn duration(what: &str, duration: Duration) -> Result<u64, Error> {
    match micros(duration) {
        micros @ ..=MAX_DURATION => Ok(micros),
        _ => Err(Error::config(format!("{what} must be at most 366 days, not {duration:?}"))),
    }
}
