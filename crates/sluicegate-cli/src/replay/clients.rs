//! A number for each client, however its address is spelled.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use smallvec::SmallVec;

use super::addresses::Proxies;

/// With a port in it, nearly every line has a spelling of its own, so only so many are remembered.
const MAX_SPELLINGS: usize = 1 << 16;

/// A short one lies in the table itself, which saves each line a cache miss.
pub type Key = SmallVec<[u8; 23]>;

#[derive(Clone, Copy)]
pub struct Client {
    /// Numbers count up from 0.
    pub number: u32,
    pub is_address: bool,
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
        let client = self.with_key(key, address.is_some());
        if key != spelling {
            if self.spellings.len() == MAX_SPELLINGS {
                self.spellings.clear();
            }
            self.spellings.insert(spelling.into(), client);
        }
        client
    }

    pub fn with_key(&mut self, key: &[u8], is_address: bool) -> Client {
        let number = u32::try_from(self.keys.len()).expect("memory runs out before the numbers do");
        *self.keys.entry(key.into()).or_insert(Client { number, is_address })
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
