//! Where counts are kept.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyString, PyType};

use crate::argument::{self, text};
use crate::error::{exception, wrong_type};
use crate::{call, callback, report};

/// Where limiters keep their counts.
///
/// With no URL it is the store that SLUICEGATE_STORE names, or else `shared://`. The same URL gives
/// the same store again, except a `memory://` with no name.
#[pyclass(frozen, module = "sluicegate")]
pub(crate) struct Store {
    pub(crate) core: sluicegate::Store,
    /// With its options and any password, for a pickle to open it by.
    opened_as: Option<String>,
}

#[pymethods]
impl Store {
    #[new]
    #[pyo3(signature = (url=None))]
    fn new(py: Python<'_>, url: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let url = url.map(|url| text("a store's URL", url)).transpose()?;
        let open = || url.map_or_else(sluicegate::Store::open_default, sluicegate::Store::open);
        // It may wait for another process to make a shared file.
        let core = call::detached(py, open)?;
        Ok(Self { core, opened_as: url.map(str::to_owned) })
    }

    /// The URL, with a shared file's path and without the options, user or password.
    #[getter]
    fn url(&self) -> &str {
        self.core.url()
    }

    /// Raise `StoreError` unless the store answers.
    fn ping<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        callback::call(&forward(this.py(), "ping")?, (this,), None)
    }

    /// Await `ping`.
    fn ping_async<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        callback::call(&forward(this.py(), "ping_async")?, (this,), None)
    }

    /// Report how the store is doing.
    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report::convert(py, call::attached(py, || Ok(self.core.stats()))?)
    }

    /// Report what the store holds for a limiter's name and a key, if anything.
    fn inspect<'py>(
        this: &Bound<'py, Self>,
        name: &Bound<'py, PyAny>,
        key: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        callback::call(&forward(this.py(), "inspect")?, (this, name, key), None)
    }

    /// Await `inspect`.
    fn inspect_async<'py>(
        this: &Bound<'py, Self>,
        name: &Bound<'py, PyAny>,
        key: &Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        callback::call(&forward(this.py(), "inspect_async")?, (this, name, key), None)
    }

    /// Move a `clock=manual` store's time forward.
    fn advance(&self, seconds: &Bound<'_, PyAny>) -> PyResult<()> {
        self.core.advance(argument::duration("the time to advance by", seconds)?).map_err(exception)
    }

    /// Set a `clock=manual` store's time, in Unix microseconds.
    fn set_time(&self, microseconds: &Bound<'_, PyAny>) -> PyResult<()> {
        self.core.set_time(argument::time("the time", microseconds)?).map_err(exception)
    }

    fn __repr__(&self) -> String {
        format!("<Store {}>", self.core.url())
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, (Option<&str>,))> {
        if self.core.url().starts_with("memory:") {
            return Err(PyTypeError::new_err(
                "cannot pickle a memory:// store, because another process would count apart: use shared://",
            ));
        }
        Ok((py.get_type::<Self>(), (self.opened_as.as_deref(),)))
    }

    fn __copy__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (_memo, /))]
    fn __deepcopy__<'py>(this: Bound<'py, Self>, _memo: &Bound<'_, PyAny>) -> Bound<'py, Self> {
        this
    }
}

impl Store {
    /// A limiter's `store`: a `Store`, a URL, or none for the default.
    pub(crate) fn from_argument(py: Python<'_>, store: Option<&Bound<'_, PyAny>>) -> PyResult<Py<Self>> {
        match store.filter(|store| !store.is_instance_of::<PyString>()) {
            Some(store) => store.extract().map_err(|_| wrong_type("the store", "a URL or a Store", store)),
            None => Py::new(py, Self::new(py, store)?),
        }
    }
}

/// This class is made here, so unlike a limiter it has no subclass in Python for the methods that run an `Operation`.
fn forward<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    callback::import(py, "sluicegate._awaiting")?.getattr(name)
}
