//! The leases that one JavaScript thread holds, so that its end can free their slots.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use napi::Env;
use napi::bindgen_prelude::External;
use napi_derive::napi;
use sluicegate::{Lease, bridge};

use crate::error::Result;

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
    held: HashMap<u64, Arc<Lease>>,
    last_id: u64,
    /// The releases that have no answer yet.
    releasing: usize,
}

/// JavaScript's handle on a lease. Dropping it releases the lease, and never waits for the network.
pub struct Claim {
    ledger: Arc<Ledger>,
    id: u64,
}

/// A lease that has left the ledger, which waits for it until this is dropped.
pub struct Release {
    ledger: Arc<Ledger>,
    lease: Arc<Lease>,
}

impl Ledger {
    pub fn enter(self: &Arc<Self>, lease: Lease) -> Claim {
        let mut entries = self.entries();
        entries.last_id += 1;
        let id = entries.last_id;
        entries.held.insert(id, Arc::new(lease));
        Claim { ledger: self.clone(), id }
    }

    fn remove(self: &Arc<Self>, id: u64) -> Option<Release> {
        let mut entries = self.entries();
        let lease = entries.held.remove(&id)?;
        entries.releasing += 1;
        Some(Release { ledger: self.clone(), lease })
    }

    fn release_in_background(self: &Arc<Self>, id: u64) {
        if let Some(release) = self.remove(id) {
            drop(bridge::start(release.run_async(), drop));
        }
    }

    fn settle(self: &Arc<Self>) {
        let ids: Vec<u64> = self.entries().held.keys().copied().collect();
        for id in ids {
            self.release_in_background(id);
        }
        let deadline = self.deadline.get_or_init(|| Instant::now() + PATIENCE);
        let patience = deadline.saturating_duration_since(Instant::now());
        drop(self.released.wait_timeout_while(self.entries(), patience, |entries| entries.releasing > 0));
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Claim {
    /// `None` once it has been released.
    pub fn lease(&self) -> Option<Arc<Lease>> {
        self.ledger.entries().held.get(&self.id).cloned()
    }

    /// `None` for all but the first caller.
    pub fn give_up(&self) -> Option<Release> {
        self.ledger.remove(self.id)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.ledger.release_in_background(self.id);
    }
}

impl Release {
    pub fn run(self) {
        self.lease.release();
    }

    pub async fn run_async(self) {
        self.lease.release_async().await;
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

/// Releases every lease, and waits a little for the answers. `process.exit()` runs no cleanup hook.
#[napi(catch_unwind)]
pub fn settle_ledger(ledger: &External<Arc<Ledger>>) {
    ledger.settle();
}
