//! A key for the client behind a request.

use std::borrow::Cow;

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::argument::comma_list;
use crate::error::{exception, wrong_type};

/// Return the key of the nearest address that isn't a trusted proxy's.
///
/// `peer` is the connection's remote address, and `forwarded_for` the X-Forwarded-For header.
/// `trusted_proxies` are addresses and networks, such as "10.0.0.0/8"; by default there are none.
#[pyfunction]
#[pyo3(signature = (peer, forwarded_for=None, trusted_proxies=None))]
pub(crate) fn client_key(
    peer: &Bound<'_, PyAny>,
    forwarded_for: Option<&Bound<'_, PyAny>>,
    trusted_proxies: Option<&Bound<'_, PyAny>>,
) -> PyResult<String> {
    let peer = request_text("the peer", peer)?;
    let forwarded_for = forwarded_for.map(|header| request_text("forwarded_for", header)).transpose()?;
    let trusted_proxies = trusted_proxies.map(|list| comma_list("trusted_proxies", list)).transpose()?;
    let trusted_proxies = trusted_proxies.unwrap_or_default().parse().map_err(exception)?;
    sluicegate::client_key(&peer, forwarded_for.as_deref(), &trusted_proxies).map_err(exception)
}

/// A client can send any bytes. Those that aren't text make a hop that is no address, not an exception.
pub(crate) fn request_text<'a>(what: &str, value: &'a Bound<'_, PyAny>) -> PyResult<Cow<'a, str>> {
    if let Ok(text) = value.cast::<PyString>() {
        return Ok(text.to_string_lossy());
    }
    let bytes = value.cast::<PyBytes>().map_err(|_| wrong_type(what, "a str or bytes", value))?;
    Ok(String::from_utf8_lossy(bytes.as_bytes()))
}
