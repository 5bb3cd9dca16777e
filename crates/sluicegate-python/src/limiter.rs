//! A limiter's settings, and the fast path of its decisions.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString, PyTuple};
use sluicegate::host::{self, Mode};

use crate::argument::Optional::{self, Omitted};
use crate::argument::{self, text};
use crate::decision::Decision;
use crate::key::Key;
use crate::options::Options;
use crate::store::Store;
use crate::{call, report};

/// The base of `sluicegate.Limiter`.
#[pyclass(frozen, subclass, module = "sluicegate._native")]
pub(crate) struct Limiter {
    pub(crate) core: sluicegate::Limiter,
    /// The store that keeps the counts.
    #[pyo3(get)]
    store: Py<Store>,
    rule_text: String,
    options: Options,
}

#[pymethods]
impl Limiter {
    #[new]
    #[pyo3(
        signature = (name, rules, store=None, **options),
        text_signature = "(name, rules, store=None, *, shadow=False, on_error=None)"
    )]
    fn new(
        py: Python<'_>,
        name: &Bound<'_, PyAny>,
        rules: &Bound<'_, PyAny>,
        store: Option<&Bound<'_, PyAny>>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let (name, rules) = (text("a limiter's name", name)?, text("the rules", rules)?);
        let (options, store) =
            (Options::read::<sluicegate::Limiter>(options)?, Store::from_argument(py, store)?);
        let core = options.apply_to(sluicegate::Limiter::new(name, rules, &store.get().core))?;
        Ok(Self { core, store, rule_text: rules.into(), options })
    }

    /// Whether it counts as usual but allows every call.
    #[getter]
    fn shadow(&self) -> bool {
        self.core.shadow()
    }

    /// The name. Limiters of one name on one store count together.
    #[getter]
    fn name(&self) -> &str {
        self.core.name()
    }

    /// The rules, in order; none for `unlimited`.
    #[getter]
    fn rules<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        report::convert(py, self.core.rules())
    }

    #[getter(_is_remote)]
    fn is_remote(&self) -> bool {
        host::is_remote(self.core.store())
    }

    /// Take `cost` from every rule if it fits them all, else from none.
    #[pyo3(signature = (key, cost=Omitted), text_signature = "($self, key, cost=1)")]
    fn consume<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
        cost: Optional<'_, '_>,
    ) -> PyResult<Bound<'py, PyAny>> {
        decide(this, Mode::Consume, key, cost)
    }

    /// Say whether `consume` would be allowed, and change nothing.
    #[pyo3(signature = (key, cost=Omitted), text_signature = "($self, key, cost=1)")]
    fn peek<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
        cost: Optional<'_, '_>,
    ) -> PyResult<Bound<'py, PyAny>> {
        decide(this, Mode::Peek, key, cost)
    }

    /// Like `consume`, but a bucket admits the call if its `delay` is at most `max_wait`.
    ///
    /// Serving the delay is left to the caller. Never starts a block.
    #[pyo3(
        signature = (key, cost=Omitted, max_wait=None),
        text_signature = "($self, key, cost=1, max_wait=None)"
    )]
    fn reserve<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
        cost: Optional<'_, '_>,
        max_wait: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        decide(this, argument::reserve_mode(max_wait)?, key, cost)
    }

    /// Take `cost` whether or not it fits, for work that is already done.
    #[pyo3(signature = (key, cost=Omitted), text_signature = "($self, key, cost=1)")]
    fn charge<'py>(
        this: &Bound<'py, Self>,
        key: &Bound<'py, PyAny>,
        cost: Optional<'_, '_>,
    ) -> PyResult<Bound<'py, PyAny>> {
        decide(this, Mode::Charge, key, cost)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let shown = |text: &str| PyString::new(py, text).repr();
        Ok(format!(
            "<Limiter {} {} on {}{}>",
            shown(self.core.name())?,
            shown(&self.rule_text)?,
            self.core.store().url(),
            if self.shadow() { ", shadow" } else { "" }
        ))
    }

    fn __getnewargs_ex__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyTuple>, Bound<'py, PyDict>)> {
        Ok((
            (self.core.name(), &self.rule_text, &self.store).into_pyobject(py)?,
            self.options.to_keywords(py)?,
        ))
    }
}

#[inline(always)]
fn decide<'py>(
    this: &Bound<'py, Limiter>,
    mode: Mode,
    key: &Bound<'py, PyAny>,
    cost: Optional<'_, '_>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, limiter, bytes, cost) = (this.py(), &this.get().core, Key::new(key)?, cost.cost()?);
    if call::is_cooperative(py, host::is_remote(limiter.store()))? {
        return match mode {
            Mode::Consume => call::cooperate(py, ("consume", this, key, cost)),
            Mode::Peek => call::cooperate(py, ("peek", this, key, cost)),
            Mode::Charge => call::cooperate(py, ("charge", this, key, cost)),
            Mode::Reserve(max_wait) => {
                call::cooperate(py, ("reserve", this, key, cost, max_wait as f64 / 1e6))
            }
        };
    }
    let decision = call::run(py, limiter.store(), || host::decide(limiter, mode, bytes.as_ref(), cost))?;
    Decision::from(decision).into_bound_py_any(py)
}
