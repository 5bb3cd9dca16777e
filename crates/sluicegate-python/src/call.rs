//! The one path by which a sync call reaches a store.

use pyo3::prelude::*;
use sluicegate::Error;

use crate::error::exception;

/// Keeps the GIL: a local store answers in less time than it takes to give that up and get it back.
#[inline(always)]
pub(crate) fn run<T: Send>(operation: impl FnOnce() -> Result<T, Error> + Send) -> PyResult<T> {
    operation().map_err(exception)
}
