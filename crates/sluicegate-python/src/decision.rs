//! The answer to a call.

use std::borrow::Cow;
use std::collections::HashMap;

use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyDict};
use sluicegate::HeaderStyle;
use sluicegate::host::Grant;

use crate::argument::Optional::{self, Omitted};
use crate::argument::{choice, to_seconds};
use crate::callback;
use crate::error::{ConfigError, exception};

const STYLES: [&str; 3] = ["ietf", "legacy", "both"];

type Headers = Vec<(String, String)>;

/// Whether a call may go ahead, and what is left of the limit. It is true when the call is allowed.
#[pyclass(frozen, module = "sluicegate")]
pub(crate) struct Decision(Origin);

/// A field becomes a Python object only when it is read, since most callers read just one.
enum Origin {
    Store(sluicegate::Decision),
    /// The core makes a decision only from a limiter, which a pickle and a lease don't have.
    Plain(Box<Plain>),
}

#[derive(Default)]
struct Plain {
    fields: Fields,
    /// It is not among the fields, since reading any of those would then copy it.
    limiter: String,
    headers: HashMap<HeaderStyle, Headers>,
}

#[derive(Clone, Default, FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct Fields {
    allowed: bool,
    #[pyo3(from_py_with = owned)]
    reason: Cow<'static, str>,
    rule: usize,
    limit: u64,
    remaining: u64,
    retry_after: Option<f64>,
    reset_after: f64,
    delay: f64,
    cost: u64,
    at: u64,
    degraded: bool,
    index: usize,
}

#[pymethods]
impl Decision {
    /// Whether the call may go ahead: the reason is `ok`, or the limiter is in shadow mode.
    #[getter]
    fn allowed(&self) -> bool {
        self.fields().allowed
    }

    /// Why: `ok`, `limited`, `blocked`, `too_large` or `store_error`. A later release may add to these.
    #[getter]
    fn reason(&self) -> Cow<'static, str> {
        self.fields().reason.clone()
    }

    /// The name of the limiter that decided.
    #[getter]
    fn limiter(&self) -> &str {
        match &self.0 {
            Origin::Store(decision) => decision.limiter(),
            Origin::Plain(plain) => &plain.limiter,
        }
    }

    /// The deciding rule's position among the limiter's rules, or its override's.
    #[getter]
    fn rule(&self) -> usize {
        self.fields().rule
    }

    /// The deciding rule's capacity.
    #[getter]
    fn limit(&self) -> u64 {
        self.fields().limit
    }

    /// What the deciding rule has left after the call.
    #[getter]
    fn remaining(&self) -> u64 {
        self.fields().remaining
    }

    /// Seconds until the same call is allowed: 0 when it was, and `None` when no wait helps.
    #[getter]
    fn retry_after(&self) -> Option<f64> {
        self.fields().retry_after
    }

    /// Seconds until the deciding rule is unused, or a refusing block ends if later.
    #[getter]
    fn reset_after(&self) -> f64 {
        self.fields().reset_after
    }

    /// Seconds to hold an allowed call that a bucket has queued. `wait` has already slept them.
    #[getter]
    fn delay(&self) -> f64 {
        self.fields().delay
    }

    /// What was taken: 0 for a refusal or a peek.
    #[getter]
    fn cost(&self) -> u64 {
        self.fields().cost
    }

    /// The store's time in Unix microseconds, which `refund` takes.
    #[getter]
    fn at(&self) -> u64 {
        self.fields().at
    }

    /// Whether the store failed, so that the answer came from `on_error`.
    #[getter]
    fn degraded(&self) -> bool {
        self.fields().degraded
    }

    /// The deciding item's position in `consume_all` or `wait_all`; 0 for any other call.
    #[getter]
    fn index(&self) -> usize {
        self.fields().index
    }

    /// Return the HTTP response headers, in the `ietf` or the `legacy` style, or `both`.
    #[pyo3(signature = (style=Omitted), text_signature = "($self, style='ietf')")]
    fn headers<'py>(&self, py: Python<'py>, style: Optional<'_, '_>) -> PyResult<Bound<'py, PyDict>> {
        self.headers_in(py, style.convert_or(HeaderStyle::Ietf, |style| choice("the header style", style))?)
    }

    fn __bool__(&self) -> bool {
        self.allowed()
    }

    fn __eq__(&self, py: Python<'_>, other: &Self) -> PyResult<bool> {
        self.to_dict(py)?.eq(other.to_dict(py)?)
    }

    fn __hash__(&self) -> u64 {
        self.at() ^ self.remaining().rotate_left(32)
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let fields: Vec<_> =
            self.to_dict(py)?.iter().map(|(name, value)| format!("{name}={value:?}")).collect();
        Ok(format!("Decision({})", fields.join(", ")))
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let headers = PyDict::new(py);
        for style in STYLES {
            let pairs = self.headers_in(py, style.parse().map_err(exception)?)?.items();
            headers.set_item(style, pairs)?;
        }
        let restore = callback::import(py, "sluicegate._native")?.getattr("restore_decision")?;
        Ok((restore, (self.to_dict(py)?, headers)).into_pyobject(py)?.into_any())
    }
}

