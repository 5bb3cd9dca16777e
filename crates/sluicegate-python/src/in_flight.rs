//! An in-flight limiter's settings.

use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};

use crate::argument::Optional::{self, Omitted};
use crate::argument::{self, choice, duration, flag, text, to_seconds};
use crate::error::exception;
use crate::store::Store;

/// The base of `sluicegate.InFlightLimiter`.
#[pyclass(frozen, subclass, module = "sluicegate._native")]
pub(crate) struct InFlightLimiter {
    pub(crate) core: sluicegate::InFlightLimiter,
    /// The store that keeps the leases.
    #[pyo3(get)]
    store: Py<Store>,
    lease: Option<Duration>,
    max_hold: Option<Duration>,
    shadow: bool,
    on_error: Option<sluicegate::OnError>,
}

#[pymethods]
impl InFlightLimiter {
    #[new]
    #[pyo3(
        signature = (name, limit, lease=Omitted, store=None, *, max_hold=None, shadow=Omitted, on_error=None),
        text_signature = "(name, limit, lease=30, store=None, *, max_hold=None, shadow=False, on_error=None)"
    )]
    fn new(
        name: &Bound<'_, PyAny>,
        limit: &Bound<'_, PyAny>,
        lease: Optional<'_, '_>,
        store: Option<&Bound<'_, PyAny>>,
        max_hold: Option<&Bound<'_, PyAny>>,
        shadow: Optional<'_, '_>,
        on_error: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let (py, name, limit) = (name.py(), text("a limiter's name", name)?, argument::limit(limit)?);
        let lease = lease.convert_or(None, |time| duration("the lease time", time).map(Some))?;
        let max_hold = max_hold.map(|time| duration("max_hold", time)).transpose()?;
        let shadow = shadow.convert_or(false, |shadow| flag("shadow", shadow))?;
        let on_error = on_error.map(|policy| choice("on_error", policy)).transpose()?;
        let store = Store::from_argument(py, store)?;
        let mut core = sluicegate::InFlightLimiter::new(name, limit, &store.get().core).map_err(exception)?;
        if let Some(time) = lease {
            core = core.with_lease(time).map_err(exception)?;
        }
        if let Some(time) = max_hold {
            core = core.with_max_hold(time).map_err(exception)?;
        }
        if let Some(policy) = on_error {
            core = core.with_on_error(policy);
        }
        Ok(Self { core: core.with_shadow(shadow), store, lease, max_hold, shadow, on_error })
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
            if self.shadow { ", shadow" } else { "" }
        ))
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        let options = PyDict::new(py);
        if let Some(time) = self.lease {
            options.set_item("lease", to_seconds(time))?;
        }
        options.set_item("store", &self.store)?;
        options.set_item("max_hold", self.max_hold.map(to_seconds))?;
        options.set_item("shadow", self.shadow)?;
        options.set_item("on_error", self.on_error.map(sluicegate::OnError::as_str))?;
        Ok(((self.core.name(), self.core.limit()).into_pyobject(py)?, options))
    }
}
