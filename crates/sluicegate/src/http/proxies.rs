//! The setting that says which proxies are believed.

use std::net::IpAddr;
use std::str::FromStr;

use ipnet::{IpNet, Ipv4Net};
use sluicegate_core::quote;

use super::forwarded::address;
use crate::model::Error;

/// A larger count is more likely a mistyped address, and would let any client choose its key.
const MAX_COUNT: usize = 9;

/// The proxies whose `X-Forwarded-For` is believed. The default is none.
///
/// Parse it from addresses and networks, such as `10.0.0.0/8, 2001:db8::1`, or from the number of proxies that every request
/// passes. The word `unix` stands for a peer that has no address, such as a proxy on a Unix socket. The word `forwarded` says that
/// the proxies write `Forwarded` instead.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TrustedProxies {
    networks: Vec<IpNet>,
    count: usize,
    unix: bool,
    writes_forwarded: bool,
}

impl TrustedProxies {
    pub(super) fn by_count(count: usize) -> Self {
        Self { count, ..Self::default() }
    }

    /// `distance` is 0 for the peer, and one more for each hop before it.
    pub(super) fn trusts(&self, address: Option<IpAddr>, distance: usize) -> bool {
        let is_listed = |address| self.networks.iter().any(|network| network.contains(&address));
        distance < self.count || address.map_or(self.unix, is_listed)
    }

    pub(super) fn writes_forwarded(&self) -> bool {
        self.writes_forwarded
    }
}

impl FromStr for TrustedProxies {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut proxies = Self::default();
        for part in text.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';')) {
            match (&*part.to_ascii_lowercase(), part.parse()) {
                ("", _) => {}
                ("unix", _) => proxies.unix = true,
                ("forwarded", _) => proxies.writes_forwarded = true,
                (_, Ok(count @ ..=MAX_COUNT)) => proxies.count = proxies.count.max(count),
                _ => proxies.networks.push(network(part)?),
            }
        }
        Ok(proxies)
    }
}

fn network(text: &str) -> Result<IpNet, Error> {
    let network = text.parse().ok().or_else(|| address(text).map(IpNet::from)).ok_or_else(|| {
        Error::config(format!(
            "the trusted proxy {} is not an address or a network: write one such as 10.0.0.1 or 10.0.0.0/8, or the number of \
             proxies, up to {MAX_COUNT}",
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
