//! Calls over several items.

use napi::Env;
use napi::bindgen_prelude::{External, Unknown};
use napi_derive::napi;
use sluicegate::{Limiter, host};

use crate::error::Result;
use crate::key;
use crate::mailbox::{Answer, Mailbox, Ticket};
use crate::slots::{Numbers, Slots};

pub type Item<'a> = (&'a External<Limiter>, Unknown<'a>, f64);

/// JavaScript asks before it converts the items.
#[napi(catch_unwind)]
pub fn check_item_count(count: u32) -> Result<()> {
    Ok(host::check_item_count(count as usize)?)
}

#[napi(catch_unwind)]
pub fn consume_all(items: Vec<Item>, slots: Numbers) -> Result<()> {
    Slots::of(slots).put(&sluicegate::consume_all(&convert(items)?)?);
    Ok(())
}

#[napi(catch_unwind)]
pub fn consume_all_later(env: &Env, mailbox: &External<Mailbox>, items: Vec<Item>) -> Result<Ticket> {
    let items = host::Items::copy(&convert(items)?)?;
    mailbox.start(env, async move { Ok(Answer::Decision(items.consume().await?)) })
}

pub fn convert(items: Vec<Item<'_>>) -> Result<Vec<(&Limiter, Vec<u8>, u64)>> {
    items
        .into_iter()
        .map(|(limiter, key, cost)| Ok((&**limiter, key::to_vec(key)?, host::cost_from_float(cost)?)))
        .collect()
}
