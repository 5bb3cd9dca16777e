//! Envoy's rate-limit service, v3.

mod plan;
pub mod proto;
mod response;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use sluicegate::host::gate::{Admission, Part, RequestInfo};
use sluicegate::{Error, ErrorKind, Reason};
use tonic::Status;

use self::plan::{Hit, Plan};
use self::proto::{RateLimitRequest, RateLimitResponse};
pub(crate) use self::response::too_large;
use crate::error::quote;
use crate::matching::Domain;
use crate::state::State;

pub(crate) async fn should_rate_limit(
    state: Arc<State>,
    request: RateLimitRequest,
) -> Result<RateLimitResponse, Status> {
    plan::validate(&request)?;
    // These may take several calls to the store, which must all be made even if Envoy stops waiting.
    if request.descriptors.iter().any(|it| it.hits_addend.is_some() || it.is_negative_hits) {
        let answered = tokio::spawn(async move { answer(&state, &request).await }).await;
        return answered.map_err(|_| Status::internal("the call did not finish"))?;
    }
    answer(&state, &request).await
}

async fn answer(state: &State, request: &RateLimitRequest) -> Result<RateLimitResponse, Status> {
    let loaded = state.loaded();
    let Some(domain) = loaded.config.domains.get(&request.domain) else {
        state.complain(&format!(
            "no file has the domain {}, so its calls are allowed",
            quote(&request.domain)
        ));
        let plan = Plan { positions: vec![None; request.descriptors.len()], ..Plan::default() };
        return Ok(response::of(&plan, Admission::default()));
    };
    let plan = Plan::new(request, domain, &state.settings.store)?;
    match apply(&plan, domain).await {
        Ok(admission) => Ok(response::of(&plan, admission)),
        // The plan has checked all but the length of the keys.
        Err(error) if error.kind() == ErrorKind::Config => {
            state.complain(&format!("a call from Envoy was refused: {error}"));
            Ok(too_large(request.descriptors.len()))
        }
        Err(error) => Err(Status::unavailable(error.to_string())),
    }
}

/// A bucket's delay is not served: Envoy would stop waiting, and let the request by uncounted.
///
/// The rarer calls to the store are boxed. Their futures take kilobytes, which hyper and tonic would copy for every call.
async fn apply(plan: &Plan<'_>, domain: &Domain) -> Result<Admission, Error> {
    let mut parts = Vec::with_capacity(plan.hits.len());
    for Hit { limit, key, cost, .. } in &plan.hits {
        // A check that finds nothing left asks for 1, so that it is refused, and counted in the metrics, like any request.
        let is_spent = *cost == 0 && Box::pin(limit.limiter.peek_async(key, 1)).await?.reason() != Reason::Ok;
        let (limiter, cost) = (limit.limiter.clone().into(), if is_spent { 1 } else { *cost });
        parts.push(Part { limiter, key: Some(key.clone()), cost, per_route: false });
    }
    let admission = match parts.is_empty() {
        true => Admission::default(),
        false => {
            domain.gate.clone().admit_each_async(RequestInfo { parts, ..RequestInfo::default() }).await?
        }
    };

    if !plan.refunds.is_empty() || plan.hits.iter().any(|hit| hit.cost == 0 || hit.is_done) {
        Box::pin(settle(plan, &admission)).await?;
    }
    Ok(admission)
}

/// What checks, costs of finished work and refunds need once the call is decided.
async fn settle(plan: &Plan<'_>, admission: &Admission) -> Result<(), Error> {
    let is_allowed = admission.refusal.is_none();
    for (index, Hit { limit, key, cost, is_done }) in plan.hits.iter().enumerate() {
        let taken = admission.each.iter().find(|decision| decision.index() == index && decision.cost() > 0);
        match taken {
            // Room came just after the peek.
            Some(taken) if *cost == 0 => limit.limiter.refund_async(key, 1, Some(taken.at())).await?,
            None if *is_done => drop(limit.limiter.charge_async(key, *cost).await?),
            _ => {}
        }
        if *cost == 0 && is_allowed {
            limit.open_checks.fetch_add(1, Relaxed);
        }
    }
    if is_allowed || plan.hits.iter().any(|hit| hit.is_done) {
        for Hit { limit, key, cost, .. } in &plan.refunds {
            limit.limiter.refund_async(key, *cost, None).await?;
        }
    }
    Ok(())
}
