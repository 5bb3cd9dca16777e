//! Memcached: the core edits a copy of the record here, and compare-and-swap puts it back.

mod connection;
mod link;
mod value;

use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use siphasher::sip::SipHasher13;

use self::connection::Connection;
use self::link::MemcachedLink;
use super::transport::{Address, Dial, Server, ServerSet, ServerSets};

/// The longest key that Memcached takes.
const MAX_KEY: usize = 250;
const KEPT_PREFIX: usize = 170;
/// Each change to a key's leases carries all of them there and back.
pub(super) const MAX_LEASES: u64 = 256;

pub(super) fn server_sets(addresses: &[Address], timeout: Duration) -> Arc<ServerSets> {
    let addresses = addresses.to_vec();
    ServerSets::new(move || Arc::new(Ring::new(&addresses, timeout)))
}

/// Each server with the hash that its address gives. Which server holds a key, and the key's form
/// there, are stored formats.
struct Ring(Vec<(SipHasher13, Arc<Server>)>);

impl Ring {
    fn new(addresses: &[Address], timeout: Duration) -> Self {
        let dial: Dial = Arc::new(|address, greeting| {
            let (connection, facts) = Connection::open(address, greeting)?;
            Ok((Box::new(MemcachedLink::new(connection)), facts))
        });
        let server = |address: &Address| {
            let seed = SipHasher13::new().hash(address.to_string().as_bytes());
            (SipHasher13::new_with_keys(seed, 0), Server::new(address.clone(), dial.clone(), timeout))
        };
        Self(addresses.iter().map(server).collect())
    }
}

impl ServerSet for Ring {
    /// The server whose hash of the key is highest. Their order doesn't matter, and adding or removing
    /// one moves only its own share. A server that is down keeps its keys.
    fn server_for(&self, key: &str) -> Option<Arc<Server>> {
        self.0.iter().max_by_key(|(hasher, _)| hasher.hash(key.as_bytes())).map(|(_, server)| server.clone())
    }

    fn servers(&self) -> Option<Vec<Arc<Server>>> {
        Some(self.0.iter().map(|(_, server)| server.clone()).collect())
    }

    fn keeps_together(&self, _one: &str, _other: &str) -> bool {
        false
    }

    /// A key is ASCII. One that is hashed ends with a hex digit, and no other does.
    fn fit_key(&self, key: String) -> String {
        if key.len() <= MAX_KEY {
            return key;
        }
        format!("{}#sha256:{}", &key[..KEPT_PREFIX], hex::encode(Sha256::digest(&key)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A test can't choose its servers' addresses, so this sample is checked without any.
    #[test]
    fn each_key_has_the_server_that_it_had_in_version_1() {
        let addresses = [("10.0.0.1", 11211), ("10.0.0.1", 11212), ("::1", 11211), ("cache.example", 11211)];
        let ring = Ring::new(&addresses.map(|(host, port)| Address::Tcp(host.into(), port)), Duration::ZERO);
        let sample = include_str!("../../../../../../tests/golden/memcached-servers-1.txt");
        let line = |user| {
            let key = format!("sluicegate:api:{{user_{user}}}");
            format!("{key} {}\n", ring.server_for(&key).unwrap().address())
        };
        assert_eq!((0..20).map(line).collect::<String>(), sample);
    }
}
