//! Listing a limiter's keys.

use std::collections::HashSet;

use crate::store::{Call, Cursor, Reply};
use crate::task::{Via, finish};
use crate::{Error, Limiter};

/// A limiter's live keys, in no particular order. Ends after an error.
///
/// The store is read a part at a time, so a key that comes or goes meanwhile may or may not appear.
/// A key of more than 256 bytes appears as its first 192, then `#sha256:` and its hash.
#[derive(Debug)]
pub struct Keys {
    limiter: Limiter,
    blocked: bool,
    batch: Vec<Vec<u8>>,
    cursor: Option<Cursor>,
    /// Redis may give a key twice.
    seen: Option<HashSet<Vec<u8>>>,
}

impl Keys {
    pub(crate) fn new(limiter: Limiter, blocked: bool) -> Self {
        let seen = limiter.store.is_remote().then(HashSet::new);
        Self { limiter, blocked, batch: Vec::new(), cursor: Some(Cursor::default()), seen }
    }

    /// [`next`](Iterator::next), without blocking on the network.
    pub async fn next_async(&mut self) -> Option<Result<Vec<u8>, Error>> {
        self.next_via(Via::Waker).await
    }

    async fn next_via(&mut self, via: Via) -> Option<Result<Vec<u8>, Error>> {
        while self.batch.is_empty() {
            let call =
                Call::Keys { name: &self.limiter.spec.name, blocked: self.blocked, cursor: self.cursor? };
            let reply = self.limiter.store.run(&call, via).await;
            self.cursor = None;
            match reply {
                Ok(Reply::Keys { keys, next }) => (self.batch, self.cursor) = (keys, next),
                Ok(reply) => reply.mismatch(),
                Err(error) => return Some(Err(error)),
            }
            if let Some(seen) = &mut self.seen {
                self.batch.retain(|key| seen.insert(key.clone()));
            }
        }
        self.batch.pop().map(Ok)
    }
}

impl Iterator for Keys {
    type Item = Result<Vec<u8>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        finish(self.next_via(Via::Thread))
    }
}
