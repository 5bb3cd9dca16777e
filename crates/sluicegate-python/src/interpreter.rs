//! Keeps the module to one interpreter, since its classes and exceptions exist once in a process.

use std::sync::OnceLock;

use pyo3::exceptions::PyImportError;
use pyo3::ffi;
use pyo3::prelude::*;

/// Refuses any but the first that asks, which may be a sub-interpreter.
pub(crate) fn claim(_attached: Python<'_>) -> PyResult<()> {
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