impl Decision {
    pub(crate) fn core(&self) -> PyResult<sluicegate::Decision> {
        match &self.0 {
            Origin::Store(decision) => Ok(decision.clone()),
            Origin::Plain(_) => {
                Err(ConfigError::new_err("the decision is not one that a limiter has just made"))
            }
        }
    }

    #[inline(always)]
    fn fields(&self) -> Cow<'_, Fields> {
        match &self.0 {
            Origin::Store(decision) => Cow::Owned(Fields {
                allowed: decision.allowed(),
                reason: decision.reason().as_str().into(),
                rule: decision.rule(),
                limit: decision.limit(),
                remaining: decision.remaining(),
                retry_after: decision.retry_after().map(to_seconds),
                reset_after: to_seconds(decision.reset_after()),
                delay: to_seconds(decision.delay()),
                cost: decision.cost(),
                at: decision.at(),
                degraded: decision.degraded(),
                index: decision.index(),
            }),
            Origin::Plain(plain) => Cow::Borrowed(&plain.fields),
        }
    }

    fn to_dict<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let fields = self.fields().into_owned().into_pyobject(py)?;
        fields.set_item("limiter", self.limiter())?;
        Ok(fields)
    }

    fn headers_in<'py>(&self, py: Python<'py>, style: HeaderStyle) -> PyResult<Bound<'py, PyDict>> {
        match &self.0 {
            Origin::Store(decision) => decision.headers(style).into_py_dict(py),
            Origin::Plain(plain) => plain.headers.get(&style).into_iter().flatten().into_py_dict(py),
        }
    }
}

impl From<sluicegate::Decision> for Decision {
    #[inline(always)]
    fn from(decision: sluicegate::Decision) -> Self {
        Self(Origin::Store(decision))
    }
}

impl From<Grant> for Decision {
    fn from(lease: Grant) -> Self {
        let fields = Fields {
            allowed: lease.allowed,
            reason: lease.reason.as_str().into(),
            limit: lease.limit,
            remaining: lease.remaining,
            degraded: lease.degraded,
            ..Fields::default()
        };
        Self(Origin::Plain(Box::new(Plain { fields, ..Plain::default() })))
    }
}

/// A lease's fields come without the name of their limiter. This returns a copy that has it.
#[pyfunction]
pub(crate) fn name_lease(lease: &Decision, limiter: String) -> Decision {
    let fields = lease.fields().into_owned();
    Decision(Origin::Plain(Box::new(Plain { fields, limiter, ..Plain::default() })))
}

/// Unpickles a decision. Pickles name this function, so it keeps its name and its arguments.
#[pyfunction]
pub(crate) fn restore_decision(
    fields: &Bound<'_, PyDict>,
    headers: HashMap<String, Headers>,
) -> PyResult<Decision> {
    // An earlier release's pickle has no name.
    let limiter = fields.get_item("limiter")?.map(|name| name.extract()).transpose()?.unwrap_or_default();
    let known = headers.into_iter().filter_map(|(style, headers)| Some((style.parse().ok()?, headers)));
    Ok(Decision(Origin::Plain(Box::new(Plain {
        fields: fields.extract()?,
        limiter,
        headers: known.collect(),
    }))))
}

fn owned(text: &Bound<'_, PyAny>) -> PyResult<Cow<'static, str>> {
    text.extract().map(Cow::Owned)
}
