//! The process's open stores, kept so that a URL gives the same store however often it is opened.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::memory::{Memory, MemoryTable};
use super::outage::Outage;
use super::shared::Shared;
use super::url::{Place, Settings};
use super::{Engine, Inner, Store};
use crate::Error;
use crate::clock::Clock;
use crate::os::fork::Gated;

const FALLBACK_SIZE: u64 = 32 << 20;

struct Registry {
    stores: Vec<(Settings, Store)>,
    /// By name. URLs that differ only in their options share a table.
    tables: BTreeMap<String, Arc<MemoryTable>>,
}

static REGISTRY: Gated<Registry> = Gated::new(Registry { stores: Vec::new(), tables: BTreeMap::new() });

pub(super) fn open(settings: Settings) -> Result<Store, Error> {
    let (store, was_open) = REGISTRY.with(|registry| {
        if let Some((_, store)) = registry.stores.iter().find(|(other, _)| *other == settings) {
            return Ok((store.clone(), true));
        }
        let store = registry.build(&settings)?;
        if settings.place != Place::Memory(String::new()) {
            registry.stores.retain(|(_, store)| !is_abandoned(store));
            registry.stores.push((settings, store.clone()));
        }
        Ok((store, false))
    })?;
    // This may log, and a host's logger may wait for a thread that is waiting for the registry.
    if was_open && let Engine::Shared(shared) = &store.0.engine {
        shared.reopen()?;
    }
    Ok(store)
}

/// Whether keeping a store would only pin a deleted file's memory.
fn is_abandoned(store: &Store) -> bool {
    Arc::strong_count(&store.0) == 1 && matches!(&store.0.engine, Engine::Shared(shared) if shared.is_gone())
}

impl Registry {
    fn build(&mut self, settings: &Settings) -> Result<Store, Error> {
        let clock = Clock::new(settings.manual_clock);
        let (engine, fallback) = match &settings.place {
            Place::Memory(name) => {
                (Engine::Memory(Memory::new(self.table(name, settings.size)?, clock.clone())), None)
            }
            Place::Shared(file) => (
                Engine::Shared(Shared::open(file.clone(), settings.size, settings.timeout, clock.clone())?),
                Some(Memory::new(MemoryTable::new(FALLBACK_SIZE)?, clock.clone())),
            ),
        };
        let (on_error, url) = (settings.on_error, settings.place.to_string());
        Ok(Store(Arc::new(Inner { engine, fallback, clock, outage: Outage::default(), on_error, url })))
    }

    fn table(&mut self, name: &str, size: u64) -> Result<Arc<MemoryTable>, Error> {
        if let Some(table) = self.tables.get(name) {
            return Ok(table.clone());
        }
        let table = MemoryTable::new(size)?;
        if !name.is_empty() {
            self.tables.insert(name.to_owned(), table.clone());
        }
        Ok(table)
    }
}
