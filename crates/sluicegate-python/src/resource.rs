//! A wait, a listing, a lease or a permit. `Operation` has what can be done with one.

use pyo3::prelude::*;
use sluicegate::host::{self, Items, ResourceTable};

use crate::argument::{self, flag, max_wait};
use crate::decision::Decision;
use crate::error::exception;
use crate::group::with_items;
use crate::in_flight::InFlightLimiter;
use crate::key::Key;
use crate::limiter::Limiter;

/// Collecting it releases what it holds.
#[pyclass(frozen, module = "sluicegate._native")]
pub(crate) struct Resource(pub(crate) host::Resource);

#[pymethods]
impl Resource {
    #[staticmethod]
    fn wait(
        items: &Bound<'_, PyAny>,
        timeout: Option<&Bound<'_, PyAny>>,
        priority: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let (timeout, priority, wait) =
            (max_wait("the timeout", timeout)?, argument::priority(priority)?, empty());
        with_items(items, |items| {
            Items::copy(items).and_then(|items| wait.begin_wait(items, timeout, priority)).map_err(exception)
        })?;
        Ok(Self(wait))
    }

    /// A wait for the delay of a decision that has just allowed the items.
    #[staticmethod]
    fn delay(items: &Bound<'_, PyAny>, decision: &Decision) -> PyResult<Self> {
        let (decision, wait) = (decision.core()?, empty());
        with_items(items, |items| {
            Items::copy(items).and_then(|items| wait.begin_delay(items, decision)).map_err(exception)
        })?;
        Ok(Self(wait))
    }

    /// A wait for a slot, which becomes the lease that it gets.
    #[staticmethod]
    fn slot(
        limiter: &InFlightLimiter,
        key: &Bound<'_, PyAny>,
        timeout: Option<&Bound<'_, PyAny>>,
        priority: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let (key, timeout, wait) = (Key::new(key)?, max_wait("the timeout", timeout)?, empty());
        wait.begin_acquiring(&limiter.core, key.as_ref(), timeout, argument::priority(priority)?)
            .map_err(exception)?;
        Ok(Self(wait))
    }

    #[staticmethod]
    fn listing(limiter: &Limiter, blocked: &Bound<'_, PyAny>) -> PyResult<Self> {
        let listing = empty();
        listing.begin_listing(&limiter.core, flag("blocked", blocked)?);
        Ok(Self(listing))
    }
}

impl Drop for Resource {
    /// A caller that blocked for its lease expects a free slot as soon as it lets go.
    fn drop(&mut self) {
        if self.0.close_blocks() {
            Python::try_attach(|py| py.detach(|| self.0.close()));
        }
    }
}

pub(crate) fn empty() -> host::Resource {
    host::Resource::new(ResourceTable::of_process())
}

/// Free every slot and cancel every wait, as the interpreter exits.
#[pyfunction]
pub(crate) fn shutdown(py: Python<'_>) {
    py.detach(|| ResourceTable::of_process().shutdown());
}

/// Raises what a wait with these arguments would raise, and touches no store.
#[pyfunction]
pub(crate) fn check_call(
    limiter: &Limiter,
    key: &Bound<'_, PyAny>,
    cost: &Bound<'_, PyAny>,
    timeout: Option<&Bound<'_, PyAny>>,
) -> PyResult<()> {
    let (key, cost, timeout) = (Key::new(key)?, argument::cost(cost)?, max_wait("wait", timeout)?);
    // A wait asks the store nothing before its first step.
    Items::copy(&[(&limiter.core, key, cost)])
        .and_then(|items| empty().begin_wait(items, timeout, 0))
        .map_err(exception)
}
