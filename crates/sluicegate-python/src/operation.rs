//! An operation whose arguments have been copied out of Python, and its reply as a Python value.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyString;
use sluicegate::host::gate::{AnyLimiter, RequestOutcome};
use sluicegate::host::{self, Items, Mode, Operation as Core, Reply};
use sluicegate::{NewOverride, Target};

use crate::admission::Admission;
use crate::client::request_text;
use crate::decision::Decision;
use crate::error::{ConfigError, exception};
use crate::gate::{self, Gate};
use crate::group::with_items;
use crate::key::{self, Key};
use crate::limiter::Limiter;
use crate::resource::{self, Resource};
use crate::store::Store;
use crate::{argument, call, report};

/// Getting the GIL back from a busy thread takes milliseconds, which is too long to pay for each key.
const KEYS_PER_CALL: usize = 256;

type Any<'py> = Bound<'py, PyAny>;
/// An override's kind, and its key, network or prefix.
type Pattern<'py> = (String, Any<'py>);

/// Nothing happens until it is run, started or submitted, which can be done once.
#[pyclass(generic, module = "sluicegate._native")]
pub(crate) struct Operation {
    core: Option<Box<Core>>,
    /// Whether it may wait for the network.
    #[pyo3(get)]
    is_remote: bool,
}

#[pymethods]
impl Operation {
    /// Run it for a caller that doesn't await. Under gevent, other greenlets go on meanwhile.
    fn run<'py>(this: &Bound<'py, Self>) -> PyResult<Any<'py>> {
        if call::is_cooperative(this.py(), this.borrow().is_remote)? {
            return call::cooperate(this.py(), (this,));
        }
        this.borrow_mut().run_blocking(this.py())
    }

    /// Run it on this thread, even under gevent.
    fn run_blocking<'py>(&mut self, py: Python<'py>) -> PyResult<Any<'py>> {
        let operation = self.take()?;
        convert(py, call::run_where(py, self.is_remote, || operation.run())?)
    }

    /// Start it, and ignore its reply. This needs no event loop, and never waits for the network.
    fn start(&mut self, py: Python<'_>) -> PyResult<()> {
        let operation = self.take()?;
        call::attached(py, || {
            operation.start_unwatched();
            Ok(())
        })
    }

    #[staticmethod]
    fn consume(limiter: &Limiter, key: &Any<'_>, cost: &Any<'_>) -> PyResult<Self> {
        decide(limiter, Mode::Consume, key, cost)
    }

    #[staticmethod]
    fn peek(limiter: &Limiter, key: &Any<'_>, cost: &Any<'_>) -> PyResult<Self> {
        decide(limiter, Mode::Peek, key, cost)
    }

    #[staticmethod]
    fn reserve(
        limiter: &Limiter,
        key: &Any<'_>,
        cost: &Any<'_>,
        max_wait: Option<&Any<'_>>,
    ) -> PyResult<Self> {
        decide(limiter, argument::reserve_mode(max_wait)?, key, cost)
    }

    #[staticmethod]
    fn charge(limiter: &Limiter, key: &Any<'_>, cost: &Any<'_>) -> PyResult<Self> {
        decide(limiter, Mode::Charge, key, cost)
    }

    #[staticmethod]
    fn consume_all(items: &Any<'_>) -> PyResult<Self> {
        with_items(items, |items| Ok(Core::ConsumeAll(Items::copy(items).map_err(exception)?).into()))
    }

    #[staticmethod]
    fn refund(limiter: &Limiter, key: &Any<'_>, cost: &Any<'_>, at: Option<&Any<'_>>) -> PyResult<Self> {
        let (key, cost) = (copy(key)?, argument::cost(cost)?);
        let at = at.map(|at| argument::time("at", at)).transpose()?;
        Ok(Core::Refund { limiter: limiter.core.clone(), key, cost, at }.into())
    }

    #[staticmethod]
    fn block(limiter: &Limiter, key: &Any<'_>, duration: &Any<'_>) -> PyResult<Self> {
        let (key, duration) = (copy(key)?, argument::duration("a block", duration)?);
        Ok(Core::Block { limiter: limiter.core.clone(), key, duration }.into())
    }

    #[staticmethod]
    fn reset(limiter: &Limiter, key: &Any<'_>) -> PyResult<Self> {
        Ok(Core::Reset { limiter: limiter.core.clone(), key: copy(key)? }.into())
    }

    #[staticmethod]
    fn usage(limiter: &Limiter, key: &Any<'_>) -> PyResult<Self> {
        Ok(Core::Usage { limiter: limiter.core.clone(), key: copy(key)? }.into())
    }

    /// It gives an admission, which has only the decision and the permit.
    #[staticmethod]
    fn attempt(items: &Any<'_>) -> PyResult<Self> {
        let items = with_items(items, |items| Items::copy(items).map_err(exception))?;
        Ok(Core::Attempt { items, permit: resource::empty() }.into())
    }

    #[staticmethod]
    fn end_attempt(permit: &Resource, has_succeeded: bool) -> Self {
        Core::end_attempt(permit.0.clone(), has_succeeded).into()
    }

    #[staticmethod]
    fn set_override(
        limiter: &Any<'_>,
        pattern: Pattern<'_>,
        limit: &Any<'_>,
        duration: Option<&Any<'_>>,
        note: &Any<'_>,
    ) -> PyResult<Self> {
        let limiter = gate::any_limiter(limiter)?;
        let limit = match limiter {
            AnyLimiter::InFlight(_) if !limit.is_instance_of::<PyString>() => {
                argument::limit(limit)?.to_string()
            }
            _ => argument::text("an override's rule text", limit)?.into(),
        };
        let new = NewOverride::new(target(&pattern)?, limit);
        let duration = duration.map(|it| argument::duration("an override's duration", it)).transpose()?;
        let new =
            duration.into_iter().fold(new.with_note(argument::text("the note", note)?), NewOverride::lasting);
        Ok(Core::SetOverride(limiter, new.into()).into())
    }

    /// It gives whether there was one.
    #[staticmethod]
    fn remove_override(limiter: &Any<'_>, pattern: Pattern<'_>) -> PyResult<Self> {
        Ok(Core::RemoveOverride(gate::any_limiter(limiter)?, target(&pattern)?).into())
    }

    #[staticmethod]
    fn overrides(limiter: &Any<'_>) -> PyResult<Self> {
        Ok(Core::Overrides(gate::any_limiter(limiter)?).into())
    }

    #[staticmethod]
    fn ping(store: &Store) -> Self {
        Core::Ping(store.core.clone()).into()
    }

    #[staticmethod]
    fn inspect(store: &Store, name: &Any<'_>, key: &Any<'_>) -> PyResult<Self> {
        let name = host::copy_name(argument::text("a limiter's name", name)?).map_err(exception)?;
        Ok(Core::Inspect { store: store.core.clone(), name, key: copy(key)? }.into())
    }

    /// It gives some more keys, or none at the end.
    #[staticmethod]
    fn next_keys(listing: &Resource) -> Self {
        Core::NextKeys { listing: listing.0.clone(), count: KEYS_PER_CALL }.into()
    }

    /// It gives the seconds to sleep before the next step, or else the decision, which for a slot has the lease's fields.
    #[staticmethod]
    fn step(wait: &Resource) -> Self {
        Core::step(&wait.0).into()
    }

    /// It follows a step that gave a sleep, and ends when another is due.
    #[staticmethod]
    fn pause(wait: &Resource, at_most: Option<&Any<'_>>) -> PyResult<Self> {
        let at_most = at_most.map(|at_most| argument::duration("at_most", at_most)).transpose()?;
        Ok(Core::Pause { wait: wait.0.clone(), at_most }.into())
    }

    /// It gives whether the request is to be sent again.
    #[staticmethod]
    fn respond(call: &Resource, status: u16, headers: &Any<'_>, can_resend: bool) -> PyResult<Self> {
        let headers = request_text("the headers", headers)?.into();
        Ok(Core::Respond { call: call.0.clone(), status, headers, can_resend }.into())
    }

    #[staticmethod]
    fn settle_costs(call: &Resource, costs: Vec<Option<Any<'_>>>) -> PyResult<Self> {
        let costs = costs.iter().map(|cost| cost.as_ref().map(argument::cost).transpose());
        Ok(Core::SettleCosts { call: call.0.clone(), costs: costs.collect::<PyResult<_>>()? }.into())
    }

    #[staticmethod]
    fn renew(lease: &Resource) -> Self {
        Core::Renew(lease.0.clone()).into()
    }

    #[staticmethod]
    fn release(resource: &Resource) -> Self {
        Core::Release(resource.0.clone()).into()
    }

    #[staticmethod]
    fn admit(gate: &Gate, request: gate::RequestInfo<'_>) -> PyResult<Self> {
        Ok(Core::Admit { gate: gate.0.clone(), request: gate::convert(request)?, permit: resource::empty() }
            .into())
    }

    #[staticmethod]
    fn settle(permit: &Resource, status: u16) -> Self {
        Core::Settle(permit.0.clone(), RequestOutcome::Answered(status)).into()
    }

    /// It settles a request that was served, and gets no response.
    #[staticmethod]
    fn abort(permit: &Resource) -> Self {
        Core::Settle(permit.0.clone(), RequestOutcome::Unanswered).into()
    }
}

