//! Headers, and the client's key.

use std::ffi::c_char;

use sluicegate::{HeaderStyle, client_key};

use crate::argument::{self, output};
use crate::decision::sluicegate_decision;
use crate::limiter::{LIMITERS, sluicegate_limiter};
use crate::status::{guard, sluicegate_status};
use crate::text::{self, sluicegate_text};

/// Gives a decision's response headers, each as "Name: value\r\n".
///
/// `limiter` is the one that decided: in a call over several items, that of the decision's `index`.
/// `style` is "ietf" (the default, for NULL), "legacy" or "both".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_decision_headers(
    decision: *const sluicegate_decision,
    limiter: *const sluicegate_limiter,
    style: *const c_char,
    headers: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let headers = output("the headers", headers)?;
        // SAFETY: the ABI's contract, and the check of the size.
        let (decision, style) = unsafe {
            argument::check_size("sluicegate_decision", decision)?;
            (&*decision, argument::optional_setting("the style", style)?)
        };
        let style = style.map_or(Ok(HeaderStyle::default()), str::parse)?;
        let pairs = decision.restore(&*LIMITERS.get(limiter)?)?.headers(style);
        *headers = text::new(lines(&pairs))?;
        Ok(())
    })
}

pub(crate) fn lines(headers: &[(&str, String)]) -> String {
    headers.iter().flat_map(|(name, value)| [name, ": ", value, "\r\n"]).collect()
}

/// Gives the key of the nearest address that isn't a trusted proxy's.
///
/// `peer` is the connection's remote address. `forwarded_for` is the X-Forwarded-For header, or NULL.
/// `trusted_proxies` lists addresses and networks, such as "10.0.0.0/8, ::1", and "unix" for a peer that has
/// no address; NULL trusts none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_client_key(
    peer: *const c_char,
    peer_length: usize,
    forwarded_for: *const c_char,
    forwarded_for_length: usize,
    trusted_proxies: *const c_char,
    key: Option<&mut *mut sluicegate_text>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let key = output("the key", key)?;
        // SAFETY: the ABI's contract.
        let (peer, hops, trusted) = unsafe {
            (
                argument::bytes("the peer", peer, peer_length)?,
                argument::optional_bytes("the header", forwarded_for, forwarded_for_length)?
                    .map(String::from_utf8_lossy),
                argument::optional_setting("the trusted proxies", trusted_proxies)?,
            )
        };
        let trusted = trusted.unwrap_or_default().parse()?;
        *key = text::new(client_key(&String::from_utf8_lossy(peer), hops.as_deref(), &trusted)?)?;
        Ok(())
    })
}
