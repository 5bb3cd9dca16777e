//! The calls of a limiter that don't sleep.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use sluicegate::host::{self, Mode};

use crate::argument::Optional::{self, Omitted};
use crate::argument::{self, choice, flag, text};
use crate::decision::Decision;
use crate::error::exception;
use crate::key::Key;
use crate::keys::Keys;
use crate::store::Store;
use crate::{call, report};

/// The base of `sluicegate.Limiter`.
#[pyclass(frozen, subclass, module = "sluicegate._native")]
pub(crate) struct Limiter {
    pub(crate) core: sluicegate::Limiter,
    /// The store that keeps the counts.
    #[pyo3(get)]
    store: Py<Store>,
    /// Whether it counts as usual but allows every call.
    #[pyo3(get)]
    shadow: bool,
    rule_text: String,
    on_error: Option<sluicegate::OnError>,
}

#[pymethods]
impl Limiter {
    #[new]
    #[pyo3(
        signature = (name, rules, store=None, *, shadow=Omitted, on_error=None),
        text_signature = "(name, rules, store=None, *, shadow=False, on_error=None)"
    )]
    fn new(
        py: Python<'_>,
        name: &Bound<'_, PyAny>,
        rules: &Bound<'_, PyAny>,
        store: Option<&Bound<'_, PyAny>>,
        shadow: Optional<'_, '_>,
        on_error: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let (name, rules) = (text("a limiter's name", name)?, text("the rules", rules)?);
        let shadow = shadow.convert_or(false, |shadow| flag("shadow", shadow))?;
        let on_error = on_error.map(|policy| choice("on_error", policy)).transpose()?;
        let store = Store::from_argument(py, store)?;
        let core = sluicegate::Limiter::new(name, rules, &store.get().core).map_err(exception)?;
        let core = match on_error {
            Some(policy) => core.with_on_error(policy),
            None => core,
        };
        Ok(Self { core: core.with_shadow(shadow), store, shadow, rule_text: rules.into(), on_error })
    }

    /// The name. Limiters of one name on one store count together.
    #[getter]
    fn name(&self) -> &str {
        self.core.name()
    }

    /// The rules, in order; none for `unlimited`.
    #[getter]
    fn rules<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        report::rules(py, &self.core.rules())
    }

    #[getter(_is_remote)]
    fn is_remote(&self) -> bool {
        host::is_remote(self.core.store())
    }

    /// Take `cost` from every rule if it fits them all, else from none.
    #[pyo3(signature = (key, cost=Omitted), text_signature = "($self, key, cost=1)")]
    fn consume(&self, key: &Bound<'_, PyAny>, cost: Optional<'_, '_>) -> PyResult<Decision> {
        self.decide(Mode::Consume, key, cost)
    }

    /// Say whether `consume` would be allowed, and change nothing.
    #[pyo3(signature = (key, cost=Omitted), text_signature = "($self, key, cost=1)")]
    fn peek(&self, key: &Bound<'_, PyAny>, cost: Optional<'_, '_>) -> PyResult<Decision> {
        self.decide(Mode::Peek, key, cost)
    }

    /// Like `consume`, but a bucket admits the call if its `delay` is at most `max_wait`.
    ///
    /// Serving the delay is left to the caller. Never starts a block.
    #[pyo3(
        signature = (key, cost=Omitted, max_wait=None),
        text_signature = "($self, key, cost=1, max_wait=None)"
    )]
    fn reserve(
        &self,
        key: &Bound<'_, PyAny>,
        cost: Optional<'_, '_>,
        max_wait: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Decision> {
        self.decide(argument::reserve_mode(max_wait)?, key, cost)
    }

    /// Take `cost` whether or not it fits, for work that is already done.
    #[pyo3(signature = (key, cost=Omitted), text_signature = "($self, key, cost=1)")]
    fn charge(&self, key: &Bound<'_, PyAny>, cost: Optional<'_, '_>) -> PyResult<Decision> {
        self.decide(Mode::Charge, key, cost)
    }

    /// Give back cost that was taken at a decision's `at`, or else the newest.
    #[pyo3(signature = (key, cost=Omitted, at=None), text_signature = "($self, key, cost=1, at=None)")]
    fn refund(
        &self,
        key: &Bound<'_, PyAny>,
        cost: Optional<'_, '_>,
        at: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<()> {
        let (py, key, cost) = (key.py(), Key::new(key)?, cost.cost()?);
        let at = at.map(|at| argument::time("at", at)).transpose()?;
        call::run(py, self.core.store(), || self.core.refund(key, cost, at))
    }

    /// Refuse the key for `duration` from now. Zero lifts a block.
    fn block(&self, key: &Bound<'_, PyAny>, duration: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, key, duration) = (key.py(), Key::new(key)?, argument::duration("a block", duration)?);
        call::run(py, self.core.store(), || self.core.block(key, duration))
    }

    /// Forget the key's usage and its block.
    fn reset(&self, key: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, key) = (key.py(), Key::new(key)?);
        call::run(py, self.core.store(), || self.core.reset(key))
    }

    /// Report how much of each rule the key has used.
    fn usage<'py>(&self, py: Python<'py>, key: &Bound<'_, PyAny>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let key = Key::new(key)?;
        report::usages(py, &call::run(py, self.core.store(), || self.core.usage(key))?)
    }

    /// Iterate over this name's live keys, or only the blocked ones, in no particular order.
    ///
    /// Each is a `str`, or `bytes` if it is not UTF-8.
    #[pyo3(signature = (blocked=Omitted), text_signature = "($self, blocked=False)")]
    fn keys(&self, blocked: Optional<'_, '_>) -> PyResult<Keys> {
        Ok(Keys::new(&self.core, blocked.convert_or(false, |blocked| flag("blocked", blocked))?))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let shown = |text: &str| PyString::new(py, text).repr();
        Ok(format!(
            "<Limiter {} {} on {}{}>",
            shown(self.core.name())?,
            shown(&self.rule_text)?,
            self.core.store().url(),
            if self.shadow { ", shadow" } else { "" }
        ))
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        let options = PyDict::new(py);
        options.set_item("shadow", self.shadow)?;
        options.set_item("on_error", self.on_error.map(sluicegate::OnError::as_str))?;
        Ok(((self.core.name(), &self.rule_text, &self.store).into_pyobject(py)?, options))
    }
}

impl Limiter {
    #[inline(always)]
    fn decide(&self, mode: Mode, key: &Bound<'_, PyAny>, cost: Optional<'_, '_>) -> PyResult<Decision> {
        let (py, key, cost) = (key.py(), Key::new(key)?, cost.cost()?);
        call::run(py, self.core.store(), || host::decide(&self.core, mode, key.as_ref(), cost))
            .map(Decision::from)
    }
}