impl Operation {
    pub(crate) fn take(&mut self) -> PyResult<Core> {
        self.core.take().map(|core| *core).ok_or_else(|| ConfigError::new_err("this operation has been used"))
    }
}

impl From<Core> for Operation {
    fn from(core: Core) -> Self {
        Self { is_remote: core.is_remote(), core: Some(core.into()) }
    }
}

pub(crate) fn convert(py: Python<'_>, reply: Reply) -> PyResult<Any<'_>> {
    match reply {
        Reply::Nothing | Reply::Released(_) => Ok(py.None().into_bound(py)),
        Reply::Decision(decision) => Decision::from(decision).into_bound_py_any(py),
        Reply::Report(value) => report::convert(py, value),
        Reply::Keys(keys) => {
            Vec::from_iter(keys.iter().map(|key| key::to_python(py, key))).into_bound_py_any(py)
        }
        Reply::Sleep(duration) => argument::to_seconds(duration).into_bound_py_any(py),
        Reply::Grant(grant, _) => Decision::from(grant).into_bound_py_any(py),
        Reply::Flag(flag) => flag.into_bound_py_any(py),
        Reply::Admission(core, permit) => {
            Admission { core, permit: permit.map(|it| Py::new(py, Resource(it))).transpose()? }
                .into_bound_py_any(py)
        }
    }
}

fn decide(limiter: &Limiter, mode: Mode, key: &Any<'_>, cost: &Any<'_>) -> PyResult<Operation> {
    Ok(Core::Decide { limiter: limiter.core.clone(), mode, key: copy(key)?, cost: argument::cost(cost)? }
        .into())
}

fn copy(key: &Any<'_>) -> PyResult<Vec<u8>> {
    Key::new(key)?.to_vec()
}

fn target((kind, pattern): &Pattern<'_>) -> PyResult<Target> {
    Target::from_parts(kind, Key::new(pattern)?.as_ref()).map_err(exception)
}
