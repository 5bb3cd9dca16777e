//! Memcached: the core edits a copy of the record here, and compare-and-swap puts it back.

mod connection;
mod draft;
mod link;

use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use siphasher::sip::SipHasher13;

use self::connection::Connection;
use super::remote::{Address, Dial, Fleet, Fleets, Server};

/// The longest key that Memcached takes.
const MAX_KEY: usize = 250;
const KEPT_PREFIX: usize = 170;

pub(super) fn fleets(addresses: &[Address], timeout: Duration) -> Arc<Fleets> {
    let addresses = addresses.to_vec();
    let dial: Dial = Arc::new(|address, deadline| Ok(Box::new(Connection::open(address, deadline)?)));
    Fleets::new(move || {
        let server = |address: &Address| {
            let seed = SipHasher13::new().hash(address.to_string().as_bytes());
            (SipHasher13::new_with_keys(seed, 0), Server::new(address.clone(), dial.clone(), timeout))
        };
        Arc::new(Ring(addresses.iter().map(server).collect()))
    })
}

/// Each server with the hash that its address gives. Which server holds a key, and the key's form
/// there, are stored formats.
struct Ring(Vec<(SipHasher13, Arc<Server>)>);

impl Fleet for Ring {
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

    /// A key is ASCII. One that is hashed ends with a digit, and any other with a brace.
    fn fit_key(&self, key: String) -> String {
        if key.len() <= MAX_KEY {
            return key;
        }
        format!("{}#sha256:{}", &key[..KEPT_PREFIX], hex::encode(Sha256::digest(&key)))
    }
}
