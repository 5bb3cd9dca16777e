//! A key for the client behind a request.

use std::net::{IpAddr, Ipv6Addr};
use std::str::FromStr;

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use sluicegate_core::quote;

use crate::model::Error;

/// One customer commonly holds a whole /56, and could otherwise take a new address for each request.
const IPV6_PREFIX: u8 = 56;

/// The proxies whose `X-Forwarded-For` is believed. The default is none.
///
/// Parse it from addresses and networks, such as `10.0.0.0/8, 2001:db8::1`. The word `unix` stands for a
/// peer that has no address, such as a proxy on a Unix socket.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrustedProxies {
    networks: Vec<IpNet>,
    unix: bool,
}

impl TrustedProxies {
    fn contains(&self, address: IpAddr) -> bool {
        self.networks.iter().any(|network| network.contains(&address))
    }
}

impl FromStr for TrustedProxies {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parts = text.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';'));
        let (unix, networks): (Vec<_>, Vec<_>) =
            parts.filter(|part| !part.is_empty()).partition(|part| part.eq_ignore_ascii_case("unix"));
        Ok(Self {
            networks: networks.into_iter().map(network).collect::<Result<_, _>>()?,
            unix: !unix.is_empty(),
        })
    }
}

/// The key of the nearest address that isn't a trusted proxy's: `203.0.113.7` or `2001:db8:0:100::/56`.
///
/// `peer` is the connection's remote address, with or without a port. `forwarded_for` is the
/// `X-Forwarded-For` header; join several with commas. It is read from the right, while the hops are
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
    let mut hops = forwarded_for.unwrap_or_default().rsplit(',').filter(|hop| !hop.trim().is_empty());
    let behind_socket = || trusted_proxies.unix.then(|| hops.next().and_then(address))?;
    let mut client = address(peer).or_else(behind_socket).ok_or_else(|| {
        Error::config(format!(
            "the peer {} is not an IP address: pass the connection's remote address, or for a proxy on a Unix \
             socket, trust \"unix\" and have it send X-Forwarded-For",
            quote(peer)
        ))
    })?;
    while trusted_proxies.contains(client)
        && let Some(hop) = hops.next().and_then(address)
    {
        client = hop;
    }
    Ok(match client {
        IpAddr::V4(address) => address.to_string(),
        IpAddr::V6(address) => Ipv6Net::new_assert(address, IPV6_PREFIX).trunc().to_string(),
    })
}

fn address(text: &str) -> Option<IpAddr> {
    let text = text.trim();
    let is_port = |port: &str| port.parse::<u16>().is_ok();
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

fn network(text: &str) -> Result<IpNet, Error> {
    let network = text.parse().ok().or_else(|| address(text).map(IpNet::from)).ok_or_else(|| {
        Error::config(format!(
            "the trusted proxy {} is not an address or a network: write one such as 10.0.0.1 or 10.0.0.0/8",
            quote(text)
        ))
    })?;
    Ok(match (network.addr().to_canonical(), network) {
        (IpAddr::V4(mapped), IpNet::V6(wide)) if wide.prefix_len() >= 96 => {
            Ipv4Net::new_assert(mapped, wide.prefix_len() - 96).into()
        }
        _ => network,
    })
}
