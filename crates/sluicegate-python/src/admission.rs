//! A gate's answer to one request.

use pyo3::prelude::*;
use sluicegate::host::gate::{self, Refusal};

use crate::argument::to_seconds;
use crate::decision::Decision;
use crate::report;
use crate::resource::Resource;

/// Whether a request is served, and what to send.
#[pyclass(frozen, module = "sluicegate._native")]
pub(crate) struct Admission {
    pub(crate) core: Box<gate::Admission>,
    /// What there is to settle and release, if anything.
    #[pyo3(get)]
    pub(crate) permit: Option<Py<Resource>>,
}

#[pymethods]
impl Admission {
    #[classattr]
    const CONTENT_TYPE: &'static str = Refusal::CONTENT_TYPE;

    #[getter]
    fn decision(&self) -> Option<Decision> {
        self.core.decision.clone().map(Decision::from)
    }

    #[getter]
    fn headers(&self) -> Vec<(&'static str, &str)> {
        self.core.headers.iter().map(|(name, value)| (*name, value.as_str())).collect()
    }

    /// The status, the reason and the body.
    #[getter]
    fn refusal(&self) -> Option<(u16, &'static str, &[u8])> {
        let Refusal { status, reason, body, .. } = self.core.refusal.as_ref()?;
        Some((*status, reason.as_str(), body.as_bytes()))
    }

    /// A tuple of `ShadowResult`.
    #[getter]
    fn shadows<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report::convert(py, self.core.shadows.clone())
    }

    /// For the request's next gate.
    #[getter]
    fn applied(&self) -> &str {
        self.core.applied.as_deref().unwrap_or_default()
    }

    #[getter]
    fn delay(&self) -> f64 {
        to_seconds(self.core.delay)
    }
}
