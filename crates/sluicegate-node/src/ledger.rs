//! All that one JavaScript thread holds, so that its end can free the slots and refund the waits.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use napi::Env;
use napi::bindgen_prelude::External;
use napi_derive::napi;
use sluicegate::host::gate::Permit;
use sluicegate::host::{self, Acquirer, Waiter};
use sluicegate::{Keys, Lease};

use crate::error::Result;
use crate::locker::Locker;

/// How long a thread that is ending waits for its releases.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Ledger {
    entries: Mutex<Entries>,
    released: Condvar,
    /// A ledger may be settled twice as its thread ends, and both share the one wait.
    deadline: OnceLock<Instant>,
}

#[derive(Default)]
struct Entries {
    held: HashMap<u64, Held>,
    last_id: u64,
    /// The releases that have no answer yet.
    releasing: usize,
}

#[derive(Clone)]
pub enum Held {
    Lease(Arc<Lease>),
    Permit(Arc<Permit>),
    Wait(Locker<Waiter>),
    Acquirer(Locker<Acquirer>),
    Listing(Locker<Keys>),
}

/// What has left the ledger, which waits for it until this is dropped.
pub struct Release {
    ledger: Arc<Ledger>,
    held: Held,
}

impl Ledger {
    pub fn new_id(&self) -> u64 {
        let mut entries = self.entries();
        entries.last_id += 1;
        entries.last_id
    }

    /// Gives what was there before.
    pub fn enter(&self, id: u64, held: Held) -> Option<Held> {
        self.entries().held.insert(id, held)
    }

    pub fn get(&self, id: u64) -> Option<Held> {
        self.entries().held.get(&id).cloned()
    }

    pub fn remove(self: &Arc<Self>, id: u64) -> Option<Release> {
        let mut entries = self.entries();
        let held = entries.held.remove(&id)?;
        entries.releasing += 1;
        Some(Release { ledger: self.clone(), held })
    }

    fn settle(self: &Arc<Self>) {
        let ids: Vec<u64> = self.entries().held.keys().copied().collect();
        ids.into_iter().filter_map(|id| self.remove(id)).for_each(Release::run_in_background);
        let deadline = self.deadline.get_or_init(|| Instant::now() + PATIENCE);
        let patience = deadline.saturating_duration_since(Instant::now());
        drop(self.released.wait_timeout_while(self.entries(), patience, |entries| entries.releasing > 0));
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Release {
    pub fn run(self) {
        match &self.held {
            Held::Lease(lease) => lease.release(),
            Held::Permit(pass) => pass.release(),
            Held::Wait(wait) => drop(wait.take()),
            Held::Acquirer(_) | Held::Listing(_) => {}
        }
    }

    pub async fn run_async(self) {
        match &self.held {
            Held::Lease(lease) => lease.release_async().await,
            Held::Permit(pass) => pass.release_async().await,
            Held::Wait(wait) => {
                if let Some(waiter) = wait.take() {
                    waiter.cancel().await;
                }
            }
            Held::Acquirer(_) | Held::Listing(_) => {}
        }
    }

    /// A panic ends here, because the callers are finalizers and hooks, where one would abort Node.
    pub fn run_in_background(self) {
        drop(host::start(self.run_async(), drop));
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        let mut entries = self.ledger.entries();
        entries.releasing -= 1;
        // Waking is a system call, and nobody waits before the thread's end.
        if self.ledger.deadline.get().is_some() {
            self.ledger.released.notify_all();
        }
    }
}

/// The ledger is settled when Node takes its thread down, even a worker that is terminated.
#[napi(catch_unwind)]
pub fn open_ledger(env: &Env) -> Result<External<Arc<Ledger>>> {
    let ledger = Arc::new(Ledger::default());
    env.add_env_cleanup_hook(ledger.clone(), |ledger| ledger.settle())?;
    Ok(External::new(ledger))
}

/// Releases everything, and waits a little for the answers. `process.exit()` runs no cleanup hook.
#[napi(catch_unwind)]
pub fn settle_ledger(ledger: &External<Arc<Ledger>>) {
    ledger.settle();
}
