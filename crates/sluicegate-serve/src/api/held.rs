//! Attempts and leases, which one request begins and another ends.

use std::time::Duration;

use serde_json::{Value, json};
use sluicegate::attempt_all_async;

use super::arguments::Arguments;
use super::decisions::{self, Item};
use super::{Answer, Call};

/// An attempt that has not been ended by then has failed.
const ATTEMPT_LIFETIME: Duration = Duration::from_secs(300);

pub(super) async fn attempt(call: &Call) -> Answer {
    begin(call, &[decisions::item(call, &call.arguments)?]).await
}

pub(super) async fn attempt_all(call: &Call) -> Answer {
    begin(call, &decisions::items(call, &call.arguments.items()?)?).await
}

async fn begin(call: &Call, items: &[Item<'_>]) -> Answer {
    let (style, vacancy) = (call.arguments.header_style()?, call.state.attempts.reserve()?);
    let attempt = attempt_all_async(items).await?;
    let decision = attempt.decision().clone();
    let id = attempt.allowed().then(|| call.state.attempts.insert(vacancy, attempt, ATTEMPT_LIFETIME));
    Ok(decisions::json(&decision, style, &format!(",\"attempt\":{}", Value::from(id))))
}

pub(super) async fn succeed(call: &Call) -> Answer {
    end(call, true).await
}

pub(super) async fn fail(call: &Call) -> Answer {
    end(call, false).await
}

async fn end(call: &Call, has_succeeded: bool) -> Answer {
    let attempt = call.state.attempts.remove(call.arguments.text("attempt")?);
    let answer = json!({ "ended": attempt.is_some() });
    match attempt {
        Some(attempt) if has_succeeded => attempt.succeed_async().await,
        Some(attempt) => attempt.fail_async().await,
        None => {}
    }
    Ok(answer.to_string())
}

/// If the caller hangs up while this waits, it is dropped, and the library gives back any slot that was on its way.
pub(super) async fn acquire(call: &Call) -> Answer {
    let (in_flight, key) = (call.in_flight()?, call.arguments.key()?);
    let timeout = call.arguments.optional("timeout", Arguments::duration)?.unwrap_or_default();
    let vacancy = call.state.leases.reserve()?;
    let lease = call.waiting(in_flight.limiter.acquire_async(key, timeout)).await?;
    let mut answer = json!({
        "allowed": lease.allowed(),
        "reason": lease.reason().as_str(),
        "limiter": lease.limiter(),
        "limit": lease.limit(),
        "remaining": lease.remaining(),
        "degraded": lease.degraded(),
        "expires_after": lease.allowed().then_some(in_flight.lease.as_secs_f64()),
    });
    answer["lease"] =
        lease.allowed().then(|| call.state.leases.insert(vacancy, lease.into(), in_flight.lease)).into();
    Ok(answer.to_string())
}

pub(super) async fn renew(call: &Call) -> Answer {
    let is_renewed = match call.state.leases.extend(call.arguments.text("lease")?) {
        Some(lease) => lease.renew_async().await?,
        None => false,
    };
    Ok(json!({ "renewed": is_renewed }).to_string())
}

pub(super) async fn release(call: &Call) -> Answer {
    let lease = call.state.leases.remove(call.arguments.text("lease")?);
    if let Some(lease) = &lease {
        lease.release_async().await;
    }
    Ok(json!({ "released": lease.is_some() }).to_string())
}
