//! What the web frameworks' adapters ask of the library: to admit a request, and to settle its permit.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::host::gate::{self, AnyLimiter, Gate, Refusal, RequestOutcome};
use sluicegate::host::{self, Operation, Resource};
use sluicegate::{InFlightLimiter, Limiter};

use crate::error::Result;
use crate::host::Host;
use crate::key;
use crate::options::{OptionValues, configure};
use crate::overrides::any_limiter;

/// One of the two limiters, the key unless it is the client's, the cost, and whether routes count apart.
#[napi]
pub type Part<'a> =
    (Option<&'a External<Limiter>>, Option<&'a External<InFlightLimiter>>, Option<Unknown<'a>>, f64, bool);

/// The peer's address, `X-Forwarded-For`, `Forwarded`, and the framework's client or `*` if it trusts every proxy.
#[napi]
pub type Addresses = (String, String, String, String);

/// The addresses, the route's template, the `applied` of the request's last admission, and the limits.
#[napi]
pub type RequestInfo<'a> = (Addresses, String, String, Vec<Part<'a>>);

/// The media type of a refusal's body.
#[napi]
pub const REFUSAL_TYPE: &str = Refusal::CONTENT_TYPE;

#[napi(catch_unwind)]
pub fn client_key(peer: String, forwarded_for: String, trusted_proxies: String) -> Result<String> {
    Ok(sluicegate::client_key(&peer, Some(&forwarded_for), &trusted_proxies.parse()?)?)
}

/// For an `OPTIONS` request, whose headers are lines of `Name: value`.
#[napi(catch_unwind)]
pub fn is_preflight(headers: String) -> bool {
    gate::is_preflight(&headers)
}

#[napi(catch_unwind)]
pub fn new_gate(options: OptionValues) -> Result<External<Arc<Gate>>> {
    Ok(External::new(configure(Gate::default(), options)?.into()))
}

/// Refuses limits that would fail every request. One whose limiter is chosen for each request has neither here.
#[napi(catch_unwind)]
pub fn check_limits(limits: Vec<Part>) -> Result<()> {
    Ok(Gate::check(convert(limits, |limiter| limiter)?)?)
}

#[napi(catch_unwind, ts_return_type = "Admission")]
pub fn admit<'env>(
    env: &'env Env,
    host: &External<Host>,
    gate: &External<Arc<Gate>>,
    request: RequestInfo,
    permit: &External<Resource>,
) -> Result<Unknown<'env>> {
    let ((peer, forwarded_for, forwarded, client), route, applied, parts) = request;
    let (addresses, parts) =
        (gate::Addresses { peer, forwarded_for, forwarded, client }, request_parts(parts)?);
    let request = Box::new(gate::RequestInfo { addresses, route, applied: Some(applied), parts });
    host.perform(env, Operation::Admit { gate: Arc::clone(gate), request, permit: Resource::clone(permit) })
}

/// `status` is the response's, or null for a request that was never let in.
#[napi(catch_unwind, ts_return_type = "void")]
pub fn settle<'env>(
    env: &'env Env,
    host: &External<Host>,
    permit: &External<Resource>,
    status: Option<u16>,
) -> Result<Unknown<'env>> {
    let outcome = status.map_or(RequestOutcome::Unserved, RequestOutcome::Answered);
    host.perform(env, Operation::Settle(Resource::clone(permit), outcome))
}

pub fn request_parts(parts: Vec<Part>) -> Result<Vec<gate::Part>> {
    convert(parts, |limiter| limiter.expect("a request's part has a limiter"))
}

fn convert<L>(parts: Vec<Part>, limiter: fn(Option<AnyLimiter>) -> L) -> Result<Vec<gate::Part<L>>> {
    let part = |(rate, in_flight, key, cost, per_route): Part| {
        let either = any_limiter((rate, in_flight));
        let key = key.map(key::to_vec).transpose()?;
        Ok(gate::Part { limiter: limiter(either), key, cost: host::cost_from_float(cost)?, per_route })
    };
    parts.into_iter().map(part).collect()
}
