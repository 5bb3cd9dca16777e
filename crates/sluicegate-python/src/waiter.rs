//! A wait in progress, which Python steps between its own sleeps.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use sluicegate::bridge::{self, Step};

use crate::argument::{patience, to_seconds};
use crate::call;
use crate::decision::Decision;
use crate::error::{ConfigError, exception};
use crate::group::with_items;

/// A context manager. Leaving it before the wait is over refunds what it has reserved.
#[pyclass(module = "sluicegate._native")]
pub(crate) struct Waiter(Option<bridge::Waiter>);

#[pymethods]
impl Waiter {
    #[new]
    fn new(items: &Bound<'_, PyAny>, timeout: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let timeout = patience("the timeout", timeout)?;
        with_items(items, |items| bridge::Waiter::new(items, timeout).map_err(exception)).map(Some).map(Self)
    }

    /// Return the decision, or the seconds to sleep before the next step.
    fn step(&mut self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let waiter = self.0.as_mut().ok_or_else(|| ConfigError::new_err("this wait is over"))?;
        match call::run(|| waiter.step())? {
            Step::Sleep(duration) => to_seconds(duration).into_py_any(py),
            Step::Done(decision) => Decision::from(decision).into_py_any(py),
        }
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&mut self, _exception: &Bound<'_, PyAny>) {
        self.0 = None;
    }
}
