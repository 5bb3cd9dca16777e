//! A wait in progress, which Python steps between its own sleeps.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use sluicegate::host::{self, Step};

use crate::argument::{patience, to_seconds};
use crate::decision::Decision;
use crate::error::{ConfigError, exception};
use crate::group::{store, with_items};
use crate::request::{Request, nothing};
use crate::{call, logging};

/// A context manager. Leaving it before the wait is over refunds what it has reserved.
#[pyclass(module = "sluicegate._native")]
pub(crate) struct Waiter {
    store: sluicegate::Store,
    /// Gone once the context is left. An async step that ends after that has nowhere to put its waiter
    /// back, and so drops it, which refunds.
    home: Option<Arc<Home>>,
    /// Whether a refund would hold up this thread for a round trip.
    refund_blocks: bool,
}

/// Empty during a step.
struct Home(Mutex<Option<host::Waiter>>);

#[pymethods]
impl Waiter {
    #[new]
    fn new(items: &Bound<'_, PyAny>, timeout: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let timeout = patience("the timeout", timeout)?;
        with_items(items, |items| {
            let waiter = host::Waiter::new(items, timeout).map_err(exception)?;
            let home = Some(Arc::new(Home(Some(waiter).into())));
            Ok(Self { store: store(items).clone(), home, refund_blocks: false })
        })
    }

    #[getter]
    fn is_remote(&self) -> bool {
        host::is_remote(&self.store)
    }

    /// Return the decision, or the seconds to sleep before the next step.
    fn step(&mut self, py: Python<'_>) -> PyResult<Py<PyAny>> {
        let (home, mut waiter) = self.take()?;
        let step = call::run(py, &self.store, || waiter.step());
        home.replace(Some(waiter));
        self.refund_blocks = self.is_remote() && !matches!(step, Ok(Step::Done(_)));
        to_python(py, step?)
    }

    /// Return a request for what `step` returns. Its decision is refunded unless `keep` follows.
    fn request_step(&self) -> PyResult<Request> {
        let (home, waiter) = self.take()?;
        let home = Arc::downgrade(home);
        let operation = async move {
            let (waiter, step) = waiter.step_async().await;
            if let Some(home) = home.upgrade() {
                home.replace(Some(waiter));
            }
            step
        };
        Ok(Request::new(operation, to_python))
    }

    /// The caller has the decision, so there is nothing to refund.
    fn keep(&self) -> PyResult<()> {
        self.take().map(|(_, mut waiter)| waiter.keep())
    }

    /// Return a request that refunds what is reserved. It doesn't wait for a step that is on its way.
    fn request_refund(&self) -> Request {
        let waiter = self.take().ok().map(|(_, waiter)| waiter);
        let operation = async move {
            if let Some(waiter) = waiter {
                waiter.cancel().await;
            }
            Ok(())
        };
        Request::new(operation, nothing)
    }

    fn __enter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    #[pyo3(signature = (*_exception))]
    fn __exit__(&mut self, py: Python<'_>, _exception: &Bound<'_, PyAny>) -> PyResult<()> {
        match self.home.take() {
            home if self.refund_blocks => py.detach(|| drop(home)),
            home => drop(home),
        }
        logging::flush(py)
    }
}

impl Waiter {
    fn take(&self) -> PyResult<(&Arc<Home>, host::Waiter)> {
        let taken = self.home.as_ref().and_then(|home| Some((home, home.replace(None)?)));
        taken.ok_or_else(|| ConfigError::new_err("this wait is over"))
    }
}

impl Home {
    fn replace(&self, waiter: Option<host::Waiter>) -> Option<host::Waiter> {
        std::mem::replace(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner), waiter)
    }
}

fn to_python(py: Python<'_>, step: Step) -> PyResult<Py<PyAny>> {
    match step {
        Step::Sleep(duration) => to_seconds(duration).into_py_any(py),
        Step::Done(decision) => Decision::from(decision).into_py_any(py),
    }
}
