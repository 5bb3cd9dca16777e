//! The way into the core for web frameworks' adapters.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use sluicegate::Count;
use sluicegate::host::{self, gate};

use crate::admission::Admission;
use crate::argument::{self, text};
use crate::call;
use crate::client::{proxies, request_text};
use crate::errands::Errand;
use crate::error::{ConfigError, exception, wrong_type};
use crate::in_flight::InFlightLimiter;
use crate::key::Key;
use crate::limiter::Limiter;
use crate::request::Request;

/// A limiter, a key or `None`, a cost, and whether each route counts apart.
type Part<'py> = (Bound<'py, PyAny>, Option<Bound<'py, PyAny>>, Bound<'py, PyAny>, bool);
/// The peer, `X-Forwarded-For`, the route's template, and the parts.
type RequestInfo<'py> = (Bound<'py, PyAny>, Bound<'py, PyAny>, Bound<'py, PyAny>, Vec<Part<'py>>);

/// An adapter's settings.
#[pyclass(frozen, module = "sluicegate._native")]
pub(crate) struct Gate(Arc<gate::Gate>);

#[pymethods]
impl Gate {
    #[new]
    fn new(
        trusted_proxies: Option<&Bound<'_, PyAny>>,
        count: &Bound<'_, PyAny>,
        headers: &Bound<'_, PyAny>,
        message: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let (count, headers) = (text("count", count)?, text("headers", headers)?);
        let message = message.map(|message| text("the message", message)).transpose()?;
        let mut gate = gate::Gate::new(None, Some(count), Some(headers), message).map_err(exception)?;
        gate.trusted_proxies = trusted_proxies.map(proxies).transpose()?.unwrap_or_default();
        Ok(Self(gate.into()))
    }

    /// Raise what every request would, given one cost for each limit.
    #[staticmethod]
    fn check(costs: Vec<Bound<'_, PyAny>>) -> PyResult<()> {
        host::check_item_count(costs.len())
            .map_err(|error| ConfigError::new_err(format!("wrong number of limits: {error}")))?;
        for cost in costs {
            host::cost_from_float(argument::cost(&cost)? as f64).map_err(exception)?;
        }
        Ok(())
    }

    fn admit(&self, py: Python<'_>, visit: RequestInfo<'_>) -> PyResult<Admission> {
        self.admit_now(py, convert(visit)?)
    }

    /// Return a request for what `admit` returns or, on local stores, the admission itself.
    fn request_admission(&self, py: Python<'_>, visit: RequestInfo<'_>) -> PyResult<Py<PyAny>> {
        let (gate, visit) = (self.0.clone(), convert(visit)?);
        if !visit.is_remote() {
            return self.admit_now(py, visit)?.into_py_any(py);
        }
        let may_refund = gate.count != Count::All;
        let takes_slots =
            visit.parts.iter().any(|part| matches!(part.limiter, gate::AnyLimiter::InFlight(_)));
        let operation = async move {
            // It travels behind the admission, so that one which nobody takes has begun its release by then.
            let errand = takes_slots.then(Errand::begin);
            Ok((Admission::new(gate.admit_async(visit).await?, true, may_refund), errand))
        };
        Request::new(operation, |py, (admission, _errand)| admission.into_py_any(py)).into_py_any(py)
    }
}

impl Gate {
    fn admit_now(&self, py: Python<'_>, visit: gate::RequestInfo) -> PyResult<Admission> {
        let (is_remote, may_refund) = (visit.is_remote(), self.0.count != Count::All);
        call::run_where(py, is_remote, || Ok(Admission::new(self.0.admit(visit)?, is_remote, may_refund)))
    }
}

fn convert((peer, forwarded_for, route, parts): RequestInfo<'_>) -> PyResult<gate::RequestInfo> {
    Ok(gate::RequestInfo {
        peer: request_text("the peer", &peer)?.into(),
        forwarded_for: request_text("X-Forwarded-For", &forwarded_for)?.into(),
        route: text("a route's template", &route)?.into(),
        parts: parts.into_iter().map(part).collect::<PyResult<_>>()?,
    })
}

fn part((limiter, key, cost, per_route): Part<'_>) -> PyResult<gate::Part> {
    let limiter = if let Ok(limiter) = limiter.cast::<Limiter>() {
        limiter.get().core.clone().into()
    } else if let Ok(limiter) = limiter.cast::<InFlightLimiter>() {
        limiter.get().core.clone().into()
    } else {
        return Err(wrong_type("a chosen limiter", "a Limiter, an InFlightLimiter or None", &limiter));
    };
    let key = key.as_ref().map(|key| Key::new(key)?.to_vec()).transpose()?;
    Ok(gate::Part { limiter, key, cost: argument::cost(&cost)?, per_route })
}
