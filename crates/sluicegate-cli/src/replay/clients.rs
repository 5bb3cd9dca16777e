//! A number for each client, however its address is spelled.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use sluicegate::{TrustedProxies, client_key};
use smallvec::SmallVec;

/// With a port in it, nearly every line has a spelling of its own, so only so many are remembered.
const MAX_SPELLINGS: usize = 1 << 16;

/// A short one lies in the table itself, which saves each line a cache miss.
pub type Key = SmallVec<[u8; 23]>;

type Numbers = HashMap<Key, u32, RandomState>;

pub struct Clients {
    keys: Numbers,
    spellings: Numbers,
    trusted: TrustedProxies,
}

impl Clients {
    pub fn new(trusted: TrustedProxies) -> Self {
        Self { keys: Numbers::default(), spellings: Numbers::default(), trusted }
    }

    /// Numbers count up from 0.
    pub fn number(&mut self, spelling: &[u8]) -> u32 {
        if let Some(&number) = self.keys.get(spelling).or_else(|| self.spellings.get(spelling)) {
            return number;
        }
        let address = address_key(spelling, &self.trusted);
        let key = address.as_ref().map_or(spelling, String::as_bytes);
        let unused = u32::try_from(self.keys.len()).expect("memory runs out before the numbers do");
        let number = *self.keys.entry(key.into()).or_insert(unused);
        if key != spelling {
            if self.spellings.len() == MAX_SPELLINGS {
                self.spellings.clear();
            }
            self.spellings.insert(spelling.into(), number);
        }
        number
    }

    /// In the order of their numbers.
    pub fn into_keys(self) -> Vec<Key> {
        let mut keys = vec![Key::new(); self.keys.len()];
        for (key, number) in self.keys {
            keys[number as usize] = key;
        }
        keys
    }
}

/// The key that a middleware would give an address, or a list of them as in `X-Forwarded-For`.
pub fn address_key(spelling: &[u8], trusted: &TrustedProxies) -> Option<String> {
    let text = str::from_utf8(spelling).ok()?;
    let (earlier, nearest) = text.rsplit_once(',').unwrap_or(("", text));
    client_key(nearest, Some(earlier), trusted).ok()
}
