//! A lease: its fields, and renewing it.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::External;
use napi_derive::napi;
use sluicegate::{Lease, Reason};

use crate::claim::Claim;
use crate::error::Result;
use crate::ledger::Held;
use crate::mailbox::{Answer, Mailbox, Ticket};

#[napi(object, object_from_js = false)]
pub struct Grant {
    pub allowed: bool,
    pub reason: &'static str,
    pub limit: f64,
    pub remaining: f64,
    pub degraded: bool,
}

impl Grant {
    /// The claim gets the lease if that took a slot, which is when its reason is `ok`.
    pub fn new(lease: Lease, claim: &Claim) -> Self {
        let grant = Self {
            allowed: lease.allowed(),
            reason: lease.reason().as_str(),
            limit: lease.limit() as f64,
            remaining: lease.remaining() as f64,
            degraded: lease.degraded(),
        };
        if lease.reason() == Reason::Ok {
            claim.hold(Held::Lease(Arc::new(lease)));
        }
        grant
    }
}

#[napi(catch_unwind)]
pub fn renew(claim: &External<Arc<Claim>>) -> Result<bool> {
    Ok(matches!(claim.held(), Some(Held::Lease(lease)) if lease.renew()?))
}

#[napi(catch_unwind)]
pub fn renew_later(env: &Env, mailbox: &External<Mailbox>, claim: &External<Arc<Claim>>) -> Result<Ticket> {
    let held = claim.held();
    mailbox.start(env, async move {
        Ok(Answer::value(match held {
            Some(Held::Lease(lease)) => lease.renew_async().await?,
            _ => false,
        }))
    })
}
