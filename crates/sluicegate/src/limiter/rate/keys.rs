//! Listing a limiter's keys.

use sluicegate_core::record::Record;

use crate::limiter::Limiter;
use crate::model::Error;
use crate::runtime::task::{Via, finish};
use crate::store::{Listing, Selection};

/// A limiter's live keys, in no particular order. Ends after an error.
///
/// The store is read a part at a time, so a key that comes or goes meanwhile may or may not appear.
/// A key of more than 256 bytes appears as its first 192, then `#sha256:` and its hash.
#[derive(Debug)]
pub struct Keys {
    limiter: Limiter,
    blocked: bool,
    listing: Listing,
}

impl Keys {
    pub(crate) fn new(limiter: Limiter, blocked: bool) -> Self {
        Self { listing: Listing::new(&limiter.store), limiter, blocked }
    }

    /// [`next`](Iterator::next), without blocking on the network.
    pub async fn next_async(&mut self) -> Option<Result<Vec<u8>, Error>> {
        self.next_via(Via::Waker).await
    }

    pub(crate) async fn next_via(&mut self, via: Via) -> Option<Result<Vec<u8>, Error>> {
        loop {
            let selection = Selection { name: Some(&self.limiter.spec.name), with_leases: false };
            match self.listing.next(selection, via).await? {
                Ok(it)
                    if self.blocked
                        && !Record::new(it.words()).is_ok_and(|record| record.block_end() > it.now) => {}
                listed => return Some(listed.map(|listed| listed.key)),
            }
        }
    }
}

impl Iterator for Keys {
    type Item = Result<Vec<u8>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        finish(self.next_via(Via::Thread))
    }
}
