//! The iterator over a limiter's keys.

use pyo3::prelude::*;
use sluicegate::{Error, Store};

use crate::error::exception;
use crate::{call, key};

/// Getting the GIL back from a busy thread takes milliseconds, which is too long to pay for each key.
const READ_AHEAD: usize = 256;

#[pyclass(module = "sluicegate._native")]
pub(crate) struct Keys {
    store: Store,
    unread: sluicegate::Keys,
    read: std::vec::IntoIter<Result<Vec<u8>, Error>>,
}

impl Keys {
    pub(crate) fn new(limiter: &sluicegate::Limiter, blocked: bool) -> Self {
        Self { store: limiter.store().clone(), unread: limiter.keys(blocked), read: Vec::new().into_iter() }
    }
}

#[pymethods]
impl Keys {
    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&mut self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        if self.read.as_slice().is_empty() {
            call::run(py, &self.store, || {
                self.read = self.unread.by_ref().take(READ_AHEAD).collect::<Vec<_>>().into_iter();
                Ok(())
            })?;
        }
        Ok(self.read.next().transpose().map_err(exception)?.map(|key| key::to_python(py, &key)))
    }
}
