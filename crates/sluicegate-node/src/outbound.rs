//! What the `fetch` wrapper asks of the library.

use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::host::outbound::OutboundPolicy;
use sluicegate::host::{self, Operation, Resource};

use crate::error::Result;
use crate::gate::{Part, request_parts};
use crate::host::Host;
use crate::options::{OptionValues, configure};

#[napi(catch_unwind)]
pub fn new_outbound_policy(options: OptionValues) -> Result<External<OutboundPolicy>> {
    Ok(External::new(configure(OutboundPolicy::default(), options)?))
}

#[napi(catch_unwind)]
pub fn begin_outbound(
    call: &External<Resource>,
    policy: &External<OutboundPolicy>,
    hostname: String,
    parts: Vec<Part>,
) -> Result<()> {
    Ok(call.begin_outbound(**policy, &hostname, request_parts(parts)?)?)
}

/// Gives whether the request is to be sent again.
#[napi(catch_unwind, ts_return_type = "boolean")]
pub fn respond<'env>(
    env: &'env Env,
    host: &External<Host>,
    call: &External<Resource>,
    status: u16,
    headers: String,
    can_resend: bool,
) -> Result<Unknown<'env>> {
    host.perform(env, Operation::Respond { call: Resource::clone(call), status, headers, can_resend })
}

#[napi(catch_unwind, ts_return_type = "void")]
pub fn settle_costs<'env>(
    env: &'env Env,
    host: &External<Host>,
    call: &External<Resource>,
    costs: Vec<Option<f64>>,
) -> Result<Unknown<'env>> {
    let costs = costs.into_iter().map(|cost| Ok(cost.map(host::cost_from_float).transpose()?));
    host.perform(
        env,
        Operation::SettleCosts { call: Resource::clone(call), costs: costs.collect::<Result<_>>()? },
    )
}
