//! Python's keys as bytes.

use std::io::Write;

use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyBytes, PyInt, PyMemoryView, PyString};
use sluicegate::host;

use crate::argument::{integer, text};
use crate::error::{ConfigError, exception, wrong_type};

/// The length of `i64::MIN` in decimal.
const MAX_DIGITS: usize = 20;

/// The common kinds of key cost no allocation.
pub(crate) enum Key<'a> {
    Borrowed(&'a [u8]),
    Digits([u8; MAX_DIGITS], usize),
    Owned(Vec<u8>),
}

impl<'a> Key<'a> {
    #[inline(always)]
    pub(crate) fn new(key: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        if let Ok(key) = key.cast_exact::<PyString>()
            && key.len().is_ok_and(|characters| characters <= host::MAX_KEY)
            && let Ok(key) = key.to_str()
        {
            return Ok(Self::Borrowed(key.as_bytes()));
        }
        Self::of_any_type(key)
    }

    pub(crate) fn to_vec(&self) -> PyResult<Vec<u8>> {
        host::copy_key(self.as_ref()).map_err(exception)
    }

    fn of_any_type(key: &'a Bound<'_, PyAny>) -> PyResult<Self> {
        if key.is_instance_of::<PyString>() {
            // SAFETY: it is a live `str`. Unlike `len`, this runs no code of a subclass.
            check_length(unsafe { ffi::PyUnicode_GetLength(key.as_ptr()) } as usize)?;
            return Ok(Self::Borrowed(text("the key", key)?.as_bytes()));
        }
        if let Ok(bytes) = key.cast::<PyBytes>() {
            return Ok(Self::Borrowed(bytes.as_bytes()));
        }
        if key.is_exact_instance_of::<PyInt>()
            && let Ok(number) = key.extract::<i64>()
        {
            let mut digits = [0; MAX_DIGITS];
            let mut unused = &mut digits[..];
            write!(unused, "{number}")?;
            let length = MAX_DIGITS - unused.len();
            return Ok(Self::Digits(digits, length));
        }
        if key.is_instance_of::<PyByteArray>() || key.is_instance_of::<PyMemoryView>() {
            let unreadable = |error| ConfigError::new_err(format!("the key can't be read: {error}"));
            let view = PyMemoryView::from(key).map_err(unreadable)?;
            check_length(view.getattr("nbytes")?.extract()?)?;
            return Ok(Self::Owned(PyByteArray::from(&view).map_err(unreadable)?.to_vec()));
        }
        let number = integer(key)?.ok_or_else(|| wrong_type("the key", "a str, bytes or an int", key))?;
        let digits =
            number.str().map_err(|error| ConfigError::new_err(format!("the key is too long: {error}")))?;
        Ok(Self::Owned(digits.to_str()?.into()))
    }
}

impl AsRef<[u8]> for Key<'_> {
    #[inline(always)]
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Digits(digits, length) => &digits[..*length],
            Self::Owned(bytes) => bytes,
        }
    }
}

fn check_length(length: usize) -> PyResult<()> {
    host::check_key_length(length).map_err(exception)
}

/// Text where the key is UTF-8, and else bytes. Either way it names the same record again.
pub(crate) fn to_python<'py>(py: Python<'py>, key: &[u8]) -> Bound<'py, PyAny> {
    match str::from_utf8(key) {
        Ok(text) => PyString::new(py, text).into_any(),
        Err(_) => PyBytes::new(py, key).into_any(),
    }
}
