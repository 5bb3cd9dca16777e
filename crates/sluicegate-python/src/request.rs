//! An async call to a remote store, with its arguments copied out of Python.

use std::pin::Pin;
use std::sync::Mutex;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use sluicegate::Error;
use sluicegate::host::{self, Mode};

use crate::decision::Decision;
use crate::error::{ConfigError, exception};
use crate::group::{store, with_items};
use crate::key::Key;
use crate::limiter::Limiter;
use crate::store::Store;
use crate::{argument, call, report};

/// A result on its way to Python. It holds no Python object, so any thread may make it or drop it.
pub(crate) type Answer = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;

type Operation = Pin<Box<dyn Future<Output = Answer> + Send>>;

/// Nothing is sent until it is given to an `Inbox`, or to `send_unwatched`.
#[pyclass(frozen, generic, module = "sluicegate._native")]
pub(crate) struct Request(Mutex<Option<Operation>>);

#[pymethods]
impl Request {
    #[staticmethod]
    fn consume(limiter: &Limiter, key: &Bound<'_, PyAny>, cost: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::decide(limiter, Mode::Consume, key, cost)
    }

    #[staticmethod]
    fn peek(limiter: &Limiter, key: &Bound<'_, PyAny>, cost: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::decide(limiter, Mode::Peek, key, cost)
    }

    #[staticmethod]
    fn reserve(
        limiter: &Limiter,
        key: &Bound<'_, PyAny>,
        cost: &Bound<'_, PyAny>,
        max_wait: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        Self::decide(limiter, argument::reserve_mode(max_wait)?, key, cost)
    }

    #[staticmethod]
    fn charge(limiter: &Limiter, key: &Bound<'_, PyAny>, cost: &Bound<'_, PyAny>) -> PyResult<Self> {
        Self::decide(limiter, Mode::Charge, key, cost)
    }

    #[staticmethod]
    fn refund(
        limiter: &Limiter,
        key: &Bound<'_, PyAny>,
        cost: &Bound<'_, PyAny>,
        at: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let ((limiter, key), cost) = (owned(limiter, key)?, argument::cost(cost)?);
        let at = at.map(|at| argument::time("at", at)).transpose()?;
        Ok(Self::new(async move { limiter.refund_async(key, cost, at).await }, nothing))
    }

    #[staticmethod]
    fn block(limiter: &Limiter, key: &Bound<'_, PyAny>, duration: &Bound<'_, PyAny>) -> PyResult<Self> {
        let ((limiter, key), duration) = (owned(limiter, key)?, argument::duration("a block", duration)?);
        Ok(Self::new(async move { limiter.block_async(key, duration).await }, nothing))
    }

    #[staticmethod]
    fn reset(limiter: &Limiter, key: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (limiter, key) = owned(limiter, key)?;
        Ok(Self::new(async move { limiter.reset_async(key).await }, nothing))
    }

    #[staticmethod]
    fn usage(limiter: &Limiter, key: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (limiter, key) = owned(limiter, key)?;
        Ok(Self::new(async move { limiter.usage_async(key).await }, |py, usages| {
            report::usages(py, &usages)?.into_py_any(py)
        }))
    }

    #[staticmethod]
    fn ping(store: &Store) -> Self {
        let store = store.core.clone();
        Self::new(async move { store.ping_async().await }, nothing)
    }

    #[staticmethod]
    fn inspect(store: &Store, name: &Bound<'_, PyAny>, key: &Bound<'_, PyAny>) -> PyResult<Self> {
        let name = host::copy_name(argument::text("a limiter's name", name)?).map_err(exception)?;
        let store = store.core.clone();
        let key = Key::new(key)?.to_vec()?;
        Ok(Self::new(async move { store.inspect_async(&name, key).await }, |py, record| {
            record.map(|record| report::record(py, &record)).transpose()?.into_py_any(py)
        }))
    }

    /// Only the items tell what their store is, and they can be read only once. So on a local store this
    /// returns the decision itself.
    #[staticmethod]
    fn consume_all(items: &Bound<'_, PyAny>) -> PyResult<Py<PyAny>> {
        let py = items.py();
        with_items(items, |items| {
            if !host::is_remote(store(items)) {
                return decision(py, call::attached(py, || sluicegate::consume_all(items))?);
            }
            Self::new(host::Items::copy(items).map_err(exception)?.consume(), decision).into_py_any(py)
        })
    }

    /// Send it, and ignore its answer. This needs no event loop.
    fn send_unwatched(&self) -> PyResult<()> {
        drop(host::start(self.take()?, drop));
        Ok(())
    }
}

impl Request {
    pub(crate) fn new<T: Send + 'static>(
        operation: impl Future<Output = Result<T, Error>> + Send + 'static,
        convert: fn(Python<'_>, T) -> PyResult<Py<PyAny>>,
    ) -> Self {
        let operation: Operation = Box::pin(async move {
            let result = operation.await;
            Box::new(move |py: Python<'_>| convert(py, result.map_err(exception)?)) as Answer
        });
        Self(Some(operation).into())
    }

    pub(crate) fn take(&self) -> PyResult<Operation> {
        let operation = self.0.lock().ok().and_then(|mut operation| operation.take());
        operation.ok_or_else(|| ConfigError::new_err("this request has been sent"))
    }

    fn decide(
        limiter: &Limiter,
        mode: Mode,
        key: &Bound<'_, PyAny>,
        cost: &Bound<'_, PyAny>,
    ) -> PyResult<Self> {
        let ((limiter, key), cost) = (owned(limiter, key)?, argument::cost(cost)?);
        Ok(Self::new(async move { host::decide_async(&limiter, mode, &key, cost).await }, decision))
    }
}

pub(crate) fn nothing(py: Python<'_>, (): ()) -> PyResult<Py<PyAny>> {
    Ok(py.None())
}

fn decision(py: Python<'_>, decision: sluicegate::Decision) -> PyResult<Py<PyAny>> {
    Decision::from(decision).into_py_any(py)
}

fn owned(limiter: &Limiter, key: &Bound<'_, PyAny>) -> PyResult<(sluicegate::Limiter, Vec<u8>)> {
    Ok((limiter.core.clone(), Key::new(key)?.to_vec()?))
}
