//! Addresses as logs spell them, and the keys that a middleware would give them.

use std::borrow::Cow;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use sluicegate::{TrustedProxies, client_key};

/// How IIS, CloudFront, nginx and Apache write a header's spaces and quotes.
const ESCAPES: [(&str, &str); 5] =
    [(",+", ","), (",%20", ","), (",\\x20", ","), ("\\x22", "\""), ("\\\"", "\"")];

/// An address, with or without a port or a zone.
pub fn address(word: &[u8]) -> Option<IpAddr> {
    let word = str::from_utf8(word).ok()?;
    let bare =
        || word.strip_prefix('[').unwrap_or(word).trim_end_matches(']').split('%').next()?.parse().ok();
    word.parse().ok().or_else(|| Some(word.parse::<SocketAddr>().ok()?.ip())).or_else(bare)
}

/// Whether a forwarding header begins with an address other than the peer's.
pub fn names_another_client(header: &[u8], peer: &[u8]) -> bool {
    let first = header.split(|byte| b",;".contains(byte)).next().unwrap_or_default().trim_ascii();
    address(first.strip_prefix(b"for=").unwrap_or(first)).is_some_and(|client| Some(client) != address(peer))
}

/// The value of `--trusted-proxies`.
#[derive(Clone)]
pub struct Proxies {
    trusted: TrustedProxies,
    /// Also trusts the peer, whatever its address.
    with_peer: TrustedProxies,
    pub writes_forwarded: bool,
}

impl FromStr for Proxies {
    type Err = sluicegate::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(Self {
            trusted: text.parse()?,
            with_peer: format!("{text},1").parse()?,
            writes_forwarded: text.to_ascii_lowercase().contains("forwarded"),
        })
    }
}

impl Default for Proxies {
    fn default() -> Self {
        "".parse().expect("an empty list is valid")
    }
}

impl Proxies {
    /// The key for an address, or for a header whose sender isn't known. That sender is the first of a count of proxies.
    pub fn key(&self, list: &[u8]) -> Option<String> {
        client_key("", Some(&unescaped(list)), &self.with_peer).ok()
    }

    pub fn key_behind(&self, peer: &[u8], header: &[u8]) -> Option<String> {
        client_key(str::from_utf8(peer).ok()?, Some(&unescaped(header)), &self.trusted).ok()
    }
}

fn unescaped(header: &[u8]) -> Cow<'_, str> {
    // A client may write any bytes in front of what the proxies add.
    let text = String::from_utf8_lossy(header);
    if !header.iter().any(|byte| b"+%\\".contains(byte)) {
        return text;
    }
    ESCAPES.iter().fold(text.into_owned(), |text, (escape, plain)| text.replace(escape, plain)).into()
}
