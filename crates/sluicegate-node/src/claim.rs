//! JavaScript's handle on a place in its ledger.
//!
//! Node frees an external only between turns of the event loop, so a script that never yields would keep one
//! for every wait and lease. Instead JavaScript brings an empty claim to each, and uses it again afterwards.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::External;
use napi_derive::napi;

use crate::error::Result;
use crate::ledger::{Held, Ledger, Release};
use crate::mailbox::{Answer, Mailbox, Ticket};

/// Dropping it releases what it holds, and never waits for the network. A call in flight has a share in it,
/// so what is granted after its thread's end is released too.
pub struct Claim {
    ledger: Arc<Ledger>,
    id: u64,
}

impl Claim {
    pub fn hold(&self, held: Held) {
        drop(self.ledger.enter(self.id, held));
    }

    pub fn held(&self) -> Option<Held> {
        self.ledger.get(self.id)
    }

    fn give_up(&self) -> Option<Release> {
        self.ledger.remove(self.id)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(release) = self.give_up() {
            release.run_in_background();
        }
    }
}

#[napi(catch_unwind)]
pub fn new_claim(ledger: &External<Arc<Ledger>>) -> External<Arc<Claim>> {
    External::new(Arc::new(Claim { ledger: Arc::clone(ledger), id: ledger.new_id() }))
}

/// Empties the claim: frees its slots, or refunds a wait that wasn't kept.
#[napi(catch_unwind)]
pub fn release(claim: &External<Arc<Claim>>) {
    if let Some(release) = claim.give_up() {
        release.run();
    }
}

#[napi(catch_unwind)]
pub fn release_later(env: &Env, mailbox: &External<Mailbox>, claim: &External<Arc<Claim>>) -> Result<Ticket> {
    let release = claim.give_up();
    mailbox.start(env, async move {
        if let Some(release) = release {
            release.run_async().await;
        }
        Ok(Answer::value(()))
    })
}
