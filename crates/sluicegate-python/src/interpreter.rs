//! The module's classes and exceptions, which exist once in a process, and so for one interpreter.

use std::sync::OnceLock;

use pyo3::exceptions::PyImportError;
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::PyDelta;

use crate::error::{ConfigError, StoreError};

/// Refuses any but the first that asks, which may be a sub-interpreter.
pub(crate) fn check_owner(_attached: Python<'_>) -> PyResult<()> {
    static OWNER: OnceLock<i64> = OnceLock::new();
    // SAFETY: an attached thread has an interpreter.
    let current = unsafe { ffi::PyInterpreterState_GetID(ffi::PyInterpreterState_Get()) };
    if *OWNER.get_or_init(|| current) == current {
        return Ok(());
    }
    Err(PyImportError::new_err(
        "sluicegate is already imported by another interpreter of this process, and can serve only one. \
         Under mod_wsgi, give each application its own WSGIDaemonProcess, and set \
         WSGIApplicationGroup %{GLOBAL}",
    ))
}

/// Load the types that are otherwise loaded on first use, under a lock.
#[pyfunction]
pub(crate) fn load_types(py: Python<'_>) {
    drop([py.get_type::<ConfigError>(), py.get_type::<StoreError>(), py.get_type::<PyDelta>()]);
}
