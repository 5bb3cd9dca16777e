//! Reading a caller's arguments.

use std::ffi::{CStr, c_char};
use std::time::Duration;

use sluicegate::host::{self, Configurable, OptionValue};

use crate::status::Failure;

/// The longest time-out, `max_wait` or block: 366 days.
pub const SLUICEGATE_MAX_WAIT: i64 = 31_622_400_000_000;
const _: () = assert!(sluicegate::MAX_WAIT.as_micros() == SLUICEGATE_MAX_WAIT as u128);

/// The most bytes in a key.
pub const SLUICEGATE_MAX_KEY: usize = 65_536;
const _: () = assert!(host::MAX_KEY == SLUICEGATE_MAX_KEY);

#[cold]
pub(crate) fn null(what: &str) -> Failure {
    Failure::config(format!("{what} must not be NULL"))
}

/// Where a result goes. Ask before the call is made, so that a NULL changes no count.
#[inline(always)]
pub(crate) fn output<'a, T>(what: &str, output: Option<&'a mut T>) -> Result<&'a mut T, Failure> {
    output.ok_or_else(|| null(&format!("the pointer for {what}")))
}

/// `data` is NULL, or points to `len` bytes.
#[inline(always)]
pub(crate) unsafe fn bytes<'a>(what: &str, data: *const c_char, len: usize) -> Result<&'a [u8], Failure> {
    if data.is_null() {
        return Err(null(what));
    }
    if len > isize::MAX as usize {
        return Err(Failure::config(format!("{what} can't be {len} bytes long")));
    }
    // SAFETY: the caller's promise, and the two checks.
    Ok(unsafe { std::slice::from_raw_parts(data.cast(), len) })
}

/// `data` is NULL, or points to `len` bytes.
pub(crate) unsafe fn optional_bytes<'a>(
    what: &str,
    data: *const c_char,
    len: usize,
) -> Result<Option<&'a [u8]>, Failure> {
    // SAFETY: the caller's promise.
    (!data.is_null()).then(|| unsafe { bytes(what, data, len) }).transpose()
}

/// `text` is NULL, or a C string.
pub(crate) unsafe fn optional_setting<'a>(
    what: &str,
    text: *const c_char,
) -> Result<Option<&'a str>, Failure> {
    // SAFETY: the caller's promise.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str());
    text.transpose().map_err(|error| Failure::config(format!("{what} must be UTF-8 ({error})")))
}

/// `text` is NULL, or a C string.
pub(crate) unsafe fn setting<'a>(what: &str, text: *const c_char) -> Result<&'a str, Failure> {
    // SAFETY: the caller's promise.
    unsafe { optional_setting(what, text) }?.ok_or_else(|| null(what))
}

#[inline(always)]
pub(crate) fn cost(cost: i64) -> Result<u64, Failure> {
    u64::try_from(cost).map_err(|_| host::bad_cost(cost).into())
}

pub(crate) fn time(what: &str, time: i64) -> Result<u64, Failure> {
    u64::try_from(time).map_err(|_| host::bad_time(what, time).into())
}

pub(crate) fn duration(what: &str, micros: i64) -> Result<Duration, Failure> {
    let duration = u64::try_from(micros).map(Duration::from_micros);
    duration.map_err(|_| Failure::config(format!("{what} must be 0 or more, not {micros} microseconds")))
}

/// A copy of a key, for an operation. `data` is NULL, or points to `len` bytes.
pub(crate) unsafe fn key(data: *const c_char, len: usize) -> Result<Vec<u8>, Failure> {
    // SAFETY: the caller's promise.
    Ok(host::copy_key(unsafe { bytes("the key", data, len) }?)?)
}

/// `text` is NULL for an option that is not given, or a C string.
pub(crate) unsafe fn text_option(
    name: &'static str,
    text: *const c_char,
) -> Result<Option<(&'static str, OptionValue)>, Failure> {
    // SAFETY: the caller's promise.
    Ok(unsafe { optional_setting(name, text) }?.map(|text| (name, OptionValue::Text(text.into()))))
}

/// `micros` is NULL for an option that is not given, or valid.
pub(crate) unsafe fn duration_option(
    name: &'static str,
    micros: *const i64,
) -> Result<Option<(&'static str, OptionValue)>, Failure> {
    // SAFETY: the caller's promise.
    unsafe { micros.as_ref() }
        .map(|&micros| Ok((name, OptionValue::Duration(duration(name, micros)?))))
        .transpose()
}

/// Sets those of the options that are given.
pub(crate) fn configure<T: Configurable>(
    target: T,
    options: impl IntoIterator<Item = Option<(&'static str, OptionValue)>>,
) -> Result<T, Failure> {
    Ok(target.configure(&Vec::from_iter(options.into_iter().flatten()))?)
}
