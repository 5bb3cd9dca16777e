//! What an override is for, in the form in which it is stored and looked up.

use std::net::IpAddr;

use arrayvec::ArrayVec;
use ipnet::IpNet;
use sluicegate_core::quote;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::identity::{IPV6_CLIENT_PREFIX, Id, KEPT_PREFIX, Name};
use crate::model::{Error, Target};

/// The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Key = 1,
    Network = 2,
    Prefix = 3,
    All = 4,
}

impl Kind {
    pub(super) fn numbered(number: u8) -> Option<Self> {
        [Self::Key, Self::Network, Self::Prefix, Self::All].into_iter().find(|&kind| kind as u8 == number)
    }

    /// Keeps one name's patterns of one kind apart from all others.
    #[inline(always)]
    pub(super) fn seed(self, name_digest: u64) -> u64 {
        name_digest.wrapping_add(self as u64)
    }
}

/// This chooses a pattern's page, and so is part of the stored format.
#[inline(always)]
pub(super) fn hash(seed: u64, pattern: &[u8]) -> u64 {
    xxh3_64_with_seed(pattern, seed)
}

/// A page's own hash table uses the lowest bits and the highest.
#[inline(always)]
pub(super) fn page_of(hash: u64) -> u8 {
    (hash >> 32) as u8
}

/// Checks a target, and gives its stored form.
pub(super) fn from_target(name: &Name, target: &Target) -> Result<(Kind, Vec<u8>), Error> {
    match target {
        Target::Key(key) => Ok((Kind::Key, Id::listed(name, key, &mut None)?.key.to_vec())),
        Target::Network(text) => Ok((Kind::Network, of_network(parse_network(text)?).to_vec())),
        Target::Prefix(prefix) if (1..=KEPT_PREFIX).contains(&prefix.len()) => {
            Ok((Kind::Prefix, prefix.clone()))
        }
        Target::Prefix(prefix) => Err(Error::config(format!(
            "a prefix must be 1 to {KEPT_PREFIX} bytes long, not {}: for every key, override all of them",
            prefix.len()
        ))),
        Target::All => Ok((Kind::All, Vec::new())),
    }
}

/// `None` for a damaged network.
pub(super) fn to_target(kind: Kind, pattern: &[u8]) -> Option<Target> {
    Some(match kind {
        Kind::Key => Target::key(pattern),
        Kind::Network => Target::network(network_of(pattern)?),
        Kind::Prefix => Target::prefix(pattern),
        Kind::All => Target::All,
    })
}

/// The length of the prefix in bits, then the first address.
#[inline]
pub(super) fn of_network(network: IpNet) -> ArrayVec<u8, 17> {
    let length = std::iter::once(network.prefix_len());
    match network.network() {
        IpAddr::V4(address) => length.chain(address.octets()).collect(),
        IpAddr::V6(address) => length.chain(address.octets()).collect(),
    }
}

pub(super) fn network_of(pattern: &[u8]) -> Option<IpNet> {
    let (&length, address) = pattern.split_first()?;
    let address = <[u8; 4]>::try_from(address)
        .map(IpAddr::from)
        .or_else(|_| <[u8; 16]>::try_from(address).map(IpAddr::from));
    IpNet::new(address.ok()?, length).ok()
}

/// The address or the network that a text is, as a client's key is one or the other.
#[inline]
pub(super) fn as_network(text: &[u8]) -> Option<IpNet> {
    let text = str::from_utf8(text).ok()?;
    text.parse().map(|address: IpAddr| address.to_canonical().into()).or_else(|_| text.parse()).ok()
}

fn parse_network(text: &str) -> Result<IpNet, Error> {
    match as_network(text.trim().as_bytes()) {
        None => Err(Error::config(format!(
            "{} is not a network: write one such as 10.0.0.0/8 or 2001:db8::/32",
            quote(text)
        ))),
        Some(IpNet::V6(network)) if network.prefix_len() > IPV6_CLIENT_PREFIX => Err(Error::config(format!(
            "{} would match no client, because an IPv6 client's key is its whole /{IPV6_CLIENT_PREFIX}: write {}",
            quote(text),
            IpNet::new_assert(network.addr().into(), IPV6_CLIENT_PREFIX).trunc()
        ))),
        Some(network) => Ok(network),
    }
}
