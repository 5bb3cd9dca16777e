//! The leases and passes that one JavaScript thread holds, so that its end can free their slots.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use napi::Env;
use napi::bindgen_prelude::External;
use napi_derive::napi;
use sluicegate::bridge::gate::Pass;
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
    held: HashMap<u64, Held>,
    last_id: u64,
    /// The releases that have no answer yet.
    releasing: usize,
}

pub enum Held {
    Lease(Arc<Lease>),
    Pass(Arc<Pass>),
}

/// JavaScript's handle on a lease or a pass. Dropping it releases that, and never waits for the network.
pub struct Claim {
    ledger: Arc<Ledger>,
    id: u64,
}

/// What has left the ledger, which waits for it until this is dropped.
pub struct Release {
    ledger: Arc<Ledger>,
    held: Held,
}

impl Ledger {
    pub fn enter(self: &Arc<Self>, held: Held) -> Claim {
        let mut entries = self.entries();
        entries.last_id += 1;
        let id = entries.last_id;
        entries.held.insert(id, held);
        Claim { ledger: self.clone(), id }
    }

    fn remove(self: &Arc<Self>, id: u64) -> Option<Release> {
        let mut entries = self.entries();
        let held = entries.held.remove(&id)?;
        entries.releasing += 1;
        Some(Release { ledger: self.clone(), held })
    }

    fn settle(self: &Arc<Self>) {
        let ids: Vec<u64> = self.entries().held.keys().copied().collect();
        let releases = ids.into_iter().filter_map(|id| self.remove(id));
        let (passes, leases): (Vec<_>, _) =
            releases.partition(|release| matches!(release.held, Held::Pass(_)));
        leases.into_iter().for_each(Release::run_in_background);
        if !passes.is_empty() {
            // Only a pass's blocking release tells when it is done, and that may outlast the patience.
            drop(std::thread::Builder::new().spawn(|| passes.into_iter().for_each(Release::run)));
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
        match self.ledger.entries().held.get(&self.id)? {
            Held::Lease(lease) => Some(lease.clone()),
            Held::Pass(_) => None,
        }
    }

    /// `None` once it has been released.
    pub fn pass(&self) -> Option<Arc<Pass>> {
        match self.ledger.entries().held.get(&self.id)? {
            Held::Pass(pass) => Some(pass.clone()),
            Held::Lease(_) => None,
        }
    }

    /// `None` for all but the first caller.
    pub fn give_up(&self) -> Option<Release> {
        self.ledger.remove(self.id)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(release) = self.give_up() {
            release.run_in_background();
        }
    }
}

impl Release {
    pub fn run(self) {
        match &self.held {
            Held::Lease(lease) => lease.release(),
            Held::Pass(pass) => pass.release(),
        }
    }

    pub async fn run_async(self) {
        match &self.held {
            Held::Lease(lease) => lease.release_async().await,
            Held::Pass(pass) => pass.release_in_background(),
        }
    }

    fn run_in_background(self) {
        drop(bridge::start(self.run_async(), drop));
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
