//! Going through a store's live records, a batch at a time.

use std::collections::HashSet;

use super::{Call, Cursor, Listed, Reply, Store};
use crate::model::identity::Name;
use crate::model::{Error, OnError};
use crate::runtime::task::Via;

#[derive(Debug)]
pub(crate) struct Listing {
    store: Store,
    batch: Vec<Listed>,
    cursor: Option<Cursor>,
    /// Redis may give a key twice.
    seen: Option<HashSet<(u64, Vec<u8>)>>,
}

impl Listing {
    pub(crate) fn new(store: &Store) -> Self {
        let seen = store.is_remote().then(HashSet::new);
        Self { store: store.clone(), batch: Vec::new(), cursor: Some(Cursor::default()), seen }
    }

    /// `name` is the same each time. Ends after an error.
    pub(crate) async fn next(&mut self, name: Option<&Name>, via: Via) -> Option<Result<Listed, Error>> {
        while self.batch.is_empty() {
            let reply = self.store.run(Call::List(name, self.cursor?), OnError::Raise, via).await;
            self.cursor = None;
            match reply {
                Ok(Reply::Listed { records, next }) => (self.batch, self.cursor) = (records, next),
                Ok(reply) => reply.mismatch(),
                Err(error) => return Some(Err(error)),
            }
            if let Some(seen) = &mut self.seen {
                self.batch.retain(|listed| seen.insert((Name::digest_of(&listed.name), listed.key.clone())));
            }
        }
        self.batch.pop().map(Ok)
    }
}
