//! An HTTP client's settings.

use pyo3::prelude::*;
use pyo3::types::PyDict;
use sluicegate::host::outbound;

use crate::client::request_text;
use crate::error::exception;
use crate::gate::{self, Part};
use crate::options::Options;
use crate::resource::{self, Resource};

#[pyclass(frozen, module = "sluicegate._native")]
pub(crate) struct OutboundPolicy(outbound::OutboundPolicy);

#[pymethods]
impl OutboundPolicy {
    /// `limits` are checked as for a `Gate`.
    #[new]
    #[pyo3(signature = (limits, **options))]
    fn new(limits: Vec<Part<'_>>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        gate::check(limits)?;
        Options::read::<outbound::OutboundPolicy>(options)?.apply_to(Ok(Default::default())).map(Self)
    }

    /// A request to `host`, which is to be waited for.
    fn begin(&self, host: &Bound<'_, PyAny>, limits: Vec<Part<'_>>) -> PyResult<Resource> {
        let (host, call) = (request_text("the host", host)?, resource::empty());
        call.begin_outbound(self.0, &host, gate::request_parts(limits)?).map_err(exception)?;
        Ok(Resource(call))
    }
}
