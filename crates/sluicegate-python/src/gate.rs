//! A web adapter's settings, and its requests.

use std::sync::Arc;

use pyo3::prelude::*;
use pyo3::types::PyDict;
use sluicegate::host::gate::{self, AnyLimiter};

use crate::argument::{self, text};
use crate::client::request_text;
use crate::error::{exception, wrong_type};
use crate::in_flight::InFlightLimiter;
use crate::key::Key;
use crate::limiter::Limiter;
use crate::options::Options;

/// A limiter, a key or `None`, a cost, and whether each route counts apart.
pub(crate) type Part<'py> = (Bound<'py, PyAny>, Option<Bound<'py, PyAny>>, Bound<'py, PyAny>, bool);
/// The peer, `X-Forwarded-For`, `Forwarded`, and the framework's client or `*` if it trusts every proxy.
type Addresses<'py> = [Bound<'py, PyAny>; 4];
/// The addresses, the route's template, the `applied` of the request's last admission, and the parts.
pub(crate) type RequestInfo<'py> = (Addresses<'py>, Bound<'py, PyAny>, String, Vec<Part<'py>>);

/// An adapter's settings.
#[pyclass(frozen, module = "sluicegate._native")]
pub(crate) struct Gate(pub(crate) Arc<gate::Gate>);

#[pymethods]
impl Gate {
    /// Raises an error for `limits` that would fail every request. A limiter that is chosen for each request is a function.
    #[new]
    #[pyo3(signature = (limits, **options))]
    fn new(limits: Vec<Part<'_>>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Self> {
        check(limits)?;
        Ok(Self(Options::read::<gate::Gate>(options)?.apply_to(Ok(gate::Gate::default()))?.into()))
    }

    /// For an `OPTIONS` request, whose headers are lines of `Name: value`.
    #[staticmethod]
    fn is_preflight(headers: &Bound<'_, PyAny>) -> PyResult<bool> {
        Ok(gate::is_preflight(&request_text("the headers", headers)?))
    }
}

pub(crate) fn convert(
    ([peer, forwarded_for, forwarded, client], route, applied, limits): RequestInfo<'_>,
) -> PyResult<Box<gate::RequestInfo>> {
    Ok(Box::new(gate::RequestInfo {
        addresses: gate::Addresses {
            peer: request_text("the peer", &peer)?.into(),
            forwarded_for: request_text("X-Forwarded-For", &forwarded_for)?.into(),
            forwarded: request_text("Forwarded", &forwarded)?.into(),
            client: request_text("the client", &client)?.into(),
        },
        applied: Some(applied),
        route: text("a route's template", &route)?.into(),
        parts: request_parts(limits)?,
    }))
}

pub(crate) fn check(limits: Vec<Part<'_>>) -> PyResult<()> {
    gate::Gate::check(parts(limits, |limiter| Ok(any_limiter(limiter).ok()))?).map_err(exception)
}

pub(crate) fn request_parts(limits: Vec<Part<'_>>) -> PyResult<Vec<gate::Part>> {
    parts(limits, any_limiter)
}

fn parts<L>(
    parts: Vec<Part<'_>>,
    convert: fn(&Bound<'_, PyAny>) -> PyResult<L>,
) -> PyResult<Vec<gate::Part<L>>> {
    let part = |(limiter, key, cost, per_route): Part<'_>| {
        let (limiter, key) =
            (convert(&limiter)?, key.as_ref().map(|key| Key::new(key)?.to_vec()).transpose()?);
        Ok(gate::Part { limiter, key, cost: argument::cost(&cost)?, per_route })
    };
    parts.into_iter().map(part).collect()
}

pub(crate) fn any_limiter(value: &Bound<'_, PyAny>) -> PyResult<AnyLimiter> {
    let rate = value.cast::<Limiter>().map(|limiter| limiter.get().core.clone().into());
    rate.or_else(|_| value.cast::<InFlightLimiter>().map(|limiter| limiter.get().core.clone().into()))
        .map_err(|_| wrong_type("a chosen limiter", "a Limiter, an InFlightLimiter or None", value))
}
