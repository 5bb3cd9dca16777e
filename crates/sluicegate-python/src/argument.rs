//! Python's text, numbers and durations as the core's. Whatever doesn't convert is a `ConfigError`.

use std::convert::Infallible;
use std::str::FromStr;
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDelta, PyFloat, PyInt, PyString};
use sluicegate::{Error, MAX_WAIT, host};

use crate::callback::{self, unless_interrupted};
use crate::error::{ConfigError, exception, wrong_type};

const MICROSECONDS_PER_SECOND: u32 = 1_000_000;

/// An argument with a default. Unlike an `Option`, it tells one that was left out from `None`.
pub(crate) enum Optional<'a, 'py> {
    Omitted,
    Given(Borrowed<'a, 'py, PyAny>),
}

impl<'a, 'py> FromPyObject<'a, 'py> for Optional<'a, 'py> {
    type Error = Infallible;

    #[inline(always)]
    fn extract(value: Borrowed<'a, 'py, PyAny>) -> Result<Self, Infallible> {
        Ok(Self::Given(value))
    }
}

impl<'py> Optional<'_, 'py> {
    #[inline(always)]
    pub(crate) fn convert_or<T>(
        self,
        default: T,
        convert: impl FnOnce(&Bound<'py, PyAny>) -> PyResult<T>,
    ) -> PyResult<T> {
        match self {
            Self::Omitted => Ok(default),
            Self::Given(value) => convert(&value),
        }
    }

    #[inline(always)]
    pub(crate) fn cost(self) -> PyResult<u64> {
        self.convert_or(1, cost)
    }
}

pub(crate) fn text<'a>(what: &str, value: &'a Bound<'_, PyAny>) -> PyResult<&'a str> {
    let value = value.cast::<PyString>().map_err(|_| wrong_type(what, "a str", value))?;
    value
        .to_str()
        .map_err(|_| ConfigError::new_err(format!("{what} has a lone surrogate, so it has no UTF-8 form")))
}

/// One of a few words, such as a header style.
pub(crate) fn choice<T: FromStr<Err = Error>>(what: &str, value: &Bound<'_, PyAny>) -> PyResult<T> {
    text(what, value)?.parse().map_err(exception)
}

/// A `str`, or a collection whose entries are joined with commas.
pub(crate) fn comma_list(what: &str, value: &Bound<'_, PyAny>) -> PyResult<String> {
    if value.is_instance_of::<PyString>() {
        return text(what, value).map(str::to_owned);
    }
    if let Some(count) = integer(value)? {
        return Ok(count.to_string());
    }
    // Not just any iterable: a lone `ipaddress` network is one too, of perhaps 2^64 addresses.
    let entries = callback::length(value).and_then(|_| callback::iterate(value));
    let entries = unless_interrupted(value.py(), entries)?.map_err(|_| {
        wrong_type(what, "a str, a number of proxies, or a list of addresses and networks", value)
    })?;
    Ok(entries.map(|entry| Ok(callback::str(&entry?)?.to_string())).collect::<PyResult<Vec<_>>>()?.join(","))
}

pub(crate) fn flag(what: &str, value: &Bound<'_, PyAny>) -> PyResult<bool> {
    value.extract().map_err(|_| wrong_type(what, "True or False", value))
}

/// The plain `int` of anything that stands for one, such as an `IntEnum`. A `bool` is taken for a mistake.
pub(crate) fn integer<'py>(value: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyAny>>> {
    if value.is_instance_of::<PyBool>() {
        return Ok(None);
    }
    unless_interrupted(value.py(), callback::index(value)).map(Result::ok)
}

#[inline]
pub(crate) fn cost(value: &Bound<'_, PyAny>) -> PyResult<u64> {
    whole("the cost", value, host::cost_from_float, host::bad_cost)
}

pub(crate) fn limit(value: &Bound<'_, PyAny>) -> PyResult<u64> {
    whole("an in-flight limit", value, host::limit_from_float, host::bad_limit)
}

pub(crate) fn signed(what: &str, value: &Bound<'_, PyAny>) -> PyResult<i64> {
    let number = integer(value)?.ok_or_else(|| wrong_type(what, "an int", value))?;
    number.extract().map_err(|_| ConfigError::new_err(format!("{what} is too far from 0")))
}

pub(crate) fn priority(value: &Bound<'_, PyAny>) -> PyResult<i32> {
    host::priority(signed("the priority", value)?).map_err(exception)
}

/// Unix microseconds.
pub(crate) fn time(what: &str, value: &Bound<'_, PyAny>) -> PyResult<u64> {
    whole(what, value, |time| host::time_from_float(what, time), |time| host::bad_time(what, time))
}

/// Seconds or a `timedelta`.
pub(crate) fn duration(what: &str, value: &Bound<'_, PyAny>) -> PyResult<Duration> {
    from_seconds(what, seconds(what, value)?)
}

/// A duration for which `None` and infinity mean as long as it takes.
pub(crate) fn max_wait(what: &str, value: Option<&Bound<'_, PyAny>>) -> PyResult<Duration> {
    match value.map(|value| seconds(what, value)).transpose()? {
        None | Some(f64::INFINITY) => Ok(MAX_WAIT),
        Some(seconds) => from_seconds(what, seconds),
    }
}

/// The mode of a reservation.
pub(crate) fn reserve_mode(max_wait: Option<&Bound<'_, PyAny>>) -> PyResult<host::Mode> {
    host::reserve_mode(self::max_wait("max_wait", max_wait)?).map_err(exception)
}

#[inline]
fn whole(
    what: &str,
    value: &Bound<'_, PyAny>,
    from_float: impl FnOnce(f64) -> Result<u64, Error>,
    out_of_range: impl FnOnce(String) -> Error,
) -> PyResult<u64> {
    if value.is_exact_instance_of::<PyInt>()
        && let Ok(number) = value.extract()
    {
        return Ok(number);
    }
    if let Ok(number) = value.cast::<PyFloat>() {
        return from_float(number.value()).map_err(exception);
    }
    let number = integer(value)?.ok_or_else(|| wrong_type(what, "an int", value))?;
    if let Ok(number) = number.extract() {
        return Ok(number);
    }
    // Python refuses to print the very longest.
    let shown = number.extract::<i128>().map_or_else(|_| "one this far from 0".into(), |n| n.to_string());
    Err(exception(out_of_range(shown)))
}

fn seconds(what: &str, value: &Bound<'_, PyAny>) -> PyResult<f64> {
    let py = value.py();
    if !value.is_instance_of::<PyBool>()
        && let Ok(seconds) = unless_interrupted(py, callback::float(value))?
    {
        return Ok(seconds);
    }
    if value.is_instance_of::<PyDelta>() {
        return callback::float(&callback::call(&value.getattr("total_seconds")?, (), None)?);
    }
    Err(match integer(value)? {
        Some(_) => ConfigError::new_err(format!("{what} is too far from 0 to be a number of seconds")),
        None => wrong_type(what, "a number of seconds or a timedelta", value),
    })
}

fn from_seconds(what: &str, seconds: f64) -> PyResult<Duration> {
    host::duration_from_float(what, seconds, MICROSECONDS_PER_SECOND).map_err(exception)
}

/// The float nearest to a whole number of microseconds, which `as_secs_f64` can miss by rounding twice.
#[inline]
pub(crate) fn to_seconds(duration: Duration) -> f64 {
    duration.as_micros() as u64 as f64 / f64::from(MICROSECONDS_PER_SECOND)
}
