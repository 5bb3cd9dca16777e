//! The operations that answer with a decision.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::Duration;

use serde_json::Value;
use sluicegate::{Decision, HeaderStyle, Limiter, consume_all_async, wait_all_async};

use super::arguments::Arguments;
use super::{Answer, Call};
use crate::problem::Problem;

pub(super) type Item<'a> = (&'a Limiter, Cow<'a, [u8]>, u64);

pub(super) async fn consume(call: &Call) -> Answer {
    let ((limiter, key, cost), style) = single(call)?;
    Ok(json(&limiter.consume_async(key, cost).await?, style, ""))
}

pub(super) async fn peek(call: &Call) -> Answer {
    let ((limiter, key, cost), style) = single(call)?;
    Ok(json(&limiter.peek_async(key, cost).await?, style, ""))
}

pub(super) async fn reserve(call: &Call) -> Answer {
    let ((limiter, key, cost), style) = single(call)?;
    Ok(json(&limiter.reserve_async(key, cost, call.arguments.duration("max_wait")?).await?, style, ""))
}

pub(super) async fn wait(call: &Call) -> Answer {
    let ((limiter, key, cost), style) = single(call)?;
    let wait = limiter.wait_async(key, cost, call.arguments.duration("timeout")?);
    Ok(json(&call.waiting(wait).await?, style, ""))
}

pub(super) async fn charge(call: &Call) -> Answer {
    let ((limiter, key, cost), style) = single(call)?;
    Ok(json(&limiter.charge_async(key, cost).await?, style, ""))
}

pub(super) async fn consume_all(call: &Call) -> Answer {
    let (arguments, style) = (call.arguments.items()?, call.arguments.header_style()?);
    Ok(json(&consume_all_async(&items(call, &arguments)?).await?, style, ""))
}

pub(super) async fn wait_all(call: &Call) -> Answer {
    let (arguments, style) = (call.arguments.items()?, call.arguments.header_style()?);
    let (items, timeout) = (items(call, &arguments)?, call.arguments.duration("timeout")?);
    Ok(json(&call.waiting(wait_all_async(&items, timeout)).await?, style, ""))
}

/// Everything is read before the store is called, so that a bad request counts nothing.
fn single(call: &Call) -> Result<(Item<'_>, Option<HeaderStyle>), Problem> {
    Ok((item(call, &call.arguments)?, call.arguments.header_style()?))
}

pub(super) fn items<'a>(call: &'a Call, arguments: &'a [Arguments]) -> Result<Vec<Item<'a>>, Problem> {
    arguments.iter().map(|arguments| item(call, arguments)).collect()
}

pub(super) fn item<'a>(call: &'a Call, arguments: &'a Arguments) -> Result<Item<'a>, Problem> {
    Ok((call.limiter_in(arguments)?, arguments.key()?, arguments.cost()?))
}

/// This is the commonest answer, and building a map for it would take longer than deciding. `more` is further fields, each
/// after a comma.
pub(super) fn json(decision: &Decision, style: Option<HeaderStyle>, more: &str) -> String {
    let mut object = Object(String::with_capacity(256));
    object.raw("{\"allowed\":").flag(decision.allowed());
    object.raw(",\"reason\":\"").raw(decision.reason().as_str());
    object.raw("\",\"limiter\":").raw(&serde_json::to_string(decision.limiter()).unwrap_or_default());
    object.raw(",\"rule\":").number(decision.rule() as u64);
    object.raw(",\"limit\":").number(decision.limit());
    object.raw(",\"remaining\":").number(decision.remaining());
    object.raw(",\"retry_after\":").seconds(decision.retry_after());
    object.raw(",\"reset_after\":").seconds(Some(decision.reset_after()));
    object.raw(",\"delay\":").seconds(Some(decision.delay()));
    object.raw(",\"cost\":").number(decision.cost());
    object.raw(",\"at\":").number(decision.at());
    object.raw(",\"degraded\":").flag(decision.degraded());
    object.raw(",\"index\":").number(decision.index() as u64);
    if let Some(style) = style {
        object.raw(",\"headers\":").raw(&Value::from_iter(decision.headers(style)).to_string());
    }
    object.raw(more).raw("}");
    object.0
}

struct Object(String);

impl Object {
    fn raw(&mut self, json: &str) -> &mut Self {
        self.0.push_str(json);
        self
    }

    fn flag(&mut self, flag: bool) -> &mut Self {
        self.raw(if flag { "true" } else { "false" })
    }

    fn number(&mut self, number: u64) -> &mut Self {
        self.raw(itoa::Buffer::new().format(number))
    }

    fn seconds(&mut self, duration: Option<Duration>) -> &mut Self {
        let Some(duration) = duration else { return self.raw("null") };
        self.number(duration.as_secs());
        if duration.subsec_micros() > 0 {
            // Writing to a string can't fail.
            let _ = write!(self.0, ".{:06}", duration.subsec_micros());
        }
        self
    }
}
