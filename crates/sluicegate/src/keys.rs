//! Listing a limiter's keys.

use crate::store::{Call, Reply};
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
    cursor: Option<u64>,
}

impl Keys {
    pub(crate) fn new(limiter: Limiter, blocked: bool) -> Self {
        Self { limiter, blocked, batch: Vec::new(), cursor: Some(0) }
    }
}

impl Iterator for Keys {
    type Item = Result<Vec<u8>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.batch.is_empty() {
            let call = Call::Keys {
                name: &self.limiter.spec.name,
                blocked: self.blocked,
                cursor: self.cursor.take()?,
            };
            match self.limiter.store.run(&call) {
                Ok(Reply::Keys { keys, next }) => (self.batch, self.cursor) = (keys, next),
                Ok(reply) => reply.mismatch(),
                Err(error) => return Some(Err(error)),
            }
        }
        self.batch.pop().map(Ok)
    }
}
