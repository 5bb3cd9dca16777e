//! Going through a store's keys, a batch at a time.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use super::{Call, Cursor, Listed, Reply, Selection, Store};
use crate::model::{Error, OnError};
use crate::runtime::task::Via;

/// After this much time in a server, a listing rests for as long as each further batch has taken. A large one then
/// leaves the server most of its time.
const UNPACED: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub(crate) struct Listing {
    store: Store,
    batch: Vec<Listed>,
    cursor: Option<Cursor>,
    /// Redis may give a key twice. These are hashes, so that millions of keys take little memory.
    seen: HashSet<u64>,
    hasher: RandomState,
    time_taken: Duration,
}

impl Listing {
    pub(crate) fn new(store: &Store) -> Self {
        let (batch, seen, hasher, time_taken) = Default::default();
        Self { store: store.clone(), batch, cursor: Some(Cursor::default()), seen, hasher, time_taken }
    }

    /// `selection` is the same each time. Ends after an error.
    pub(crate) async fn next(&mut self, selection: Selection<'_>, via: Via) -> Option<Result<Listed, Error>> {
        while self.batch.is_empty() {
            let start = Instant::now();
            let reply = self.store.run(Call::List(selection, self.cursor?), OnError::Raise, via).await;
            self.cursor = None;
            match reply {
                Ok(Reply::Listed { records, next }) => (self.batch, self.cursor) = (records, next),
                Ok(reply) => reply.mismatch(),
                Err(error) => return Some(Err(error)),
            }
            if self.store.is_remote() {
                let time = start.elapsed();
                self.batch.retain(|it| self.seen.insert(self.hasher.hash_one((&it.name, &it.key))));
                self.time_taken += time;
                if self.time_taken > UNPACED {
                    via.sleep_until(Instant::now() + time).await;
                }
            }
        }
        self.batch.pop().map(Ok)
    }
}
