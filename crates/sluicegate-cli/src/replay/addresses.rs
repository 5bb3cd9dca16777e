//! Addresses as logs spell them, and the keys that a middleware would give them.

use std::borrow::Cow;
use std::net::{IpAddr, SocketAddr};
use std::str::FromStr;

use sluicegate::{TrustedProxies, client_key};

/// How IIS, CloudFront, nginx and Apache write a header's spaces and quotes.
const ESCAPES: [(&str, &str); 5] =
    [(",+", ","), (",%20", ","), (",\\x20", ","), ("\\x22", "\""), ("\\\"", "\"")];

/// Stands for a client, to find out whether a peer is believed. It is reserved for documentation.
const ANY_CLIENT: &str = "192.0.2.0";

/// An address, with or without a port or a zone.
pub fn address(word: &[u8]) -> Option<IpAddr> {
    let word = str::from_utf8(word).ok()?;
    let bare =
        || word.strip_prefix('[').unwrap_or(word).trim_end_matches(']').split('%').next()?.parse().ok();
    word.parse().ok().or_else(|| Some(word.parse::<SocketAddr>().ok()?.ip())).or_else(bare)
}

/// Whether a forwarding header begins with another client than this one, which is an address or a key.
pub fn names_another_client(header: &[u8], client: &[u8]) -> bool {
    let first = header.split(|byte| b",;".contains(byte)).next().unwrap_or_default().trim_ascii();
    address(first.strip_prefix(b"for=").unwrap_or(first))
        .is_some_and(|first| Some(first) != address(client) && (first.is_ipv4() || !has_key(first, client)))
}

fn has_key(address: IpAddr, key: &[u8]) -> bool {
    client_key(&address.to_string(), None, &TrustedProxies::default()).is_ok_and(|it| it.as_bytes() == key)
}

/// The value of `--trusted-proxies`.
#[derive(Clone)]
pub struct Proxies {
    trusted: TrustedProxies,
    /// Also trusts the peer, whatever its address.
    with_peer: TrustedProxies,
    /// Without any number of proxies. `None` if that leaves nothing.
    networks: Option<TrustedProxies>,
    pub writes_forwarded: bool,
}

impl FromStr for Proxies {
    type Err = sluicegate::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let words = text.split(|letter: char| letter.is_whitespace() || matches!(letter, ',' | ';'));
        let networks: Vec<_> = words.filter(|word| word.contains(['.', ':'])).collect();
        Ok(Self {
            trusted: text.parse()?,
            with_peer: format!("{text},1").parse()?,
            networks: (!networks.is_empty()).then(|| networks.join(",").parse()).transpose()?,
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

    /// Whether the key is that of an address in one of these texts, and that address is in a trusted network.
    pub fn trusts(&self, key: &[u8], texts: [&[u8]; 2]) -> bool {
        let Some(networks) = &self.networks else { return false };
        let is_listed = |address: &IpAddr| {
            client_key(&address.to_string(), Some(ANY_CLIENT), networks).is_ok_and(|it| it == ANY_CLIENT)
        };
        texts.into_iter().any(|text| {
            let text = unescaped(text);
            let addresses = text.split([',', ';', '=', '"', ' ']).filter_map(|word| address(word.as_bytes()));
            addresses.filter(is_listed).any(|address| has_key(address, key))
        })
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
