//! A number for each client, however its address is spelled.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use smallvec::SmallVec;

use super::addresses::{Proxies, names_another_client};

/// With a port in it, nearly every line has a spelling of its own, so only so many are remembered.
const MAX_SPELLINGS: usize = 1 << 16;

/// A short one lies in the table itself, which saves each line a cache miss.
pub type Key = SmallVec<[u8; 23]>;

#[derive(Clone, Copy)]
pub struct Client {
    /// Numbers count up from 0.
    pub number: u32,
    pub is_address: bool,
    /// Its address is in a network of `--trusted-proxies`.
    pub is_trusted: bool,
    /// It passed this request on for another address.
    pub is_forwarding: bool,
}

type Table = HashMap<Key, Client, RandomState>;

pub struct Clients {
    keys: Table,
    spellings: Table,
    proxies: Proxies,
}

impl Clients {
    pub fn new(proxies: Proxies) -> Self {
        Self { keys: Table::default(), spellings: Table::default(), proxies }
    }

    pub fn find(&mut self, spelling: &[u8]) -> Client {
        if let Some(&client) = self.keys.get(spelling).or_else(|| self.spellings.get(spelling)) {
            return client;
        }
        let address = self.proxies.key(spelling);
        let key = address.as_ref().map_or(spelling, String::as_bytes);
        let mut client = self.with_key(key, address.is_some(), [spelling, b""]);
        if key != spelling {
            client.is_forwarding = spelling.contains(&b',') && names_another_client(spelling, key);
            if self.spellings.len() == MAX_SPELLINGS {
                self.spellings.clear();
            }
            self.spellings.insert(spelling.into(), client);
        }
        client
    }

    /// The client of a request that has a forwarding header.
    pub fn find_behind(&mut self, peer: &[u8], header: &[u8], reads_header: bool) -> Client {
        let key = reads_header.then(|| self.proxies.key_behind(peer, header)).flatten();
        let (client, address) = match &key {
            Some(key) => (self.with_key(key.as_bytes(), true, [peer, header]), key.as_bytes()),
            None if peer.contains(&b',') => return self.find(peer),
            None => (self.find(peer), peer),
        };
        Client { is_forwarding: names_another_client(header, address), ..client }
    }

    /// `sources` are the texts that the key was made from.
    fn with_key(&mut self, key: &[u8], is_address: bool, sources: [&[u8]; 2]) -> Client {
        let number = u32::try_from(self.keys.len()).expect("memory runs out before the numbers do");
        *self.keys.entry(key.into()).or_insert_with(|| {
            let is_trusted = is_address && self.proxies.trusts(key, sources);
            Client { number, is_address, is_trusted, is_forwarding: false }
        })
    }

    /// In the order of their numbers.
    pub fn into_keys(self) -> Vec<Key> {
        let mut keys = vec![Key::new(); self.keys.len()];
        for (key, Client { number, .. }) in self.keys {
            keys[number as usize] = key;
        }
        keys
    }
}
