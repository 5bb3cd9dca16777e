//! The core's errors as Python's exceptions.

use pyo3::prelude::*;
use sluicegate::{Error, ErrorKind};

pyo3::import_exception!(sluicegate._errors, ConfigError);
pyo3::import_exception!(sluicegate._errors, StoreError);

#[cold]
pub(crate) fn exception(error: Error) -> PyErr {
    match error.kind() {
        ErrorKind::Config => ConfigError::new_err(error.to_string()),
        _ => StoreError::new_err(error.to_string()),
    }
}

/// Names the type and not the value, which could hold a password.
#[cold]
pub(crate) fn wrong_type(what: &str, expected: &str, value: &Bound<'_, PyAny>) -> PyErr {
    let actual = match value.get_type().name() {
        _ if value.is_none() => "None".to_owned(),
        Ok(name) => name.to_string(),
        Err(error) => return error,
    };
    ConfigError::new_err(format!("{what} must be {expected}, not {actual}"))
}
