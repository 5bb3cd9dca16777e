//! A key for the client behind a request.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use ipnet::Ipv6Net;
use sluicegate_core::quote;

use super::forwarded::{address, hops};
use super::proxies::TrustedProxies;
use crate::model::Error;
use crate::model::identity::IPV6_CLIENT_PREFIX;
use crate::runtime::log;

/// The key of every client whose address isn't known.
const UNKNOWN_CLIENT: &str = "unknown";

/// What a request says about where it came from. A text that it lacks is empty.
#[derive(Clone, Debug, Default)]
pub struct Addresses {
    /// The connection's remote address.
    pub peer: String,
    /// Every `X-Forwarded-For` header, joined with commas.
    pub forwarded_for: String,
    /// Every `Forwarded` header, joined with commas.
    pub forwarded: String,
    /// The client's address as the framework has worked it out, or [`TRUSTS_EVERYONE`](Self::TRUSTS_EVERYONE).
    pub client: String,
}

impl Addresses {
    /// Stands for the client of a framework that believes every proxy, and so whatever a client writes.
    pub const TRUSTS_EVERYONE: &str = "*";

    /// The client's key. The middleware's own `trusted` proxies come before the framework's setting.
    pub(super) fn key(&self, trusted: Option<&TrustedProxies>) -> String {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        let client = match trusted {
            Some(trusted) => client_behind(&self.peer, self.header(trusted), trusted),
            None => self.frameworks_client(),
        };
        client.map(key_of).unwrap_or_else(|error| {
            warn_once(&HAS_WARNED, || {
                format!("clients with no address share the key \"{UNKNOWN_CLIENT}\": {error}")
            });
            UNKNOWN_CLIENT.to_owned()
        })
    }

    /// A proxy passes on the header that it doesn't write, so only one of them can be believed.
    ///
    /// `Forwarded` is read if the trusted proxies are said to write it, or if the request has no `X-Forwarded-For`.
    fn header(&self, trusted: &TrustedProxies) -> &str {
        static HAS_WARNED: AtomicBool = AtomicBool::new(false);
        if trusted.writes_forwarded() {
            return &self.forwarded;
        }
        if !self.forwarded_for.is_empty() || self.forwarded.is_empty() {
            return &self.forwarded_for;
        }
        if trusted.trusts(address(&self.peer), 0) {
            warn_once(&HAS_WARNED, || {
                "a trusted proxy has sent Forwarded but not X-Forwarded-For, which a client could then add: put the word \
                 \"forwarded\" among the middleware's trusted proxies"
                    .into()
            });
        }
        &self.forwarded
    }

    fn frameworks_client(&self) -> Result<IpAddr, Error> {
        let trusted = TrustedProxies::by_count((self.client == Self::TRUSTS_EVERYONE).into());
        let header = if self.forwarded_for.is_empty() { &self.forwarded } else { &self.forwarded_for };
        match (address(&self.client), client_behind(&self.peer, header, &trusted)) {
            (Some(client), nearest) if nearest.as_ref().ok() != Some(&client) => Ok(client),
            (_, nearest) => nearest.inspect(|&nearest| warn_if_proxy(nearest, header)),
        }
    }
}

/// A private address that says it speaks for another is most likely a proxy.
fn warn_if_proxy(client: IpAddr, header: &str) {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    let is_private = match client {
        IpAddr::V4(it) => it.is_private() || it.is_loopback() || it.is_link_local() || is_carrier_grade(it),
        IpAddr::V6(it) => it.is_unique_local() || it.is_loopback() || it.is_unicast_link_local(),
    };
    if is_private && hops(header).flatten().last().is_some_and(|first| first != client) {
        warn_once(&HAS_WARNED, || {
            format!(
                "{client} forwards requests for other clients, but is not a trusted proxy, so all of them share its limit. \
                 If it is your proxy, list it in the framework's proxy setting or in the middleware's trusted proxies"
            )
        });
    }
}

/// 100.64.0.0/10, which some clouds give their load balancers.
fn is_carrier_grade(address: Ipv4Addr) -> bool {
    matches!(address.octets(), [100, 64..128, ..])
}

fn warn_once(has_warned: &AtomicBool, line: impl FnOnce() -> String) {
    if !has_warned.load(Relaxed) && !has_warned.swap(true, Relaxed) {
        log::warn(format_args!("{}", line()));
    }
}

/// The key of the nearest address that isn't a trusted proxy's: `203.0.113.7` or `2001:db8:0:100::/56`.
///
/// `peer` is the connection's remote address, with or without a port. `forwarded_for` is the `X-Forwarded-For` or the
/// `Forwarded` header, whichever the proxies write; join several with commas. It is read from the right, while the hops are
/// trusted, and up to the first one that isn't an address.
///
/// ```
/// # use sluicegate::client_key;
/// let trusted = "10.0.0.0/8".parse()?;
/// assert_eq!(client_key("10.0.0.1:4711", Some("1.2.3.4, 203.0.113.7"), &trusted)?, "203.0.113.7");
/// assert_eq!(client_key("198.51.100.9", Some("1.2.3.4"), &trusted)?, "198.51.100.9");
/// # Ok::<(), sluicegate::Error>(())
/// ```
pub fn client_key(
    peer: &str,
    forwarded_for: Option<&str>,
    trusted_proxies: &TrustedProxies,
) -> Result<String, Error> {
    client_behind(peer, forwarded_for.unwrap_or_default(), trusted_proxies).map(key_of)
}

fn client_behind(peer: &str, header: &str, trusted: &TrustedProxies) -> Result<IpAddr, Error> {
    let mut client = address(peer);
    for (distance, hop) in hops(header).map_while(|hop| hop).enumerate() {
        if !trusted.trusts(client, distance) {
            break;
        }
        client = Some(hop);
    }
    client.ok_or_else(|| {
        Error::config(format!(
            "the peer {} is not an IP address: pass the connection's remote address, or for a proxy on a Unix \
             socket, trust \"unix\" and have it send X-Forwarded-For",
            quote(peer)
        ))
    })
}

fn key_of(client: IpAddr) -> String {
    let IpAddr::V6(address) = client else { return client.to_string() };
    let inside = |bits: u128| Ipv4Addr::from_bits(bits as u32).to_string();
    match address.segments() {
        // NAT64, 6to4 and Teredo each carry an IPv4 client's address.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => inside(address.to_bits()),
        [0x2002, ..] => inside(address.to_bits() >> 80),
        [0x2001, 0, ..] => inside(!address.to_bits()),
        // So does a network's own NAT64, in a place that only that network knows.
        [0x64, 0xff9b, 1, ..] => address.to_string(),
        _ => Ipv6Net::new_assert(address, IPV6_CLIENT_PREFIX).trunc().to_string(),
    }
}
