//! The one path by which a sync call reaches a store.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use sluicegate::{Error, Store, host};

use crate::error::exception;
use crate::{callback, logging};

/// Gives up the GIL if the store is remote. A local one answers in less time than that would take.
#[inline(always)]
pub(crate) fn run<T: Send>(
    py: Python<'_>,
    store: &Store,
    operation: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    run_where(py, host::is_remote(store), operation)
}

/// [`run`], for an operation that may use several stores.
#[inline(always)]
pub(crate) fn run_where<T: Send>(
    py: Python<'_>,
    is_remote: bool,
    operation: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    if is_remote { detached(py, operation) } else { attached(py, operation) }
}

/// For an operation that never waits for the network.
///
/// An interruption can take the place of its result, so it must itself put away what may not be lost.
#[inline(always)]
pub(crate) fn attached<T>(py: Python<'_>, operation: impl FnOnce() -> Result<T, Error>) -> PyResult<T> {
    let result = operation();
    logging::flush(py)?;
    result.map_err(exception)
}

#[inline(never)]
pub(crate) fn detached<T: Send>(
    py: Python<'_>,
    operation: impl FnOnce() -> Result<T, Error> + Send,
) -> PyResult<T> {
    attached(py, || py.detach(operation))
}

/// Whether a call that waits must [`cooperate`], because it may be one greenlet's among many on this thread.
#[inline(always)]
pub(crate) fn is_cooperative(py: Python<'_>, is_remote: bool) -> PyResult<bool> {
    // SAFETY: the thread is attached, and the interpreter's own dictionary of modules is borrowed.
    let modules = || unsafe { Borrowed::from_ptr(py, pyo3::ffi::PyImport_GetModuleDict()) };
    Ok(is_remote && modules().contains("gevent")?)
}

/// Has `sluicegate._gevent` run an `Operation`: the first argument itself, or the one of that name made from the others.
#[cold]
pub(crate) fn cooperate<'py>(
    py: Python<'py>,
    arguments: impl IntoPyObject<'py, Output = Bound<'py, PyTuple>, Error: Into<PyErr>>,
) -> PyResult<Bound<'py, PyAny>> {
    callback::call(&callback::import(py, "sluicegate._gevent")?.getattr("run")?, arguments, None)
}
