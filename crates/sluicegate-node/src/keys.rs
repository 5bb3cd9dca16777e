//! Listing a limiter's keys.

use std::sync::Arc;

use napi::Env;
use napi::bindgen_prelude::{Buffer, Either, External};
use napi_derive::napi;
use sluicegate::{Keys, Limiter};

use crate::claim::Claim;
use crate::error::Result;
use crate::ledger::Held;
use crate::locker::Locker;
use crate::mailbox::{Answer, Mailbox, Ticket};

const KEYS_PER_CALL: usize = 256;
const IN_USE: &str = "the listing is in use";

#[napi(catch_unwind)]
pub fn list_keys(claim: &External<Arc<Claim>>, limiter: &External<Limiter>, blocked: bool) {
    claim.hold(Held::Listing(Locker::new(limiter.keys(blocked))));
}

/// Some more keys, or none at the end.
#[napi(catch_unwind)]
pub fn next_keys(claim: &External<Arc<Claim>>) -> Result<Vec<Either<String, Buffer>>> {
    listing_of(claim)
        .open()
        .as_mut()
        .expect(IN_USE)
        .take(KEYS_PER_CALL)
        .map(|key| Ok(convert(key?)))
        .collect()
}

#[napi(catch_unwind)]
pub fn next_keys_later(
    env: &Env,
    mailbox: &External<Mailbox>,
    claim: &External<Arc<Claim>>,
) -> Result<Ticket> {
    let listing = listing_of(claim);
    let mut keys = listing.take().expect(IN_USE);
    mailbox.start(env, async move {
        let mut found = Vec::new();
        while found.len() < KEYS_PER_CALL
            && let Some(key) = keys.next_async().await
        {
            found.push(convert(key?));
        }
        *listing.open() = Some(keys);
        Ok(Answer::value(found))
    })
}

fn listing_of(claim: &Claim) -> Locker<Keys> {
    let Some(Held::Listing(listing)) = claim.held() else { panic!("the listing has ended") };
    listing
}

/// A key that isn't UTF-8 stays bytes.
fn convert(key: Vec<u8>) -> Either<String, Buffer> {
    String::from_utf8(key).map_or_else(|raw| Either::B(raw.into_bytes().into()), Either::A)
}
