//! A request for a slot, which Python steps between its own sleeps, and then the lease that it got.
//!
//! One object is both, so that a lease has an owner from the moment it is granted, whatever interrupts
//! the caller.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use sluicegate::Lease;
use sluicegate::host::{self, Acquirer, Step};

use crate::argument::{patience, to_seconds};
use crate::call;
use crate::decision::Decision;
use crate::errands::counted;
use crate::error::{ConfigError, exception};
use crate::in_flight::InFlightLimiter;
use crate::key::Key;
use crate::request::{Request, nothing};

/// Collecting it frees its slot.
#[pyclass(frozen, weakref, module = "sluicegate._native")]
pub(crate) struct Claim {
    store: sluicegate::Store,
    progress: Arc<Progress>,
    /// Whether its caller waits for the network, and so expects a free slot as soon as it lets go.
    may_block: AtomicBool,
    is_abandoned: AtomicBool,
}

/// What a step in flight shares with the claim.
struct Progress {
    /// Empty during a step, and after the last.
    acquirer: Mutex<Option<Acquirer>>,
    lease: OnceLock<Lease>,
    /// The lease's arrival and the claim's abandonment come in either order, and the second releases.
    is_halfway: AtomicBool,
}

#[pymethods]
impl Claim {
    #[new]
    fn new(
        limiter: &InFlightLimiter,
        key: &Bound<'_, PyAny>,
        timeout: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let (key, timeout) = (Key::new(key)?, patience("the timeout", timeout)?);
        let acquirer = Some(Acquirer::new(&limiter.core, key.as_ref(), timeout).map_err(exception)?).into();
        Ok(Self {
            store: limiter.core.store().clone(),
            progress: Arc::new(Progress { acquirer, lease: OnceLock::new(), is_halfway: false.into() }),
            may_block: false.into(),
            is_abandoned: false.into(),
        })
    }

    #[getter]
    fn is_remote(&self) -> bool {
        host::is_remote(&self.store)
    }

    /// Return the seconds to sleep before the next step, or `None` once there is a lease.
    fn step(&self, py: Python<'_>) -> PyResult<Option<f64>> {
        let mut acquirer = self.progress.take_acquirer()?;
        self.may_block.store(self.is_remote(), Relaxed);
        call::run(py, &self.store, || {
            let step = acquirer.step()?;
            Ok(self.progress.advance(acquirer, step).map(to_seconds))
        })
    }

    /// Return a request for what `step` returns.
    fn request_step(&self) -> PyResult<Request> {
        let (acquirer, progress) = (self.progress.take_acquirer()?, self.progress.clone());
        let operation = async move {
            let (acquirer, step) = acquirer.step_async().await;
            Ok(progress.advance(acquirer, step?).map(to_seconds))
        };
        Ok(Request::new(counted(operation), |py, sleep| sleep.into_py_any(py)))
    }

    #[getter]
    fn allowed(&self) -> PyResult<bool> {
        self.lease().map(Lease::allowed)
    }

    #[getter]
    fn reason(&self) -> PyResult<&'static str> {
        self.lease().map(|lease| lease.reason().as_str())
    }

    #[getter]
    fn limit(&self) -> PyResult<u64> {
        self.lease().map(Lease::limit)
    }

    #[getter]
    fn remaining(&self) -> PyResult<u64> {
        self.lease().map(Lease::remaining)
    }

    #[getter]
    fn degraded(&self) -> PyResult<bool> {
        self.lease().map(Lease::degraded)
    }

    /// Return the lease's fields as a decision.
    fn decision(&self) -> PyResult<Decision> {
        self.lease().map(Decision::from)
    }

    fn renew(&self, py: Python<'_>) -> PyResult<bool> {
        let lease = self.lease()?;
        call::run(py, &self.store, || lease.renew())
    }

    fn request_renewal(&self) -> Request {
        let progress = self.progress.clone();
        let operation = async move {
            let Some(lease) = progress.lease.get() else { return Ok(false) };
            lease.renew_async().await
        };
        Request::new(operation, |py, is_live| is_live.into_py_any(py))
    }

    fn release(&self, py: Python<'_>) -> PyResult<()> {
        let Some(lease) = self.progress.lease.get() else { return Ok(()) };
        call::run(py, &self.store, || {
            lease.release();
            Ok(())
        })
    }

    fn request_release(&self) -> Request {
        let release = self.progress.clone().release();
        let operation = async move {
            release.await;
            Ok(())
        };
        Request::new(operation, nothing)
    }

    /// Free the slot that it has or is about to get, without waiting for the network.
    fn release_in_background(&self) {
        if !self.is_abandoned.swap(true, Relaxed) {
            self.progress.release_if_second();
        }
    }
}

impl Claim {
    fn lease(&self) -> PyResult<&Lease> {
        self.progress.lease.get().ok_or_else(|| ConfigError::new_err("this wait is not over"))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let held = self.progress.lease.get().filter(|lease| host::is_held(lease));
        if let Some(lease) = held.filter(|_| self.may_block.load(Relaxed)) {
            Python::try_attach(|py| py.detach(|| lease.release()));
        }
        self.release_in_background();
    }
}

impl Progress {
    fn take_acquirer(&self) -> PyResult<Acquirer> {
        self.replace_acquirer(None).ok_or_else(|| ConfigError::new_err("this wait is over"))
    }

    fn replace_acquirer(&self, acquirer: Option<Acquirer>) -> Option<Acquirer> {
        std::mem::replace(&mut self.acquirer.lock().unwrap_or_else(PoisonError::into_inner), acquirer)
    }

    /// How long to sleep, unless that step was the last.
    fn advance(self: &Arc<Self>, acquirer: Acquirer, step: Step<Lease>) -> Option<Duration> {
        match step {
            Step::Sleep(duration) => {
                self.replace_acquirer(Some(acquirer));
                Some(duration)
            }
            Step::Done(lease) => {
                self.lease.get_or_init(|| lease);
                self.release_if_second();
                None
            }
        }
    }

    fn release_if_second(self: &Arc<Self>) {
        if self.is_halfway.swap(true, AcqRel) {
            drop(host::start(self.clone().release(), drop));
        }
    }

    async fn release(self: Arc<Self>) {
        if let Some(lease) = self.lease.get() {
            counted(lease.release_async()).await;
        }
    }
}
