//! An in-flight limiter's settings.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::argument::Optional::{self, Omitted};
use crate::argument::{self, text};
use crate::options::Options;
use crate::store::Store;

/// The base of `sluicegate.InFlightLimiter`.
#[pyclass(frozen, subclass, module = "sluicegate._native")]
pub(crate) struct InFlightLimiter {
    pub(crate) core: sluicegate::InFlightLimiter,
    /// The store that keeps the leases.
    #[pyo3(get)]
    store: Py<Store>,
    options: Options,
}

#[pymethods]
impl InFlightLimiter {
    #[new]
    #[pyo3(
        signature = (name, limit, lease=Omitted, store=None, **options),
        text_signature = "(name, limit, lease=30, store=None, *, max_hold=None, shadow=False, on_error=None)"
    )]
    fn new(
        name: &Bound<'_, PyAny>,
        limit: &Bound<'_, PyAny>,
        lease: Optional<'_, '_>,
        store: Option<&Bound<'_, PyAny>>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let (py, name, limit) = (name.py(), text("a limiter's name", name)?, argument::limit(limit)?);
        let mut options = Options::read::<sluicegate::InFlightLimiter>(options)?;
        lease.convert_or((), |lease| options.add::<sluicegate::InFlightLimiter>("lease", lease))?;
        let store = Store::from_argument(py, store)?;
        let core = options.apply_to(sluicegate::InFlightLimiter::new(name, limit, &store.get().core))?;
        Ok(Self { core, store, options })
    }

    /// The name. In-flight limiters of one name on one store count together.
    #[getter]
    fn name(&self) -> &str {
        self.core.name()
    }

    /// How many leases a key may have at once.
    #[getter]
    fn limit(&self) -> u64 {
        self.core.limit()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!(
            "<InFlightLimiter {} {} on {}{}>",
            PyString::new(py, self.core.name()).repr()?,
            self.core.limit(),
            self.core.store().url(),
            if self.options.is_on("shadow") { ", shadow" } else { "" }
        ))
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        let options = self.options.to_keywords(py)?;
        options.set_item("store", &self.store)?;
        Ok(((self.core.name(), self.core.limit()).into_pyobject(py)?, options))
    }
}
