//! The process's open stores, kept so that a URL gives the same store however often it is opened.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::backend::Backend;
use super::layers::{FailurePolicy, LocalCopy};
use super::local::memory::{Memory, MemoryTable};
use super::local::shared::{Shared, Unopened, with_retries};
use super::overrides::Overrides;
use super::remote::{self, Remote, ServerSets};
use super::url::{Place, Servers, Settings};
use super::{Engine, Inner, Store};
use crate::model::Error;
use crate::os::fork::Gated;
use crate::runtime::clock::Clock;
use crate::runtime::counters::StoreMetrics;

/// How long opening waits for a process that has begun to make the file, and is then silent.
const OPEN_TIMEOUT: Duration = Duration::from_secs(10);

struct Registry {
    stores: Vec<(Settings, Store)>,
    /// By name. URLs that differ only in their options share a table.
    tables: BTreeMap<String, Arc<MemoryTable>>,
    /// By their servers and time-out.
    server_sets: Vec<(Servers, Duration, Arc<ServerSets>)>,
}

static REGISTRY: Gated<Registry> =
    Gated::new(Registry { stores: Vec::new(), tables: BTreeMap::new(), server_sets: Vec::new() });

pub(crate) fn open(settings: Settings) -> Result<Store, Error> {
    Ok(with_retries(OPEN_TIMEOUT, || try_open(&settings))?)
}

/// Any store that this process has open with that [`Store::url`].
pub(crate) fn find(url: &str) -> Option<Store> {
    REGISTRY.with(|registry| {
        registry.stores.iter().map(|(_, store)| store).find(|store| store.url() == url).cloned()
    })
}

fn try_open(settings: &Settings) -> Result<Store, Unopened> {
    let (store, was_open) = REGISTRY.with(|registry| -> Result<_, Unopened> {
        if let Some((_, store)) = registry.stores.iter().find(|(other, _)| other == settings) {
            return Ok((store.clone(), true));
        }
        let store = registry.build(settings)?;
        if !matches!(&settings.place, Place::Memory { name, .. } if name.is_empty()) {
            registry.stores.retain(|(_, store)| !is_abandoned(store));
            registry.stores.push((settings.clone(), store.clone()));
        }
        Ok((store, false))
    })?;
    // This may log, and a host's logger may wait for a thread that is waiting for the registry.
    match &store.0.engine {
        Engine::Shared(shared) if was_open => shared.reopen()?,
        Engine::Shared(shared) => shared.log_notices(),
        _ => {}
    }
    Ok(store)
}

/// Whether keeping a store would only pin a deleted file's memory.
fn is_abandoned(store: &Store) -> bool {
    Arc::strong_count(&store.0) == 1 && matches!(&store.0.engine, Engine::Shared(shared) if shared.is_spent())
}

impl Registry {
    fn build(&mut self, settings: &Settings) -> Result<Store, Unopened> {
        let (clock, timeout) = (Clock::new(settings.manual_clock), settings.timeout);
        let (on_error, url) = (settings.on_error, settings.place.to_string());
        let (store, engine): (Arc<dyn Backend>, _) = match &settings.place {
            Place::Memory { name, size } => {
                let memory = Memory::new(self.table(name, *size)?, clock.clone());
                (memory.clone(), Engine::Memory(memory))
            }
            Place::Shared(file) => {
                let shared = Shared::open(file.clone(), timeout, clock.clone())?;
                (shared.clone(), Engine::Shared(shared))
            }
            Place::Remote { servers, prefix } => {
                let sets = self.server_sets(servers, timeout)?;
                let remote = Arc::new(Remote::new(servers, sets, prefix, timeout, clock.clone()));
                (remote.clone(), Engine::Remote(remote))
            }
        };
        let (identity, is_private) = (settings.identity(), matches!(engine, Engine::Memory(_)));
        let copy = (settings.keeps_copy && !is_private)
            .then(|| LocalCopy::new(store.clone(), &clock, identity, settings.prefetch));
        let metrics = settings.keeps_metrics.then(|| StoreMetrics::new(identity, &url, is_private));
        let layers =
            FailurePolicy::new(copy.clone().map_or(store, |copy| copy), clock.clone(), &url, metrics);
        let (copy, overrides) = (copy.filter(|copy| copy.is_remote()), Overrides::default());
        Ok(Store(Arc::new(Inner { layers, engine, copy, overrides, clock, on_error, url, identity })))
    }

    fn table(&mut self, name: &str, size: Option<u64>) -> Result<Arc<MemoryTable>, Error> {
        if let Some(table) = self.tables.get(name) {
            size.into_iter().for_each(|size| table.set_size(size));
            return Ok(table.clone());
        }
        let table = MemoryTable::new(size)?;
        if !name.is_empty() {
            self.tables.insert(name.to_owned(), table.clone());
        }
        Ok(table)
    }

    fn server_sets(&mut self, servers: &Servers, timeout: Duration) -> Result<Arc<ServerSets>, Error> {
        if let Some((.., sets)) =
            self.server_sets.iter().find(|other| (&other.0, other.1) == (servers, timeout))
        {
            return Ok(sets.clone());
        }
        let sets = remote::server_sets(servers, timeout)?;
        self.server_sets.push((servers.clone(), timeout, sets.clone()));
        Ok(sets)
    }
}
