//! The operations that read or change what the store holds, and decide nothing.

use serde_json::{Value, json};
use sluicegate::host::gate::AnyLimiter;
use sluicegate::{NewOverride, Override, Record, Section, Target, Usage};
use tokio::task::spawn_blocking;

use super::arguments::Arguments;
use super::{Answer, Call};
use crate::problem::Problem;

const MAX_KEYS: usize = 10_000;
const DONE: &str = "{}";

/// Calls a method that both kinds of limiter have. It may read a large part of the store, so it gets a thread of its own.
macro_rules! on_either {
    ($call:expr, $method:ident($($argument:expr)?)) => {{
        let limiter = either($call)?;
        spawn_blocking(move || match limiter {
            AnyLimiter::Rate(limiter) => limiter.$method($($argument)?),
            AnyLimiter::InFlight(limiter) => limiter.$method($($argument)?),
        })
        .await??
    }};
}

pub(super) async fn usage(call: &Call) -> Answer {
    let describe = |Usage { rule, limit, used, remaining, reset_after, .. }| {
        let reset_after = reset_after.as_secs_f64();
        json!({ "rule": rule, "limit": limit, "used": used, "remaining": remaining, "reset_after": reset_after })
    };
    let usage = call.limiter()?.usage_async(call.arguments.key()?).await?;
    Ok(json!({ "usage": Value::from_iter(usage.into_iter().map(describe)) }).to_string())
}

pub(super) async fn inspect(call: &Call) -> Answer {
    let limiter = call.limiter()?;
    let record = limiter.store().inspect_async(limiter.name(), call.arguments.key()?).await?;
    Ok(json!({ "record": record.map(describe_record) }).to_string())
}

pub(super) async fn refund(call: &Call) -> Answer {
    let (key, at) = (call.arguments.key()?, call.arguments.optional("at", Arguments::whole)?);
    call.limiter()?.refund_async(key, call.arguments.cost()?, at).await?;
    Ok(DONE.into())
}

pub(super) async fn reset(call: &Call) -> Answer {
    call.limiter()?.reset_async(call.arguments.key()?).await?;
    Ok(DONE.into())
}

pub(super) async fn block(call: &Call) -> Answer {
    call.limiter()?.block_async(call.arguments.key()?, call.arguments.duration("duration")?).await?;
    Ok(DONE.into())
}

pub(super) async fn keys(call: &Call) -> Answer {
    let keys = call.limiter()?.keys(call.arguments.flag("blocked")?);
    let keys = spawn_blocking(|| keys.take(MAX_KEYS + 1).collect::<Result<Vec<_>, _>>()).await??;
    let shown = Value::from_iter(keys.iter().take(MAX_KEYS).map(|key| String::from_utf8_lossy(key)));
    Ok(json!({ "keys": shown, "truncated": keys.len() > MAX_KEYS }).to_string())
}

pub(super) async fn set_override(call: &Call) -> Answer {
    let arguments = &call.arguments;
    let new = NewOverride::new(target(arguments)?, arguments.text_or_integer("limit")?)
        .with_note(arguments.optional("note", Arguments::text)?.unwrap_or_default());
    let new =
        arguments.optional("duration", Arguments::duration)?.into_iter().fold(new, NewOverride::lasting);
    on_either!(call, set_override(new));
    Ok(DONE.into())
}

pub(super) async fn remove_override(call: &Call) -> Answer {
    let target = target(&call.arguments)?;
    let was_there = on_either!(call, remove_override(&target));
    Ok(json!({ "removed": was_there }).to_string())
}

pub(super) async fn overrides(call: &Call) -> Answer {
    let overrides = on_either!(call, overrides());
    let describe =
        || json!({ "overrides": Value::from_iter(overrides.into_iter().map(describe_override)) }).to_string();
    Ok(spawn_blocking(describe).await?)
}

fn either(call: &Call) -> Result<AnyLimiter, Problem> {
    match call.arguments.flag("in_flight")? {
        true => Ok(call.in_flight()?.limiter.clone().into()),
        false => Ok(call.limiter()?.clone().into()),
    }
}

fn target(arguments: &Arguments) -> Result<Target, Problem> {
    let kinds: Vec<_> = ["key", "network", "prefix"].into_iter().filter(|kind| arguments.has(kind)).collect();
    match (&kinds[..], arguments.flag("all")?) {
        ([], true) => Ok(Target::All),
        ([kind], false) => Ok(Target::from_parts(kind, arguments.text_or_integer(kind)?.as_bytes())?),
        _ => Err(Problem::bad_request("give exactly one of key, network, prefix and all")),
    }
}

fn describe_record(Record { blocked_until, sections, last_block, overridden_by, .. }: Record) -> Value {
    let describe = |section: Section| {
        json!({
            "algorithm": section.algorithm.map(|algorithm| algorithm.as_str()),
            "aligned": section.aligned,
            "stepped": section.stepped,
            "period": section.period.as_secs_f64(),
            "used": section.used,
            "limit": section.limit,
            "expires_at": section.expires_at,
        })
    };
    json!({
        "blocked_until": blocked_until,
        "sections": Value::from_iter(sections.into_iter().map(describe)),
        "last_block": last_block.as_secs_f64(),
        "overridden_by": overridden_by.map(describe_override),
    })
}

fn describe_override(Override { target, limit, note, set_at, expires_at, .. }: Override) -> Value {
    let (kind, pattern) = (target.kind(), String::from_utf8_lossy(target.pattern()));
    json!({ "kind": kind, "pattern": pattern, "limit": limit, "note": note, "set_at": set_at, "expires_at": expires_at })
}
