//! What a gate has made of one request, and what that request still holds.

use std::sync::Arc;

use pyo3::prelude::*;
use sluicegate::host::gate::{self, Permit, Refusal, RequestOutcome};
use sluicegate::host::{self};

use crate::argument::to_seconds;
use crate::call;
use crate::decision::Decision;
use crate::errands::counted;
use crate::request::{Request, nothing};

/// Collecting it frees its slots.
#[pyclass(frozen, weakref, module = "sluicegate._native")]
pub(crate) struct Admission {
    core: gate::Admission,
    /// Taken out of `core`, to share with a release in the background.
    pass: Option<Arc<Permit>>,
    is_remote: bool,
    /// Whether a response's status can cause a call to the store.
    may_refund: bool,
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

    #[getter]
    fn delay(&self) -> f64 {
        to_seconds(self.core.delay)
    }

    /// Whether there is anything to settle or release.
    #[getter]
    fn has_pass(&self) -> bool {
        self.pass.is_some()
    }

    fn settle(&self, py: Python<'_>, status: u16) -> PyResult<()> {
        self.with_pass(py, self.is_remote && self.may_refund, |pass| {
            pass.settle(RequestOutcome::Answered(status))
        })
    }

    /// Return a request to `settle`, or else do so at once.
    fn request_settlement(&self, py: Python<'_>, status: u16) -> PyResult<Option<Request>> {
        let Some(pass) = self.pass.as_ref().filter(|_| self.is_remote && self.may_refund) else {
            return self.settle(py, status).map(|()| None);
        };
        let settlement = pass.settle_async(RequestOutcome::Answered(status));
        let operation = async move {
            settlement.await;
            Ok(())
        };
        Ok(Some(Request::new(operation, nothing)))
    }

    /// Settle a request that gets no response, without waiting for the network.
    fn abort(&self, py: Python<'_>, was_served: bool) -> PyResult<()> {
        let fate = if was_served { RequestOutcome::Unanswered } else { RequestOutcome::Unserved };
        self.with_pass(py, false, |pass| pass.settle_in_background(fate))
    }

    fn release(&self, py: Python<'_>) -> PyResult<()> {
        self.with_pass(py, self.is_remote, Permit::release)
    }

    fn release_in_background(&self, py: Python<'_>) -> PyResult<()> {
        call::attached(py, || {
            self.start_release();
            Ok(())
        })
    }
}

impl Admission {
    pub(crate) fn new(mut core: gate::Admission, is_remote: bool, may_refund: bool) -> Self {
        Self { pass: core.permit.take().map(Arc::new), core, is_remote, may_refund }
    }

    fn start_release(&self) {
        match self.pass.clone() {
            Some(pass) if self.is_remote => {
                drop(host::start(counted(async move { pass.release_async().await }), drop));
            }
            Some(pass) => pass.release_in_background(),
            None => {}
        }
    }

    fn with_pass(&self, py: Python<'_>, blocks: bool, work: impl FnOnce(&Permit) + Send) -> PyResult<()> {
        let Some(pass) = &self.pass else { return Ok(()) };
        call::run_where(py, blocks, || {
            work(pass);
            Ok(())
        })
    }
}

impl Drop for Admission {
    /// The pass would free its own slots, but an exit would not wait for that.
    fn drop(&mut self) {
        self.start_release();
    }
}
