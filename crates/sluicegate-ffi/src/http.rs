//! Headers, and the client's key.

use std::ffi::c_char;

use sluicegate::{Decision, HeaderStyle, client_key, host};

use crate::argument::{self, output};
use crate::decision::sluicegate_decision;
use crate::guard::guard;
use crate::limiter::{LIMITERS, sluicegate_limiter};
use crate::status::{Failure, sluicegate_status};
use crate::structs;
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
        // SAFETY: the ABI's contract.
        let (decision, style) = unsafe { restored(decision, limiter, style) }?;
        *headers = text::new(lines(&decision.headers(style)))?;
        Ok(())
    })
}

/// `sluicegate_decision_headers` into your own buffer, which is quicker. `*length` is the headers' length,
/// without a NUL. If that is more than `capacity`, call again with more room.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_decision_write_headers(
    decision: *const sluicegate_decision,
    limiter: *const sluicegate_limiter,
    style: *const c_char,
    buffer: *mut c_char,
    capacity: usize,
    length: Option<&mut usize>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        let (length, mut end) = (output("the length", length)?, 0);
        if buffer.is_null() && capacity > 0 {
            return Err(argument::null("the buffer"));
        }
        // SAFETY: the ABI's contract.
        let (decision, style) = unsafe { restored(decision, limiter, style) }?;
        host::each_header(&decision, style, |name, value| {
            for piece in line(name, value) {
                if end + piece.len() <= capacity {
                    // SAFETY: the ABI's contract, and the check of the room.
                    unsafe { buffer.add(end).copy_from_nonoverlapping(piece.as_ptr().cast(), piece.len()) };
                }
                end += piece.len();
            }
        });
        *length = end;
        Ok(())
    })
}

unsafe fn restored(
    decision: *const sluicegate_decision,
    limiter: *const sluicegate_limiter,
    style: *const c_char,
) -> Result<(Decision, HeaderStyle), Failure> {
    // SAFETY: the ABI's contract.
    let (decision, style) =
        unsafe { (structs::read(decision)?, argument::optional_setting("the style", style)?) };
    let style = style.map_or(Ok(HeaderStyle::default()), str::parse)?;
    Ok((decision.restore(&*LIMITERS.get(limiter)?)?, style))
}

fn line<'a>(name: &'a str, value: &'a str) -> [&'a str; 4] {
    [name, ": ", value, "\r\n"]
}

pub(crate) fn lines(headers: &[(&str, String)]) -> String {
    headers.iter().flat_map(|(name, value)| line(name, value)).collect()
}

/// Gives the key of the nearest address that isn't a trusted proxy's.
///
/// `peer` is the connection's remote address. `forwarded_for` is the X-Forwarded-For or the Forwarded header, or NULL.
/// `trusted_proxies` lists addresses and networks, such as "10.0.0.0/8, ::1", and "unix" for a peer that has
/// no address. Or it is the number of proxies, such as "2". NULL trusts none.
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

/// Sets `*is_preflight` to 1 if an OPTIONS request is a CORS preflight, which a middleware lets by uncounted. Else to 0.
/// `headers` has a line of "Name: value" for each of the request's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sluicegate_request_is_preflight(
    headers: *const c_char,
    headers_length: usize,
    is_preflight: Option<&mut u32>,
    error: Option<&mut *mut sluicegate_text>,
) -> sluicegate_status {
    guard(error, || {
        // SAFETY: the ABI's contract.
        let headers = unsafe { argument::optional_bytes("the headers", headers, headers_length) }?;
        let headers = String::from_utf8_lossy(headers.unwrap_or_default());
        *output("is_preflight", is_preflight)? = host::gate::is_preflight(&headers).into();
        Ok(())
    })
}
