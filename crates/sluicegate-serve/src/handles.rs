//! Leases and attempts that the server holds for its callers between their requests.
//!
//! Each has a deadline, at which it is dropped. So a caller that dies, or never gets its answer, keeps nothing for long.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep_until};

use crate::problem::Problem;

const MAX_HANDLES: usize = 100_000;

pub(crate) struct Handles<T> {
    /// What they are, for a message.
    what: &'static str,
    room: Arc<Semaphore>,
    held: Arc<Mutex<HashMap<String, Held<T>>>>,
}

/// Room for one handle, and its id, which nobody can guess.
pub(crate) struct Vacancy {
    id: String,
    room: OwnedSemaphorePermit,
}

struct Held<T> {
    value: T,
    lifetime: Duration,
    deadline: Instant,
    expiry: AbortHandle,
    _room: OwnedSemaphorePermit,
}

impl<T: Send + 'static> Handles<T> {
    pub(crate) fn new(what: &'static str) -> Self {
        Self { what, room: Semaphore::new(MAX_HANDLES).into(), held: Arc::default() }
    }

    /// This comes before the call to the store, so that nothing is counted for a caller who can't be given a handle.
    pub(crate) fn reserve(&self) -> Result<Vacancy, Problem> {
        let full = |_| Problem::unavailable(format!("the server holds {MAX_HANDLES} {} already", self.what));
        let (room, mut id) = (self.room.clone().try_acquire_owned().map_err(full)?, [0; 16]);
        getrandom::fill(&mut id)
            .map_err(|error| Problem::unavailable(format!("no random numbers: {error}")))?;
        Ok(Vacancy { id: hex::encode(id), room })
    }

    /// Gives the id.
    pub(crate) fn insert(&self, Vacancy { id, room }: Vacancy, value: T, lifetime: Duration) -> String {
        // The lock is taken first, so that the task finds the entry.
        let mut held = self.held.lock();
        let expiry = tokio::spawn(expire(self.held.clone(), id.clone())).abort_handle();
        held.insert(
            id.clone(),
            Held { value, lifetime, deadline: Instant::now() + lifetime, expiry, _room: room },
        );
        id
    }

    /// Starts its lifetime afresh.
    pub(crate) fn extend(&self, id: &str) -> Option<T>
    where
        T: Clone,
    {
        let mut held = self.held.lock();
        let held = held.get_mut(id)?;
        held.deadline = Instant::now() + held.lifetime;
        Some(held.value.clone())
    }

    pub(crate) fn remove(&self, id: &str) -> Option<T> {
        let held = self.held.lock().remove(id)?;
        held.expiry.abort();
        Some(held.value)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.held.lock().is_empty()
    }

    pub(crate) fn remove_all(&self) -> Vec<T> {
        self.held.lock().drain().map(|(_, held)| held.value).collect()
    }
}

async fn expire<T>(held: Arc<Mutex<HashMap<String, Held<T>>>>, id: String) {
    loop {
        let (deadline, expired) = {
            let mut held = held.lock();
            let Some(deadline) = held.get(&id).map(|it| it.deadline) else { return };
            (deadline, if deadline <= Instant::now() { held.remove(&id) } else { None })
        };
        // Dropping it calls the store, which must not happen under the lock.
        if expired.is_some() {
            return;
        }
        sleep_until(deadline).await;
    }
}
