//! Reading addresses, and the headers in which proxies list them: `X-Forwarded-For`, and `Forwarded` of RFC 7239.

use std::net::{IpAddr, Ipv6Addr};

/// The hops of either header, nearest first. One that isn't an address is `None`.
pub(super) fn hops(header: &str) -> impl Iterator<Item = Option<IpAddr>> {
    rsplit_unquoted(header, b',').filter(|hop| !hop.trim().is_empty()).map(|hop| {
        let mut pairs = rsplit_unquoted(hop, b';').filter_map(|pair| pair.split_once('='));
        let client = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case("for"));
        address(client.map_or(hop, |(_, value)| value.trim().trim_matches('"')))
    })
}

/// It reads from the right, so that a quote which the client has left open changes nothing that the proxies have added.
fn rsplit_unquoted(text: &str, separator: u8) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let (text, mut is_quoted) = (rest?, false);
        let found = (0..text.len()).rev().find(|&at| {
            let (before, byte) = (&text.as_bytes()[..at], text.as_bytes()[at]);
            is_quoted ^= byte == b'"' && !(is_quoted && before.ends_with(b"\\"));
            byte == separator && !is_quoted
        });
        rest = found.map(|at| &text[..at]);
        Some(&text[found.map_or(0, |at| at + 1)..])
    })
}

/// An IP address, less any port or zone.
pub(super) fn address(text: &str) -> Option<IpAddr> {
    // An open quote in a zone or a port would join this hop to the ones before it.
    let text = Some(text.trim()).filter(|text| !text.contains('"'))?;
    // `Forwarded` may hide a port behind a name such as `_hidden`.
    let is_port = |port: &str| port.parse::<u16>().is_ok() || port.starts_with('_');
    let ipv6 =
        |host: &str| host.split('%').next()?.parse::<Ipv6Addr>().ok().map(|address| address.to_canonical());
    if let Some((host, rest)) = text.strip_prefix('[').and_then(|text| text.split_once(']')) {
        return ipv6(host).filter(|_| rest.is_empty() || rest.strip_prefix(':').is_some_and(is_port));
    }
    match text.split_once(':') {
        None => text.parse().ok(),
        Some((host, port)) if is_port(port) => host.parse().ok(),
        Some(_) => ipv6(text),
    }
}
