//! From a gate's admission to Envoy's response.

use sluicegate::host::gate::{Admission, Refusal};
use sluicegate::{Decision, Reason};

use super::plan::{MAX_COST, Plan};
use super::proto::{DescriptorStatus, Duration, HeaderValue, OK, OVER_LIMIT, RateLimit, RateLimitResponse};
use crate::matching::DescriptorLimit;

pub(super) fn of(plan: &Plan, Admission { each, mut headers, refusal, .. }: Admission) -> RateLimitResponse {
    let status = |&position: &Option<usize>| {
        let decision = each.iter().find(|decision| Some(decision.index()) == position);
        decision.map_or_else(|| bare(OK), |decision| status(decision, &plan.hits[decision.index()].limit))
    };
    headers.extend(refusal.as_ref().map(|_| ("Content-Type", Refusal::CONTENT_TYPE.into())));
    let header = |(name, value): (&str, _)| HeaderValue { key: name.to_ascii_lowercase(), value };
    RateLimitResponse {
        overall_code: if refusal.is_some() { OVER_LIMIT } else { OK },
        statuses: plan.positions.iter().map(status).collect(),
        response_headers_to_add: headers.into_iter().map(header).collect(),
        raw_body: refusal.map(|refusal| refusal.body.into()).unwrap_or_default(),
    }
}

/// For a call or a key that is too long. A client can cause that with its headers, and after an error Envoy would let it by.
pub(crate) fn too_large(descriptors: usize) -> RateLimitResponse {
    let statuses = vec![bare(OVER_LIMIT); descriptors];
    RateLimitResponse { overall_code: OVER_LIMIT, statuses, ..RateLimitResponse::default() }
}

fn bare(code: i32) -> DescriptorStatus {
    DescriptorStatus { code, ..DescriptorStatus::default() }
}

fn status(decision: &Decision, limit: &DescriptorLimit) -> DescriptorStatus {
    let code = if decision.allowed() { OK } else { OVER_LIMIT };
    let clamp = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
    let limit_remaining = clamp(decision.remaining());
    let is_uncounted = decision.degraded() && decision.remaining() == 0 && decision.reset_after().is_zero();
    if decision.limit() == MAX_COST || is_uncounted {
        return DescriptorStatus { limit_remaining, ..bare(code) };
    }
    // Under an override, the limiter's own rule says nothing about the unit.
    let quota = limit.quotas.get(decision.rule()).filter(|(capacity, _)| *capacity == decision.limit());
    let unit = quota.and_then(|&(_, unit)| unit).map_or(0, |unit| unit.number);
    let wait = decision.retry_after().filter(|_| decision.reason() != Reason::Ok);
    let seconds = wait.unwrap_or(decision.reset_after()).as_micros().div_ceil(1_000_000) as u64;
    DescriptorStatus {
        code,
        current_limit: Some(RateLimit {
            requests_per_unit: clamp(decision.limit()),
            unit,
            name: limit.name.clone(),
        }),
        limit_remaining,
        duration_until_reset: Some(Duration { seconds }),
    }
}
