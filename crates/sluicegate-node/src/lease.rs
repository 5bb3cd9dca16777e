//! A lease: its fields, and renewing and releasing it.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::External;
use napi_derive::napi;
use sluicegate::{Lease, Reason};

use crate::error::Result;
use crate::ledger::{Claim, Held, Ledger};
use crate::mailbox::{Answer, Mailbox, Ticket};

#[napi(object, object_from_js = false, use_nullable = true)]
pub struct Grant {
    pub allowed: bool,
    pub reason: &'static str,
    pub limit: f64,
    pub remaining: f64,
    pub degraded: bool,
    /// There is one only if a slot was taken.
    pub claim: Option<External<Claim>>,
}

impl Grant {
    pub fn new(lease: Lease, ledger: &Arc<Ledger>) -> Self {
        Self {
            allowed: lease.allowed(),
            reason: lease.reason().as_str(),
            limit: lease.limit() as f64,
            remaining: lease.remaining() as f64,
            degraded: lease.degraded(),
            claim: (lease.reason() == Reason::Ok)
                .then(|| External::new(ledger.enter(Held::Lease(Arc::new(lease))))),
        }
    }
}

#[napi(catch_unwind)]
pub fn renew(claim: &External<Claim>) -> Result<bool> {
    Ok(claim.lease().map_or(Ok(false), |lease| lease.renew())?)
}

#[napi(catch_unwind)]
pub fn renew_later(env: &Env, mailbox: &External<Mailbox>, claim: &External<Claim>) -> Result<Ticket> {
    let lease = claim.lease();
    mailbox.start(env, async move {
        Ok(Answer::value(match lease {
            Some(lease) => lease.renew_async().await?,
            None => false,
        }))
    })
}

#[napi(catch_unwind)]
pub fn release(claim: &External<Claim>) {
    if let Some(release) = claim.give_up() {
        release.run();
    }
}

#[napi(catch_unwind)]
pub fn release_later(env: &Env, mailbox: &External<Mailbox>, claim: &External<Claim>) -> Result<Ticket> {
    let release = claim.give_up();
    mailbox.start(env, async move {
        if let Some(release) = release {
            release.run_async().await;
        }
        Ok(Answer::value(()))
    })
}
