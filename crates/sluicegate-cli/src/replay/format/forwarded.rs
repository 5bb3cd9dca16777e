//! Finding `X-Forwarded-For` among the fields that follow a combined line's user agent.

use std::net::{IpAddr, SocketAddr};

use super::combined::quoted;
use crate::replay::addresses::address;

/// How the name of a field that holds the header ends.
const NAMES: [&str; 5] = ["xff", "forwarded_for", "forwarded-for", "forwardedfor", "forwarded"];

/// The field that is named as the header, or else the first quoted list of addresses that has no name.
pub fn find(mut rest: &[u8]) -> Option<&[u8]> {
    let (mut unnamed, mut is_first) = (None, true);
    loop {
        rest = rest.trim_ascii_start();
        if rest.is_empty() {
            return unnamed;
        }
        // A list goes on after a comma and a space.
        let is_end = |&at: &usize| rest[at] == b'"' || rest[at].is_ascii_whitespace() && rest[at - 1] != b',';
        let (word, after) = rest.split_at((0..rest.len()).find(is_end).unwrap_or(rest.len()));
        let (name, value);
        if after.starts_with(b"\"") {
            let Some(field) = quoted(after).next() else { return unnamed };
            (name, (value, rest)) = (word, field);
            if unnamed.is_none() && !matches!(name, [.., b'=' | b':']) && is_header(value, is_first) {
                unnamed = Some(value);
            }
            is_first = false;
        } else {
            (name, value) = word.split_at(word.iter().position(|&byte| byte == b'=').map_or(0, |at| at + 1));
            rest = after;
        }
        if names_header(name) {
            return Some(value);
        }
    }
}

fn names_header(name: &[u8]) -> bool {
    let [name @ .., b'=' | b':'] = name else { return false };
    NAMES.iter().any(|end| name[name.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes()))
}

/// Only the last hop is looked at, since a client may write anything in front of it.
fn is_header(value: &[u8], is_first: bool) -> bool {
    let last = value.rsplit(|&byte| byte == b',').next().unwrap_or_default().trim_ascii();
    // An address with a port is usually the upstream's. Azure's gateways write the client's port, though.
    match str::from_utf8(last).ok().and_then(|last| last.parse::<SocketAddr>().ok()) {
        Some(socket) => is_first && !is_private(socket.ip()),
        None => address(last).is_some() || last.split(|&byte| byte == b';').any(is_for_pair),
    }
}

/// The part of a `Forwarded` header that names a hop.
fn is_for_pair(pair: &[u8]) -> bool {
    pair.trim_ascii_start().get(..4).is_some_and(|start| start.eq_ignore_ascii_case(b"for="))
}

fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(it) => it.is_private() || it.is_loopback(),
        IpAddr::V6(it) => it.is_unique_local() || it.is_loopback(),
    }
}
