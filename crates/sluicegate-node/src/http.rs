//! Response headers and client keys.

use napi::bindgen_prelude::External;
use napi_derive::napi;
use sluicegate::Limiter;

use crate::error::Result;
use crate::slots::{Numbers, Slots};

/// The headers of the decision in `slots`, as names and values.
#[napi(catch_unwind)]
pub fn headers(
    limiter: &External<Limiter>,
    slots: Numbers,
    style: String,
) -> Result<Vec<(&'static str, String)>> {
    Ok(Slots::of(slots).decision(limiter).headers(style.parse()?))
}

#[napi(catch_unwind)]
pub fn client_key(peer: String, forwarded_for: String, trusted_proxies: String) -> Result<String> {
    Ok(sluicegate::client_key(&peer, Some(&forwarded_for), &trusted_proxies.parse()?)?)
}
